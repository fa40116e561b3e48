"""One experiment's stored results as tonight sees them: the state they hand on, and when they replace a new count."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date, timedelta
from functools import cached_property

from pipeline.config import Config
from pipeline.history import carried_results, finality, losses, record
from pipeline.history.definition import definition
from pipeline.history.outline import light
from pipeline.history.settings import Settings, accepted, settings
from pipeline.history.store import Store
from pipeline.model.errors import DataError
from pipeline.model.records import Record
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
        """With `is_asked_for` (the experiment is named in `--only`), even a closed experiment is counted again."""
        self._store, self._config, self._name, self._day = store, config, name, day
        self._experiment = config.experiments[name]
        self._definition, self._settings = definition(config, name), settings(config, name)
        self._last_day = carried_results.last_day(config, name, day)
        latest = self._earlier(carried=True)
        is_closed = latest and latest.decision and carried_results.has_the_decision(latest, config)
        self._closed = latest if is_closed and not is_asked_for else None
        """The latest result that was stored with tonight's decision."""
        needs_all = latest and latest.carried and (not self._closed or self._is_settling)
        self._last = self._earlier(carried=False) if needs_all else latest
        """The latest earlier result with numbers. It is a light copy only if the experiment will not be recounted."""
        has_numbers = stored_tonight and stored_tonight.verdict != "error" and not stored_tonight.carried
        self._replaced = store.result(day, name) if has_numbers else None
        """On a rerun, the result that this night already has, if that has numbers of its own."""

    @cached_property
    def previous(self) -> Dated | None:
        """The experiment's latest earlier night and its result there, with or without numbers."""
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
            tonight=self._day,
        )

    @cached_property
    def carried(self) -> ExperimentResult | None:
        """Tonight's result if it needs no query, because the result is final or is closed and no longer recounted."""
        if self._closed:
            return None if self._is_settling else self._light_copy(self._closed)
        if (last := self._last) and last.decision and carried_results.has_the_decision(last, self._config):
            return self._light_copy(last)
        if self._replaced and any(check.status != "ok" for check in self._replaced.health):
            # An alert asks for a rerun of its night once the data is mended, so that rerun must count again.
            return None
        stored = filter(None, (self._replaced, self._last))
        newest = max(stored, key=lambda result: record.of(result).counted_on or date.min, default=None)
        return self._copy(newest) if newest and newest.final and self._can_stand_in(newest) else None

    def counted(self, result: ExperimentResult, *, is_whole: bool) -> ExperimentResult:
        """Add the history to a newly counted result. Raise DataError if rows that a stored night counted are gone."""
        result = self._with_history(result)
        if lost := next(self._losses(result), None):
            if losses.CHECK not in self._experiment.accept:
                raise DataError(f"{lost} {losses.ADVICE}")
            finding = Check(
                check=losses.CHECK, status="ok", message=lost, accepted=self._experiment.accept[losses.CHECK]
            )
            result = replace(result, health=(*result.health, finding))
        earlier = record.of(self._closed or self._last or self._replaced)
        tonight = finality.with_stillness(self._record(result, self._settings), result, earlier, self._day)
        result = replace(result, record=tonight)
        result = replace(result, final=(is_whole or bool(result.decision)) and finality.is_final(result, self._day))
        is_recount = self._last and result.decision and carried_results.has_the_decision(self._last, self._config)
        return self._recounted(result, earlier) if is_recount else result

    def _recounted(self, result: ExperimentResult, earlier: Record) -> ExperimentResult:
        """Return a closed experiment's recount in full if its call or worth changed materially, else a light copy."""
        closed, reported = self._closed, self._last
        assert reported
        if closed and not finality.has_the_same_worth_metrics(result, reported):
            return self._light_copy(replace(closed, final=True))
        if closed and finality.new_faults(result, reported):
            return self._uncounted(closed)
        if closed and finality.waits_for_its_rows(reported) and not result.final:
            return self._light_copy(replace(closed, record=replace(record.of(result), recount=earlier.recount)))
        is_same = reported.definition == result.definition
        change = finality.material_change(result, reported, self._day) if is_same else None
        result = replace(result, record=replace(record.of(result), recount=change or earlier.recount))
        if change or not closed:
            return result
        # A standing call lowers the thresholds, so unchanged rows would get other intervals. Keep the stored ones.
        is_still = record.of(result).still_since == earlier.still_since
        return self._light_copy(replace(closed, record=result.record, final=result.final) if is_still else result)

    def _uncounted(self, closed: ExperimentResult) -> ExperimentResult:
        """Keep a closed result whose rows are missing or unsound. It becomes final a week after its last count."""
        counted_on = record.of(closed).counted_on or date.min
        return self._light_copy(replace(closed, final=self._day >= counted_on + finality.STILL))

    def _light_copy(self, closed: ExperimentResult) -> ExperimentResult:
        then, copy = record.of(closed), carried_results.relabelled(light(closed), self._config)
        kept = Record(counted_on=then.counted_on, recount=then.recount)
        if not closed.final:
            kept = replace(kept, still_since=then.still_since, figures=then.figures)
        return replace(copy, record=kept, carried=True, previous_verdict=closed.verdict, definition_changed=False)

    @property
    def _is_settling(self) -> bool:
        """Whether the experiment is closed but still recounted. A change of definition ends the recounts."""
        closed = self._closed
        is_open = closed and not closed.final and record.of(closed).still_since
        return bool(closed and is_open and closed.definition == self._definition)

    def failed(self, result: ExperimentResult) -> ExperimentResult:
        """Add the history to a result that has no numbers."""
        return replace(self._with_history(result), record=Record(changes=record.of(self._last).changes))

    def would_lose(self, name: str) -> bool:
        """Return whether a rerun with unchanged settings would overwrite stored numbers for this metric or segment."""
        stored = self._replaced
        if not (stored and self._can_stand_in(stored) and carried_results.has_the_decision(stored, self._config)):
            return False
        return any(name in (row.metric, row.segment) and not row.missing for row in stored.results)

    def settled(self) -> ExperimentResult | None:
        """Return stored numbers that can close the experiment or be its final result, when its data cannot be read."""
        if self._replaced and carried_results.has_the_decision(self._replaced, self._config):
            return None
        if self._closed:
            return self._uncounted(self._closed)
        at_the_cut = self._store.earlier(self._name, self._last_day + _DAY, errors=False, carried=False)
        for stored in (self._replaced, self._last, at_the_cut[1] if at_the_cut else None):
            if stored and self._can_stand_in(stored):
                if not (self._experiment.decision or finality.can_be_kept(stored, self._day)):
                    return None
                return replace(self._copy(stored), final=stored.final or finality.is_final(stored, self._day))
        return None

    def kept(self) -> ExperimentResult | None:
        """Return the stored result that stays in place when a new count was wanted and has failed."""
        if stored := self._replaced or self.carried or (self._closed and self._light_copy(self._closed)):
            return stored
        # A final result is kept until a new `accept` can be applied, but no decision closes on numbers that ignore it.
        last = self.state.comparable
        is_kept = last and finality.can_be_kept(last, self._day) and not self._experiment.decision
        return self._copy(last) if last and is_kept else None

    def _earlier(self, *, carried: bool) -> ExperimentResult | None:
        latest = self._store.earlier(self._name, self._day, errors=False, carried=carried)
        return latest[1] if latest else None

    def _sound(self, before: date) -> Dated | None:
        return self._store.earlier(self._name, before, errors=False, carried=False, invalid=False)

    def _can_stand_in(self, stored: ExperimentResult) -> bool:
        """Return whether tonight's config would give the stored result again from the same data."""
        accepts_the_same = accepted(record.of(stored).settings) == accepted(self._settings)
        return (
            stored.definition == self._definition
            and accepts_the_same
            and carried_results.covers(stored, self._last_day)
        )

    def _copy(self, stored: ExperimentResult) -> ExperimentResult:
        """Return a stored result as tonight's result."""
        copy = self._with_history(replace(carried_results.relabelled(stored, self._config), as_of=self._last_day))
        then = record.of(stored)
        kept = {name: getattr(then, name) for name in ("counted_on", "still_since", "figures")}
        return replace(copy, record=replace(self._record(copy, then.settings), **kept))

    def _record(self, result: ExperimentResult, keys: Settings) -> Record:
        latest_night = max(self._store.days, default=None)
        return record.continued(
            result, keys, self._day, last=self._last, replaced=self._replaced, latest_night=latest_night
        )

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
        # A night without a result neither resets `verdict_since` nor uses up the notice of a changed definition.
        last = previous if result.verdict == "error" else self._last
        since = last.verdict_since if last and (last.verdict, last.winner) == (result.verdict, result.winner) else None
        return replace(
            result,
            previous_verdict=previous.verdict if previous else None,
            verdict_since=since or self._day,
            definition=self._definition,
            definition_changed=last is not None and last.definition != self._definition,
        )
