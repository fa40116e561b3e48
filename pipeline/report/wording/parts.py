"""The wording of a metric's decomposition: each part's label, and the part that carries the change."""

import math
import re

from pipeline.model.kinds import KINDS
from pipeline.model.results import LiftPart, MetricFacts
from pipeline.report.effects import ShownEffect
from pipeline.report.wording import methods
from pipeline.text import numbers

_CARRIES = 0.75
"""The least share of the whole change, on a log scale, for which a part is said to carry it."""

_ONE_WORD = re.compile(r"\s*\w+\s*=\s*'([^']+)'\s*")


def _quoted(condition: str) -> str:
    """Word a filter for readers: event = 'purchase' gives “purchase”, and any other filter is quoted whole."""
    return f"“{match[1] if (match := _ONE_WORD.fullmatch(condition)) else condition}”"


def _rows(metric: MetricFacts) -> str:
    """Name the metric's rows, such as "orders" or "“save” events"."""
    source = (metric.source or "").replace("_", " ")
    noun = source if source.endswith("s") else "rows"
    if not metric.where:
        return noun
    return f"{_quoted(metric.where)} {noun}" if _ONE_WORD.fullmatch(metric.where) else f"matching {noun}"


def labelled(effect: ShownEffect) -> list[tuple[str, LiftPart]]:
    """Return (label, part) pairs, or none if a part has no lift. Outside a funnel, parts that are always 1 are cut."""
    metric, experiment = effect.metric, effect.experiment
    rows = "amounts" if experiment.shape == "units" else _rows(metric)
    parts = [
        (factor.label.format(units=experiment.unit_name, rows=rows, step=_quoted(part.name)), part)
        for factor, part in zip(KINDS[metric.kind].parts(metric.steps), effect.row.parts, strict=False)
        if metric.steps or not part.control_mean == part.mean == 1
    ]
    return parts if len(parts) > 1 and all(part.lift is not None for _, part in parts) else []


def plain_lift(effect: ShownEffect) -> float:
    """Return the unadjusted lift, to which the parts multiply."""
    parts = effect.row.parts
    mean, base = math.prod(part.mean or 0 for part in parts), math.prod(part.control_mean or 0 for part in parts)
    return (mean - base) / abs(base)


def lift(part: LiftPart) -> str:
    return numbers.lift(part.lift, part.lift_low, part.lift_high)


def _has_moved(part: LiftPart) -> bool:
    if part.lift_low is None and part.lift_high is None:
        return abs(part.lift or 0) > 1e-9
    return (part.lift_low or 0) > 0 or (part.lift_high or 0) < 0


def carrier(effect: ShownEffect) -> str | None:
    """Name the one part that carries a proven change, if there is one, and any part shown to work against it."""
    parts = labelled(effect)
    if effect.is_void or not methods.reached_threshold(effect.row) or not parts:
        return None
    if any((part.lift or 0) <= -1 or (part.control_mean or 0) <= 0 for _, part in parts):
        return None
    whole = math.log1p(plain_lift(effect))
    if whole * (effect.row.difference or 0) <= 0:
        return None
    shares = [(math.log1p(part.lift or 0) / whole, words, part) for words, part in parts if _has_moved(part)]
    carrying = [f"{words} ({lift(part)})" for share, words, part in shares if share >= _CARRIES]
    if len(carrying) != 1:
        return None
    how = "Most of the change comes" if sum(share > 0 for share, *_ in shares) > 1 else "The change comes"
    against = numbers.listing(f"{words} ({lift(part)})" for share, words, part in shares if share < 0)
    return f"{how} from {carrying[0]}" + (f", against {against}." if against else ".")
