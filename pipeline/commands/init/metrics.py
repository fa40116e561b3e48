"""The metrics that a source's columns and events suggest."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from pipeline.aggregation.inspection import Inspector
from pipeline.commands.init import vocabulary as known
from pipeline.commands.init.profile import ColumnProfile
from pipeline.commands.init.roles import Roles, fits_in, is_named_outcome, marks_outcome
from pipeline.commands.init.vocabulary import rank, says


@dataclass(frozen=True)
class Candidate:
    about: str
    """The column, event or source that it is named after."""
    source: str
    keys: dict[str, Any]
    least_merit: float = 0
    is_per_row: bool = False
    """It is a mean over rows, of which a unit has many."""

    @property
    def is_harm(self) -> bool:
        return says(self.about, known.HARMS)

    @property
    def merit(self) -> float:
        """How likely it is to be what the experiment is about. Money ranks behind rates, which settle sooner."""
        if self.is_harm:
            return -1
        is_money = says(self.about, known.MONEY) and self.keys["kind"] == "sum"
        return max(2.5 if is_money else rank(self.about, known.GOALS), self.least_merit)


def _measurable(roles: Roles) -> list[ColumnProfile]:
    columns = (c for c in roles.rest if c.is_number or c.is_flag or marks_outcome(c, roles.profile.rows))
    columns = (c for c in columns if c not in roles.possible_ids or not says(c.name, known.IDS))
    columns = (c for c in columns if c.distinct > 1 or is_named_outcome(c))
    return [c for c in columns if not rank(c.name, (known.CODES, known.OUTSIDERS)) and c.low < 10**9]


def _of_column(roles: Roles, column: ColumnProfile) -> Candidate:
    if not (column.is_flag or column.is_number):
        return Candidate(column.name, roles.name, {"kind": "proportion", "where": f"{column.sql} is not null"})
    if column.is_flag:
        where = column.sql if column.kind == "yes/no" else f"{column.sql} = 1"
        return Candidate(column.name, roles.name, {"kind": "proportion", "where": where})
    return Candidate(column.name, roles.name, {"kind": "sum", "value": column.sql})


def of_counts(roles: Roles) -> list[Candidate]:
    assert roles.units
    hits = [column for column in roles.rest if fits_in(column, roles.units) and not says(column.name, known.MONEY)]
    return [Candidate(column.name, roles.name, {"kind": "proportion", "value": column.sql}) for column in hits]


def of_columns(roles: Roles, *, named_only: bool) -> tuple[list[Candidate], list[ColumnProfile]]:
    """Where a row describes a unit: the outcomes, and the numbers that were taken for what it was before entry."""
    measurable, columns = _measurable(roles), roles.profile.columns
    outcomes = [column for column in measurable if not says(column.name, known.ATTRIBUTES)]
    if named_only:
        outcomes = [column for column in outcomes if is_named_outcome(column)]
    elif roles.variant:
        # Tables tend to follow the order of events: who someone is, what they were shown, what they did.
        later = [column for column in outcomes if columns.index(column) > columns.index(roles.variant)]
        outcomes = [column for column in outcomes if column in later or not later or is_named_outcome(column)]
    # Of retention_1 and retention_7, the later says more.
    return [_of_column(roles, column) for column in reversed(outcomes)], [c for c in measurable if c not in outcomes]


def of_rows(roles: Roles) -> list[Candidate]:
    """Where all rows are one kind of event, such as orders."""
    candidates, others = of_columns(roles, named_only=True)
    # In any language, a number with cents is an amount.
    candidates = candidates or [_of_column(roles, c) for c in others if c.is_number and not c.is_whole][:1]
    amounts = [c for c in roles.rest if c.is_number and says(c.name, known.MONEY) and not says(c.name, known.HARMS)]
    has_flag = any(each.keys["kind"] == "proportion" for each in candidates)
    # A billing table also lists the payments that failed, and the invoices of free trials.
    paid = [
        " or ".join(column.equals(value) for value in column.values if says(value, known.PAID))
        for column in roles.rest
        if says(column.name, r"\b(status|state)$") and len(column.values) > 1
    ]
    paid = [condition for condition in paid if condition][:1]
    is_charged = [f"{column.sql} > 0" for column in amounts if column.low <= 0][:1]
    sums = [_where(each, paid) if each.keys["kind"] == "sum" and not each.is_harm else each for each in candidates]
    any_row = Candidate(f"any {roles.stem}", roles.name, {"kind": "proportion"}, 5 if amounts and not has_flag else 0)
    return [*sums, _where(any_row, paid + is_charged)]


def _where(candidate: Candidate, conditions: Sequence[str]) -> Candidate:
    fenced = [f"({each})" if " or " in each and len(conditions) > 1 else each for each in conditions]
    return replace(candidate, keys=candidate.keys | {"where": " and ".join(fenced)}) if conditions else candidate


def of_events(inspector: Inspector, roles: Roles) -> Iterator[Candidate]:
    assert roles.event
    amounts = [
        column for column in _measurable(roles) if column.is_number and not column.is_flag and is_named_outcome(column)
    ]
    columns = [*amounts, *([roles.variant] if roles.variant else [])]
    is_text = {column.name: column == roles.variant for column in columns}
    kinds = [
        kind[:-1]
        for kind in inspector.ask("events", relation=roles.profile.relation, key=roles.event.name, columns=is_text)
    ]
    if roles.variant:
        kinds = [kind for kind in _without_exposures(kinds) if kind[0] != roles.exposure]
    if (tool := roles.profile.tool) and tool.housekeeping:
        kinds = [kind for kind in kinds if not re.search(tool.housekeeping, kind[0])]
    events = []
    for event, *_ in kinds:
        is_routine = not rank(event, (*known.GOALS, known.HARMS))
        keys = {"kind": "count" if is_routine else "proportion", "where": roles.event.equals(event)}
        events.append(Candidate(event, roles.name, keys))
    yield from events
    for place, column in enumerate(amounts, 1):
        # Only on one kind of event: the amounts of refunds and carts are no revenue.
        carriers = [event for event, counts in zip(events, kinds, strict=True) if counts[place]]
        if carrier := max(carriers, key=lambda event: event.merit, default=None):
            keys = {"kind": "sum", "value": column.sql, "where": carrier.keys["where"]}
            if says(column.name, known.HARMS):
                yield Candidate(column.name, roles.name, keys | {"kind": "quantile", "q": 0.9})
            else:
                yield Candidate(f"{carrier.about} {known.words(column.name)}", roles.name, keys)


def _without_exposures(kinds: Sequence[tuple[Any, ...]]) -> list[tuple[Any, ...]]:
    """An exposure is named as one, or carries the variant where other events do not."""
    everywhere = all(kind[-1] for kind in kinds)
    return [
        kind
        for kind in kinds
        if not says(kind[0], known.EXPOSURES) and (everywhere or not kind[-1] or rank(kind[0], known.GOALS))
    ]
