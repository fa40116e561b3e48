"""Where an experiment stands in time."""

from datetime import date

from pipeline.model.results import ExperimentResult
from pipeline.text import numbers, verdicts

_GRACE = 7
"""The days that a finished experiment may wait for its decision before it is overdue."""


def dateline(as_of: date | None) -> str:
    return f"Data through {numbers.day(as_of)}" if as_of else ""


def elapsed(experiment: ExperimentResult) -> float | None:
    """The part of the planned days of entry that has passed, while it runs."""
    start, end, as_of = experiment.start, experiment.end, experiment.as_of
    if not (start and end and as_of) or experiment.finished or experiment.decision:
        return None
    return min(max(((as_of - start).days + 1) / ((end - start).days + 1), 0), 1)


def progress(experiment: ExperimentResult) -> str:
    """Day 12 of 28, ends 28 March."""
    start, end, as_of = experiment.start, experiment.end, experiment.as_of
    if as_of is None:
        return ""
    ends, finishes = numbers.day_from(as_of, end), numbers.day_from(as_of, experiment.finishes_on)
    if decision := verdicts.closure(experiment):
        return f"Closed {numbers.day(decision.on)}"
    if experiment.finished:
        return f"Finished {finishes if experiment.finishes_on else ends}" if end else "Finished"
    if start and as_of < start:
        return f"Starts {numbers.day_from(as_of, start)}"
    if end and as_of >= end:
        final = f", final result {finishes}" if experiment.finishes_on else ""
        return f"No new {experiment.unit_name} after {ends}{final}"
    if not start:
        return f"Ends {ends}" if end else ""
    day = f"Day {(as_of - start).days + 1}"
    if not end:
        return day
    # A call may come sooner. Windows that are still open at the end put the last possible one later.
    is_open = verdicts.state(experiment) == "keep_running" and experiment.finishes_on
    due = f", final result {'that day' if experiment.finishes_on == end else finishes}" if is_open else ""
    return f"{day} of {(end - start).days + 1}, ends {ends}{due}"


def reminder(experiment: ExperimentResult) -> str | None:
    """What its owner has left undone: an end to set, or a decision to record."""
    if experiment.as_of is None or experiment.decision or experiment.verdict == "error":
        return None
    if experiment.end is None:
        return (
            None if experiment.verdict in ("ship", "keep_control") else "It has no end date, so it could run for ever."
        )
    if waited := days_overdue(experiment):
        return f"Overdue: it finished {numbers.count(waited, 'day')} ago, and no decision is recorded."
    return None


def days_overdue(experiment: ExperimentResult) -> int | None:
    """The days since it finished, once it has waited too long for its decision."""
    if not (experiment.finished and experiment.as_of and experiment.end) or experiment.decision:
        return None
    waited = (experiment.as_of - (experiment.finishes_on or experiment.end)).days
    return waited if waited >= _GRACE else None


def finality(experiment: ExperimentResult) -> str | None:
    """That its numbers are provisional, or are no longer taken from the data each night."""
    for check in () if experiment.final else experiment.health:
        if check.check == "changing_rows" and not check.summary:
            return check.message
    if not experiment.final or experiment.decision:
        return None
    if experiment.record and (counted_on := experiment.record.counted_on):
        return f"This result is final, as counted on {numbers.day_from(experiment.as_of, counted_on)}."
    return "This result is final."


def closure(experiment: ExperimentResult) -> str | None:
    """The decision that people took, which need not be the verdict."""
    decision = verdicts.closure(experiment)
    if decision is None:
        return None
    said = f"Closed on {numbers.day(decision.on)} with {verdicts.variant(experiment, decision.variant)} kept."
    return f"{said} {decision.note}" if decision.note else said
