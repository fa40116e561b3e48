"""Templates that people wrote for the first release, from its manual and by copying its own, keep working."""

from dataclasses import replace

import pytest

from pipeline.config import load
from pipeline.report.pages import archive_page, experiment_files, night_files
from tests.report.samples import Page

ENTRY = """
    {{ entry.page }} {{ entry.title }} {{ entry.owner }} {{ entry.verdict }} {{ entry.sign }} {{ entry.headline }}
    {{ entry.sentence }} {{ entry.dateline }} {{ entry.progress }} {{ entry.elapsed }} {{ entry.experiment.reason }}
    {{ entry.warnings + entry.failures + entry.notes }} {{ numbers.lift(0.042) }} {{ theme.colour }} {{ version }}
    {{ verdicts.NAMES[entry.verdict] }} {{ verdicts.variant(entry.experiment, entry.experiment.winner) }}
    {% if entry.outlook %}{{ entry.outlook.label }}: {{ entry.outlook.text | whole_amounts }}{% endif %}
    {% for effect in entry.effects %}
    {{ effect.caption }} {{ effect.lift }} {{ effect.range }} {{ effect.evidence }} {{ effect.absent }}
    {{ effect.summary }} {{ effect.bar.point }} {{ effect.extent }}
    {% endfor %}
"""
DIGEST = """
    {{ digest.tally }} {{ digest.as_of }} {{ digest.dateline }} {{ digest.unchanged }} {{ digest.key }} {{ linked }}
    {% for change in digest.changes %}{{ change.entry.title }} {{ change.text }}{% endfor %}
    {% for group in digest.groups %}{{ group.title }} {{ group.entries | length }}{% endfor %}
    {% for entry in digest.entries %}{% include "parts/entry.EXTENSION" %}{% endfor %}
"""
ARCHIVE = """
    {{ archive.latest.text }} {{ archive.latest.href }} {{ archive.latest.detail }}
    {% if archive.shipped %}{{ archive.shipped.count }} {{ archive.shipped.note }}
    {% for total in archive.shipped.totals %}{{ total.metric }} {{ total.amount }} {{ total.detail }}{% endfor %}
    {% endif %}
    {% for listings in archive.groups.values() %}{% for listing in listings %}
    {{ listing.entry.title }} {{ listing.href }} {{ listing.outcome }} {{ listing.worth }}
    {% for step in listing.steps %}{{ step.text }} {{ step.href }} {{ step.detail }}{% endfor %}
    {% endfor %}{% endfor %}
    {% for month, nights in archive.months.items() %}{{ month }} {{ nights[0].text }}{% endfor %}
"""
BRIEF = """
    {% macro verdict(entry) %}{% endmacro %}{% macro effects(entry) %}{% endmacro %}
    {% macro notices(entry) %}MINE{% endmacro %}{% macro byline(entry PARAMETERS) %}{% endmacro %}
"""
IN_BOTH = {
    "digest": DIGEST,
    "parts/entry": ENTRY,
    "experiment": ENTRY + "{{ night }} {% for section in sections %}{{ section.name }} {{ section.title }}{% endfor %}",
    "sections/metrics": ENTRY + "{{ section.title }} {{ section.blocks | length }}",
    "sections/default": '{% from "parts/blocks.EXTENSION" import show %}{{ show(section.blocks ARGUMENTS) }}',
    "parts/brief": BRIEF,
}
TEMPLATES = {
    "base.html": '{% extends "builtin/base.html" %}{% block footer %}<p>MINE</p>{% endblock %}',
    "styles/extra.css": "",
    "archive.html": ARCHIVE,
} | {
    f"{name}.{extension}": text.replace("EXTENSION", extension)
    .replace("PARAMETERS", ', more=""' if extension == "md" else "")
    .replace("ARGUMENTS", ", entry.page" if extension == "md" else "")
    for name, text in IN_BOTH.items()
    for extension in ("html", "md")
}


@pytest.mark.parametrize("name", TEMPLATES)
def test_each_renders_among_the_built_in_ones(shop, project, name):
    config = load(project('[report]\ntemplates = "mine"', {f"mine/{name}": TEMPLATES[name] + "MINE"}))
    few = [replace(shop.night[each], previous_verdict="keep_running") for each in ("checkout", "search")]
    night = replace(shop.night, experiments=tuple(few))
    files = night_files(night, ["md" if name.endswith(".md") else "html"], config)
    assert b"MINE" in b"".join([*files.values(), archive_page([shop.night], config)])


def test_an_entry_of_ones_own_still_gives_the_worth_in_full(shop, project):
    config = load(project('[report]\ntemplates = "mine"', {"mine/parts/entry.html": ENTRY}))
    assert "Worth: about €" in Page(night_files(shop.night, ["html"], config)["index.html"]).text


def test_a_page_that_stands_alone_links_to_no_other_file(shop):
    for experiment in shop.night.experiments:
        [page] = experiment_files(experiment, ["html"]).values()
        assert all(link.startswith(("#", "data:")) for link in Page(page).links)
