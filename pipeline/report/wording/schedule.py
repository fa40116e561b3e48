"""The wording of an experiment's timeline: its progress, overdue decisions, and whether its result is final."""

from datetime import date

from pipeline.model.results import ExperimentResult
from pipeline.text import numbers, verdicts

_GRACE = 7
"""The days that a finished experiment may wait for its decision before it is overdue."""


def dateline(as_of: date | None) -> str:
    return f"Data through {numbers.day(as_of)}" if as_of else ""


def elapsed(experiment: ExperimentResult) -> float | None:
    """Return the share of the planned days of entry that has passed, or None unless the experiment is running."""
    start, end, as_of = experiment.start, experiment.end, experiment.as_of
    if not (start and end and as_of) or experiment.finished or experiment.decision:
        return None
    return min(max(((as_of - start).days + 1) / ((end - start).days + 1), 0), 1)


def progress(experiment: ExperimentResult) -> str:
    """Describe the experiment's progress, such as "Day 12 of 28, ends 28 March"."""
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
    # A call may come sooner, but windows that are still open at `end` put the final result later.
    is_open = verdicts.state(experiment) == "keep_running" and experiment.finishes_on
    due = f", final result {'that day' if experiment.finishes_on == end else finishes}" if is_open else ""
    return f"{day} of {(end - start).days + 1}, ends {ends}{due}"


def reminder(experiment: ExperimentResult) -> str | None:
    """Remind the owner of an `end` that is not set, or of a decision that is overdue."""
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
    """Return the days since the experiment finished, if its decision is overdue."""
    if not (experiment.finished and experiment.as_of and experiment.end) or experiment.decision:
        return None
    waited = (experiment.as_of - (experiment.finishes_on or experiment.end)).days
    return waited if waited >= _GRACE else None


def finality(experiment: ExperimentResult) -> str | None:
    """Say that the numbers are provisional, or that they are final and no longer counted each night."""
    for check in () if experiment.final else experiment.health:
        if check.check == "changing_rows" and not check.summary:
            return check.message
    if not experiment.final or experiment.decision:
        return None
    if experiment.record and (counted_on := experiment.record.counted_on):
        return f"This result is final, as counted on {numbers.day_from(experiment.as_of, counted_on)}."
    return "This result is final."
