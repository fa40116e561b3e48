import numpy as np
import pytest

from pipeline.analysis.health.effects import DRIFTING
from pipeline.model.aggregates import Moments
from pipeline.stats.arrays import take
from pipeline.stats.effect import effect
from pipeline.stats.variation import cohort_drift, heterogeneity

pytestmark = pytest.mark.filterwarnings("error")

RUNS = 4000


def arms(seed, units, baseline, lift, running=False):
    """[run, group] The effects in groups of so many units an arm."""
    rng = np.random.default_rng(seed)

    def drawn(rates):
        hits, n = rng.binomial(units, rates, (RUNS, len(rates))), np.full((RUNS, len(rates)), float(units))
        hits, n = (hits.cumsum(1), n.cumsum(1)) if running else (hits, n)
        return Moments(
            ("value",), n[..., None], (hits / n)[..., None, None], (hits * (1 - hits / n))[..., None, None, None]
        )

    return effect(drawn(baseline), drawn(baseline * (1 + lift)))


def test_the_same_lift_on_different_baselines_is_no_difference_between_segments():
    p_values = heterogeneity(arms(1, 20_000, np.array([0.01, 0.05, 0.2, 0.0]), 0.2)).p_value
    assert np.mean(p_values < 0.05) == pytest.approx(0.05, abs=0.015)


def test_a_segment_that_differs_is_found():
    p_values = heterogeneity(arms(2, 20_000, np.full(4, 0.1), np.array([0, 0, 0, 0.2]))).p_value
    assert np.mean(p_values < 0.05) > 0.95


@pytest.mark.parametrize("lift", [0, 0.3])
def test_a_steady_effect_rarely_seems_to_fade_even_as_the_baseline_moves(lift):
    p_values = cohort_drift(arms(3, 2000, np.linspace(0.2, 0.05, 28), lift, running=True)).p_value
    assert 0.003 < np.mean(p_values < 0.01) < 0.02


def test_a_steady_effect_that_is_read_for_28_nights_is_seldom_warned_of():
    course = arms(6, 2000, np.full(28, 0.1), 0.05, running=True)
    p_values = [cohort_drift(take(course, np.s_[:, :night])).p_value for night in range(2, 29)]
    assert np.mean(np.fmin.reduce(p_values) < DRIFTING) < 0.02


def test_a_fading_effect_is_found_and_dated():
    drift = cohort_drift(arms(4, 4000, np.full(28, 0.1), np.where(np.arange(28) < 7, 0.2, 0), running=True))
    assert np.mean(drift.p_value < 0.01) > 0.95
    assert np.median(drift.cut) in (5, 6)


def test_one_look_cannot_show_a_drift():
    assert np.isnan(cohort_drift(arms(5, 1000, np.array([0.1]), 0, running=True)).p_value).all()
