"""Finds the column that identifies a source's rows, and whether it should be the `key` that removes duplicates."""

from pipeline.aggregation.inspection import Inspector
from pipeline.commands.init import vocabulary as vocab
from pipeline.commands.init.profile import ColumnProfile
from pipeline.commands.init.roles import Roles, best
from pipeline.model.table import Needs


def row_id(roles: Roles) -> ColumnProfile | None:
    """Return the likeliest row id column, by the tool's schema, names or values. A source without a unit has none."""
    profile = roles.profile
    from_tool = profile.columns_for(profile.tool.key) if profile.tool else []
    columns = [column for column in profile.columns if column != roles.unit and column.distinct > profile.rows / 10]
    codes = (
        [] if roles.event else [c for c in roles.possible_ids if c.kind == "text" or vocab.matches(c.name, vocab.IDS)]
    )
    return roles.unit and next(
        iter(from_tool), best(columns, lambda c: 2 * vocab.rank(c.name, vocab.KEYS) + (c in codes))
    )


def repeated_key(inspector: Inspector, roles: Roles) -> str | None:
    """Return the row id column if rows that repeat it are duplicates, and not, say, the lines of one order."""
    if not (key := row_id(roles)):
        return None
    if inspector.ask("any_repeat", relation=roles.profile.relation, key=key.name)[0][0]:
        return key.name if are_copies(inspector, roles, key) else None
    # A tool may deliver any event twice, though it has not yet.
    return key.name if roles.profile.tool and roles.profile.tool.key else None


def are_copies(inspector: Inspector, roles: Roles, key: ColumnProfile) -> bool:
    """Return whether the rows that share a key agree in all columns except row numbers and arrival times."""
    rest = roles.amounts if roles.profile.tool else [roles.time, *roles.rest]
    others = [c for c in rest if c and not vocab.rank(c.name, (vocab.ROW_NUMBERS, vocab.ARRIVALS))]
    names = [c.name for c in (key, *roles.ids[:1], roles.event, roles.experiment, roles.variant, *others) if c]
    # A tool's few columns were read already, and its export takes long to parse again.
    table = None if roles.profile.tool else inspector.engine.open(roles.name, Needs(labels=frozenset(names)))
    relation = inspector.renamed(table, table.labels) if table else roles.profile.relation
    _, keys, rows = inspector.repeats(relation, [key.name], names)
    return keys == rows
