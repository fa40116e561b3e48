"""One module and one SQL fragment are enough to add a kind of metric."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pipeline

MODULE = """
from pipeline.model.kinds import ROW_KEYS, MetricKind

KIND = MetricKind(
    name="NAME",
    position=200,
    required=("source", "value"),
    optional=(*ROW_KEYS, "lookback", "cap", "prior"),
    posterior="normal_gamma",
    test="welch",
    description="The mean of each unit’s NAME “{value}” {rows}",
)
"""
FRAGMENTS = {
    "highest": "{% macro value(rows) %}max(case when {{ rows.matches }} then {{ rows.value }} end){% endmacro %}\n"
    "{% macro value_of_row(rows) %}{{ rows.value }}{% endmacro %}",
    "lowest": "{% macro value(rows) %}min(case when {{ rows.matches }} then {{ rows.value }} end){% endmacro %}",
}
CONFIG = """
[sources]
events = { path = "events.csv", unit = "id", time = "ts" }
units = { path = "units.csv" }
counts = { path = "counts.csv", units = "views" }
[metrics]
main = { source = "SOURCE", kind = "KIND", value = "amount" }
[experiments]
test = { source = "SOURCE", variant = "arm", control = "a", primary = "main" }
"""
RUN = """
import json, sys
import pipeline
from pipeline.model.errors import ConfigError

def outcome(name):
    try:
        row = pipeline.run(f"{name}.toml", "2026-03-09", out=name)["test"].results[0]
    except ConfigError as error:
        return str(error)
    return [row.control_mean, row.mean]

print(json.dumps({name: outcome(name) for name in sys.argv[1:]}))
"""


def test_a_new_kind_works_on_each_shape_of_data_or_is_refused_by_the_config(tmp_path):
    package = shutil.copytree(Path(pipeline.__file__).parent, tmp_path / "pipeline")
    for name, fragment in FRAGMENTS.items():
        (package / "model" / "kinds" / f"{name}.py").write_text(MODULE.replace("NAME", name), encoding="utf-8")
        (package / "sql" / "kinds" / f"{name}.sql").write_text(fragment)
    ids, amounts = np.arange(120) % 40, np.random.default_rng(0).integers(1, 99, 120)
    events = pd.DataFrame(
        {"id": ids, "arm": np.where(ids % 2, "b", "a"), "ts": "2026-03-02 10:00:00", "amount": amounts}
    )
    events.to_csv(tmp_path / "events.csv", index=False)
    events[["arm", "amount"]].to_csv(tmp_path / "units.csv", index=False)
    (tmp_path / "counts.csv").write_text("arm,views,amount\na,90,4\nb,80,5\n")
    cases = ["highest-events", "highest-units", "highest-counts", "lowest-units"]
    for case in cases:
        kind, source = case.split("-")
        (tmp_path / f"{case}.toml").write_text(CONFIG.replace("KIND", kind).replace("SOURCE", source))

    # The kinds are found on import, so the copy of the package runs in a process of its own.
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    done = subprocess.run([sys.executable, "-c", RUN, *cases], cwd=tmp_path, env=environment, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    found = json.loads(done.stdout)

    highest = events.groupby(["arm", "id"]).amount.max()
    assert found["highest-events"] == pytest.approx(highest.groupby("arm").mean().tolist())
    assert found["highest-units"] == pytest.approx(events.groupby("arm").amount.mean().tolist())
    assert "counts holds counts" in found["highest-counts"]
    assert "metrics.main.kind" in found["lowest-units"] and "one row a unit" in found["lowest-units"]
    pages = (tmp_path / "highest-events").rglob("test.md")
    assert any("The mean of each unit’s highest" in page.read_text(encoding="utf-8") for page in pages)
