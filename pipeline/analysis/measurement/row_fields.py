"""The fields of result rows, computed for a whole stack as arrays [challenger, place] and then split by metric."""

import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pipeline.analysis.measurement.comparisons import Method, Stack
from pipeline.model.aggregates import Counts, Floats
from pipeline.model.results import Distribution, MetricFacts
from pipeline.model.stacks import in_stacks
from pipeline.stats import classical
from pipeline.stats.arrays import LARGEST, Flags, each, plain, quiet, take
from pipeline.stats.comparison import PosteriorComparison, compare_posteriors, independent
from pipeline.stats.distributions import Beta, Student
from pipeline.stats.labels import label
from pipeline.stats.posterior import hits
from pipeline.stats.variation import heterogeneity

Columns = dict[str, NDArray[Any]]
Curve = tuple[tuple[float, float], ...]
"""Points (x, the chance that the lift is above x), from nearly certain to nearly impossible."""

_CURVE_POINTS = 41


@dataclass(frozen=True)
class RowFields:
    """One metric's rows, by place and then by challenger, in Python's own values."""

    fields: tuple[str, ...]
    rows: list[tuple[Any, ...]]
    details: list[dict[str, Any]]
    """[challenger] The fields that only overall rows have."""
    p_values: Floats
    """[challenger, place]"""
    segment_p_values: dict[str, Floats]
    """[challenger] For each segment, the p-value of the effect being the same in all of its values."""


def tables(stack: Stack) -> Iterator[RowFields]:
    """Yield the rows' fields for each metric of the stack."""
    challengers, shape = len(stack.threshold), stack.threshold.shape
    if not challengers:
        yield from (RowFields((), [], [], np.empty(shape), {}) for _ in stack.subjects)
        return
    columns = _arms(stack) | _headline(stack) | _bayesian(stack) | _classical(stack)
    whole = (array if array.shape == shape else np.full(shape, array) for array in columns.values())
    rows = zip(*(plain(array.T.ravel()) for array in whole), strict=True)
    # As keywords, interned names are matched to a row's fields several times as quickly.
    fields = tuple(map(sys.intern, columns))
    details = _details(stack)
    overall = (dict(zip(details, values, strict=True)) for values in zip(*details.values(), strict=True))
    for subject, start, segments in zip(stack.subjects, stack.starts, _segment_p_values(stack), strict=True):
        places = subject.places
        own_rows, own_details = list(islice(rows, places * challengers)), list(islice(overall, challengers))
        yield RowFields(fields, own_rows, own_details, columns["p_value"][:, start : start + places], segments)


def credible(name: str, posterior: Beta | Student) -> Columns:
    return {f"{name}_low": posterior.quantile(0.025), f"{name}_high": posterior.quantile(0.975)}


def _arms(stack: Stack) -> Columns:
    groups = stack.groups
    each_variant = {"units": groups.n.astype(int), "mean": stack.means} | credible("mean", stack.raw_posterior)
    if stack.method.estimand == "ratio":
        for name, column in (("numerator_mean", "value"), ("denominator_mean", "denominator")):
            each_variant[name] = np.where(groups.n > 0, groups.mean[..., groups.columns.index(column)], np.nan)
    fields = {name: array[1:] for name, array in each_variant.items()}
    fields |= {f"control_{name}": array[:1] for name, array in each_variant.items()}
    if stack.method.adjusted:
        for name, arm in zip(("control_adjusted_mean", "adjusted_mean"), stack.arms, strict=True):
            fields |= {name: arm.mean} | credible(name, arm)
    return fields


def _headline(stack: Stack) -> Columns:
    effect, evidence, position = stack.effect, stack.evidence, stack.position
    side = np.where(evidence.bayes_factor <= 1, "no_difference", np.where(position.gain > 0, "better", "worse"))
    return vars(evidence) | {
        "difference": effect.difference,
        "standard_error": effect.standard_error,
        "lift": effect.lift,
        "favours": _where_known(position.known, side),
        "label": label(evidence.bayes_factor),
        "threshold": np.array(stack.threshold),
        "clears": _where_known(position.above | position.below, position.above),
    }


def _where_known(known: Flags, values: NDArray[Any]) -> NDArray[Any]:
    return np.where(known, values.astype(object), np.array(None))


