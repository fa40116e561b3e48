"""Numbers in place of ids, and both sides of the join of events to units stored in their order.

It pays where units outgrow the processor's cache and each event is joined to several, or is joined on several nights.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from pipeline.aggregation import steps
from pipeline.aggregation.metrics import FactSource, StoredScan
from pipeline.aggregation.plan import Numbered, Plan
from pipeline.aggregation.readers import Reader
from pipeline.aggregation.shards import Shard, range_count
from pipeline.engines import KEPT, Engine, Step, make
from pipeline.sql_rendering import render

UNITS_IN_CACHE = 250_000

_OF_A_UNIT = ["cell", "experiment", "entered_at", "entry_day"]


@dataclass(frozen=True)
class NumberedEvents:
    """What one plan has stored. Another can use it, if it asks no more of the sources."""

    plan: Plan
    keys: str
    """The table of ids and their numbers."""
    scans: tuple[StoredScan, ...]

    def scans_for(self, plan: Plan) -> dict[str, StoredScan] | None:
        """By the name of each of the plan's own, or None if one is missing."""
        if plan.whole_ids != self.plan.whole_ids or not all(map(self._reads_alike, plan.readers.values())):
            return None
        scans = {
            source.name: scan
            for source in plan.metrics.sources
            for scan in self.scans
            if scan.holds(source) and self._reaches(scan, plan, source)
        }
        return scans if len(scans) == len(plan.metrics.sources) else None

    def _reads_alike(self, reader: Reader) -> bool:
        own = self.plan.readers.get(reader.name)
        if own is None or own.table.unit != reader.table.unit:
            return False
        # Which of two rows with one key is kept depends on all that is read of them.
        return own.needs == reader.needs or not reader.table.key

    def _reaches(self, scan: StoredScan, plan: Plan, source: FactSource) -> bool:
        (first, last), (since, until) = self.plan.reach(scan.source), plan.reach(source)
        return first <= since and until <= last


def prepare_join(plan: Plan, engine: Engine, shards: Sequence[Shard], finer: int, ahead: NumberedEvents | None) -> Plan:
    """Make the steps that both sides of the join are read from, and give the plan that knows of them."""
    if plan.needs_no_join:
        return plan
    if ahead and (numbered := _number_units(plan, engine, shards, finer, ahead)):
        return numbered
    units = sum(plan.profile.units.values())
    pays = units > UNITS_IN_CACHE and len(plan.experiments) > 1 and not plan.config.engine.spark
    if not pays and len(shards) == 1:
        make(engine, steps.source_events(plan))
        return plan
    numbered = _number_units(plan, engine, shards, finer, number_events(plan, engine, shards))
    assert numbered
    return numbered


def number_events(plan: Plan, engine: Engine, shards: Sequence[Shard], *, kept: bool = False) -> NumberedEvents:
    """After the entries have been made. What is `kept` outlasts this pass."""
    schema = KEPT if kept else "step"
    for shard in shards:
        keys = Step("unit_keys", render("tuning/unit_keys", plan=plan, shard=shard), schema=schema)
        engine.make(replace(keys, adds=shard.number > 0))
    scans = []
    for source, events in zip(plan.metrics.sources, steps.source_events(plan), strict=True):
        # Each shard reads them again. The deciding metrics' rows are mostly few enough to be worth storing for that.
        engine.make(replace(events, stored=source.decides and len(shards) > 1))
        columns = [*(["happened_at"] if source.route.reader.table.time else []), *source.columns]
        for step in _numbered(plan, events.name, ["join_id"], columns, keys.relation, shards):
            engine.make(step := replace(step, schema=schema))
        scans.append(StoredScan(step.relation, source))
    return NumberedEvents(plan, keys.relation, tuple(scans))


def _number_units(
    plan: Plan, engine: Engine, shards: Sequence[Shard], finer: int, events: NumberedEvents
) -> Plan | None:
    """None if the events were numbered for a plan that lacks some of this one's rows or units."""
    if (scans := events.scans_for(plan)) is None:
        return None
    make(engine, _numbered(plan, "assignments", ["unit_id"], _OF_A_UNIT, events.keys, shards))
    [(units, last_key)] = engine.rows("select count(*), coalesce(max(unit_id), 0) from step.numbered_assignments")
    if units < sum(plan.profile.units.values()):
        return None
    for link in plan.links:
        make(engine, _numbered(plan, link.step, ["join_id", "unit_id"], _OF_A_UNIT, events.keys, shards))
    rows = {name: engine.rows(f"select count(*) from {scan.relation}")[0][0] for name, scan in scans.items()}
    sparse = frozenset(name for name in scans if rows[name] < units)
    count = range_count(units, sum(len(source.totals) for source in plan.metrics.sources), engine.memory, finer)
    edges = dict.fromkeys((last_key + 1) * number // count for number in range(count + 1))
    return replace(plan, numbered=Numbered(scans, sparse, tuple(range(*pair) for pair in pairwise(edges))))


def _numbered(
    plan: Plan, rows: str, ids: list[str], columns: list[str], keys: str, shards: Sequence[Shard]
) -> Iterator[Step]:
    for shard in shards:
        select = render("tuning/numbered", plan=plan, rows=rows, ids=ids, columns=columns, keys=keys, shard=shard)
        yield Step(f"numbered_{rows}", select, adds=shard.number > 0, joins_as_written=True)
