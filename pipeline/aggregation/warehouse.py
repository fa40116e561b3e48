"""Aggregates for many experiments at once, with one experiment's broken data kept from the others."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import cached_property
from pathlib import Path
from typing import Self

from pipeline import engines
from pipeline.aggregation.batch import aggregate
from pipeline.aggregation.plan import Plan, make_plan, needs_no_join
from pipeline.aggregation.readers import open_readers
from pipeline.config import Config
from pipeline.model.aggregates import Aggregates
from pipeline.model.errors import DataError, TooLargeError

Progress = Callable[[str], None]


_FINER = 5


@dataclass(frozen=True)
class _Batch:
    """Experiments that are worked out in one pass."""

    names: list[str]
    as_of: date
    finer: int = 1

    def retries(self, error: DataError) -> list["_Batch"]:
        """What to try in its place: more shards, or else two halves, until a fault is left with those it belongs to."""
        if isinstance(error, TooLargeError) and self.finer == 1:
            return [replace(self, finer=_FINER)]
        half = len(self.names) // 2
        return [_Batch(self.names[:half], self.as_of), _Batch(self.names[half:], self.as_of)] if half else []


class Warehouse:
    """A project's data. What it has read stays open, so further nights cost less."""

    def __init__(self, config: Config, copies: Path | None = None) -> None:
        self.config, self._copies = config, copies
        self._open = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._open.close()

    @cached_property
    def engine(self) -> engines.Engine:
        return self._open.enter_context(engines.start(self.config, self._copies))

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
            last_day = min(as_of, experiment.decision.on - timedelta(1)) if experiment.decision else as_of
            batches[last_day, experiment.source if needs_no_join(self.config, name) else None].append(name)
        outcomes: dict[str, Aggregates | DataError] = {}
        pending = [_Batch(batch, last_day) for (last_day, _), batch in reversed(batches.items())]
        while pending:
            batch = pending.pop()
            try:
                progress("Reading sources")
                outcomes |= aggregate(self.plan(batch.names, batch.as_of), self.engine, progress, batch.finer)
            except DataError as error:
                pending += reversed(retries := batch.retries(error))
                if not retries:
                    outcomes |= dict.fromkeys(batch.names, error)
        return {name: outcomes[name] for name in names}

    def plan(self, names: Sequence[str], as_of: date) -> Plan:
        """Drop the steps of any earlier pass, and open the sources for a new one."""
        self.engine.clear()
        return make_plan(self.config, names, as_of, open_readers(self.config, self.engine, names, as_of))
