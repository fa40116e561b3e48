import json
import tomllib
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from pipeline.config import limits, load
from pipeline.config.schema import schema
from pipeline.model.errors import ConfigError
from tests.config.samples import COUNTS, EVENTS, UNITS

EXPERIMENT = EVENTS.partition("[experiments.test]")[2]
INCLUDING = 'include = ["more/*.toml"]\n' + EVENTS


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_config_reads_the_same_however_it_was_saved(project, encoding, ending):
    text = (EVENTS + 'title = "Größere Kasse – 5 €"\n').replace("\n", ending)
    assert load(project(text.encode(encoding))).experiments["test"].title == "Größere Kasse – 5 €"


@pytest.mark.parametrize(
    ("line", "fix"),
    [
        ("title = “Checkout”", "straight quotes"),
        ("title = Checkout", "put text in quotes"),
        ("break_even = 5%", "put text in quotes"),
        ('title = "C:\\Users\\data"', "with / in place of"),
        ("end = 28/03/2026", "2026-03-28"),
        ("title: Checkout", "key = value"),
        ('control = "new"', "set twice"),
    ],
)
def test_broken_toml_is_shown_with_its_line_and_the_fix(project, line, fix):
    with pytest.raises(ConfigError) as caught:
        load(project(EVENTS + line + "\n"))
    assert all(part in str(caught.value) for part in (f"abreport.toml, line {EVENTS.count(chr(10))}:", line, fix))


@pytest.mark.parametrize(
    "line", ['pass = "hunter2"', "password = hunter2", 'end = "postgresql://me:hunter2@db.example.com/shop"']
)
def test_no_message_repeats_a_password(project, line):
    with pytest.raises(ConfigError) as caught:
        load(project(EVENTS + line))
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    ("content", "says"),
    [(b"", "empty"), (b"#" * (limits.FILE_BYTES + 1), "at most 5 MB"), (bytes(range(256)), "TOML")],
    ids=["empty", "huge", "binary"],
)
def test_a_file_that_is_no_config_is_refused(project, content, says):
    with pytest.raises(ConfigError, match=says):
        load(project(content))


def test_a_missing_config_points_to_init_or_to_the_file_that_was_meant(tmp_path):
    with pytest.raises(ConfigError, match="abreport init"):
        load(tmp_path / "abreport.toml")
    (tmp_path / "abreport.toml.txt").write_text(EVENTS)
    with pytest.raises(ConfigError, match=r"did you mean .*abreport\.toml\.txt"):
        load(tmp_path / "abreport.toml")


def test_included_files_add_their_tables_in_order_of_name(project):
    files = {
        "more/b.toml": "[experiments.b]" + EXPERIMENT,
        "more/a.toml": 'exclude = [{ source = "events", where = "bot" }]\n[experiments.a]' + EXPERIMENT,
        "more/.#a.toml": "an editor's litter",
    }
    config = load(project(INCLUDING, files))
    assert list(config.experiments) == ["test", "a", "b"]
    assert config.exclude[0].where == "bot"


@pytest.mark.parametrize(
    ("files", "says"),
    [
        ({}, "no file matches"),
        ({"more/a.toml": "[experiments.test]" + EXPERIMENT}, r"a\.toml: experiments\.test is also set in .*abreport"),
        ({"more/a.toml": "[experiments.a]" + EXPERIMENT + "end = 1"}, r"a\.toml: experiments\.a\.end = 1"),
        ({"more/a.toml": 'include = "*.toml"'}, "only in the main config"),
    ],
)
def test_a_fault_in_an_included_file_names_that_file(project, files, says):
    with pytest.raises(ConfigError, match=says):
        load(project(INCLUDING, files))


def test_the_schema_in_the_docs_is_the_one_that_the_command_prints(abreport):
    committed = Path(__file__).parents[2] / "docs" / "abreport.schema.json"
    assert json.loads(committed.read_text()) == json.loads(abreport("schema").stdout), "run `make schema`"


def test_an_editor_accepts_right_configs_and_marks_wrong_ones():
    Draft202012Validator.check_schema(schema())
    editor = Draft202012Validator(schema())
    for config in (EVENTS, UNITS, COUNTS, EVENTS + 'break_even = "1%"\nsplit = { old = 1, new = 1 }'):
        editor.validate(tomllib.loads(config))
    for line in ('titel = "x"', "break_even = 5", "min_days = -1"):
        assert not editor.is_valid(tomllib.loads(EVENTS + line))
