"""Prints the result of `compare`, and writes the report files of `compare --out` and `ask --out`."""

import sys
from pathlib import Path

from pipeline.model.errors import AbreportError
from pipeline.model.results import ExperimentResult


def print_comparison(result: ExperimentResult) -> None:
    from pipeline.report.terminal import print_experiment

    print_experiment(result)


def write_report(result: ExperimentResult, out: Path) -> None:
    from pipeline.report.pages import experiment_files, page_name

    try:
        for name, content in experiment_files(result, ("html", "md")).items():
            (out / name).parent.mkdir(parents=True, exist_ok=True)
            (out / name).write_bytes(content)
    except OSError as error:
        raise AbreportError(
            f"Cannot write to {out}: {error.strerror}. Give --out a folder that you can write to."
        ) from None
    print(f"Written to {out / page_name(result)}.html", file=sys.stderr)