@quiet
def odds(
    ask: Callable[[float], tuple[PosteriorComparison, PosteriorComparison]],
    metric: MetricFacts | Method,
    break_even: float,
    moot: Flags,
) -> Columns:
    """Return the odds of better against worse and, with a break-even, of above against below it.

    `ask(lift)` gives the posterior and the prior chances of a lift above that. Where `moot`, there is no Bayes factor.
    """
    fields: Columns = {}
    questions = [("", "direction_", 0.0)] + ([("break_even_", "break_even_", break_even)] if break_even else [])
    for prefix, factor_prefix, gain in questions:
        after, before = ask(gain) if metric.better == "higher" else map(PosteriorComparison.turned, ask(-gain))
        factor = np.where(moot, np.nan, np.clip(after.odds / before.odds, 1 / LARGEST, LARGEST))
        fields |= {f"{prefix}prior_odds": before.odds, f"{prefix}posterior_odds": after.odds}
        fields |= {f"{factor_prefix}bayes_factor": factor, f"{factor_prefix}label": label(factor)}
        fields["chance_above_break_even"] = after.above
        if not gain:
            fields |= {"chance_better": after.above, "expected_loss": after.shortfall}
            fields["control_expected_loss"] = after.excess
    return fields


def _before_data(stack: Stack, lift: float) -> PosteriorComparison:
    """Return the prior chances [place] of a lift above and below this one."""
    # A normal posterior is the limit of ever wider normal priors about 0, whose odds do not depend on their width.
    arm = stack.prior.marginal() if stack.prior else Student.normal(np.zeros(1), np.ones(1))
    if lift:
        chances = compare_posteriors(independent(arm, arm), lift)
    else:
        even = np.where(np.isfinite(arm.scale), 0.5, np.nan)
        chances = PosteriorComparison(even, even, even * np.nan, even * np.nan)
    return take(chances, stack.metric_of) if len(arm.scale) > 1 else chances


def _bayesian(stack: Stack) -> Columns:
    def ask(lift: float) -> tuple[PosteriorComparison, PosteriorComparison]:
        return compare_posteriors(stack.pair, lift), _before_data(stack, lift)

    # With no event in either arm, the odds move only with the arms' sizes, which is no evidence of a direction.
    fields = odds(ask, stack.method, stack.method.break_even or 0.0, moot=stack.eventless)
    if stack.method.break_even is None:
        del fields["chance_above_break_even"]
    chance, better = np.full(stack.means.shape, np.nan), fields["chance_better"][0, stack.starts]
    chance[:, stack.starts] = stack.best.chance.T if stack.best else (1 - better, better)
    return fields | {"chance_best": chance[1:], "control_chance_best": chance[:1]}


def _classical(stack: Stack) -> Columns:
    effect = stack.effect
    if not stack.is_plain_proportion:
        if stack.method.test == "z":
            name, test = "z", classical.z_test(effect.difference, effect.own.difference)
        else:
            name, test = "welch", classical.t_test(effect.difference, effect.own.difference, effect.degrees_of_freedom)
        beside = _table_tests(classical.table_tests(_observed(stack))) if stack.has_counts_table else {}
        return beside | vars(test) | {"test": _where_known(~np.isnan(test.p_value), np.array(name))}

    tests = classical.table_tests(_observed(stack))
    thin = ~(tests.expected.min((-1, -2)) >= 5)
    return _table_tests(tests) | {
        "test": _where_known(~np.isnan(tests.p_fisher), np.where(thin, "fisher", "chi_squared")),
        "p_value": np.where(thin, tests.p_fisher, tests.p_chi2),
        "statistic": np.where(thin, np.nan, tests.chi2),
        "degrees_of_freedom": np.where(thin, np.nan, 1.0),
    }


def _table_tests(tests: classical.TableTests) -> Columns:
    return {name: array for name, array in vars(tests).items() if name != "expected"}


def _observed(stack: Stack) -> NDArray[np.float64]:
    """Return the contingency tables [challenger, place, (control, challenger), (hits, misses)]."""
    successes = hits(stack.groups)
    cells = np.stack([successes, stack.groups.n - successes], -1)
    return np.stack(np.broadcast_arrays(cells[:1], cells[1:]), -2)


