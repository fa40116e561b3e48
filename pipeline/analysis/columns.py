"""The fields of a metric's rows, each as an array [challenger, segment value]."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pipeline.analysis.measuring import Measured, Prior
from pipeline.model.kinds import KINDS
from pipeline.model.results import MetricFacts
from pipeline.stats import classical
from pipeline.stats.arrays import LARGEST, Flags, quiet
from pipeline.stats.comparison import PosteriorComparison, compare_posteriors, independent
from pipeline.stats.distributions import Beta, Student
from pipeline.stats.labels import label
from pipeline.stats.posterior import hits

Columns = dict[str, NDArray[Any]]


def columns(metric: Measured) -> Columns:
    return _arms(metric) | _headline(metric) | _bayesian(metric) | _classical(metric)


def credible(name: str, posterior: Beta | Student) -> Columns:
    return {f"{name}_low": posterior.quantile(0.025), f"{name}_high": posterior.quantile(0.975)}


def _arms(metric: Measured) -> Columns:
    groups = metric.groups
    each_variant = {"units": groups.n.astype(int), "mean": metric.means} | credible("mean", metric.raw_posterior)
    if KINDS[metric.facts.kind].estimand == "ratio":
        for name, column in (("numerator_mean", "value"), ("denominator_mean", "denominator")):
            each_variant[name] = np.where(groups.n > 0, groups.mean[..., groups.columns.index(column)], np.nan)
    fields = {name: array[1:] for name, array in each_variant.items()}
    fields |= {f"control_{name}": array[:1] for name, array in each_variant.items()}
    if metric.adjusted:
        for name, arm in zip(("control_adjusted_mean", "adjusted_mean"), metric.arms, strict=True):
            fields |= {name: arm.mean} | credible(name, arm)
    return fields


def _headline(metric: Measured) -> Columns:
    effect, evidence, position = metric.effect, metric.evidence, metric.position
    side = np.where(evidence.bayes_factor <= 1, "no_difference", np.where(position.gain > 0, "better", "worse"))
    return vars(evidence) | {
        "difference": effect.difference,
        "standard_error": effect.standard_error,
        "lift": effect.lift,
        "favours": _where_known(position.known, side),
        "label": label(evidence.bayes_factor),
        "threshold": np.array(metric.threshold),
        "clears": _where_known(position.above | position.below, position.above),
    }


def _where_known(known: Flags, values: NDArray[Any]) -> NDArray[Any]:
    return np.where(known, values.astype(object), np.array(None))


@quiet
def odds(
    ask: Callable[[float], tuple[PosteriorComparison, PosteriorComparison]],
    facts: MetricFacts,
    break_even: float,
    moot: Flags,
) -> Columns:
    """Odds of better against worse and, with a break-even, of above against below it.

    `ask(lift)` gives the chances of a lift above that, after and before the data. Where the data is `moot`, it gives no
    Bayes factor.
    """
    fields: Columns = {}
    questions = [("", "direction_", 0.0)] + ([("break_even_", "break_even_", break_even)] if break_even else [])
    for prefix, factor_prefix, gain in questions:
        after, before = ask(gain) if facts.better == "higher" else map(PosteriorComparison.turned, ask(-gain))
        factor = np.where(moot, np.nan, np.clip(after.odds / before.odds, 1 / LARGEST, LARGEST))
        fields |= {f"{prefix}prior_odds": before.odds, f"{prefix}posterior_odds": after.odds}
        fields |= {f"{factor_prefix}bayes_factor": factor, f"{factor_prefix}label": label(factor)}
        fields["chance_above_break_even"] = after.above
        if not gain:
            fields |= {"chance_better": after.above, "expected_loss": after.shortfall}
            fields["control_expected_loss"] = after.excess
    return fields


@lru_cache(maxsize=64)
def _before_data(prior: Prior | None, lift: float) -> PosteriorComparison:
    # A normal posterior is the limit of ever wider normal priors about 0, whose odds do not depend on their width.
    arm = prior.marginal() if prior else Student.normal(np.zeros(1), np.ones(1))
    if lift:
        return compare_posteriors(independent(arm, arm), lift)
    even = np.where(np.isfinite(arm.scale), 0.5, np.nan)
    return PosteriorComparison(even, even, even * np.nan, even * np.nan)


def _bayesian(metric: Measured) -> Columns:
    def ask(lift: float) -> tuple[PosteriorComparison, PosteriorComparison]:
        return compare_posteriors(metric.pair, lift), _before_data(metric.prior, lift)

    # With no event in either arm, the odds move only with the arms' sizes, which is no evidence of a direction.
    is_primary = metric.facts.role == "primary"
    fields = odds(ask, metric.facts, metric.break_even * is_primary, moot=metric.eventless)
    if metric.break_even and not is_primary:
        del fields["chance_above_break_even"]
    chance = np.full(metric.means.shape, np.nan)
    if len(chance) > 2:
        chance[:, 0] = metric.best.chance
    elif len(chance) == 2:
        chance[:, 0] = 1 - fields["chance_better"][0, 0], fields["chance_better"][0, 0]
    return fields | {"chance_best": chance[1:], "control_chance_best": chance[:1]}


def _classical(metric: Measured) -> Columns:
    effect = metric.effect
    if not metric.is_plain_proportion:
        if KINDS[metric.facts.kind].test == "z":
            name, test = "z", classical.z_test(effect.difference, effect.own.difference)
        else:
            name, test = "welch", classical.t_test(effect.difference, effect.own.difference, effect.degrees_of_freedom)
        beside = _table_tests(classical.table_tests(observed(metric))) if metric.has_counts_table else {}
        return beside | vars(test) | {"test": _where_known(~np.isnan(test.p_value), np.array(name))}

    tests = classical.table_tests(observed(metric))
    thin = ~(tests.expected.min((-1, -2)) >= 5)
    return _table_tests(tests) | {
        "test": _where_known(~np.isnan(tests.p_fisher), np.where(thin, "fisher", "chi_squared")),
        "p_value": np.where(thin, tests.p_fisher, tests.p_chi2),
        "statistic": np.where(thin, np.nan, tests.chi2),
        "degrees_of_freedom": np.where(thin, np.nan, 1.0),
    }


def _table_tests(tests: classical.TableTests) -> Columns:
    return {name: array for name, array in vars(tests).items() if name != "expected"}


def observed(metric: Measured) -> NDArray[np.float64]:
    """[challenger, segment value, (control, challenger), (hits, misses)]"""
    successes = hits(metric.groups)
    cells = np.stack([successes, metric.groups.n - successes], -1)
    return np.stack(np.broadcast_arrays(cells[:1], cells[1:]), -2)
