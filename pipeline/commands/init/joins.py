"""Finds how each other source joins the exposures: on the same id, or through a link table that pairs two ids."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pipeline.aggregation.inspection import Inspector
from pipeline.commands.init import vocabulary as vocab
from pipeline.commands.init.profile import ColumnProfile, overlap
from pipeline.commands.init.roles import Roles
from pipeline.config.values import fold


@dataclass(frozen=True)
class Join:
    source: Roles
    """The source to join, with the id column that it joins on as its `unit`."""
    share: float | None = None
    """The share of its ids that matched, if the columns were paired by their values. None if paired by name."""
    table: Roles | None = None
    """The link table, if one is needed. Its `unit` is the exposures' kind of id."""
    paired: ColumnProfile | None = None
    """The link table's other id column, which matches the source's `unit`."""

    @property
    def is_sure(self) -> bool:
        """Whether the columns matched by name or by text values. Any two auto-increment ids overlap by chance."""
        return not self.share or bool(self.source.unit and self.source.unit.kind == "text")


def joins(inspector: Inspector, exposures: Roles, others: Sequence[Roles]) -> list[Join]:
    """Return a join for each source that has one. A match by name beats one by values, which may be chance."""
    assert exposures.unit
    direct = {source.name: _match(inspector, source, exposures, exposures.unit) for source in others}
    named = [each.name for each in others if any(vocab.rank(column.name, vocab.UNITS[:-2]) for column in each.ids)]
    tables = [join.source for name, join in direct.items() if join and (join.is_sure or name in named)]
    joined = []
    for source in others:
        join = direct[source.name]
        if not join or join.share:
            linked = _links(inspector, source, [table for table in (*tables, exposures) if table.name != source.name])
            # A match by name counts as a share of 2. Ties go to the link table with the most ids.
            link = max(linked, key=lambda each: (each.share or 2, each.paired and each.paired.distinct), default=None)
            if link and (link.share or 2) >= (join.share or 0 if join else 0):
                join = link
        if join:
            joined.append(join)
    return joined


def _links(inspector: Inspector, source: Roles, tables: Sequence[Roles]) -> Iterator[Join]:
    for table in tables:
        # The id of a product or a page is shared by many people, and leads to none of them.
        ids = [c for c in table.possible_ids[1:] if c in table.ids or c.distinct > c.filled / 3]
        for column in ids:
            join = _match(inspector, source, table, column)
            if not (join and table.unit and join.source.unit) or fold(join.source.unit.name) == fold(table.unit.name):
                continue
            if join.is_sure or ((join.share or 0) > 0.9 and not table.time):
                yield Join(join.source, join.share, table, column)


def _match(inspector: Inspector, source: Roles, other: Roles, wanted: ColumnProfile) -> Join | None:
    for column in source.possible_ids:
        if _entity(source, column) == _entity(other, wanted):
            return Join(source.with_unit(column))
    fits = []
    for column in source.possible_ids[:5]:
        is_own_key = vocab.rank(column.name, (vocab.ORDER_IDS, *vocab.KEYS[:3], r"^session ?id$"))
        if is_own_key and column.kind != "text":
            continue
        share = overlap(inspector, source.profile, column, other.profile, wanted)
        is_named = column in source.ids and not vocab.matches(column.name, "^id$")
        if share > (0 if is_named or column.kind == "text" else 0.5):
            # A number that is unique to each row is more likely the row's own than someone's.
            fits.append((is_named or column.kind == "text", share, -column.distinct, column))
    if not fits:
        return None
    _, share, _, column = max(fits, key=lambda fit: fit[:3])
    return Join(source.with_unit(column), share)


def _entity(source: Roles, column: ColumnProfile) -> str:
    """Return what an id column identifies: customer, customerId and the `id` of customers.csv all give "customer"."""
    words = re.sub(r" ?(id|uuid|key)$|^id ", "", vocab.words(column.name))
    return (words or re.sub(r"ies$", "y", source.stem.rpartition("_")[2]).removesuffix("s")).replace(" ", "")
