"""The dbt and Dagster recipes of docs/nightly.md, run as they are written wherever the tool is on the PATH."""

import os
import shutil
import subprocess
import sys

import duckdb
import pytest

from tests.docs.pages import DOCS, sections
from tests.nights.shop import WINS, Shop

NO_USAGE_REPORTS = {"DO_NOT_TRACK": "1", "DBT_SEND_ANONYMOUS_USAGE_STATS": "false", "DAGSTER_DISABLE_TELEMETRY": "1"}
DBT_PROJECT = {
    "dbt_project.yml": "name: shop\nprofile: shop\nmodels: {shop: {+materialized: table}}",
    "profiles.yml": "shop: {target: prod, outputs: {prod: {type: duckdb, path: shop.duckdb, schema: analytics}}}",
    "models/exposures.sql": """
        select range as user_id, timestamp '2026-03-01' + interval (range // 2 % 14) day as seen_at,
            'checkout' as experiment, if(range % 2 = 0, 'control', 'new') as variant
        from range(4000)""",
    "models/orders.sql": """
        select user_id, seen_at + interval 1 hour as ordered_at from {{ ref('exposures') }}
        where user_id // 28 % 10 < if(variant = 'new', 4, 2)""",
}
EXPERIMENT = """
[metrics.bought]
source = "orders"
kind = "proportion"
[experiments.checkout]
source = "exposures"
variant = "variant"
control = "control"
primary = "bought"
"""


@pytest.fixture
def shop(tmp_path):
    return Shop(tmp_path)


def shell(tool, script, shop):
    if not shutil.which(tool):
        pytest.skip(f"{tool} is not installed")
    command = shop.folder / ".venv/bin/abreport"
    command.parent.mkdir(parents=True, exist_ok=True)
    command.write_text(f'#!/bin/sh\nexec "{sys.executable}" -m pipeline "$@"\n')
    command.chmod(0o755)
    (shop.folder / "dagster.yaml").write_text("telemetry: {enabled: false}")
    own = {"PATH": f"{command.parent}{os.pathsep}{os.environ['PATH']}", "DAGSTER_HOME": str(shop.folder)}
    subprocess.run(["sh", "-ec", script], cwd=shop.folder, env=os.environ | own | NO_USAGE_REPORTS, check=True)


def test_dbt_models_are_sources_and_the_history_goes_back_into_a_table(shop, hook):
    (shop.folder / "models").mkdir()
    for name, text in DBT_PROJECT.items():
        (shop.folder / name).write_text(text)
    _, sources, _, script, _ = sections("nightly")["dbt"].split("```")
    shop.config.write_text(sources.removeprefix("toml") + EXPERIMENT + '[slack]\nwebhook = "${HOOK}"')
    shell("dbt", script.removeprefix("sh").replace("--send", "--send --as-of 2026-03-14"), shop)
    with duckdb.connect(shop.folder / "shop.duckdb") as tables:
        assert tables.sql("select experiment, verdict from experiments").fetchall() == [("checkout", "ship")]
    assert len(hook.posts()) == 1


def test_a_dagster_partition_is_a_night(shop, hook):
    shop.mail = '[slack]\nwebhook = "${HOOK}"'
    shop.add("checkout", WINS)
    definitions = (DOCS / "examples/dagster_definitions.py").read_text("utf-8").replace("/srv/shop", str(shop.folder))
    (shop.folder / "definitions.py").write_text(definitions)
    shell(
        "dagster",
        "dagster asset materialize -f definitions.py --select experiment_reports --partition 2026-03-09",
        shop,
    )
    assert shop.stored(9)["checkout"].verdict == "ship" and len(hook.posts()) == 1
