"""A gain that was seen to wear off stays held, from night to night, until it is shown to last."""

from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest

from benchmarks.outlook.novelty import COURSES, holds
from benchmarks.outlook.shops import SHOPS, Run
from pipeline.analysis import analyse
from pipeline.model.aggregates import Moments
from pipeline.model.state import ExperimentState
from tests.questions.visitors import START, finding, night, people, visits


def lets_go(held):
    return (held[:-1] & ~held[1:]).any(0).mean()


def test_a_loss_that_goes_on_is_not_let_go_as_the_weeks_grow_more_precise():
    held, alone = holds(COURSES["+30% in the first week, then −15%"], 100)
    assert held[-1].all() and lets_go(held) <= 0.03 and lets_go(alone) > 0.3


def test_a_lasting_gain_is_hardly_ever_held():
    held, _ = holds(COURSES["+5% for good"], 300)
    assert held.any(0).mean() <= 0.015


def test_more_orders_that_also_come_sooner_are_let_go():
    held, _ = holds(COURSES["orders come sooner, and 30% more"] / 3, 100)
    assert held.any(0).mean() > 0.1 and held[-1].mean() <= 0.05


def test_stored_nights_keep_the_hold_that_a_night_alone_would_drop(tmp_path):
    random = np.random.default_rng(0)
    entered = people(random, 8000, 21)
    rows = visits(random, entered, 0.2, 0, 28)
    factor = np.where(rows.variant == "new", np.where(rows.age < 7, 1.5, 0.62), 1)
    rows = rows[random.random(len(rows)) < factor / 1.5]

    def read(folder, day):
        (tmp_path / folder).mkdir(exist_ok=True)
        as_of = (START + timedelta(day - 1)).date()
        keys = 'end = 2026-03-21\naccept = { novelty = "It would hold the win too." }\n'
        return night(tmp_path / folder, entered, rows, 'kind = "count", window = "7d"', keys, as_of)["test"]

    first, later = read("nightly", 15), read("nightly", 20)
    assert finding(first, "wearing_off").holds_win and read("alone", 20).verdict == "ship"
    assert later.verdict == "keep_running" and "earlier night" in finding(later, "wearing_off").message


@pytest.mark.parametrize(("last_week", "is_held"), [(0.8, True), (1.1, False)])
def test_the_hold_outlives_a_night_without_a_leader_and_ends_when_the_loss_does(last_week, is_held):
    def read(lift, weeks, sound):
        means = np.array([np.ones(len(weeks)), weeks])[..., None]
        n = np.full(means.shape, 5000.0)
        periods = {7: Moments(("value",), n, means[..., None], n[..., None, None])}
        aggregates = replace(Run(SHOPS["returning"], 0, lift).aggregates(22), periods=periods)
        return analyse(SHOPS["returning"].config(), "shop", aggregates, ExperimentState(sound=sound))

    held = read(0.3, [1.6, 0.4], None)
    behind = read(-0.2, [1.6, 0.4], held)
    assert held.verdict == "keep_running" and finding(behind, "wearing_off").status == "ok"
    assert finding(read(0.3, [1.6, 0.8, last_week], behind), "wearing_off").holds_win is is_held
    assert read(0.3, [1.6, 0.8, last_week], None).verdict == "ship"
