import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats

from benchmarks.calibration.settings import Setting
from benchmarks.calibration.simulation import simulate
from benchmarks.outlook.checks import betting_on, forecasts, winners
from benchmarks.outlook.trials import TRIALS, rates
from pipeline.analysis.decision.replay import Series, read_nightly
from pipeline.analysis.decision.rule import Calendar, DecisionRule
from pipeline.analysis.outlook.call_chances import MetricOutlook, chances
from pipeline.stats.effect import effect
from pipeline.stats.entry import coming_entries
from pipeline.stats.evidence import DEFAULT_PRIOR, LiftPrior, bayes_factor, critical_z
from pipeline.stats.shrinkage import PULL, Dependence, fit, joint_posterior, shrunk_posterior
from pipeline.stats.variation import JUMPED, jump

pytestmark = pytest.mark.filterwarnings("error")

TAUS, SHARES = np.r_[0, DEFAULT_PRIOR.taus], np.array(DEFAULT_PRIOR.shares)


@pytest.mark.parametrize(("z", "s"), [(0.3, 0.01), (2.9, 0.02), (-4.5, 0.004), (9, 0.2)])
def test_the_shrunk_effect_and_its_range_match_bayes_rule_on_a_grid(z, s):
    grid, step = np.linspace(-20, 20, 400_000, retstep=True)
    mass = step * stats.norm.pdf(z, grid) * (SHARES[1:] @ stats.norm.pdf(grid, 0, TAUS[1:, None] / s))
    mass[len(grid) // 2] += SHARES[0] * stats.norm.pdf(z)
    mass /= mass.sum()
    found, tails = shrunk_posterior(np.array(z), np.array(s)), np.array([0.025, 0.975])
    assert found.mean == pytest.approx(mass @ grid, abs=1e-3)
    assert found.quantile(tails) == pytest.approx(grid[np.searchsorted(mass.cumsum(), tails)], abs=1e-3)


@pytest.mark.parametrize(("leader_z", "z", "correlation"), [(2.9, 2.0, 0.7), (3.5, -1.0, 0.3), (0.5, 4.0, -0.6)])
def test_a_follower_matches_bayes_rule_by_importance_sampling(leader_z, z, correlation):
    chance, draws, s = np.random.default_rng(0), 300_000, 0.03
    link = Dependence(np.array([0.5, 0.3, 0.2]), np.array([0.0, 0.8, 0.4]), np.array([0.0, 0.0, 3.0]))
    leader, hypothesis = (
        chance.normal(0, chance.choice(TAUS, draws, p=SHARES) / s),
        chance.choice(3, draws, p=link.share),
    )
    true = np.column_stack([leader, chance.normal(link.slope[hypothesis] * leader, link.own_spread[hypothesis])])
    weights = stats.multivariate_normal([leader_z, z], [[1, correlation], [correlation, 1]]).pdf(true)
    total, tails = true @ [2, 3], np.array([0.1, 0.9])

    leader_z, z, correlation = np.array([leader_z, z, correlation])
    beliefs = joint_posterior(shrunk_posterior(leader_z, np.array(s)), leader_z, z, correlation, link).combined(2, 3)
    assert beliefs.mean == pytest.approx(np.average(total, weights=weights), abs=0.15)
    assert beliefs.quantile(tails) == pytest.approx(
        np.quantile(total, tails, weights=weights, method="inverted_cdf"), abs=0.3
    )


@pytest.mark.parametrize("first_weekday", range(7))
def test_entry_is_projected_to_run_out_only_where_it_does(first_weekday):
    chance, days = np.random.default_rng(first_weekday), np.arange(28)
    rhythm = np.where((days + first_weekday) % 7 >= 5, 0.7, 1) * chance.lognormal(0, 0.03, 28)
    for daily, within in ((np.ones(28), 0.15), ((1 + days / 3) ** -1.7, 0.3)):
        entered = chance.poisson(4000 * daily * rhythm).astype(float)
        projected = entered[:7].sum() + coming_entries(entered[:7], first_weekday, 21).sum()
        assert projected == pytest.approx(entered.sum(), rel=within)


@given(st.lists(st.integers(0, 10**9), max_size=80), st.integers(1, 10**9), st.integers(0, 6))
def test_any_entries_have_a_projection_that_never_rises(later, first, first_weekday):
    coming = coming_entries(np.array([first, *later], float), first_weekday, 40)
    assert np.isfinite(coming).all() and coming[-1] >= 0 and (np.diff(coming) <= 0).all()


def test_the_expected_lift_of_winners_is_their_true_lift_where_the_measured_one_is_not():
    true, measured, expected, low, high = winners(TRIALS["200,000 units"], 3000)
    narrow = measured < np.median(measured)
    assert measured[narrow].mean() > 1.25 * true[narrow].mean()
    assert expected[narrow].mean() == pytest.approx(true[narrow].mean(), rel=0.15)
    assert expected.mean() == pytest.approx(true.mean(), rel=0.05)
    assert np.mean((low <= true) & (true <= high)) > 0.92


@pytest.mark.parametrize(
    ("primary", "bar", "guardrail", "margin"),
    [
        ([0.104], 0, None, None),
        ([0.105, 0.103, 0.098], 0, None, None),
        ([0.101], 0.03, None, None),
        ([0.11], 0, [0.1005], 0.04),
        ([0.105], 0, [0.105], None),
    ],
)
def test_the_forecast_matches_futures_that_are_drawn_and_read_by_the_rule(primary, bar, guardrail, margin):
    rng, runs, nights, units = np.random.default_rng(1), 3000, np.arange(11, 21), 30_000
    calendar = Calendar.of(end=20, min_days=13)
    margins = {"errors": margin} if guardrail else {}
    rule = DecisionRule(calendar=calendar, challengers=len(primary), break_even=bar, margins=margins)

    def metric(challengers, lower):
        hits = units * np.array([0.1, *challengers])
        arms = rates(np.full((len(hits), 1), float(units)), hits[:, None])
        tonight = effect(arms[:1], arms[1:])
        # The posterior, by importance sampling: rates about the data, weighted by the prior on each lift.
        control = rng.normal(0.1, np.sqrt(0.09 / units), (200_000, 1))
        lifts = rng.normal(0, rng.choice(TAUS, (200_000, len(challengers)), p=SHARES))
        true = control * np.exp(lifts).clip(max=5)
        near = stats.norm.pdf(hits[1:] / units, true, np.sqrt(0.09 / units)).prod(1)
        true = np.column_stack([control, true])[rng.choice(len(near), runs, p=near / near.sum())]
        later = hits + rng.binomial(units // 10, true, (len(nights), *true.shape)).cumsum(0)
        futures = rates(np.broadcast_to(units / 10 * nights[:, None, None], later.shape)[..., None], later[..., None])
        growth = np.tile(nights[:, None] / 10, len(challengers))
        prospect = MetricOutlook(tonight, growth, np.full(len(challengers), 0.5), lower)
        return prospect, Series(effect(futures[:, :, :1], futures[:, :, 1:]), lower)

    prospect, series = metric(primary, False)
    guards = {name: metric(guardrail, True) for name in margins}
    said = chances(rule, nights, prospect, {name: each[0] for name, each in guards.items()})
    ruling = read_nightly(rule, nights, series, {name: each[1] for name, each in guards.items()}).ruling
    won = ruling.winner[ruling.called.argmax(0), np.arange(runs)] >= 0
    assert said.call == pytest.approx(np.logical_or.accumulate(ruling.called).mean(1), abs=0.05)
    assert said.win[-1] == pytest.approx(won.mean(), abs=0.05)


def test_forecasts_of_whole_experiments_come_true_as_often_as_they_say():
    said, said_win, called, won, *_ = forecasts(TRIALS["no window"], 1500)
    assert said.mean() == pytest.approx(called.mean(), abs=0.05)
    assert said_win.mean() == pytest.approx(won.mean(), abs=0.05)


def test_learning_finds_the_mode_that_a_general_optimiser_finds():
    rng = np.random.default_rng(2)
    s = rng.uniform(0.002, 0.03, 60)
    lifts = rng.normal(0, np.hypot(s, rng.choice([0, 0.02], 60)))
    densities = stats.norm.pdf(lifts[:, None], 0, np.hypot(s[:, None], TAUS))

    def shares(x):
        return np.exp(x) / np.exp(x).sum()

    best = optimize.minimize(
        lambda x: -np.log(densities @ shares(x)).sum() - PULL * SHARES @ np.log(shares(x)), 0 * TAUS
    )
    assert fit(lifts / s, s).shares == pytest.approx(shares(best.x), abs=1e-3)


def test_many_experiments_teach_the_truth_and_few_leave_the_default():
    rng, s = np.random.default_rng(3), np.full(5000, 0.001)
    z = rng.normal(0, np.hypot(1, rng.choice([0, 0.03], 5000, p=[0.8, 0.2]) / s))
    assert fit(z, s).shares == pytest.approx([0.8, 0, 0, 0.2, 0, 0, 0], abs=0.025)
    assert fit(z[:2], s[:2]).shares == pytest.approx(SHARES, abs=0.1)


@given(st.lists(st.floats(0.001, 1), min_size=6, max_size=6), st.floats(1e-4, 1), st.sampled_from([3.2, 10, 200]))
def test_no_prior_makes_a_call_easier_than_the_default_does_at_its_ceiling(weights, s, threshold):
    prior, s = LiftPrior(weights=tuple(weights)), np.array(s)
    z = critical_z(threshold, s, prior)
    assert z >= critical_z(threshold, np.maximum(s, 0.01)) - 1e-9
    assert bayes_factor(z, s, prior) == pytest.approx(threshold, rel=1e-4)


def test_a_prior_that_bets_on_the_detectable_lift_keeps_false_winners_down():
    outcome = simulate(Setting("conversion", "50/50", 2_000_000), 6000, prior=betting_on(1))
    assert outcome.false_winners["abreport"] <= 0.025


@pytest.mark.parametrize("metric", ["conversion", "skewed revenue", "conversion, no window", "revenue, no window"])
def test_sound_data_hardly_ever_jumps(metric):
    setting, rng = Setting(metric, "50/50", 50_000), np.random.default_rng(4)
    world = setting.world
    found = effect(
        *(world.draw(rng, traffic, lift) for traffic, lift in zip(setting.traffic(500), (0, 0.1), strict=True))
    )
    errors = found.standard_error / np.where(found.control_mean > 0, found.control_mean, np.nan)
    assert np.mean(jump(found.lift, errors) < JUMPED) < 0.0005
