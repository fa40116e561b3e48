"""Builds a result's `Record`: the log of changes to its definition, and the values that later nights need."""

from datetime import date

from pipeline.history.settings import Settings, changed_keys, typed
from pipeline.model.records import UNRECORDED, Change, Record
from pipeline.model.results import ExperimentResult


def of(result: ExperimentResult | None) -> Record:
    """Return the result's record, or an empty one."""
    return result.record if result and result.record else Record()


def continued(
    result: ExperimentResult,
    keys: Settings,
    day: date,
    *,
    last: ExperimentResult | None,
    replaced: ExperimentResult | None,
    latest_night: date | None,
) -> Record:
    """Build tonight's record from those of the `last` earlier result and of the result that a rerun `replaced`.

    No entry is ever dropped from the log, so neither a rerun nor a replay of old nights can hide a change.
    """
    inherited = of(last).changes
    log = [*inherited, *(change for change in of(replaced).changes if change not in inherited)]
    log.sort(key=lambda change: change.on)
    was_changed_tonight = any(change.on == day for change in log)
    if before := replaced if replaced and (was_changed_tonight or not last) else last:
        rerun_after = latest_night if latest_night and latest_night >= day else None
        log += _changes(before, result, keys, day, rerun_after)
    return Record(
        changes=tuple(log),
        settings=dict(keys),
        counted_on=day,
        first_end=of(last).first_end or of(replaced).first_end or result.end,
        thresholds=of(last).thresholds | _last_threshold(result),
    )


def thresholds(result: ExperimentResult) -> dict[date, float]:
    """Return the thresholds of the result's readings, by day."""
    row = next((row for row in result.results if row.readings), None)
    return {each.day: each.threshold for each in row.readings if each.threshold} if row else {}


def _last_threshold(result: ExperimentResult) -> dict[date, float]:
    return dict(list(thresholds(result).items())[-1:])


def _changes(
    before: ExperimentResult, after: ExperimentResult, keys: Settings, day: date, rerun_after: date | None
) -> list[Change]:
    known = of(before).settings
    if known and (changed := changed_keys(known, keys)):
        return [
            Change(on=day, key=key, before=known.get(key), after=keys.get(key), rerun_after=rerun_after)
            for key in changed
        ]
    return changes_from_results(before, after, day, rerun_after)


def changes_from_results(
    before: ExperimentResult, after: ExperimentResult, day: date, rerun_after: date | None = None
) -> list[Change]:
    """Return the changes of definition that can be read from two results alone, without their settings."""
    if before.definition == after.definition:
        return []
    old, new = _shown(before), _shown(after)
    pairs = {key: (old.get(key), new.get(key)) for key in changed_keys(old, new)}
    pairs = pairs or {UNRECORDED: (before.definition, after.definition)}
    return [
        Change(on=day, key=key, before=was, after=now, rerun_after=rerun_after) for key, (was, now) in pairs.items()
    ]


def _shown(result: ExperimentResult) -> dict[str, str]:
    primary = next((metric.name for metric in result.metrics if metric.role == "primary"), None)
    keys = {"primary": primary, "end": result.end, "break_even": result.break_even}
    return {key: typed(key, value) for key, value in keys.items() if value}
