"""Finds the randomisation unit: the id whose rows agree on the variant, or the widest group whose members do."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from pipeline.aggregation.inspection import Inspector
from pipeline.commands.init import vocabulary as vocab
from pipeline.commands.init.answers import OpenQuestion
from pipeline.commands.init.profile import ColumnProfile
from pipeline.commands.init.roles import Roles, is_named_outcome
from pipeline.model.errors import DataError
from pipeline.model.table import Needs
from pipeline.text.numbers import count, share

_MOST_GROUPINGS = 6


@dataclass(frozen=True)
class Grouping:
    """Evidence that groups of units, such as accounts, were randomised as clusters."""

    members: Roles
    """The source that maps units to groups. Its `unit` is the member."""
    group: ColumnProfile
    together: list[str]
    """The lower-case names of the experiments in which a group's members share their variant."""
    split: list[str]
    """The lower-case names of the experiments in which a group's members are in different variants."""


def without_bad_columns(inspector: Inspector, source: Roles, others: Sequence[Roles]) -> Roles:
    """Drop ids that a spreadsheet has rounded. One that a join needs is kept, so that reading it reports the error."""
    time = None if others or source.event else source.time
    # A file that is a whole experiment needs no time, so it can do without a lesser date that has a bad cell.
    if time and time.kind == "text" and time.looks_like(r"\d{4}-.*") and vocab.rank(time.name, vocab.TIMES) < 2:
        source = replace(source, time=None).with_doubt(f"{time.name} is not used, since not all its cells are dates.")
    for column in source.profile.columns:
        if not (column.has_exponents and source.name in inspector.config.sources):
            continue
        is_joined = source.event or any(other.id_named(column.name) for other in others)
        if (column == source.unit and is_joined) or column == source.time:
            continue
        if column in source.possible_ids or vocab.matches(column.name, vocab.IDS):
            try:
                inspector.engine.open(source.name, Needs(ids=frozenset([column.name])))
            except DataError as error:
                source = source.without([column.name]).with_doubt(f"{column.name} is not used. {error}")
    return source


def with_randomised_id(inspector: Inspector, source: Roles, sources: Sequence[Roles]) -> Roles:
    """Set the unit to the id whose rows keep to one variant. Raise OpenQuestion if names and values disagree."""
    if source.units or not source.variant or source.inputs or source.profile.tool or len(source.ids) == 1:
        return source
    elsewhere = {column.name for other in sources if other is not source for column in other.possible_ids}
    proven, likely, choices = [], [], {}
    for column in source.ids or sorted(source.possible_ids, key=lambda column: column.name not in elsewhere):
        keys = [each.name for each in (column, source.experiment) if each]
        relation = source.profile.relation if source.ids else source.profile.whole_relation
        filled, ids, pairs = inspector.repeats(relation, keys, [source.variant.name])
        # An event may lack a variant, so its unit can have two values.
        conflicts = max(pairs - ids - (ids if source.variant.filled < source.profile.rows else 0), 0)
        choices[column.name] = f"{count(ids, 'id')}, about {share(conflicts / ids)} of them in several variants"
        if column == source.unit and conflicts <= ids / 10:
            return source
        # A number that hardly repeats could be an amount, so its name or another source must show it to be an id.
        is_likely = not column.is_number or column.name in elsewhere or vocab.matches(column.name, vocab.IDS)
        if filled >= 0.98 * source.profile.rows:
            proven += [column] * (filled - ids >= 20 and conflicts < min(filled - ids, ids) / 10)
            likely += [column] * ((is_likely or column == source.profile.columns[0]) and conflicts <= 0.02 * ids)
    if source.ids or len(proven) > 1:
        raise OpenQuestion("unit", f"Which id was randomised in {source.stem}?", choices)
    if not (unit := next(iter(proven + likely), None)):
        return source
    return source.with_unit(unit).with_doubt(f"{unit.name} is taken as the id that was randomised, by its values.")


def grouping(inspector: Inspector, exposures: Roles, joined: Sequence[Roles]) -> Grouping | None:
    """Find the widest groups, such as accounts, whose members share a variant far more often than by chance."""
    if not (exposures.unit and exposures.variant):
        return None
    candidates = [(source, column) for source in (exposures, *joined) for column in _groups_in(source)]
    candidates.sort(key=lambda each: not vocab.matches(each[1].name, vocab.GROUPS))
    names = {"experiment": exposures.experiment and exposures.experiment.name, "variant": exposures.variant.name}
    for members, group in sorted(candidates[:_MOST_GROUPINGS], key=lambda each: each[1].distinct):
        assert members.unit
        ids = {"key": exposures.unit.name, "other_key": members.unit.name, "group": group.name}
        _, groups, pairs = inspector.repeats(members.profile.relation, [group.name], [members.unit.name])
        if groups == pairs:
            # No group has two members, so this is only another id for the same units.
            continue
        relations = {"relation": exposures.profile.whole_relation, "other_relation": members.profile.whole_relation}
        rows = inspector.ask("groups", **relations, **names, **ids)
        # If under 8 members are expected to differ by chance, their agreement may be luck.
        telling = {name: nested > 0.9 and seen < chance / 4 for name, nested, seen, chance in rows if chance >= 8}
        if together := [name for name in telling if telling[name]]:
            return Grouping(members, group, together, [name for name in telling if not telling[name]])
    return None


def _groups_in(source: Roles) -> Iterator[ColumnProfile]:
    assert source.unit
    tool, columns = source.profile.tool, source.profile.columns
    from_tool = source.profile.columns_for(tool.group_fields) if tool else []
    for column in (*source.ids[1:], *source.rest):
        is_named = column in from_tool or vocab.matches(column.name, vocab.GROUPS + r"( ?(id|uuid|key|name))?$")
        is_label = column.kind == "text" and column.distinct > 20 and not is_named_outcome(column)
        # A tool's other ids are resolved already, and it has many labels, none of which is ever randomised.
        may_be = not tool and (column in source.possible_ids or (is_label and source.variant))
        # An outcome, such as a page or a load time, agrees with the variant too. Outcomes tend to be later columns.
        is_later = source.variant and columns.index(column) > columns.index(source.variant)
        if vocab.matches(column.name, vocab.BUCKETS) or (is_later and not vocab.matches(column.name, vocab.IDS)):
            may_be = False
        if (is_named or may_be) and 4 <= column.distinct < 1.3 * source.unit.distinct:
            yield column
