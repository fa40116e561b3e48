"""Aggregates for many experiments at once, with one experiment's broken data kept from the others."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from datetime import date, timedelta
from functools import cached_property
from pathlib import Path
from typing import Self

from pipeline import engines
from pipeline.aggregation.batch import Batch
from pipeline.aggregation.plan import Findings, Plan, is_direct
from pipeline.aggregation.readers import open_readers
from pipeline.config import Config
from pipeline.model.aggregates import Aggregates
from pipeline.model.errors import DataError, TooLargeError

Progress = Callable[[str], None]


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
        self, names: Iterable[str], as_of: date, progress: Progress | None = None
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
            batches[last_day, experiment.source if is_direct(self.config, name) else None].append(name)
        found: dict[str, Aggregates | DataError] = {}
        for (last_day, _), batch in batches.items():
            found |= self._together(batch, last_day, progress or (lambda _: None))
        return {name: found[name] for name in names}

    def _together(self, names: list[str], as_of: date, progress: Progress) -> dict[str, Aggregates | DataError]:
        """One pass for all. If that fails, halve the set until the fault is left with those that it belongs to."""
        try:
            try:
                return dict(self._batch(names, as_of, progress).run(progress))
            except TooLargeError:
                return dict(self._batch(names, as_of, progress).run(progress, finer=5))
        except DataError as error:
            if len(names) == 1:
                return {names[0]: error}
        half = len(names) // 2
        return self._together(names[:half], as_of, progress) | self._together(names[half:], as_of, progress)

    def _batch(self, names: list[str], as_of: date, progress: Progress) -> Batch:
        progress("Reading sources")
        self.engine.clear()
        readers = open_readers(self.config, self.engine, names, as_of)
        return Batch(Plan(self.config, names, as_of, readers, Findings()), self.engine)
