"""Whatever users call things stays text."""

import csv
import re
from dataclasses import replace
from xml.etree import ElementTree

import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import pipeline
from pipeline.model.page_names import page_name
from pipeline.model.results import COLUMNS
from pipeline.report.csv_file import csv_bytes
from pipeline.report.pages import experiment_files
from pipeline.report.rendering.escaping import markdown
from tests.report import samples
from tests.report.samples import Page, from_markdown, read

RESULT = pipeline.compare("a=500/5000", "b=600/5000")


@pytest.mark.parametrize("extension", ["html", "md"])
def test_names_with_markup_are_shown_as_typed(awkward, extension):
    page = read(awkward.folder / f"{page_name(awkward.night['../x'])}.{extension}")
    for name in (samples.TITLE, samples.VARIANT, samples.METRIC, samples.SEGMENT):
        assert name in page.text
    assert not {"script", "i", "u", "em"} & set(page.tags)
    assert samples.TITLE in read(awkward.folder / f"index.{extension}").text
    assert samples.TITLE in read(awkward.root / "index.html").text


def test_names_stay_text_in_chart_files_even_with_control_characters():
    result = replace(RESULT, titles={"a": "a\x1b\x00", "b": samples.VARIANT})
    chart = ElementTree.fromstring(experiment_files(result, ["md"])["charts/compare/densities.svg"])
    assert f"{samples.VARIANT}: 12.00%" in [text.text for text in chart.iterfind(".//{*}text")]


@settings(max_examples=400)
@given(st.text('a1 _*`[]()<>|\\~&;#!$-+=.:\n"é', min_size=1).filter(str.strip))
@example("1. a")
@example("---")
@example("![a](b)")
def test_any_text_survives_markdown_in_a_paragraph_heading_link_and_cell(text):
    written, meant = markdown(text), " ".join(text.split())
    for place, tags in {
        "{}": {"p"},
        "# {}": {"h1"},
        "[{}](a.md)": {"p", "a"},
        "| {} |\n|--|": {"table", "thead", "tr", "th"},
    }.items():
        page = Page(from_markdown(place.format(written)))
        assert (page.text, set(page.tags) - {"span"}) == (meant, tags)


def test_dollars_cannot_become_math_on_github():
    assert markdown("$x$ costs $5") == r"<span>$</span>x<span>$</span> costs \$5"


def test_sql_cannot_close_its_own_fence():
    page = experiment_files(replace(RESULT, sql="select '\n```\n<i>'"), ["md"])["compare.md"]
    assert "select ' ``` <i>'" in Page(from_markdown(page)).text


NAMES = [
    "index",
    "INDEX",
    "results",
    "../x",
    "x",
    "/etc/x",
    "a/b",
    "a b",
    "a-b",
    "Odd",
    "odd",
    "nul",
    "",
    "結帳",
    "é" * 300,
]


def test_file_names_are_safe_and_distinct_even_where_case_does_not_count():
    stems = [page_name(replace(RESULT, name=name)) for name in NAMES]
    assert len({stem.casefold() for stem in stems} - {"index", "results", "nul"}) == len(NAMES)
    assert all(re.fullmatch(r"[a-z0-9_][a-z0-9_~-]{0,79}", stem) for stem in stems)
    assert page_name(replace(RESULT, name="new_checkout-2")) == "new_checkout-2"


def test_an_experiment_called_index_or_results_replaces_neither(awkward):
    assert "Needs a decision" in read(awkward.folder / "index.html").text
    assert len(list(awkward.folder.glob("*.html"))) == len(awkward.night.experiments) + 1
    assert [path.name for path in awkward.root.glob("*.html")] == ["index.html"]


@pytest.mark.parametrize("name", ["=1+1", "+a", "-a", "@SUM(A1)", "\t=a", " =a", "-1+1"])
def test_no_name_becomes_a_formula(name):
    _, row = csv.reader(csv_bytes([replace(RESULT, name=name)]).decode("utf-8-sig").splitlines())
    assert row[COLUMNS.index("experiment")] == f"'{name}"


def test_results_csv_holds_the_same_numbers_as_the_frame_and_the_results(shop):
    frame = shop.night.to_frame()
    rows = [row for experiment in shop.night.experiments for row in experiment.results]
    assert list(frame.lift) == [row.lift for row in rows] and frame.lift.min() < 0
    stored = pd.read_csv(shop.folder / "results.csv")
    assert list(stored.columns) == list(frame.columns)
    numeric = frame.select_dtypes("number")
    pd.testing.assert_frame_equal(stored[numeric.columns], numeric, rtol=1e-12, atol=0)


def test_a_frame_keeps_names_as_typed_and_its_types_when_empty(awkward):
    assert samples.VARIANT in set(awkward.night.to_frame().variant)
    empty = awkward.night["gone"].to_frame()
    assert empty.empty and empty.lift.dtype == float
