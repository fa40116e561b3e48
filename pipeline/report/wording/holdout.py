"""What a holdout measured in total, beside what the experiments that were shipped meanwhile claimed."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import date, timedelta

from pipeline.model.kinds import KINDS
from pipeline.model.money import is_money
from pipeline.model.results import ExperimentResult
from pipeline.report import effects
from pipeline.report.effects import ShownEffect
from pipeline.report.wording import outlook
from pipeline.report.wording.outlook import Outlook
from pipeline.text import numbers, verdicts

_DAYS_A_MONTH = 30


def _totalled(holdout: ExperimentResult) -> ShownEffect | None:
    leading = effects.leading(holdout)
    measured = [each for each in effects.overall(holdout) if each.extent and KINDS[each.metric.kind].adds_up]
    return outlook.effect_to_quote(leading[0], measured) if leading else None


def measured(holdout: ExperimentResult) -> Outlook | None:
    """Describe the holdout's total: the difference times the treated units. With no selection, it is not shrunk."""
    effect = _totalled(holdout)
    if effect is None:
        return None
    row = effect.row
    if row.difference is None or row.difference_low is None or row.difference_high is None:
        return None
    amount, low, high = (each * row.units for each in (row.difference, row.difference_low, row.difference_high))
    period = "in all" if holdout.finished or holdout.decision else "so far"
    total = outlook.in_words(amount, low, high, effect.metric, holdout.unit_name, period)
    return replace(total, label="Measured gain" if total.label == "Worth" else f"Measured {total.label.lower()}")


def _months(shipped_for: timedelta, *, one_off: bool) -> float:
    months = shipped_for.days / _DAYS_A_MONTH
    return min(months, 1) if one_off else months


def claimed(holdout: ExperimentResult, others: Iterable[ExperimentResult]) -> str | None:
    """Describe what the shipped experiments claimed in the same currency, scaled to the holdout's days and share."""
    effect, start, as_of = _totalled(holdout), holdout.start, holdout.as_of
    if not (effect and start and as_of and is_money(effect.metric)):
        return None
    last = min(as_of, holdout.end or date.max)
    shipped = [
        (each, each.decision.on)
        for each in others
        if verdicts.shipped(each) and each.decision and start <= each.decision.on <= last
    ]
    amounts = [
        (claim.row.per_month or 0) * _months(last - day, one_off=bool(claim.row.one_off))
        for each, day in shipped
        if (claim := outlook.claim(each))
        if (claim.metric.currency, claim.metric.better) == (effect.metric.currency, effect.metric.better)
    ]
    if not amounts:
        return "No experiment that was shipped since it began has claimed a figure to set beside this."
    total = sum(amounts) * holdout.split.get(effect.row.variant, 1.0)
    words = outlook.in_words(total, total, total, effect.metric, holdout.unit_name, "")
    kind = "a gain" if words.label == "Worth" else f"a {words.label.lower()}"
    said = (
        f"For the same days, the {numbers.count(len(amounts), 'experiment')} shipped since it began claimed "
        f"{kind} of {words.figure}."
    )
    uncounted = len(shipped) - len(amounts)
    return f"{said} Another {uncounted} claimed no such figure." if uncounted else said
