"""Rows that were exported twice, and the column that shows it."""

from pipeline.aggregation.inspection import Inspector
from pipeline.commands.init import vocabulary as known
from pipeline.commands.init.profile import ColumnProfile
from pipeline.commands.init.roles import Roles, best
from pipeline.model.table import Needs


def row_id(roles: Roles) -> ColumnProfile | None:
    """The column that is each row's own id, by its tool's word, its name or its looks, in a source with units."""
    profile = roles.profile
    told = profile.holding(profile.tool.key) if profile.tool else []
    columns = [column for column in profile.columns if column != roles.unit and column.distinct > profile.rows / 10]
    codes = [] if roles.event else [c for c in roles.possible_ids if c.kind == "text" or known.says(c.name, known.IDS)]
    return roles.unit and next(iter(told), best(columns, lambda c: 2 * known.rank(c.name, known.KEYS) + (c in codes)))


def repeated_key(inspector: Inspector, roles: Roles) -> str | None:
    """A column of row ids, if the rows that repeat it are copies. An order's several lines are not."""
    if not (key := row_id(roles)):
        return None
    if inspector.ask("any_repeat", relation=roles.profile.relation, key=key.name)[0][0]:
        return key.name if are_copies(inspector, roles, key) else None
    # A tool may deliver any event twice, though it has not yet.
    return key.name if roles.profile.tool and roles.profile.tool.key else None


def are_copies(inspector: Inspector, roles: Roles, key: ColumnProfile) -> bool:
    """Whether the rows that share a key agree in all but their numbering and the time at which they arrived."""
    rest = roles.amounts if roles.profile.tool else [roles.time, *roles.rest]
    others = [c for c in rest if c and not known.rank(c.name, (known.ROW_NUMBERS, known.ARRIVALS))]
    names = [c.name for c in (key, *roles.ids[:1], roles.event, roles.experiment, roles.variant, *others) if c]
    # A tool's few columns were read already, and its export takes long to parse again.
    table = None if roles.profile.tool else inspector.engine.open(roles.name, Needs(labels=frozenset(names)))
    relation = inspector.renamed(table, table.labels) if table else roles.profile.relation
    _, keys, rows = inspector.repeats(relation, [key.name], names)
    return keys == rows
