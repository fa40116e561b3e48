"""An experiment key that is only shown takes two lines: one in the config's class, and one in the stored result."""

import inspect
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pipeline
from pipeline.config import Experiment, load
from pipeline.history.definition import definition
from pipeline.model.results import ExperimentResult
from tests.nights.shop import WINS, Shop, decision

NEW_LINES = {
    Experiment: "ticket: str | None = None",
    ExperimentResult: 'ticket: str | None = field(default=None, metadata={"shown_as": "Ticket"})',
}
NIGHTS = """
from pathlib import Path
import pytest
import pipeline
from pipeline.config import load
from pipeline.model.errors import ConfigError

pipeline.run("abreport.toml", "2026-03-05")
config = Path("abreport.toml")
config.write_text(config.read_text().replace("ABC-1", "ABC-2"))
assert pipeline.run(config, "2026-03-06", formats="json")["checkout"].carried
config.write_text(config.read_text().replace('"ABC-2"', "[]"))
with pytest.raises(ConfigError, match="ticket"):
    load(config)
"""


def test_two_lines_make_a_key_that_is_validated_stored_shown_and_not_in_the_definition(tmp_path):
    package, copy = Path(pipeline.__file__).parent, tmp_path / "edited" / "pipeline"
    shutil.copytree(package, copy)
    for owner, line in NEW_LINES.items():
        path = copy / Path(inspect.getfile(owner)).relative_to(package)
        path.write_text(re.sub(r"(?m)^(?=    hypothesis:)", f"    {line}\n", path.read_text("utf-8")), "utf-8")
    shop = Shop(tmp_path)
    shop.add("checkout", WINS, decision(5))
    without_the_key = definition(load(shop.config), "checkout")
    shop.set("checkout", decision(5) + '\nticket = "ABC-1"')

    environment = os.environ | {"PYTHONPATH": str(copy.parent)}
    subprocess.run([sys.executable, "-c", NIGHTS], cwd=tmp_path, env=environment, check=True)

    assert shop.stored(5)["checkout"].definition == without_the_key
    assert b"<dt>Ticket</dt><dd>ABC-1</dd>" in (shop.night(5) / "checkout.html").read_bytes()
    assert b"- **Ticket:** ABC-1" in (shop.night(5) / "checkout.md").read_bytes()
    assert b'"ticket":"ABC-1"' in (shop.night(5) / "results.json").read_bytes()
    assert b'"ticket":"ABC-2"' in (shop.night(6) / "results.json").read_bytes()
