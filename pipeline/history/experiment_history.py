"""What one experiment's stored results mean for tonight: its standing call, its record, and when they stand in."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date, timedelta
from functools import cached_property

from pipeline.config import Config
from pipeline.history import carried_results, losses, record
from pipeline.history.definition import definition
from pipeline.history.outline import light
from pipeline.history.settings import Settings, accepted, settings
from pipeline.history.store import Store
from pipeline.model.changes import Record
from pipeline.model.errors import DataError
from pipeline.model.results import Check, Dated, ExperimentResult
from pipeline.model.state import ExperimentState

_DAY = timedelta(days=1)


class ExperimentHistory:
    def __init__(
        self,
        store: Store,
        config: Config,
        name: str,
        day: date,
        stored_tonight: ExperimentResult | None,
        *,
        is_asked_for: bool,
    ) -> None:
        """An experiment that `is_asked_for` by name is counted again, even if it is closed."""
        self._store, self._config, self._name, self._day = store, config, name, day
        self._experiment = config.experiments[name]
        self._definition, self._settings = definition(config, name), settings(config, name)
        self._last_day = carried_results.last_day(config, name, day)
        self._last = self._latest(is_asked_for)
        """The latest earlier result with numbers."""
        has_numbers = stored_tonight and stored_tonight.verdict != "error" and not stored_tonight.carried
        self._replaced = store.result(day, name) if has_numbers else None
        """On a rerun, the numbers that this night already has."""

    @cached_property
    def previous(self) -> Dated | None:
        """Its latest earlier night, with or without numbers."""
        return self._store.earlier(self._name, self._day)

    @cached_property
    def state(self) -> ExperimentState:
        stored, sound = [each for each in (self._replaced, self._last) if each], self._sound(self._day)
        return ExperimentState(
            plan=next((each.plan for each in stored if each.plan), None),
            first_end=record.of(self._last).first_end or record.of(self._replaced).first_end,
            thresholds=record.of(self._last).thresholds,
            seen=next((each for each in stored if any(each.units.values())), None),
            comparable=self._last if self._last and self._last.definition == self._definition else None,
            sound=sound[1] if sound and sound[1].definition == self._definition else None,
        )

    @cached_property
    def carried(self) -> ExperimentResult | None:
        """Tonight's result where it needs no query: it was already reported with this decision, or it is final."""
        if (last := self._last) and last.decision and carried_results.has_the_decision(last, self._config):
            copy = carried_results.relabelled(light(last), self._config)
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
        if not (stored and self._can_stand_in(stored) and carried_results.has_the_decision(stored, self._config)):
            return False
        return any(name in (row.metric, row.segment) and not row.missing for row in stored.results)

    def settled(self) -> ExperimentResult | None:
        """Stored numbers that can close it, or be its final result, now that its data cannot."""
        if self._replaced and carried_results.has_the_decision(self._replaced, self._config):
            return None
        at_the_cut = self._store.earlier(self._name, self._last_day + _DAY, errors=False, carried=False)
        for stored in (self._replaced, self._last, at_the_cut[1] if at_the_cut else None):
            if stored and self._can_stand_in(stored):
                is_final = carried_results.is_past_its_grace(stored, self._last_day)
                return replace(self._copy(stored), final=is_final) if is_final or self._experiment.decision else None
        return None

    def kept(self) -> ExperimentResult | None:
        """The stored numbers that stay, where new ones were asked for and cannot be had."""
        if stored := self._replaced or self.carried:
            return stored
        # A final result that waits for an `accept` to take effect. It is not closed on numbers that ignore that.
        last = self.state.comparable
        return self._copy(last) if last and last.final and not self._experiment.decision else None

    def _latest(self, is_asked_for: bool) -> ExperimentResult | None:
        """A closed experiment's light copy will do only while the experiment stays closed."""
        latest = self._store.earlier(self._name, self._day, errors=False)
        if (
            latest
            and latest[1].carried
            and (is_asked_for or not carried_results.has_the_decision(latest[1], self._config))
        ):
            latest = self._store.earlier(self._name, self._day, errors=False, carried=False)
        return latest[1] if latest else None

    def _sound(self, before: date) -> Dated | None:
        return self._store.earlier(self._name, before, errors=False, carried=False, invalid=False)

    def _can_stand_in(self, stored: ExperimentResult) -> bool:
        """Tonight's config would make the same of the same data."""
        accepts_the_same = accepted(record.of(stored).settings) == accepted(self._settings)
        return (
            stored.definition == self._definition
            and accepts_the_same
            and carried_results.covers(stored, self._last_day)
        )

    def _copy(self, stored: ExperimentResult) -> ExperimentResult:
        """Stored numbers as tonight's result."""
        copy = self._with_history(replace(carried_results.relabelled(stored, self._config), as_of=self._last_day))
        then = record.of(stored)
        return replace(copy, record=replace(self._record(copy, then.settings), counted_on=then.counted_on))

    def _record(self, result: ExperimentResult, keys: Settings) -> Record:
        latest_night = max(self._store.days, default=None)
        return record.continued(
            result, keys, self._day, last=self._last, replaced=self._replaced, latest_night=latest_night
        )

    def _is_final(self, result: ExperimentResult) -> bool:
        """Trouble that came only after the finish may pass, so it is not made final."""
        sound = self.state.sound
        broke_late = result.verdict == "invalid" and sound is not None and sound.finished
        return carried_results.is_past_its_grace(result, self._last_day) and not (broke_late or result.jumped)

    def _losses(self, result: ExperimentResult) -> Iterator[str]:
        # A late decision cuts the data short, so also compare with the stored night just before the decision date.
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
