"""Rows that were exported twice, and the column that shows it."""

from pipeline.aggregation.inspection import Inspector
from pipeline.commands.init import vocabulary as known
from pipeline.commands.init.profile import ColumnProfile
from pipeline.commands.init.roles import Roles, best, is_named_outcome


def row_id(roles: Roles) -> ColumnProfile | None:
    """The column that is named as each row's own id, in a source with units."""
    profile = roles.profile
    columns = (column for column in profile.columns if column != roles.unit and column.distinct > profile.rows / 2)
    return roles.unit and (_told_id(roles) or best(columns, lambda column: known.rank(column.name, known.KEYS)))


def amounts_in(roles: Roles) -> list[ColumnProfile]:
    """The numbers that may be counted. A tool adds many of its own, such as the time at which a row arrived."""
    return [column for column in roles.rest if column.is_number and (not _told_id(roles) or is_named_outcome(column))]


def repeated_key(inspector: Inspector, roles: Roles) -> str | None:
    """A column of row ids, if some rows repeat and agree on all that is counted. An order's several lines do not."""
    if not (key := row_id(roles)):
        return None
    # A tool may deliver any event twice, though it has not yet.
    relation, may_repeat_later = roles.profile.whole_relation, bool(_told_id(roles))
    if not inspector.ask("any_repeat", relation=relation, key=key.name)[0][0]:
        return key.name if may_repeat_later else None
    names = [column.name for column in (key, roles.unit, roles.event, roles.variant, *amounts_in(roles)) if column]
    ((filled, keys, rows),) = inspector.ask("repeats", relation=relation, key_columns=[key.name], columns=names)
    return key.name if keys == rows and (may_repeat_later or filled > keys) else None


def _told_id(roles: Roles) -> ColumnProfile | None:
    profile = roles.profile
    return next(iter(profile.holding(profile.tool.key)), None) if profile.tool else None
