import base64
import tempfile

import jinja2
import pytest

import pipeline
from pipeline.config import load
from pipeline.model.errors import ConfigError
from pipeline.report.pages import experiment_files
from tests.report.samples import Page

RESULT = pipeline.compare("a=500/5000", "b=600/5000")
LOGO = b'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 1 1"><rect width="1" height="1"/></svg>'


@pytest.fixture
def render(project):
    def with_look(keys, files=None):
        config = load(project(f"[report]\n{keys}", files))
        return {name: text.decode() for name, text in experiment_files(RESULT, ["html", "md"], config).items()}

    return with_look


def test_the_logo_is_part_of_the_page(render):
    page = render('logo = "art/logo.SVG"', {"art/logo.SVG": LOGO})["compare.html"]
    assert f"data:image/svg+xml;base64,{base64.b64encode(LOGO).decode()}" in Page(page).links


def test_the_colour_reaches_pages_and_charts_and_is_lightened_for_the_dark(render):
    files = render('colour = "#008"')
    for name in ("compare.html", "charts/compare/densities.svg"):
        assert "--accent:#000088" in files[name] and "--accent:#7070ff" in files[name]


def test_a_template_can_be_replaced_extended_or_given_to_one_section(render):
    files = render(
        'templates = "mine"',
        {
            "mine/base.html": '{% extends "builtin/base.html" %}{% block footer %}Ask the data team{% endblock %}',
            "mine/sections/charts.md": "\ufeffNo charts for *{{ entry.title }}*\n",
            "mine/styles/extra.css": "h1 { color: teal }",
        },
    )
    assert "Ask the data team" in files["compare.html"] and "h1 { color: teal }" in files["compare.html"]
    assert "No charts for *b against a*" in files["compare.md"] and "densities.svg" not in files["compare.md"]


def test_an_edited_template_is_compiled_again(render):
    for words in ("First", "Later"):
        assert render('templates = "mine"', {"mine/experiment.md": words})["compare.md"] == words


def test_templates_are_compiled_once_and_a_cache_that_fails_costs_only_time(render, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    pages = render("")
    with monkeypatch.context() as patch:
        patch.delattr(jinja2.Environment, "compile")
        assert render("") == pages
    for path in tmp_path.glob("*/abreport-*"):
        path.write_bytes(path.read_bytes()[:30])
    assert render("") == pages
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "gone"))
    assert render("") == pages


@pytest.mark.parametrize(
    ("keys", "files", "said"),
    [
        ('colour = "red; x"', {}, "report.colour.*#3b5bdb"),
        ('logo = "gone.png"', {}, "report.logo: cannot read .*gone.png"),
        ('logo = "logo.pdf"', {"logo.pdf": b"x"}, r"report.logo: .*\.png"),
        ('logo = "logo.png"', {"logo.png": b"x" * 300_000}, "300 KB.*100 KB or less"),
        ('templates = "gone"', {}, "report.templates: there is no folder"),
        ('templates = "t"', {"t/experiment.html": "a\n{% if %}"}, r"experiment\.html, line 2"),
        ('templates = "t"', {"t/sections/default.md": "a\nb\n{{ entry.titel }}"}, r"default\.md, line 3.*titel"),
        ('templates = "t"', {"t/base.html": '{% include "gone.html" %}'}, r"base\.html, line 1.*gone\.html"),
        ('templates = "t"', {"t/base.html": "caf\xe9".encode("latin-1")}, r"base\.html.*UTF-8"),
    ],
)
def test_a_fault_in_the_look_names_its_place(render, keys, files, said):
    with pytest.raises(ConfigError, match=said):
        render(keys, files)
