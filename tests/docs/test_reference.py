"""The reference pages name every key, option and column, and every link in the manual leads somewhere."""

import re

import pytest
import typer

from pipeline.cli import app
from pipeline.config import limits
from pipeline.config.schema import schema, table_at
from pipeline.model.results import COLUMNS
from tests.docs.pages import DOCS, examples, page, prose, sections

COMMANDS = typer.main.get_command(app).commands
ROOT = DOCS.parent


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_an_example_and_its_options_are_explained(name):
    shared, own = sections("commands")["Shared options"], sections("commands").get(name, "")
    assert re.search(rf"^abreport {name}\b", own, re.M)
    options = {option for parameter in COMMANDS[name].params for option in parameter.opts if option.startswith("--")}
    assert options <= set(re.findall(r"`(--[\w-]+)", shared + own))


def tables(key=(), heading=""):
    """Yield the heading and the keys of each kind of table in a config."""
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
    assert set(re.findall(r"`(\w+)`", " ".join(re.findall(r"^\| (.+?) \|", rows, re.M)))) == keys


def test_editors_have_a_description_of_every_key():
    every = [schema(), *schema()["$defs"].values()]
    described = {"description", "$ref"}
    assert not [key for table in every for key, about in table["properties"].items() if not about.keys() & described]


def test_the_stated_limits_are_the_real_ones():
    stated = re.findall(r"\| ([\d,]+) \|", sections("config")["Limits"])
    real = [value for name, value in vars(limits).items() if name.isupper() and isinstance(value, int)]
    assert {int(number.replace(",", "")) for number in stated} == set(real)


def test_every_column_of_results_csv_is_explained():
    stems = {re.sub(r"^control_|_(low|high)$", "", column) for column in COLUMNS}
    assert stems <= set(re.findall(r"`(\w+)`", sections("formats")["results.csv"]))


def test_the_readmes_commands_are_targets_of_the_makefile():
    [commands] = examples(page("../README"), "sh")
    targets = re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(encoding="utf-8"), re.M)
    assert {" ".join(line.split()[:2]) for line in commands.splitlines()} <= {f"make {name}" for name in targets}


@pytest.mark.parametrize("name", ["config", "sources", "formats", "glossary"])
def test_a_page_that_no_test_follows_has_no_example(name):
    assert "```" not in page(name)


def test_every_path_in_the_map_of_the_code_exists():
    paths = re.findall(r"`([\w./-]+(?:/|\.py|\.toml))`", prose(page("code")))
    folders = {f"{path.name}/" for path in (ROOT / "pipeline").glob("*/*/")}
    missing = {path for path in paths if not any((root / path).exists() for root in (ROOT, ROOT / "pipeline"))}
    assert len(paths) > 40 and missing - folders == {"abreport.toml"}


def anchors(path):
    """Return the anchors that GitHub makes of a page's headings."""
    headings = re.findall(r"^#+ (.+)", prose(path.read_text(encoding="utf-8")), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("path", sorted([*DOCS.glob("*.md"), *ROOT.glob("*.md")]), ids=lambda path: path.name)
def test_every_link_leads_to_a_file_and_its_anchor_to_a_heading(path):
    broken = []
    for link in re.findall(r"\]\((?!https://)([^)]+)\)", prose(path.read_text(encoding="utf-8"))):
        file, _, anchor = link.partition("#")
        target = path.parent / file if file else path
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert broken == []
