"""abreport decide"""

import re
import shlex

import pytest

from pipeline import __version__
from pipeline.commands.decide import decide
from pipeline.config import load
from pipeline.model.errors import ConfigError
from tests.nights.shop import march

NOTE = 'Say "yes"\n# café \\'
SPLIT = "split = { old = 1, new = 1 }"


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (f"# Café.\n[experiments.one]  # Mine.\n{SPLIT}\n\n# Next.\n[experiments.two]\n", "utf-8"),
        (f"# Café.\r\n[experiments.one]\r\n{SPLIT}", "utf-8-sig"),
        (f"# Café.\n[experiments.one]\n{SPLIT}\n", "utf-16"),
        (f"# Café.\n[experiments]\none = {{ {SPLIT} }}\n", "utf-8"),
        (f"# Café.\nexperiments.one.{SPLIT}\nexperiments.two.title = 'x'\n", "utf-8"),
        (
            f"[experiments.one]\n{SPLIT}\n[defaults]\n# Café.\n[experiments.two]\n[experiments.one.titles]\n",
            "utf-8",
        ),
        (
            f"# Café.\n[experiments.one]\n{SPLIT}\n[experiments.one.decision]\non = 2026-03-02\nvariant = 'old'\n",
            "utf-8",
        ),
    ],
)
def test_a_decision_goes_into_the_file_as_people_save_it(company, text, encoding):
    file, main = company.folder / "teams/a.toml", company.config.read_bytes()
    file.write_bytes(text.encode(encoding))
    head = file.read_bytes()[:3]
    decide("one", " NEW", on="2026-03-09", note=NOTE, config=company.config)
    decision = load(company.config).experiments["one"].decision
    assert (decision.on, decision.variant, decision.note) == (march(9), "new", NOTE)
    after = file.read_bytes().decode(encoding)
    assert re.findall(r"# \w+\.", after) == re.findall(r"# \w+\.", text) and file.read_bytes()[:3] == head
    assert after.count("\r\n") == (after.count("\n") if "\r" in text else 0) and company.config.read_bytes() == main


@pytest.mark.parametrize(
    ("name", "variant", "on", "said"),
    [
        ("oen", "new", "2026-03-09", '"one"'),
        ("one", "neww", "2026-03-09", '"new"'),
        ("one", "new", "2026-03-01", "after its start"),
    ],
)
def test_a_wrong_decision_changes_nothing(company, name, variant, on, said):
    company.flag("one")
    company.team("a", "[experiments.one]")
    company.run(8)
    with pytest.raises(ConfigError, match=said):
        decide(name, variant, on=on, config=company.config)
    assert (company.folder / "teams/a.toml").read_text() == "[experiments.one]"


def test_the_command_on_an_overdue_page_closes_a_discovered_flag(company, abreport):
    company.configure("[discover]")
    company.flag("new checkout")
    company.run(15)
    company.run(22, "md")
    [page] = company.reports.glob("2026-03-22/new*.md")
    [command] = re.findall(r"abreport (decide .*)", page.read_text("utf-8").replace("\\", ""))
    assert abreport(*shlex.split(command), "--on", "2026-03-23").returncode == 0
    result = company.run(23)["new checkout"]
    assert (result.decision.variant, result.definition_changed, result.is_discovered) == ("new", False, False)
    assert abreport("--version").stdout == f"abreport {__version__}\n"
