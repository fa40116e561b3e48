"""How the sources fit together: which holds the exposures, what was randomised, and how the others join."""

from dataclasses import dataclass, field, replace
from typing import Any

from pipeline.aggregation.inspection import Inspector
from pipeline.commands.init import vocabulary as vocab
from pipeline.commands.init.answers import OpenQuestion
from pipeline.commands.init.derived_sources import Reshaper
from pipeline.commands.init.joins import Join, joins
from pipeline.commands.init.profile import ColumnProfile, NeedsAllRows, overlap
from pipeline.commands.init.roles import SURE_VARIANT, Roles, is_named_outcome
from pipeline.commands.init.units import Grouping, grouping, with_randomised_id, without_bad_columns
from pipeline.config import limits
from pipeline.config.values import fold
from pipeline.model.errors import DataError
from pipeline.text import numbers


@dataclass
class ProjectLayout:
    exposures: Roles
    apart: list[Roles] = field(default_factory=list)
    """Further sources that each hold whole experiments, with both their variants and their outcomes."""
    joins: list[Join] = field(default_factory=list)
    links: list[dict[str, Any]] = field(default_factory=list)
    renamings: dict[str, dict[str, Any]] = field(default_factory=dict)
    """The keys of the `sql` sources that only rename a link table's ids to match the `unit` columns."""
    unjoined: list[Roles] = field(default_factory=list)
    other_units: dict[str, str] = field(default_factory=dict)
    """The id column of each experiment that randomised another id than the rest, by lower-case name."""

    @property
    def sources(self) -> list[Roles]:
        return [self.exposures, *(join.source for join in self.joins), *self.apart]

    def source_keys(self) -> dict[str, dict[str, Any]]:
        keys = {name: dict(inner) for each in self.sources for name, inner in each.inputs.items()}
        for each in self.sources:
            # Without an id, each row is a unit, and such a source has no `time`.
            columns = {"unit": each.unit, "units": each.units, "time": (each.unit or each.units) and each.time}
            keys[each.name] = {**each.location, **{key: column.name for key, column in columns.items() if column}}
        return keys | self.renamings


def arrange(inspector: Inspector, sources: list[Roles], *, unit: str | None, variant: str | None) -> ProjectLayout:
    """Choose the exposures and their unit, and join the other sources. `unit` and `variant` are the user's options."""
    reshaper = Reshaper(inspector)
    sources = [without_bad_columns(inspector, each, [e for e in sources if e is not each]) for each in sources]
    sources = sources if variant else [*reshaper.variants(sources, unit)]
    sources = [each if each.id_named(unit or "") else reshaper.people(each, sources) for each in sources]
    sources = sources if unit else [with_randomised_id(inspector, each, sources) for each in sources]
    exposures = _exposures(inspector, sources, variant)
    if any(each.profile.is_sample for each in sources) and not variant and exposures.variant_score < SURE_VARIANT:
        # The true column of variants may be filled only on other days.
        raise NeedsAllRows
    rest = [each for each in sources if each is not exposures]
    if counted := _orders_among(exposures, rest):
        return ProjectLayout(reshaper.buyers(counted, exposures), unjoined=[each for each in rest if each != counted])
    if _is_of_orders(exposures) and not unit:
        raise DataError(
            f"{exposures.profile.origin} seems to have only those who ordered, which cannot show whether more did. Add "
            "the file of everyone who saw a variant, or of daily visits. If it does have everyone, name --unit COLUMN."
        )
    # A summary without ids, beside the rows that it sums up, is no further experiment.
    whole = [each for each in sources if each.variant and not (each.event or _is_of_orders(each))]
    whole = [each for each in whole if not each.unit or any(map(is_named_outcome, each.rest))]
    apart = [each for each in rest if each in whole and exposures in whole and bool(each.unit) == bool(exposures.unit)]
    rest = [each for each in rest if each not in apart]
    apart = [_with_group_as_unit(reshaper, each, None if unit else grouping(inspector, each, [])) for each in apart]
    layout = ProjectLayout(exposures, apart)
    if exposures.unit:
        layout.joins = joins(inspector, exposures, rest)
        # Groups are the units if they were randomised, since counting their members would overstate the evidence.
        groups = None if unit else grouping(inspector, exposures, [j.source for j in layout.joins if not j.table])
        if groups and len(groups.split) > len(groups.together):
            layout.other_units = dict.fromkeys(groups.together, groups.group.name)
        elif groups:
            layout.other_units = dict.fromkeys(groups.split, exposures.unit.name)
            layout.exposures = _with_group_as_unit(reshaper, exposures, groups)
            layout.joins = joins(inspector, layout.exposures, rest)
        _add_links(reshaper, layout)
    joined = {join.source.name for join in layout.joins} | layout.exposures.inputs.keys()
    layout.unjoined = [each for each in rest if each.name not in joined]
    return layout


