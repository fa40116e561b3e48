"""Opens the staged sources that a set of experiments reads, each as a `Reader` with the users' expressions bound."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime

from pipeline.aggregation import clock
from pipeline.config import Config
from pipeline.config.uses import measured_sources, needs_of
from pipeline.engines import Engine
from pipeline.model.errors import DataError
from pipeline.model.table import Needs, Table
from pipeline.sql_rendering import Names


@dataclass(frozen=True, eq=False)
class Reader:
    """An open source, as of one night."""

    name: str
    slug: str
    """The source's name as it appears in the names of steps."""
    table: Table
    needs: Needs
    zone: str
    """The time zone of its times, if they carry none."""
    as_of_end: datetime
    """The instant at which the as-of day ends."""

    @property
    def relation(self) -> str:
        """The name of the relation to select from, which is deduplicated if the source has a `key`."""
        return f"step.deduplicated_{self.slug}" if self.table.key else self.table.relation

    @property
    def dated(self) -> bool:
        """Whether its time column holds dates."""
        return self.table.time is not None and self.table.time.kind == "date"

    def bound(self, instant: datetime) -> date | datetime:
        """Convert an instant to the type of the time column, so that a filter on it can skip whole files."""
        if self.table.time and self.table.time.kind == "instant":
            return clock.in_zone(instant)
        local = clock.in_zone(instant, self.zone)
        return local.date() if self.dated else local.replace(tzinfo=None)

    def as_happened(self, instant: datetime) -> datetime:
        """Convert an instant to compare with `happened_at`, which for a date is that date at 00:00."""
        return clock.midnight(self.bound(instant)) if self.dated else instant

    def to_instant(self, since: datetime) -> clock.Shift:
        """Return the shift from the source's times to UTC, valid from `since` on."""
        named = self.table.time and self.table.time.kind == "instant"
        return clock.Shift() if named else clock.from_wall(self.zone, since, self.as_of_end)


@dataclass(frozen=True)
class Route:
    """A source, and the link table, if any, that joins its ids to an experiment's units."""

    reader: Reader
    link: Reader | None = None
    ids: tuple[str, ...] = ()
    """The link's columns: the unit's id, then this source's."""

    @property
    def way(self) -> tuple[str, ...]:
        """The link's name and columns, as a key. It is empty if the source has the units' own ids."""
        return (self.link.name, *self.ids) if self.link else ()


def reader_of(config: Config, source: str, slug: str, table: Table, needs: Needs, as_of: date) -> Reader:
    # A date is a day of the project's calendar, whatever zone its source names.
    stated = config.sources[source].timezone if table.time and table.time.kind == "local" else None
    as_of_end = clock.midnight(as_of + clock.DAY, config.timezone)
    return Reader(source, slug, table, needs, stated or config.timezone, as_of_end)


def open_readers(
    config: Config, engine: Engine, names: Sequence[str], as_of: date, *, any_case: bool = False
) -> dict[str, Reader]:
    """Open each source that these experiments read. Apart from staging the sources, this scans nothing."""
    readers, slugs = {}, Names()
    for source, needs in needs_of(config, names).items():
        table = engine.staged(source, needs, any_case=any_case)
        readers[source] = reader_of(config, source, slugs.new(source), table, needs, as_of)
    for name in names:
        _refuse_unstated_zones(config, [readers[source] for source in measured_sources(config, name)])
    return readers


def joins_in_any_case(config: Config, engine: Engine, name: str) -> bool:
    """Return whether an experiment's joins ignore letter case, as all must if any source's ids do."""
    tables = (engine.staged(source, needs) for source, needs in needs_of(config, [name]).items())
    return any(id.caseless for table in tables for id in table.joined_ids)


def _refuse_unstated_zones(config: Config, readers: list[Reader]) -> None:
    kinds = {reader: reader.table.time.kind for reader in readers if reader.table.time}
    named = [reader for reader, kind in kinds.items() if kind == "instant"]
    unstated = [r for r, kind in kinds.items() if kind == "local" and not config.sources[r.name].timezone]
    if named and unstated and config.timezone not in ("UTC", "Etc/UTC"):
        raise DataError(
            f"The times in {unstated[0].table.origin} name no zone, and those in {named[0].table.origin} do. "
            f'Say where they were written: timezone = "UTC" or timezone = "{config.timezone}" '
            f"under [sources.{unstated[0].name}]."
        )
