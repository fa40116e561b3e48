"""Checks that the way in which units and outcomes are counted does not decide the result by itself."""

import numpy as np

from pipeline.analysis.health.context import CheckContext
from pipeline.analysis.health.wording import passed
from pipeline.model.aggregates import Floats, Moments
from pipeline.model.kinds import KINDS
from pipeline.model.results import Check
from pipeline.text import numbers

_HARMLESS_BIAS, _CLEAR_EFFECT = 0.5, 4
"""In standard errors: a bias that is too small to matter, and a difference that stands beyond the largest bias."""
_FEWEST_UNITS = 30


def uneven_exclusion(context: CheckContext) -> Check | None:
    """Check for selection bias from leaving out the units whose first variant is not known.

    A unit that is assigned twice stays in a variant of weight w with chance w², against w for any other unit. So a
    smaller variant keeps a smaller share of such units, and they tend to be the most active ones.
    """
    aggregates = context.aggregates
    left_out = aggregates.excluded.get("several_variants", 0)
    if not (left_out and context.units):
        return None
    weights = aggregates.weights[:, aggregates.phase_of_day] @ aggregates.entered.sum(0) / context.units
    if np.allclose(weights, weights[0]) or weights.max() == 1:
        return None
    assigned_twice = min(left_out / (1 - (weights**2).sum()) / (context.units + left_out), 1)
    gaps = assigned_twice * np.abs(weights[1:] - weights[0])
    deciding = [context.experiment.primary, *context.experiment.guardrails]
    doubts = [_doubt(_by_variant(context, name), gaps) for name in deciding]
    seen = f"{numbers.count(left_out, 'unit')} saw two variants with nothing to tell which came first, and are left out"
    if not any(is_biased for is_biased, _ in doubts):
        return passed("uneven_exclusion", f"{seen}. They are too few to tilt the result.")
    fails = any(is_explained for _, is_explained in doubts)
    harm = "That alone can make or hide a difference of this size" if fails else "That can change the size of the lift"
    message = (
        f"{seen}. On an uneven split the smaller variant loses a larger share of such units, who are often the most "
        f"active. {harm}. Give the source “{context.experiment.source}” a “time” with the time of day, so that each "
        "unit counts in its first variant, or keep only each unit’s first row in the export."
    )
    summary = f"{context.result.unit_name} who saw two versions are left out, and that affects the versions unequally"
    return Check(check="uneven_exclusion", status="fail" if fails else "warn", message=message, summary=summary)


def _doubt(moments: Moments, gaps: Floats) -> tuple[bool, bool]:
    """Say whether the bias can matter to a metric, and whether it can account for some challenger's result.

    `gaps` is how far each challenger's share of twice-assigned units is from the control's. At worst those units have
    the size-weighted mean, which lies variance / mean above the plain mean.
    """
    everyone = moments.pool(0)
    mean, variance = abs(everyone.mean[0]), everyone.scatter[0, 0] / max(everyone.n, 1)
    spread = np.sqrt(variance)
    largest_bias = gaps * (max(spread, variance / mean) if mean else spread)
    sizes = np.maximum(moments.n, 1)
    error = spread * np.sqrt(1 / sizes[1:] + 1 / sizes[0])
    is_biased = largest_bias > _HARMLESS_BIAS * error
    is_explained = np.abs(moments.mean[1:, 0] - moments.mean[0, 0]) < largest_bias + _CLEAR_EFFECT * error
    return bool(is_biased.any()), bool((is_biased & is_explained).any())


def met_at_entry(context: CheckContext) -> Check | None:
    """Find metrics whose filter matches the very row by which a unit enters, so that all units have one value."""
    experiment, config = context.experiment, context.config
    names = [
        name for name in experiment.roles if name in context.aggregates.metrics and _is_met_at_entry(context, name)
    ]
    if not names:
        return None
    takes_after = any("after" in KINDS[config.metrics[name].kind].optional for name in names)
    length = "1d" if context.aggregates.dates_only else "1s"
    titles = numbers.listing(map(context.title, names))
    message = (
        f"Every unit meets {titles} at the moment of entry, since the row by which it enters counts as an event too. "
        "No difference can show there. Give the metric a “where” that leaves that row out"
    )
    message += (
        f', or set “after” (after = "{length}", with a “window”) to count only later rows.' if takes_after else "."
    )
    return Check(
        check="met_at_entry",
        status="fail" if experiment.primary in names else "warn",
        message=message,
        summary=f"taking part in the test is itself counted as {titles}",
        holds_win=any(name in experiment.guardrails for name in names),
    )


def _is_met_at_entry(context: CheckContext, name: str) -> bool:
    experiment, metric, sources = context.experiment, context.config.metrics[name], context.config.sources
    kind, entry = KINDS[metric.kind], sources[experiment.trigger.source if experiment.trigger else experiment.source]
    # A rate is 1 for a unit with a row at entry, and a time to the first row is 0.
    at_entry = 1 if kind.is_rate else 0 if kind.more_rows == "lower" else None
    if at_entry is None or metric.after or not (metric.source and entry.time):
        return False
    own = sources[metric.source]
    reads_entries = all(getattr(own, key) == getattr(entry, key) for key in ("path", "database", "table", "sql"))
    everyone = _by_variant(context, name).pool(0)
    return bool(reads_entries and everyone.n >= _FEWEST_UNITS and everyone.mean[0] == at_entry)


def _by_variant(context: CheckContext, metric: str) -> Moments:
    return context.aggregates.metrics[metric].overall.moments.only({"value": "value"}).pool(2).pool(1)
