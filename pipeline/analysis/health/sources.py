"""Checks that the data keeps coming, and reaches the units."""

from datetime import date, timedelta

from pipeline.analysis.decision.schedule import StaleSource
from pipeline.analysis.health.context import CheckContext
from pipeline.analysis.health.wording import passed, sentences
from pipeline.analysis.measurement.metrics import OVERALL
from pipeline.model.results import Check
from pipeline.text import numbers

_ENOUGH_UNITS = 100
"""With fewer units, a metric without an event is no surprise."""
_MOST_CONFLICTS = 0.01
"""The share of a deciding metric's rows that may be in doubt without holding a win."""


def stale_source(context: CheckContext) -> Check | None:
    is_first_day = not context.units and context.aggregates.as_of == context.experiment.start
    if is_first_day or not any(span.last_day for span in context.aggregates.sources.values()):
        return None
    behind = sorted(
        (each for of_metric in context.timing.stale.values() for each in of_metric), key=lambda each: each.needed
    )
    if not behind:
        return passed("stale_source", "Every source is up to date.")
    seen = [
        f"The source “{stale.source}” has no rows{f' after {numbers.day(stale.last_day)}' if stale.last_day else ''}, "
        f"and is needed through {numbers.day(stale.needed)}."
        for stale in {each.source: each for each in behind}.values()
    ]
    hurt = [metric.facts for metric in context.metrics if context.timing.stale.get(metric.facts.name)]
    if hurt and context.result.shape == "events":
        harm = f"Later events are missing from {numbers.listing(facts.title for facts in hurt)}"
    else:
        harm = "Later units are missing from the result"
    harm += (
        ", and a guardrail without them cannot clear a win" if any(facts.role == "guardrail" for facts in hurt) else ""
    )
    mend = "Check the export"
    if context.timing.stale[None] and context.may_end_sooner:
        mend += "; if entry has stopped, set “end” to its last day"
    what = numbers.listing(facts.title for facts in hurt) if hurt else f"new {context.result.unit_name}"
    last_days = [stale.last_day for stale in behind if stale.last_day]
    when = f"stops on {numbers.day(min(last_days))}" if last_days else "has not arrived"
    return Check(
        check="stale_source",
        status="warn",
        message=f"{' '.join(seen)} {harm}. {mend}.",
        summary=f"data on {what} {when}",
        short_metrics=tuple(facts.name for facts in hurt) if context.result.shape == "events" else (),
        bad_days=tuple(sorted({day for stale in behind for day in _days_after(stale, context.result.start)})),
    )


def _days_after(stale: StaleSource, start: date | None) -> list[date]:
    if not (stale.last_day and start):
        return []
    first = max(stale.last_day + timedelta(1), start)
    return [first + timedelta(day) for day in range((stale.needed - first).days + 1)]


def no_events(context: CheckContext) -> Check:
    aggregates, experiment = context.aggregates, context.experiment
    if not context.units:
        if experiment.start and aggregates.as_of < experiment.start:
            return passed("no_events", "The experiment has not started.")
        if aggregates.as_of == experiment.start:
            # A launch late in the day, or an export that runs behind, leaves the first day empty.
            return passed("no_events", "No unit has entered on its first day.")
        message = (
            f"No unit has entered from the source “{experiment.source}”, so there is nothing to compare. If the "
            "experiment is live, check its “where”, “start” and “end”."
        )
        return Check(check="no_events", status="warn", message=message, summary="nobody has taken part yet")

    faults, blamed = [], set()
    for source, span in aggregates.sources.items():
        if source != experiment.source and not (span.has_rows and span.matched):
            blamed.add(source)
            faults.append(
                f"No id in the source “{source}” belongs to a unit of this experiment, so its metrics see nothing. "
                "Check that its “unit” holds the same kind of id as the exposures; “abreport check” says how to "
                "join the two."
                if span.has_rows
                else f"The source “{source}” has no rows, so its metrics see nothing. Check the export."
            )
    empty = [
        metric.facts.name
        for metric in context.metrics
        if metric.eventless.size and metric.eventless[OVERALL].all() and metric.groups.n[OVERALL].sum() >= _ENOUGH_UNITS
        if not blamed & {part.source for part in context.config.parts(metric.facts.name)}
    ]
    if empty:
        faults.append(
            f"No unit has an event for {numbers.listing(map(context.title, empty), 'or')}, so no change there can be "
            "seen. If events were expected, check the metric’s “where” and “window”."
        )
    if not faults:
        return passed("no_events", "Events reach the units.")
    unseen = (*context.metrics_of(*blamed), *empty)
    what = numbers.listing(map(context.title, unseen), "or") if unseen else "them"
    summary = f"nothing has been recorded for {what}"
    return Check(check="no_events", status="warn", message=" ".join(faults), summary=summary, short_metrics=unseen)


def no_time(context: CheckContext) -> Check | None:
    seen = [
        f"{numbers.count(span.untimed, 'row')} of the source “{source}”"
        for source, span in context.aggregates.sources.items()
        if span.untimed
    ]
    if not seen:
        return None
    message = (
        f"The time is empty in {numbers.listing(seen)}. Such rows count for nothing. If they are real events or "
        "exposures, mend the export."
    )
    summary = "some records have no date, and are not counted"
    return Check(check="no_time", status="warn", message=message, summary=summary)


def conflicting_duplicates(context: CheckContext) -> Check | None:
    conflicts = context.aggregates.key_conflicts
    if not conflicts:
        return None
    message, holds_win = [], False
    for name, found in conflicts.items():
        source = context.config.sources[name]
        same = f" with the same “{source.updated}”" if source.updated else " with the same time" * bool(source.time)
        mend = (
            f"Make “{source.updated}” grow with every change."
            if source.updated
            else "Set the source’s “updated” to a column that grows when a row changes."
        )
        message.append(
            f"In the source “{name}”, {numbers.count(found.keys, 'value')} of “{source.key}” "
            f"{'stands' if found.keys == 1 else 'stand'} in several rows{same} that "
            f"disagree in {numbers.listing(f'“{column}”' for column in found.columns)}. Nothing says which row is the "
            f"later, so each column counts with its lowest value. {mend}"
        )
        rows = min((each.matched_in_all for each in context.filters if each.source == name), default=context.units)
        holds_win |= found.deciding_keys > _MOST_CONFLICTS * rows
    return Check(
        check="conflicting_duplicates",
        status="warn",
        message=" ".join(message),
        summary="some records were exported in versions that disagree",
        holds_win=holds_win,
    )


def broken_metric(context: CheckContext) -> Check | None:
    broken = context.aggregates.broken
    if not broken:
        return None
    titles = numbers.listing(map(context.title, broken))
    causes = sentences(error.public for error in broken.values())
    return Check(
        check="broken_metric",
        status="warn",
        message=f"There is no result for {titles}, whose data could not be read. "
        f"The verdict does not rest on it. {causes}",
        summary=f"the data on {titles} could not be read, which does not affect the decision",
        short_metrics=tuple(broken),
    )
