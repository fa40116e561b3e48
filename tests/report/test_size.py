"""What keeps a night's folder small, and what it must not cost."""

import json
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.history import results_file
from pipeline.model.results import COLUMNS
from pipeline.report.charts.plot import Plot
from tests.report.samples import places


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


@given(st.lists(st.floats(0, 1), min_size=2, max_size=200), st.integers(1, 30))
def test_a_line_with_fewer_corners_passes_within_a_pixel_of_every_point(heights, smoothing):
    heights = np.convolve(heights, np.ones(smoothing) / smoothing)
    plot = Plot((0, len(heights) - 1), (0, 1))
    plot.path(list(enumerate(heights)), "curve")
    corners = places(plot.marks[0].text) * [6, 1]
    points = np.c_[np.linspace(0, 600, len(heights)), plot.bottom - plot.depth * heights]
    starts, steps = corners[:-1], np.diff(corners, axis=0)
    offsets = points[:, None] - starts
    along = np.clip((offsets * steps).sum(2) / (steps * steps).sum(1), 0, 1)
    assert np.linalg.norm(offsets - along[..., None] * steps, axis=2).min(1).max() < 0.6


def test_a_straight_stretch_is_one_stroke():
    plot = Plot((0, 100), (0, 1))
    plot.path([(day, min(day / 50, 1)) for day in range(101)], "curve")
    assert places(plot.marks[0].text) == pytest.approx(np.array([[0, 202], [50, 22], [100, 22]]))
