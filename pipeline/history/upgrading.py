"""Results that an earlier release stored, brought up to date as they are read. The stored files never change.

The first release kept no record with a result, left the metrics in money out of a closed experiment's copy, and
stored each source's SQL and every segment value. No other module knows of that.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import date
from functools import cache
from itertools import pairwise

from pipeline.config import Config
from pipeline.history import finality, record
from pipeline.history.definition import definition
from pipeline.history.outline import light
from pipeline.history.settings import accepted, settings
from pipeline.model.records import Record
from pipeline.model.results import Dated, ExperimentResult, Night

_FEW_UNITS, _SMALL_SHARE = 20, 0.01


class Upgrader:
    def __init__(
        self, config: Config | None, days: Callable[[], list[date]], read: Callable[[date], Night | None]
    ) -> None:
        """`read` returns one of the stored `days` as it was stored."""
        self._config, self._days, self._read = config, days, read
        self._counted_on = cache(self._light_results)

    def result(self, day: date, stored: ExperimentResult) -> ExperimentResult:
        """Return a stored result with a record, rebuilt if need be, and without private parts."""
        if stored.record or stored.verdict == "error":
            return stored
        if stored.carried:
            counted_on = next((on for on, _ in self._earlier(stored.name, day)), None)
            return replace(self.listed(day, stored), record=Record(counted_on=counted_on, is_rebuilt=True))
        series = [*reversed(list(self._earlier(stored.name, day))), (day, stored)]
        changes = (
            each
            for (_, before), (on, after) in pairwise(series)
            for each in record.changes_from_results(before, after, on)
        )
        rebuilt = Record(
            changes=tuple(changes),
            settings=self._settings(stored),
            counted_on=day,
            is_rebuilt=True,
            first_end=next((result.end for _, result in series if result.end), None),
            thresholds=record.thresholds(stored),
        )
        is_final = stored.finished and finality.is_final(stored, stored.as_of or day)
        return replace(_without_private_parts(stored), record=rebuilt, final=is_final)

    def listed(self, day: date, stored: ExperimentResult) -> ExperimentResult:
        """Return a light copy of a stored result, reading only as many earlier nights as the copy needs."""
        if stored.carried and not stored.record:
            for _, counted in self._earlier(stored.name, day):
                return replace(stored, results=counted.results, metrics=counted.metrics)
        return light(stored)

    def _earlier(self, name: str, day: date) -> Iterator[Dated]:
        """Yield light copies of the experiment's counted results before `day`, the latest first."""
        for before in reversed(self._days()):
            if before < day and (result := self._counted_on(before).get(name)):
                yield before, result

    def _light_results(self, day: date) -> dict[str, ExperimentResult]:
        night = self._read(day)
        counted = (
            each for each in (night.experiments if night else ()) if each.verdict != "error" and not each.carried
        )
        return {each.name: light(each) for each in counted}

    def _settings(self, stored: ExperimentResult) -> dict[str, str]:
        """The settings are known only where the config still has the same definition."""
        config = self._config
        if not (config and stored.name in config.experiments and definition(config, stored.name) == stored.definition):
            return {}
        keys = settings(config, stored.name)
        return {key: keys[key] for key in keys if key not in accepted(keys)}


def _without_private_parts(result: ExperimentResult) -> ExperimentResult:
    """Remove the SQL, which quotes sources' queries and paths, and rare segment values, which may identify people."""
    least = min(_FEW_UNITS, _SMALL_SHARE * sum(result.units.values()))
    common = {(row.segment, row.segment_value) for row in result.results if row.units + row.control_units >= least}
    rows = tuple(row for row in result.results if not row.segment or (row.segment, row.segment_value) in common)
    return replace(result, results=rows, sql="")
