"""The `rows_gone` check: finds rows that a stored night counted and that are now missing, as when exports expire."""

from datetime import date

from pipeline.history import record
from pipeline.history.settings import Settings, keys_that_pick_other_rows
from pipeline.model.results import ExperimentResult
from pipeline.model.volumes import Volumes, lost_days

CHECK = "rows_gone"
ADVICE = f'Restore them. If they were removed on purpose, add accept = {{ {CHECK} = "why" }} to the experiment.'

_TOLERATED, _FEWEST_UNITS = 0.05, 3
_WHO_ENTERS = {"source", "where", "variant", "start", "trigger"}


def since(stored: ExperimentResult, night: date, tonight: ExperimentResult, keys: Settings) -> str | None:
    """Describe the rows lost since the stored `night`, unless a change to tonight's settings (`keys`) explains it."""
    known = record.of(stored).settings
    changed = keys_that_pick_other_rows(known, keys) if known else []
    is_unknown = not known and stored.definition != tonight.definition

    def any_of(*prefixes: str) -> bool:
        return is_unknown or any(key.startswith(prefixes) for key in changed)

    # Days are not compared with an invalid result, since its cure may be to remove rows, such as a bot's.
    same_days = not any_of("sources.", "timezone", "engine.setup", "start") and stored.verdict != "invalid"
    if same_days and stored.volumes and tonight.volumes and (lost := _of_days(stored.volumes, night, tonight.volumes)):
        return lost
    # On a `rows_gone` finding, a running experiment only loses its worth. A finished one keeps its stored numbers.
    gone = (each for each in tonight.health if each.check == CHECK and each.status != "ok")
    if stored.finished and all(each.check != CHECK for each in stored.health) and (finding := next(gone, None)):
        return finding.message.partition(" No worth")[0]
    if _WHO_ENTERS.intersection(changed):
        return None
    # After a change to how exposures are read, fewer units may be right, but no units at all is still a loss.
    own_source = "sources." if "trigger" in keys else f"sources.{keys['source']}."
    if any_of(own_source, "timezone", "engine.setup") and _exposed(tonight):
        return None
    return _of_units(stored, night, tonight)


def at_closing(tonight: ExperimentResult, stored: ExperimentResult | None) -> str | None:
    """Describe the loss if a decision would close the experiment on no units, unless it is known to have had none."""
    if not tonight.decision or any(tonight.units.values()) or (stored and not any(stored.units.values())):
        return None
    if tonight.start and tonight.decision.on <= tonight.start:
        return None
    return f"It has no exposures from before its decision of {tonight.decision.on}, so there is nothing to close it on."


def _of_days(before: Volumes, night: date, now: Volumes) -> str | None:
    lost = lost_days(before, now)
    clauses = []
    for source in dict.fromkeys(each.source for each in lost):
        days = [each for each in lost if each.source == source]
        when = f"on {days[0].day}" if len(days) == 1 else f"on {len(days)} days from {days[0].day} to {days[-1].day}"
        had, has = sum(each.rows_before for each in days), sum(each.rows_now for each in days)
        clauses.append(f"{source} had {had:,} rows {when}, and has {has:,}")
    return f"Rows that the night of {night} counted are gone: {'; '.join(clauses)}." if clauses else None


def _of_units(stored: ExperimentResult, night: date, tonight: ExperimentResult) -> str | None:
    """Describe a fall in the number of units. This also covers data without times, and nights without volumes."""
    had, has = _exposed(stored), _exposed(tonight)
    if _last_entry(tonight) < _last_entry(stored) or had - has <= _TOLERATED * had or had - has < _FEWEST_UNITS:
        return None
    return f"Rows that the night of {night} counted are gone: it had {had:,} {tonight.unit_name}, and has {has:,}."


def _exposed(result: ExperimentResult) -> int:
    """Count the exposed units, including excluded ones, so that a longer exclusion list is not taken for a loss."""
    return sum(result.units.values()) + sum(units for why, units in result.excluded.items() if why != "no_id")


def _last_entry(result: ExperimentResult) -> date:
    return min(result.as_of or date.max, result.end or date.max)
