"""What one experiment's stored results mean for tonight: its standing call, its record, and when they stand in."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date, timedelta
from functools import cached_property

from pipeline.config import Config
from pipeline.history import carrying, losses, record
from pipeline.history.definition import definition
from pipeline.history.outline import light
from pipeline.history.settings import Settings, accepted, settings
from pipeline.history.store import Dated, Store
from pipeline.model.changes import Record
from pipeline.model.earlier import Earlier
from pipeline.model.errors import DataError
from pipeline.model.results import Check, ExperimentResult

_DAY = timedelta(days=1)


def latest_result(store: Store, config: Config, name: str, day: date, *, whole: bool) -> Dated | None:
    """The latest earlier result with numbers. A light copy will do for an experiment that stays closed."""
    latest = store.earlier(name, day, errors=False)
    if not (latest and latest[1].carried):
        return latest
    stays_closed = not whole and carrying.has_the_decision(latest[1], config)
    # A copy without a record also lacks its metrics in money.
    if stays_closed and latest[1].record:
        return latest
    return store.earlier(name, day, errors=False, carried=False) or (latest if stays_closed else None)


class Story:
    def __init__(
        self,
        store: Store,
        config: Config,
        name: str,
        day: date,
        latest: Dated | None,
        stored_tonight: ExperimentResult | None,
        series: Sequence[Dated],
    ) -> None:
        """`series` has its earlier results, where the latest of them was stored without a record."""
        self._store, self._config, self._name, self._day, self._series = store, config, name, day, series
        self._experiment = config.experiments[name]
        self._definition, self._settings = definition(config, name), settings(config, name)
        self._last_day = carrying.last_day(config, name, day)
        self._last = self._with_record(*latest) if latest else None
        self._replaced = None
        """On a rerun, the numbers that this night already has."""
        if stored_tonight and stored_tonight.verdict != "error" and not stored_tonight.carried:
            self._replaced = self._with_record(day, stored_tonight)

    @cached_property
    def previous(self) -> Dated | None:
        """Its latest earlier night, with or without numbers."""
        return self._store.earlier(self._name, self._day)

    @cached_property
    def earlier(self) -> Earlier:
        sound = self._sound(self._day)
        return Earlier(
            last=self._last,
            comparable=self._last if self._last and self._last.definition == self._definition else None,
            sound=sound[1] if sound and sound[1].definition == self._definition else None,
            replaced=self._replaced,
            first_end=record.of(self._last).first_end or record.of(self._replaced).first_end,
            thresholds=record.of(self._last).thresholds,
        )

    @cached_property
    def carried(self) -> ExperimentResult | None:
        """Tonight's result where it needs no query: it was already reported with this decision, or it is final."""
        if (last := self._last) and last.decision and carrying.has_the_decision(last, self._config):
            copy = carrying.relabelled(light(last), self._config)
            return replace(copy, carried=True, previous_verdict=last.verdict, definition_changed=False)
        stored = filter(None, (self._replaced, self._last))
        newest = max(stored, key=lambda result: record.of(result).counted_on or date.min, default=None)
        return self._copy(newest) if newest and newest.final and self._can_stand_in(newest) else None

    def counted(self, result: ExperimentResult, *, is_whole: bool) -> ExperimentResult:
        """New numbers with their history. A DataError where they rest on less than stored ones did."""
        result = self._with_history(result)
        if lost := next(self._losses(result), None):
            if losses.CHECK not in self._experiment.accept:
                raise DataError(f"{lost} {losses.ADVICE}")
            finding = Check(
                check=losses.CHECK, status="ok", message=lost, accepted=self._experiment.accept[losses.CHECK]
            )
            result = replace(result, health=(*result.health, finding))
        return replace(result, record=self._record(result, self._settings), final=is_whole and self._is_final(result))

    def failed(self, result: ExperimentResult) -> ExperimentResult:
        """A result without numbers, with its history."""
        return replace(self._with_history(result), record=Record(changes=record.of(self._last).changes))

    def would_lose(self, name: str) -> bool:
        """This is a rerun with the same settings, of a night that has numbers for this metric or segment."""
        stored = self._replaced
        if not (stored and self._can_stand_in(stored) and carrying.has_the_decision(stored, self._config)):
            return False
        return any(name in (row.metric, row.segment) and not row.missing for row in stored.results)

    def settled(self) -> ExperimentResult | None:
        """Stored numbers that can close it, or be its final result, now that its data cannot."""
        if self._replaced and carrying.has_the_decision(self._replaced, self._config):
            return None
        at_the_cut = self._store.earlier(self._name, self._last_day + _DAY, errors=False, carried=False)
        for stored in (self._replaced, self._last, self._with_record(*at_the_cut) if at_the_cut else None):
            if stored and self._can_stand_in(stored):
                is_final = carrying.is_past_its_grace(stored, self._last_day)
                return replace(self._copy(stored), final=is_final) if is_final or self._experiment.decision else None
        return None

    def kept(self) -> ExperimentResult | None:
        """The stored numbers that stay, where new ones were asked for and cannot be had."""
        if stored := self._replaced or self.carried:
            return stored
        # A final result that waits for an `accept` to take effect. It is not closed on numbers that ignore that.
        last = self.earlier.comparable
        return self._copy(last) if last and last.final and not self._experiment.decision else None

    def _with_record(self, night: date, result: ExperimentResult) -> ExperimentResult:
        """A result that was stored without a record, brought up to date."""
        if result.record or result.carried:
            return result
        keys = self._settings if result.definition == self._definition else {}
        rebuilt = replace(
            record.rebuilt([*(each for each in self._series if each[0] < night), (night, result)]),
            settings={key: keys[key] for key in keys if key not in accepted(keys)},
            thresholds=record.thresholds(result),
        )
        is_final = result.verdict != "invalid" and carrying.is_past_its_grace(result, result.as_of or night)
        return replace(carrying.fit_to_publish(result), record=rebuilt, final=is_final)

    def _sound(self, before: date) -> Dated | None:
        return self._store.earlier(self._name, before, errors=False, carried=False, invalid=False)

    def _can_stand_in(self, stored: ExperimentResult) -> bool:
        """Tonight's config would make the same of the same data."""
        accepts_the_same = accepted(record.of(stored).settings) == accepted(self._settings)
        return stored.definition == self._definition and accepts_the_same and carrying.covers(stored, self._last_day)

    def _copy(self, stored: ExperimentResult) -> ExperimentResult:
        """Stored numbers as tonight's result."""
        copy = self._with_history(replace(carrying.relabelled(stored, self._config), as_of=self._last_day))
        then = record.of(stored)
        return replace(copy, record=replace(self._record(copy, then.settings), counted_on=then.counted_on))

    def _record(self, result: ExperimentResult, keys: Settings) -> Record:
        latest_night = max(self._store.days, default=None)
        return record.continued(
            result, keys, self._day, last=self._last, replaced=self._replaced, latest_night=latest_night
        )

    def _is_final(self, result: ExperimentResult) -> bool:
        """Trouble that came only after the finish may pass, so it is not made final."""
        sound = self.earlier.sound
        broke_late = result.verdict == "invalid" and sound is not None and sound.finished
        return carrying.is_past_its_grace(result, self._last_day) and not (broke_late or result.jumped)

    def _losses(self, result: ExperimentResult) -> Iterator[str]:
        # A late decision cuts the data short of the last sound night's, so the night of that cut is a witness too.
        sound = [self._sound(before) for before in sorted({self._day, min(self._day, self._last_day + _DAY)})]
        for night, stored in filter(None, [(self._day, self._replaced) if self._replaced else None, *sound]):
            if lost := losses.since(stored, night, result, self._settings):
                yield lost
        if lost := losses.at_closing(result, self._replaced or self._last):
            yield lost

    def _with_history(self, result: ExperimentResult) -> ExperimentResult:
        previous = self.previous[1] if self.previous else None
        # A night without a result neither ends a verdict's run nor uses up the notice of a changed definition.
        last = previous if result.verdict == "error" else self._last
        since = last.verdict_since if last and (last.verdict, last.winner) == (result.verdict, result.winner) else None
        return replace(
            result,
            previous_verdict=previous.verdict if previous else None,
            verdict_since=since or self._day,
            definition=self._definition,
            definition_changed=last is not None and last.definition != self._definition,
        )
