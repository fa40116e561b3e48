"""What `abreport audit` says."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from pipeline.wording import numbers
from pipeline.wording.numbers import count, listing, share

if TYPE_CHECKING:
    from pipeline.audit import Audit, MetricAudit

NO_CHALLENGER = "The experiment has no challenger yet, so there is no split to copy."
NO_VARIANCE = "It does not vary in the control, or has too few rows for a result."
RATIO_OF_COUNTS = "Counts do not say which units had both parts of a ratio, so they cannot be split."
METHOD = (
    "Each control was split at random and read every night. Nothing differs between the parts, so every winner is "
    "false. The rule is meant to crown at most 2.5%."
)

# A smaller gain is not worth a change to a metric.
_WORTH_SAVING = 0.1


def too_few(units: int, least: int) -> str:
    return f"It is complete for {count(units, 'unit')} of the control, and splitting needs {count(least)}."


def conclusion(audit: "Audit") -> str:
    tried = [each for each in audit.metrics if each.runs]
    if flagged := [f"{each.metric} in {each.experiment}" for each in tried if each.flagged]:
        return f"Too many false winners: do not trust a win on {listing(flagged, 'or')}."
    if not tried:
        return "No metric could be audited."
    rest = len(audit.metrics) - len(tried)
    untried = f" {count(rest, 'more metric')} could not be audited." * bool(rest)
    return f"No sign of too many false winners in {count(len(tried), 'metric')} on your own data.{untried}"


def false_winners(found: "MetricAudit") -> str:
    extent = f"{share(found.false_winner_rate_low)} to {share(found.false_winner_rate_high)}"
    return (
        f"{count(found.false_winners, 'false winner')} in {count(found.runs, 'split')}, or "
        f"{share(found.false_winner_rate)} ({extent}){', which is too many' * found.flagged}."
    )


def details(found: "MetricAudit") -> Iterator[str]:
    nightly = " every night" * (found.nights > 1)
    yield f"Reading p < 0.05{nightly} would have crowned {share((found.nightly_p_winners or 0) / found.runs)}."
    if found.smallest_lift is None:
        yield "With these units, no lift would be found 4 times in 5."
    else:
        yield f"With these units, a lift of {numbers.lift(found.smallest_lift)} would be found 4 times in 5."
    for each in found.remedies:
        if each.units_saved >= _WORTH_SAVING:
            finds = f", or find {numbers.lift(each.smallest_lift)}" * bool(each.smallest_lift)
            yield f"With {each.setting} it would need {min(each.units_saved, 0.99):.0%} fewer units{finds}."


def advice(found: "MetricAudit") -> str:
    if found.nights == 1:
        return "Try a cap or a more even split, and audit again."
    return "Try a window, a cap, a larger min_days or a more even split, and audit again."


def extent(found: "MetricAudit") -> str:
    return f"{found.role}, {count(found.units, 'control unit')}, {count(found.nights, 'night')}"
