"""Aggregates for many experiments at once, with one experiment's broken data kept from the others."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Self

from pipeline import engines
from pipeline.aggregation.batch import aggregate, enroll
from pipeline.aggregation.companions import interacting, with_companions
from pipeline.aggregation.numbering import NumberedEvents, number_events
from pipeline.aggregation.plan import Plan, make_plan, needs_no_join
from pipeline.aggregation.readers import open_readers
from pipeline.config import Config
from pipeline.model.aggregates import Aggregates
from pipeline.model.errors import DataError, TooLargeError

Progress = Callable[[str], None]


Outcomes = dict[str, Aggregates | DataError]

_FINER = 5


class Aggregator:
    """A project's data. What it has read stays open, so further nights cost less."""

    def __init__(self, config: Config, copies: Path | None = None) -> None:
        self.config, self._copies = config, copies
        self._open = ExitStack()
        self.ahead: NumberedEvents | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._open.close()

    @cached_property
    def engine(self) -> engines.Engine:
        return self._open.enter_context(engines.start(self.config, self._copies))

    def look_ahead(self, names: Iterable[str], last_night: date) -> None:
        """Scan and number the events once, for these experiments' nights up to the last.

        It changes no result. If it fails, each night does its own work, and meets the fault if it is that night's.
        """
        names = [name for name in names if not needs_no_join(self.config, name)]
        if not names:
            return
        config, planned = with_companions(self.config, names, _neighbours(self.config, names))
        with suppress(DataError):
            plan = self.plan(planned, last_night, config)
            if self.engine.is_large:
                enrollment = enroll(plan, self.engine, finer=1)
                self.ahead = number_events(enrollment.plan, self.engine, enrollment.shards, kept=True)

    def aggregate(
        self, names: Iterable[str], as_of: date, progress: Progress = lambda step: None
    ) -> dict[str, Aggregates | DataError]:
        names = list(names)
        try:
            self.engine.clear()
        except DataError as error:
            # An engine that does not start is no experiment's own fault, and is slow to try again.
            return dict.fromkeys(names, error)
        batches: dict[tuple[date, str | None], list[str]] = defaultdict(list)
        for name in names:
            experiment = self.config.experiments[name]
            last_day = min(as_of, experiment.decision.last_day) if experiment.decision else as_of
            batches[last_day, experiment.source if needs_no_join(self.config, name) else None].append(name)
        outcomes: dict[str, Aggregates | DataError] = {}
        for (last_day, _), batch in batches.items():
            outcomes |= _Night(self, last_day, progress).outcomes(batch)
        return {name: outcomes[name] for name in names}

    def plan(self, names: Sequence[str], as_of: date, config: Config | None = None) -> Plan:
        """Drop the steps of any earlier pass, and open the sources for a new one."""
        config = config or self.config
        self.engine.clear()
        return make_plan(config, names, as_of, open_readers(config, self.engine, names, as_of))


def _neighbours(config: Config, names: Sequence[str]) -> list[str]:
    """The other experiments that may interact with one of these."""
    others = [other for other in config.experiments if other not in names and not needs_no_join(config, other)]
    met = {other for each in interacting(config, names, others).values() for other in each}
    return [other for other in others if other in met and not needs_no_join(config, names[0])]


class _Night:
    """One pass for a batch of experiments or, where that fails, as many as it takes to leave out only the faults."""

    def __init__(self, aggregator: Aggregator, as_of: date, progress: Progress) -> None:
        self._aggregator, self._config, self._as_of, self._progress = aggregator, aggregator.config, as_of, progress
        self._faults: dict[tuple[str, str], DataError | None] = {}
        """By source of exposures, and secondary metric or segment."""

    def outcomes(self, names: list[str]) -> Outcomes:
        config = self._config
        together = self._try(config, names, _neighbours(config, names))
        if not isinstance(together, DataError):
            return dict(together)
        outcomes = self._apart(names)
        sound = {name: each.broken for name, each in outcomes.items() if isinstance(each, Aggregates)}
        for name, broken in sound.items():
            config = config.without(name, broken)
        # Only experiments that share a pass can be seen to interact.
        if len(sound) > 1 and not isinstance(together := self._try(config, list(sound)), DataError):
            outcomes |= {name: replace(together[name], broken=broken) for name, broken in sound.items()}
        return outcomes

    def _apart(self, names: list[str]) -> Outcomes:
        """Halve the batch until each fault is left with the experiments that it belongs to."""
        outcomes: Outcomes = {}
        pending = [names]
        while pending:
            batch = pending.pop()
            if not isinstance(outcome := self._try(self._config, batch), DataError):
                outcomes |= outcome
            elif len(batch) > 1:
                pending += [batch[len(batch) // 2 :], batch[: len(batch) // 2]]
            else:
                outcomes[batch[0]] = self._without_broken_extras(batch[0], outcome)
        return outcomes

    def _without_broken_extras(self, name: str, error: DataError) -> Aggregates | DataError:
        """Secondary metrics and segments decide nothing, so a fault in one must not cost the verdict."""
        experiment = self._config.experiments[name]
        extras = [*experiment.secondary, *experiment.segments]
        if not extras:
            return error
        if isinstance(bare := self._try(self._config.without(name, extras), [name]), DataError):
            return bare
        broken = {}
        for extra in extras:
            if (experiment.source, extra) not in self._faults:
                alone = self._try(self._config.without(name, set(extras) - {extra}), [name])
                self._faults[experiment.source, extra] = alone if isinstance(alone, DataError) else None
            if fault := self._faults[experiment.source, extra]:
                broken[extra] = fault
        outcome = self._try(self._config.without(name, broken), [name])
        return outcome if isinstance(outcome, DataError) else replace(outcome[name], broken=broken)

    def _try(
        self, config: Config, names: list[str], neighbours: Sequence[str] = ()
    ) -> dict[str, Aggregates] | DataError:
        """One pass, and another in more shards if it runs out of memory."""
        config, planned = with_companions(config, names, neighbours)
        for finer in (1, _FINER):
            self._progress("Reading sources")
            try:
                plan = self._aggregator.plan(planned, self._as_of, config)
                return aggregate(plan, self._aggregator.engine, self._progress, finer, self._aggregator.ahead)
            except TooLargeError as error:
                too_large = error
            except DataError as error:
                return error
        return too_large
