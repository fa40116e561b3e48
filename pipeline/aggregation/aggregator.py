"""Holds `Aggregator`, which aggregates many experiments at once and keeps one's broken data from failing the others."""

import logging
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from datetime import date
from functools import partial
from pathlib import Path
from typing import Self, TypeVar

from pipeline import engines
from pipeline.aggregation.companions import exposed_name, interacting, with_companions
from pipeline.aggregation.faults import ExperimentFaults, RowValidator, Screening, screen
from pipeline.aggregation.plan import Plan, make_plan, needs_no_join
from pipeline.aggregation.readers import joins_in_any_case, open_readers
from pipeline.aggregation.single_pass import aggregate
from pipeline.config import Config
from pipeline.model.aggregates import Aggregates
from pipeline.model.errors import DataError, StageError, TooLargeError

log = logging.getLogger("abreport")

Progress = Callable[[str], None]
Outcomes = dict[str, Aggregates | DataError]
Result = TypeVar("Result")

_FINER = 5
"""A pass that runs out of memory is tried again with this many times the key ranges."""


class Aggregator:
    """Aggregates a project's data. Its engine and staged sources stay open, so that further nights cost less."""

    def __init__(self, config: Config, copies: Path | None = None) -> None:
        self.config, self._copies = config, copies
        self._open = ExitStack()
        self._engine: engines.Engine | None = None
        self._keeps_stage = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._open.close()

    @property
    def engine(self) -> engines.Engine:
        if not self._engine:
            start = engines.start(self.config, self._copies, keeps_stage=self._keeps_stage)
            self._engine = self._open.enter_context(start)
        return self._engine

    def aggregate(self, names: Iterable[str], as_of: date, progress: Progress = lambda step: None) -> Outcomes:
        names = list(names)
        return self.with_stage_fallback(lambda: self._aggregate(names, as_of, progress))

    def with_stage_fallback(self, work: Callable[[], Result]) -> Result:
        """Run `work` on the engine. If the cached stage fails, remove it and run `work` again without a cache."""
        try:
            return work()
        except StageError as error:
            log.warning("The cache cannot be used, so the sources are read anew. %s", error)
            self._engine, self._keeps_stage = None, False
            self._open.__exit__(type(error), error, error.__traceback__)
        return work()

    def pass_key(self, config: Config, name: str) -> Hashable:
        """Return a key that is equal for experiments that can share a pass without changing each other's numbers."""
        experiment = config.experiments[name]
        source = config.sources[experiment.source]
        return (
            experiment.source if needs_no_join(config, name) else None,
            # With one row a unit, duplicates are looked for among the experiment's own rows.
            (experiment.source, experiment.where) if source.key and not source.time else None,
            joins_in_any_case(config, self.engine, name),
        )

    def plan(self, names: Sequence[str], as_of: date, config: Config | None = None) -> Plan:
        """Drop the steps of any earlier pass, and bind the sources for a new one."""
        config = config or self.config
        self.engine.clear()
        any_case = joins_in_any_case(config, self.engine, names[0])
        return make_plan(config, names, as_of, open_readers(config, self.engine, names, as_of, any_case=any_case))

    def _aggregate(self, names: list[str], as_of: date, progress: Progress) -> Outcomes:
        try:
            self.engine.clear()
        except DataError as error:
            # If the engine does not start, every experiment gets that error, since trying again for each is slow.
            return dict.fromkeys(names, error)
        progress("Reading sources")
        night = _NightPasses(self, as_of, progress)
        passes: dict[Hashable, list[str]] = defaultdict(list)
        for name in night.bound(names):
            passes[night.last_day(name), self.pass_key(night.config, name)].append(name)
        for sharing in passes.values():
            night.run(sharing)
        return {name: night.outcomes[name] for name in names}