def _exposures(inspector: Inspector, sources: list[Roles], variant: str | None) -> Roles:
    """Return the source that is named as exposures, or else the one with the likeliest variants and the most units."""
    if not (candidates := [roles for roles in sources if roles.variant]):
        labels = (c for roles in sources for c in roles.rest if 2 <= len(c.values) <= limits.VARIANTS)
        if (choices := {column.name: ", ".join(sorted(column.values)[:6]) for column in labels}) and not variant:
            raise OpenQuestion("variant", "Which column names the variant?", choices)
        problem = f"There is no column {variant!r}" if variant else "No column can be one of variants"
        names = numbers.listing(column.name for roles in sources for column in roles.profile.columns[:30])
        raise DataError(f"{problem}. Name it with --variant COLUMN, or add the file of exposures. There are {names}.")

    def score(roles: Roles) -> tuple[bool, bool, bool, float, int]:
        is_named = vocab.matches(roles.stem, vocab.EXPOSURES)
        return not _is_of_orders(roles), is_named, bool(roles.unit), roles.variant_score, -roles.profile.rows

    likeliest = max(candidates, key=score)
    # A file of outcomes may name the variants too, but knows fewer people than were exposed.
    others = [each for each in candidates if each is not likeliest and not score(likeliest)[1]]
    wider = [each for each in others if _arms(likeliest) <= _arms(each) and _is_wider(inspector, each, likeliest)]
    return max(wider, key=score, default=likeliest)


def _is_wider(inspector: Inspector, wide: Roles, narrow: Roles) -> bool:
    """Return whether `wide` has nearly all units of `narrow` and more besides, going by size where ids are missing."""
    if not (wide.unit and narrow.unit):
        return not narrow.units and not has_failures(narrow) and _size(wide) > 1.5 * _size(narrow)
    sides = (narrow.profile, narrow.id_named(wide.unit.name) or narrow.unit), (wide.profile, wide.unit)
    return overlap(inspector, *sides[0], *sides[1]) > 0.9 > overlap(inspector, *sides[1], *sides[0])


def _arms(roles: Roles) -> set[str]:
    assert roles.variant
    return set(map(fold, roles.variant.values))


def _size(roles: Roles) -> float:
    if roles.profile.is_sample:
        raise NeedsAllRows
    return roles.units.total if roles.units else roles.unit.distinct if roles.unit else roles.profile.rows


def has_failures(roles: Roles) -> bool:
    """Return whether some outcome is 0, false or empty, which shows that units who did not convert have rows too."""
    columns = [c for c in roles.rest if (c.is_flag or c.kind != "text") and not vocab.matches(c.name, vocab.HARMS)]

    def fails(column: ColumnProfile) -> bool:
        is_zero = len(column.values) > 1 if column.is_flag else column.is_number and column.low == 0
        return is_zero or column.filled < 0.9 * roles.profile.rows

    return any(map(fails, [*filter(is_named_outcome, columns)] or columns))


def _is_of_orders(roles: Roles) -> bool:
    """Return whether only the units who ordered seem to have rows."""
    if roles.event:
        orders = (vocab.rank(e, vocab.GOALS[:2]) and not vocab.matches(e, vocab.EXPOSURES) for e in roles.event.values)
        return bool(roles.event.values) and all(orders)
    if any(vocab.matches(c.name, vocab.ORDER_IDS) and c.filled == roles.profile.rows for c in roles.profile.columns):
        return True
    return not roles.units and vocab.matches(roles.stem, vocab.ORDER_FILES) and not has_failures(roles)


def _orders_among(counts: Roles, others: list[Roles]) -> Roles | None:
    """Return the source of orders that goes with a source of visit counts, if there is one."""
    rows = [e for e in others if counts.units and e.variant and not e.units and _arms(e) <= _arms(counts)]
    orders = [each for each in rows if _is_of_orders(each) or not (each.event or has_failures(each))]
    return max(orders, key=_is_of_orders, default=None)


def _with_group_as_unit(reshaper: Reshaper, exposures: Roles, groups: Grouping | None) -> Roles:
    if not (groups and exposures.unit):
        return exposures
    is_named = groups.members is exposures and groups.group.filled >= 0.98 * exposures.profile.rows
    widened = (
        exposures.with_unit(groups.group) if is_named else reshaper.grouped(exposures, groups.members, groups.group)
    )
    doubt = f"{groups.group.name} is taken as the unit, since every {exposures.unit.name} of one has the same variant."
    return replace(widened, is_grouped=True).with_doubt(doubt)


def _add_links(reshaper: Reshaper, layout: ProjectLayout) -> None:
    """Add a link for each other kind of id, renaming the link table's columns where they differ from the `unit`s."""
    assert layout.exposures.unit
    for join in layout.joins:
        if not (join.table and join.table.unit and join.paired and join.source.unit):
            continue
        names, columns = [layout.exposures.unit.name, join.source.unit.name], [join.table.unit, join.paired]
        if any(fold(link["ids"][1]) == fold(names[1]) for link in layout.links):
            continue
        source = join.table.name
        if [fold(column.name) for column in columns] != [*map(fold, names)]:
            source, keys = reshaper.pairs(join.table, columns, names)
            layout.renamings[source] = keys
        layout.links.append({"source": source, "ids": names})
