"""A small version of `python -m benchmarks.calibration`."""

import pytest

from benchmarks.calibration import holds
from benchmarks.calibration.__main__ import too_many_false
from benchmarks.calibration.settings import Setting
from benchmarks.calibration.simulation import simulate


@pytest.mark.parametrize(
    "setting",
    [
        Setting("skewed revenue", "10/90", 200_000),
        Setting("conversion", "ramp", 200_000),
        Setting("conversion", "4 arms", 20_000),
        Setting("conversion, no window", "50/50", 200_000),
        Setting("ratio", "50/50", 5_000),
        Setting("lookback", "50/50", 200_000),
        Setting("quantile", "50/50", 200_000),
        Setting("conversion", "50/50", 200_000, "91 days"),
        Setting("last, no window", "50/50", 20_000),
    ],
    ids=repr,
)
def test_reading_every_night_crowns_few_false_winners_where_a_p_value_crowns_many(setting):
    outcome = simulate(setting, 2000)
    assert not too_many_false(outcome)
    assert outcome.false_winners["p < 0.05 nightly"] > 0.07
    assert outcome.found["abreport"] > 0.6
    assert outcome.coverage > 0.95


@pytest.mark.parametrize(
    ("setting", "runs"),
    [
        (Setting("conversion", "50/50", 200_000, "14 extended to 364"), 1000),
        (Setting("adjusted revenue", "10/90", 5_000), 400),
    ],
    ids=repr,
)
def test_neither_a_year_of_nights_nor_many_covariates_crown_many_false_winners(setting, runs):
    outcome = simulate(setting, runs)
    assert not too_many_false(outcome)
    assert outcome.false_winners["p < 0.05 nightly"] > 0.07


def test_the_rule_finds_twice_the_effects_that_growthbooks_default_does():
    outcome = simulate(Setting("conversion", "50/50", 200_000), 12_000)
    assert outcome.found["one look"] == pytest.approx(0.8, abs=0.025)
    assert outcome.found["abreport"] >= 0.7
    assert outcome.found["GrowthBook"] == pytest.approx(0.36, abs=0.03)


def test_a_quantile_on_the_edge_between_two_tied_values_crowns_few_false_winners():
    assert not too_many_false(simulate(Setting("quantile, tied", "50/50", 2_000), 400))


def test_an_outrun_guardrail_seldom_ships_and_futility_halves_the_days_to_a_decision():
    outrun, *_, mix = ((lifts, harms) for _, lifts, harms in holds.cases(1000, 0))
    assert holds.decide(*outrun, {}, 0).ships.mean() < holds.MOST_OUTRUN
    assert holds.decide(*outrun, holds.WITHOUT, 0).ships.mean() > 0.65
    ours, without = (holds.decide(*mix, overruled, 0) for overruled in ({}, holds.WITHOUT))
    assert ours.night.mean() < 0.55 * without.night.mean() and ours.ships.mean() > 0.85 * without.ships.mean()


def test_an_end_that_is_set_on_a_good_result_crowns_few_false_winners():
    assert holds.late_end(3000, 0, 3) < 0.025 < holds.late_end(3000, 0, 3, is_penalised=False)
