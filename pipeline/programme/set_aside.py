"""Placeholder results and faults for the experiments that were set aside because their config has an error."""

from collections.abc import Collection
from dataclasses import replace
from datetime import date

from pipeline.config.project import SetAside
from pipeline.history.outline import light
from pipeline.history.store import Store
from pipeline.model.errors import Cost, Fault
from pipeline.model.records import Record, Registration
from pipeline.model.results import ExperimentResult

_REASON = "There is no result, because its config has an error."


def placeholder_results(
    set_aside: Collection[SetAside], sound: Collection[str], store: Store, day: date
) -> tuple[dict[str, ExperimentResult], list[Fault]]:
    """Return a result for each experiment that was set aside, and the faults to report."""
    results: dict[str, ExperimentResult] = {}
    faults = []
    # Errors that hold an experiment come first, so that none is reported again as a general config fault.
    for each in sorted(set_aside, key=lambda each: not each.owners):
        owners = {**dict.fromkeys(_last_seen_in(each.file, store, day)), **each.owners}
        for name in [name for name in owners if name not in sound and name not in results]:
            results[name] = result = _placeholder(name, owners[name], each.file, store, day)
            if result.verdict == "error":
                faults.append(_fault(each, "result", f"{name} has no result for {day}.", name))
            elif not result.carried:
                faults.append(_fault(each, "rerun", f"{name} keeps its stored numbers for {day}.", name))
        if not any(fault.detail == each.error for fault in faults):
            faults.append(_fault(each, "config", "Part of the config was left out.", None))
    return results, faults


def _fault(cause: SetAside, cost: Cost, summary: str, experiment: str | None) -> Fault:
    return Fault(cost=cost, experiment=experiment, summary=summary, detail=cause.error)


def _last_seen_in(file: str | None, store: Store, day: date) -> list[str]:
    """Return the experiments that the file held on the latest stored night, since a broken heading may hide one."""
    latest = max((each for each in store.days if each <= day), default=None)
    night = store.night(latest) if file and latest else None
    return (
        [each.name for each in night.experiments if each.registration and each.registration.file == file]
        if night
        else []
    )


def _placeholder(name: str, owner: str | None, file: str | None, store: Store, day: date) -> ExperimentResult:
    """Return the day's stored result if it has numbers, a closed experiment's last result, or else an error result."""
    if (stored := store.result(day, name)) and stored.verdict != "error":
        return stored
    previous, numbered = store.earlier(name, day), store.earlier(name, day, errors=False)
    last = numbered[1] if numbered else ExperimentResult(name=name, title=name, verdict=None, reason="")
    if last.decision:
        return replace(light(last), carried=True, previous_verdict=last.verdict, definition_changed=False)
    before = previous[1] if previous else last
    return ExperimentResult(
        name=name,
        title=last.title,
        verdict="error",
        reason=_REASON,
        previous_verdict=before.verdict,
        verdict_since=before.verdict_since if before.verdict == "error" else day,
        definition=last.definition,
        record=Record(changes=last.record.changes if last.record else ()),
        registration=Registration(file=file or (last.registration and last.registration.file) or "", is_broken=True),
        owner=owner or last.owner,
        as_of=day,
        start=last.start,
        end=last.end,
        control=last.control,
        titles=last.titles,
        out=last.out,
        stopped=last.stopped,
    )
