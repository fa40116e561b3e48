import json
import re
from datetime import date

import pytest
import typer

import pipeline
from pipeline.cli import app
from pipeline.commands.demo import write
from pipeline.config import limits
from pipeline.config.schema import schema, table_at
from tests.docs.pages import DOCS, follow, page, sections

COMMANDS = typer.main.get_command(app).commands
RECIPES = {name: text for name, text in sections("recipes").items() if "```" in text}
SAMPLE = RECIPES.pop("Sample data for the designs")
DESIGNS = {name: RECIPES.pop(name) for name, text in [*RECIPES.items()] if "from sample import" in text}
TRUE_LIFTS = {
    "Trial to paid, by account": 0.3,
    "A launch that must do no harm": 0,
    "A trigger": 0.3,
    "A holdout": 0.1,
    "A factorial": 0,
}
CHALLENGERS_MEANS = {
    "Segment": 49.5,
    "GA4": 1,
    "Amplitude": 1,
    "PostHog": 1,
    "Mixpanel": 1,
    "Orders beside daily visits": 2 / 100,
    "A spreadsheet with one row a person": 1,
    "Counts from an ad or mail tool": 248 / 5000,
    "Visitors who log in later": 1,
    "One file for each variant": 15,
    "A database": 49.5,
}


@pytest.mark.parametrize("name", ["tutorial", "commands"])
def test_a_reader_who_follows_the_page_gets_what_it_shows(name, tmp_path):
    follow(page(name), tmp_path)
    assert list(tmp_path.glob("**/reports/2026-03-28/results.json"))


@pytest.mark.parametrize("name", RECIPES)
def test_each_recipe_measures_its_sample(name, tmp_path):
    follow(RECIPES[name], tmp_path)
    (result,) = pipeline.run(tmp_path / "abreport.toml", "2026-03-28", formats=["json"]).experiments
    assert result.verdict != "error", result.reason
    assert result.results[0].mean == pytest.approx(CHALLENGERS_MEANS[name])


@pytest.mark.parametrize("name", DESIGNS)
def test_each_design_finds_the_effect_that_was_simulated(name, tmp_path):
    follow(SAMPLE + DESIGNS[name], tmp_path)
    (night,) = tmp_path.glob("reports/2026-*/results.json")
    result = json.loads(night.read_text(encoding="utf-8"))["experiments"][0]
    row, troubles = result["results"][0], [check["check"] for check in result["health"] if check["status"] != "ok"]
    assert row["lift_low"] < TRUE_LIFTS[name] < row["lift_high"]
    assert troubles == (["interaction"] if name == "A factorial" else [])
    if name == "A trigger":
        assert result["triggered_share"] == pytest.approx(0.2, abs=0.01)
        assert row["overall_lift"] == pytest.approx(0.2 * 0.06 / (0.2 * 0.2 + 0.8 * 0.05), abs=0.05)


def test_the_config_references_example_runs_on_the_demos_data(tmp_path):
    write(tmp_path, date(2026, 3, 28))
    follow(page("config"), tmp_path)
    assert pipeline.run(tmp_path / "abreport.toml", "2026-03-28", formats=["json"])["video"].results[0].units > 1000


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_an_example_and_its_options_are_explained(name):
    shared, own = sections("commands")["Commands"], sections("commands").get(name, "")
    assert re.search(rf"^abreport {name}\b", own, re.M)
    options = {option for parameter in COMMANDS[name].params for option in parameter.opts if option.startswith("--")}
    assert options <= set(re.findall(r"`(--[\w-]+)", shared + own))


def tables(key=(), heading=""):
    """(heading, keys) for each kind of table in a config."""
    plain = set()
    # [defaults] has the keys of an experiment.
    for name in sorted(table_at(key)["properties"].keys() - {"defaults"}):
        inner = next((at for at in ((*key, name), (*key, name, 0)) if "properties" in table_at(at)), None)
        if inner:
            yield from tables(inner, f"{heading}.{name}".lstrip("."))
        if not inner or key or name in ("exclude", "links"):
            plain.add(name)
    yield heading or "Top level", plain


@pytest.mark.parametrize(("heading", "keys"), dict(tables()).items(), ids=dict(tables()))
def test_the_reference_explains_every_key_and_no_other(heading, keys):
    (text,) = (text for headings, text in sections("config").items() if heading in headings.split(", "))
    rows = text.rpartition("| key |")[2]
    assert set(re.findall(r"^\| `(\w+)` \|", rows, re.M)) == keys


def test_editors_have_a_description_of_every_key():
    every = [schema(), *schema()["$defs"].values()]
    described = {"description", "$ref"}
    assert not [key for table in every for key, about in table["properties"].items() if not about.keys() & described]


def test_the_stated_limits_are_the_real_ones():
    stated = re.findall(r"\| ([\d,]+) \|", sections("config")["Limits"])
    real = [value for name, value in vars(limits).items() if name.isupper() and isinstance(value, int)]
    assert sorted(int(number.replace(",", "")) for number in stated) == sorted(real)


@pytest.mark.parametrize("path", [*DOCS.glob("*.md"), DOCS.parent / "README.md"], ids=lambda path: path.name)
def test_every_link_between_pages_leads_somewhere(path):
    targets = re.findall(r"\]\(([\w./-]+)(?:#[\w-]*)?\)", path.read_text(encoding="utf-8"))
    assert [target for target in targets if not (path.parent / target).exists()] == []
