"""Checks that the data keeps coming, and reaches the units."""

from pipeline.analysis.health.context import CheckContext
from pipeline.analysis.measuring import OVERALL
from pipeline.model.results import Check
from pipeline.text import numbers

_ENOUGH_UNITS = 100
"""With fewer, a metric without an event is no surprise."""


def stale_source(context: CheckContext) -> Check | None:
    if not any(span.last_day for span in context.aggregates.sources.values()):
        return None
    behind = sorted(
        (each for of_metric in context.timing.stale.values() for each in of_metric), key=lambda each: each.needed
    )
    if not behind:
        return Check(check="stale_source", status="ok", message="Every source is up to date.")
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
    mend = "Check the export" + (
        "; if entry has stopped, set “end” to its last day" if context.timing.stale[None] else ""
    )
    return Check(check="stale_source", status="warn", message=f"{' '.join(seen)} {harm}. {mend}.")


def no_events(context: CheckContext) -> Check:
    aggregates, experiment = context.aggregates, context.experiment
    if not context.units:
        if experiment.start and aggregates.as_of < experiment.start:
            return Check(check="no_events", status="ok", message="The experiment has not started.")
        said = (
            f"No unit has entered from the source “{experiment.source}”, so there is nothing to compare. If the "
            "experiment is live, check its “where”, “start” and “end”."
        )
        return Check(check="no_events", status="warn", message=said)

    faults, blamed = [], set()
    for source, span in aggregates.sources.items():
        if source != experiment.source and not (span.has_rows and span.matched):
            blamed.add(source)
            faults.append(
                f"No id in the source “{source}” belongs to a unit of this experiment, so its metrics see nothing. "
                "Check that its “unit” holds the same kind of id as the exposures, or join the two with “links”."
                if span.has_rows
                else f"The source “{source}” has no rows, so its metrics see nothing. Check the export."
            )
    empty = [
        metric.facts.title
        for metric in context.metrics
        if metric.groups.n[OVERALL].sum() >= _ENOUGH_UNITS and metric.eventless[OVERALL].all() and metric.eventless.size
        if not blamed & {part.source for part in context.config.parts(metric.facts.name)}
    ]
    if empty:
        faults.append(
            f"No unit has an event for {numbers.listing(empty, 'or')}, so no change there can be seen. If events were "
            "expected, check the metric’s “where” and “window”."
        )
    return Check(
        check="no_events", status="warn" if faults else "ok", message=" ".join(faults) or "Events reach the units."
    )


def no_time(context: CheckContext) -> Check | None:
    seen = [
        f"{numbers.count(span.untimed, 'row')} of the source “{source}”"
        for source, span in context.aggregates.sources.items()
        if span.untimed
    ]
    if not seen:
        return None
    said = (
        f"The time is empty in {numbers.listing(seen)}. Such rows count for nothing. If they are real events or "
        "exposures, mend the export."
    )
    return Check(check="no_time", status="warn", message=said)