class _NightPasses:
    """Runs one night's passes, leaving out each experiment, secondary metric or segment that has a data error."""

    def __init__(self, aggregator: Aggregator, as_of: date, progress: Progress) -> None:
        self._aggregator, self._as_of, self._progress = aggregator, as_of, progress
        self.config = aggregator.config
        """The config without the secondary metrics and segments that have failed so far."""
        self.outcomes: Outcomes = {}
        self._broken: dict[str, dict[str, DataError]] = defaultdict(dict)

    def last_day(self, name: str) -> date:
        decision = self.config.experiments[name].decision
        return min(self._as_of, decision.last_day) if decision else self._as_of

    def bound(self, names: list[str]) -> list[str]:
        """Return the experiments whose exposures and deciding metrics can be bound to the staged sources."""
        return self._screened(names, self._bind)

    def run(self, names: list[str]) -> None:
        """Run a pass. If the rows show an error, find the experiments that cause it and run again without them."""
        neighbours, is_validated = self._neighbours(names), False
        while names:
            try:
                self._finish(self._pass(self.config, names, neighbours))
                return
            except ExperimentFaults as faults:
                neighbours = [name for name in neighbours if name not in faults.by_name]
                owned = {name: faults.by_name.get(name) or faults.by_name.get(exposed_name(name)) for name in names}
                names = [name for name in names if self._survives(name, owned[name] or {})]
            except DataError:
                if is_validated:
                    break
                validate, is_validated = partial(self._validate, RowValidator(self._aggregator.engine)), True
                neighbours, names = self._sound_neighbours(neighbours, validate), self._screened(names, validate)
        # No expression is at fault by itself, so only a pass of each experiment alone can tell whose fault it is.
        self._screened(names, lambda config, name: self._finish(self._pass(config, [name], [])))
        for name in names:
            if self._broken[name] and isinstance(self.outcomes[name], Aggregates):
                self._finish(self._pass(self.config, [name], []))

    def _bind(self, config: Config, name: str) -> None:
        open_readers(config, self._aggregator.engine, [name], self._as_of)

    def _validate(self, validator: RowValidator, config: Config, name: str) -> None:
        validator.validate(self._aggregator.plan([name], self.last_day(name), config))

    def _screened(self, names: list[str], test: Callable[..., None]) -> list[str]:
        """Return the experiments on which `test` raises nothing, if need be without some metrics or segments."""
        return [name for name in names if self._survives(name, screen(self.config, name, partial(test, name=name)))]

    def _survives(self, name: str, screening: Screening) -> bool:
        if isinstance(screening, DataError):
            self.outcomes[name] = screening
            return False
        if screening:
            self._broken[name] |= screening
            self.config = self.config.without(name, screening)
        return True

    def _neighbours(self, names: list[str]) -> list[str]:
        """Return the other experiments that may interact with one of these, and whose exposures can be read."""
        config, own = self.config, set(names)
        if needs_no_join(config, names[0]):
            return []
        others = [other for other in config.experiments if other not in own and not needs_no_join(config, other)]
        met = {other for each in interacting(config, names, others).values() for other in each}
        return self._sound_neighbours([other for other in others if other in met], self._bind)

    def _sound_neighbours(self, neighbours: list[str], test: Callable[..., None]) -> list[str]:
        config, _ = with_companions(self.config, [], neighbours)
        sound = []
        for name in neighbours:
            with suppress(DataError):
                test(config, name)
                sound.append(name)
        return sound

    def _pass(self, config: Config, names: list[str], neighbours: list[str]) -> dict[str, Aggregates]:
        """Run one pass, and again with more key ranges if it runs out of memory."""
        config, planned = with_companions(config, names, neighbours)
        engine, plan = self._aggregator.engine, partial(self._aggregator.plan, planned, self.last_day(names[0]), config)
        try:
            return aggregate(plan(), engine, self._progress)
        except TooLargeError:
            return aggregate(plan(), engine, self._progress, _FINER)

    def _finish(self, aggregates: dict[str, Aggregates]) -> None:
        self.outcomes |= {name: replace(each, broken=self._broken[name]) for name, each in aggregates.items()}
