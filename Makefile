# Needs only Python 3.11 or later. Each target installs what it needs into .venv, at the versions in requirements.lock.

PYTHON ?= python3
VENV ?= .venv
CONFIG ?= abreport.toml
ARGS ?=

BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint requirements.lock --editable

.DEFAULT_GOAL := help
.PHONY: help demo report email test test-spark lint calibration traffic faults worth bench picture schema lock

help:  ## List the targets; ARGS="..." passes options on
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-12s %s\n", $$1, $$2 }' Makefile

demo: $(VENV)/.installed  ## Write a sample project into demo/ and run it
	$(BIN)/abreport demo $(ARGS)
	@echo "To put abreport on your path:  . $(abspath $(BIN))/activate"

report: $(VENV)/.installed  ## Run last night for CONFIG (default: abreport.toml)
	$(BIN)/abreport run --config "$(CONFIG)" $(ARGS)

email: $(VENV)/.installed  ## Mail the night that `make report` wrote
	$(BIN)/abreport send --config "$(CONFIG)" $(ARGS)

# Many tests start a process, and each would compile the package anew where Python may not write bytecode.
test: $(VENV)/.with-dev  ## Run the tests that need no Java
	@$(BIN)/python -m compileall -q pipeline
	$(BIN)/pytest -m "not spark" --numprocesses auto --maxprocesses 8 --dist loadfile $(ARGS)

test-spark: $(VENV)/.with-dev $(VENV)/.with-spark  ## Run the tests on Spark; needs Java 17 or later
	$(BIN)/pytest -m spark $(ARGS)

lint: $(VENV)/.with-dev $(VENV)/.with-spark  ## Check style, types, layers and SQL
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/sqlfluff lint sql

calibration: $(VENV)/.installed  ## Simulate how often the verdicts are wrong
	$(BIN)/python -m benchmarks.calibration $(ARGS)

traffic: $(VENV)/.installed  ## Find the units that each rule needs; ARGS names a file of purchases
	$(BIN)/python -m benchmarks.traffic $(ARGS)

faults: $(VENV)/.installed  ## Measure the checks on traps, broken exports and sound data
	$(BIN)/python -m benchmarks.faults $(ARGS)

worth: $(VENV)/.installed  ## Compare worths, expected lifts and forecasts with the truth
	$(BIN)/python -m benchmarks.outlook $(ARGS)

bench: $(VENV)/.with-bench  ## Time a large night against other tools
	$(BIN)/python -m benchmarks.speed $(ARGS)

picture: $(VENV)/.with-dev  ## Redraw the README's picture; needs Chromium
	$(BIN)/python -m benchmarks.picture $(ARGS)

schema: $(VENV)/.installed  ## Update the JSON Schema in docs/
	$(BIN)/abreport schema > docs/abreport.schema.json

lock: $(BIN)/pip  ## Update requirements.lock from pyproject.toml; ARGS=--upgrade takes new releases
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip compile --quiet --universal --all-extras --python-version 3.11 --no-annotate \
		--custom-compile-command "make lock" --output-file requirements.lock pyproject.toml $(ARGS)

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "abreport needs Python 3.11 or later; name one, as in: make PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml requirements.lock | $(BIN)/pip
	@echo "Installing abreport into $(VENV), which takes a minute the first time"
	$(INSTALL) .
	@touch $@

$(VENV)/.with-%: pyproject.toml requirements.lock | $(BIN)/pip
	@echo "Installing abreport[$*] into $(VENV), which takes a minute or two the first time"
	$(INSTALL) ".[$*]"
	@touch $@ $(VENV)/.installed
