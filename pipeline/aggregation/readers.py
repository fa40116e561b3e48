"""Which sources a set of experiments reads, and what it asks of each."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime

from pipeline.aggregation import clock
from pipeline.config import Config, Exclusion
from pipeline.engines import Engine
from pipeline.model.errors import DataError
from pipeline.model.kinds import KINDS
from pipeline.model.table import Id, Needs, Table
from pipeline.sql_rendering import Names


@dataclass(frozen=True, eq=False)
class Reader:
    """An open source, as of one night."""

    name: str
    slug: str
    """Its name within the names of steps."""
    table: Table
    needs: Needs
    zone: str
    """The zone of its times, where they name none."""
    as_of_end: datetime
    """The instant at which the as-of day ends."""

    @property
    def relation(self) -> str:
        """Its rows, with those that repeat a key counted once."""
        return f"step.deduplicated_{self.slug}" if self.table.key else self.table.relation

    @property
    def columns_read(self) -> list[tuple[str, str]]:
        """All that is read of a row, its time first: what each is, and its SQL."""
        table = self.table
        roles = [("time", table.time), ("id", table.unit), *sorted(table.ids.items())]
        columns = [(what, role.sql) for what, role in roles if role]
        # In the order of the config's own words, so that a tie falls the same way on every engine.
        columns += [
            each
            for named in (table.labels, table.conditions, table.numbers, table.values)
            for each in sorted(named.items())
        ]
        return [*columns, ("units", table.units)] if table.units else columns

    @property
    def dated(self) -> bool:
        """Its times are whole days."""
        return self.table.time is not None and self.table.time.kind == "date"

    def bound(self, instant: datetime) -> date | datetime:
        """An instant in the type of its time column, so that a filter on it can skip whole files."""
        if self.table.time and self.table.time.kind == "instant":
            return clock.in_zone(instant)
        local = clock.in_zone(instant, self.zone)
        return local.date() if self.dated else local.replace(tzinfo=None)

    def as_happened(self, instant: datetime) -> datetime:
        """An instant as `happened_at` has it, which for a date is its midnight on the clock."""
        return clock.midnight(self.bound(instant)) if self.dated else instant

    def to_instant(self, since: datetime) -> clock.Shift:
        """What turns its times into instants, from `since` on."""
        named = self.table.time and self.table.time.kind == "instant"
        return clock.Shift() if named else clock.from_wall(self.zone, since, self.as_of_end)


@dataclass(frozen=True)
class Route:
    """A source, and how its ids reach an experiment's units."""

    reader: Reader
    link: Reader | None = None
    ids: tuple[str, ...] = ()
    """The link's columns: the unit's id, then this source's."""

    @property
    def way(self) -> tuple[str, ...]:
        """Its link's name and columns. Empty where the source has the units' own ids."""
        return (self.link.name, *self.ids) if self.link else ()


def open_readers(config: Config, engine: Engine, names: Sequence[str], as_of: date) -> dict[str, Reader]:
    asked: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for name in names:
        for source, how, text in _uses(config, name):
            asked[source][how].update([text] if text else [])
    as_of_end = clock.midnight(as_of + clock.DAY, config.timezone)
    readers, slugs = {}, Names()
    for source, uses in asked.items():
        needs = Needs(**{how: frozenset(texts) for how, texts in uses.items()})
        table = engine.open(source, needs)
        # A date is a day of the project's calendar, whatever zone its source names.
        stated = config.sources[source].timezone if table.time and table.time.kind == "local" else None
        readers[source] = Reader(source, slugs.new(source), table, needs, stated or config.timezone, as_of_end)
    for name in names:
        # Where one source's ids ignore letter case, so must those that are joined to them.
        joined = list(dict.fromkeys(source for source, _, _ in _uses(config, name)))
        if any(id.caseless for source in joined for id in _ids(readers[source].table)):
            readers |= {
                source: replace(readers[source], table=_in_lower_case(readers[source].table)) for source in joined
            }
    for name in names:
        _refuse_unstated_zones(config, [readers[source] for source in measured_sources(config, name)])
    return readers


def measured_sources(config: Config, name: str) -> list[str]:
    """An experiment's own source, then its trigger's and its metrics'."""
    experiment = config.experiments[name]
    read = (part.source for metric in experiment.roles for part in config.parts(metric) if part.source)
    return list(dict.fromkeys([experiment.source, *([experiment.trigger.source] if experiment.trigger else []), *read]))


def exclusions(config: Config, source: str) -> list[Exclusion]:
    """Those that can name the units of this source."""
    ids = {name for name, defined in config.sources.items() if defined.unit}
    return [rule for rule in config.exclude if rule.source == source or {rule.source, source} <= ids]


def _uses(config: Config, name: str) -> Iterator[tuple[str, str, str | None]]:
    """(source, field of Needs, column or SQL) for all that one experiment reads."""
    experiment = config.experiments[name]
    uses = [(experiment.source, "labels", experiment.variant), (experiment.source, "conditions", experiment.where)]
    for segment in experiment.segments:
        source, column = config.segment(name, segment)
        uses.append((source, "labels", column))
    if experiment.trigger:
        uses.append((experiment.trigger.source, "conditions", experiment.trigger.where))
    uses += [(rule.source, "conditions", rule.where) for rule in exclusions(config, experiment.source)]
    for part in (part for metric in experiment.roles for part in config.parts(metric)):
        source = part.source or experiment.source
        uses += [(source, "conditions", text) for text in (part.where, *part.steps)]
        uses.append((source, KINDS[part.kind].value_type, part.value))
    yield from uses
    for source, _, _ in uses:
        if link := config.link(experiment.source, source):
            yield from ((link.source, "ids", column) for column in link.ids)


def _ids(table: Table) -> list[Id]:
    return [id for id in (table.unit, *table.ids.values()) if id]


def _in_lower_case(table: Table) -> Table:
    def lowered(id: Id) -> Id:
        return id if id.whole or id.sql.startswith("lower(") else replace(id, sql=f"lower({id.sql})")

    return replace(
        table, unit=table.unit and lowered(table.unit), ids={column: lowered(id) for column, id in table.ids.items()}
    )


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