@quiet
def _details(stack: Stack) -> dict[str, list[Any]]:
    """Return the fields that only overall rows have, each by metric and then by challenger."""

    def overall(array: NDArray[Any]) -> NDArray[Any]:
        return array.swapaxes(0, 1)[stack.starts].reshape(-1, *array.shape[2:])

    control, challenger = (distributions(each(overall, arm)) for arm in stack.arms)
    details: dict[str, list[Any]] = {"control_posterior": control, "posterior": challenger}
    details["lift_curve"] = lift_curves(stack)
    if stack.groups.covariates:
        removed = 1 - stack.effect.pooled.difference / stack.effect.unadjusted
        details["variance_removed"] = plain(overall(np.maximum(removed, 0)))
    details |= {"control_contributors": [], "contributors": []}
    for subject in stack.subjects:
        counts = subject.aggregates.contributors
        first, *others = [None] * len(stack.means) if counts is None else counts.astype(int).tolist()
        details["control_contributors"] += [first] * len(others)
        details["contributors"] += others
    if stack.has_counts_table:
        seen = overall(_observed(stack))
        both_have_units = seen.sum(2).all(1)
        for name, counts in (("observed", seen), ("expected", classical.expected_counts(seen))):
            details[name] = [
                tuple(map(tuple, table)) if is_known else None
                for table, is_known in zip(plain(counts), both_have_units, strict=True)
            ]
    return details


def distributions(posterior: Beta | Student) -> list[Distribution | None]:
    family: Any = "beta" if isinstance(posterior, Beta) else "normal" if posterior.is_normal else "t"
    parameters = list(vars(posterior).values())[: 2 + (family == "t")]
    return [
        None if None in values else Distribution(family=family, parameters=values)
        for values in zip(*map(plain, parameters), strict=True)
    ]


def _segment_p_values(stack: Stack) -> list[dict[str, Floats]]:
    """Test each metric's effect for heterogeneity in each of its segments."""
    places = {}
    for index, (subject, start) in enumerate(zip(stack.subjects, stack.starts.tolist(), strict=True)):
        first = start + 1
        for name, segment in subject.aggregates.segments.items():
            if segment.values:
                places[index, name] = range(first, first + len(segment.values))
            first += len(segment.values)

    def test(of_one_length: list[range]) -> Floats:
        return heterogeneity(take(stack.effect, np.s_[:, np.array(of_one_length)])).p_value.T

    p_values: list[dict[str, Floats]] = [{} for _ in stack.subjects]
    for (index, name), by_challenger in in_stacks(test, places, len).items():
        p_values[index][name] = by_challenger
    return p_values


def lift_curves(stack: Stack) -> list[Curve]:
    """Return the curves that the page draws, by metric and then by challenger. Only a primary's has points."""
    is_primary = [subject.role == "primary" for subject in stack.subjects]
    curves = iter(_curves(stack, stack.starts[is_primary]) if any(is_primary) else ())
    return [next(curves) if has_one else () for has_one in is_primary for _ in range(len(stack.threshold))]


@quiet
def _curves(stack: Stack, places: Counts) -> list[Curve]:
    def chosen(array: Floats) -> Floats:
        """[place, challenger, point]"""
        return array.T[places, :, None] if array.ndim else array

    (control, challenger), effect = (each(chosen, arm) for arm in stack.arms), each(chosen, stack.effect)
    baseline = np.abs(effect.control_mean if stack.method.adjusted else control.mean)

    def reach(share: float) -> Floats:
        other = control.quantile(1 - share)
        # A control that may be near 0 has no largest lift, and the curve must stop somewhere.
        size = np.maximum(baseline + np.sign(control.mean) * (other - control.mean), baseline / 3)
        return (challenger.quantile(share) - other) / size

    low, high = reach(0.02), reach(0.98)
    low = low if effect.has_negatives else np.maximum(low, -1)
    break_even = stack.method.break_even or 0.0
    marks = np.unique([0.0, -break_even if stack.lower_is_better else break_even])
    lifts = np.concatenate([low + (high - low) * np.linspace(0, 1, _CURVE_POINTS), np.tile(marks, low.shape)], -1)
    lifts = np.where(np.isfinite(effect.lift + low + high), np.sort(lifts), np.nan)
    above = compare_posteriors(each(chosen, stack.pair), lifts).above
    return [
        tuple((x, chance) for x, chance in zip(xs, chances, strict=True) if chance is not None)
        for xs, chances in zip(plain(np.concatenate(lifts)), plain(np.concatenate(above)), strict=True)
    ]
