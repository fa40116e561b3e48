"""What keeps a night's folder small, and what it must not cost."""

import json
import re

from pipeline.history import results_file
from pipeline.model.results import COLUMNS


def test_a_page_or_drawing_has_the_styles_that_it_uses_and_no_others(shop):
    bar = (shop.folder / "charts/checkout/lead-1.svg").read_text("utf-8")
    assert ".good{" in bar and "--good:" in bar and ".curve" not in bar and "--bad" not in bar
    assert ".facts" not in (shop.folder / "index.html").read_text("utf-8")


def test_results_json_loses_nothing_and_every_row_has_every_column(shop, awkward):
    for project in (shop, awkward):
        assert results_file.read(project.folder) == project.night
        text = (project.folder / "results.json").read_text("utf-8")
        rows = [row for each in json.loads(text)["experiments"] for row in each["results"]]
        assert text.count("\n") == 1 and all(row.keys() >= set(COLUMNS[5:]) for row in rows)
        assert all(("posterior" in row) == (row["segment"] is None) for row in rows)


def test_no_place_in_a_drawing_has_more_than_one_decimal(shop):
    for path in shop.folder.rglob("*.svg"):
        assert not re.search(r' (d|c?[xy][12]?|height)="[^"]*\.\d\d', path.read_text("utf-8")), path
