"""Proposes candidate metrics from a source's columns and events. `ranking.py` chooses among them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from pipeline.aggregation.inspection import Inspector
from pipeline.commands.init import vocabulary as vocab
from pipeline.commands.init.profile import ColumnProfile
from pipeline.commands.init.roles import Roles, fits_in, is_named_outcome, marks_outcome
from pipeline.commands.init.vocabulary import matches, rank
from pipeline.text.numbers import plain, share

_MOST_VALUES = 10
"""A column of text with more values than this is no outcome."""


@dataclass(frozen=True)
class Candidate:
    """A metric that `init` may write, with its config `keys`."""

    about: str
    """The column, event or source that it is named after."""
    source: str
    keys: dict[str, Any]
    merit: float = 0
    """Its rank as the primary. It is chosen unasked at 1 if it has no rival, and above 1 if it beats them all."""
    overall: str = ""
    """A description of its level over all variants. If empty, the level is counted when a prompt needs it."""
    is_spare: bool = False
    """Whether it is written only if it is chosen as the primary."""

    @property
    def is_harm(self) -> bool:
        return matches(self.about, vocab.HARMS)


def _merit(name: str) -> int:
    """Score a name: above 1 for a goal such as a purchase, 1 for a step towards one, money or a harm, and else 0."""
    return 1 if rank(name, (vocab.STEPS, vocab.MONEY, vocab.HARMS)) else 2 * rank(name, vocab.GOALS)


def _where(candidate: Candidate, *conditions: str) -> Candidate:
    every = [each for each in (candidate.keys.get("where"), *conditions) if each]
    fenced = [f"({each})" if " or " in each and len(every) > 1 else each for each in every]
    return replace(candidate, keys=candidate.keys | {"where": " and ".join(fenced)}) if every else candidate


def _measurable(roles: Roles) -> list[ColumnProfile]:
    """Return the possible outcome columns: times such as converted_at, flags that vary, and numbers except codes."""
    columns = [c for c in roles.rest if c.is_number or c.is_flag or marks_outcome(c, roles.profile.rows)]
    columns = [c for c in columns if c not in roles.possible_ids or not matches(c.name, vocab.IDS)]
    columns = [c for c in columns if c.distinct > 1 or is_named_outcome(c)]
    columns = [c for c in columns if not (c.is_flag and c.ends[0][0] in "1t" and c.filled == roles.profile.rows)]
    columns = [c for c in columns if not rank(c.name, (vocab.CODES, vocab.OUTSIDERS)) and c.low < 10**9]
    # Amounts that were converted to one currency take the place of those that were not.
    is_converted = any(matches(c.name, vocab.CONVERTED) and matches(c.name, vocab.MONEY) for c in columns)
    return [c for c in columns if not (is_converted and (roles.profile.tool or roles.currency) and _is_local(c))]


def _is_local(column: ColumnProfile) -> bool:
    return matches(column.name, vocab.MONEY) and not matches(column.name, vocab.CONVERTED)


def _sums(roles: Roles, column: ColumnProfile, about: str) -> list[Candidate]:
    """Propose the sum of a column, or one sum for each currency if its amounts are in several."""
    keys = {"kind": "sum", "value": column.sql}
    keys |= {"currency": "USD"} if roles.profile.tool and matches(column.name, r"\bin usd$") else {}
    total = Candidate(about, roles.name, keys, min(_merit(about), 1), f"{plain(column.total / column.filled)} a row")
    currency = roles.currency
    if not (currency and len(currency.values) > 1 and (_is_local(column) or not (column.is_whole or total.merit))):
        return [total]
    names = sorted(currency.values, key=currency.values.__getitem__, reverse=True)
    return [
        _where(replace(total, about=f"{about} {n}", overall=f"only rows in {n}"), currency.equals(n)) for n in names
    ]


def of_counts(roles: Roles) -> Iterator[Candidate]:
    """Propose a proportion for each column that could count hits, in a source whose rows are counts."""
    assert roles.units
    for column in roles.rest:
        if fits_in(column, roles.units) and not matches(column.name, vocab.MONEY):
            keys, rate = {"kind": "proportion", "value": column.sql}, share(column.total / roles.units.total)
            yield Candidate(column.name, roles.name, keys, _merit(column.name) or 1, f"{rate} of units")


def of_columns(roles: Roles, *, per_row: bool = False) -> Iterator[Candidate]:
    """Propose metrics from the columns' values. With `per_row`, units have many rows and flags also give row rates."""
    measurable, rows = _measurable(roles), roles.profile.rows
    others = [c for c in roles.rest if not rank(c.name, (*vocab.SEGMENTS, vocab.CODES, vocab.OUTSIDERS))]
    for column in roles.rest:
        name, is_attribute, found = column.name, matches(column.name, vocab.ATTRIBUTES), []
        merit = _merit(name) or (roles.variant is not None and others == [column])
        if column in measurable and column.is_number and not column.is_flag:
            found = [replace(each, merit=min(merit, 1)) for each in _sums(roles, column, name)]
        elif column in measurable:
            where = column.sql + ("" if column.kind == "yes/no" else " = 1" if column.is_flag else " is not null")
            found = [Candidate(name, roles.name, {"kind": "proportion", "where": where}, merit)]
        elif column in others and column.kind == "text" and column != roles.currency:
            values = sorted(column.values, key=column.values.__getitem__) if column.distinct <= _MOST_VALUES else []
            # Of two values, the rarer is proposed. A column with one value and gaps is a mark, such as an x.
            for value in values if len(values) > 1 or column.filled < rows else ():
                is_spare = not rank(name, vocab.EVENTS) and (len(values) > 2 or value != values[0])
                keys = {"kind": "proportion", "where": column.equals(value)}
                # A flag with one bad cell is text, and must still rival the other goals.
                is_flag = matches(value, "^(0|1|true|false|yes|no)$")
                found.append(Candidate(f"{name} {value}", roles.name, keys, is_flag * _merit(name), is_spare=is_spare))
        for each in found:
            if per_row and each.keys["kind"] == "proportion":
                value = f"case when {each.keys['where']} then 1 else 0 end"
                keys = {"kind": "mean", "value": value, "format": "percent"}
                yield replace(each, about=f"{each.about} per row", keys=keys, is_spare=each.is_spare or is_attribute)
            # Nearly every large group has a buyer, so only the rate per row is informative.
            if not (roles.is_grouped and each.keys["kind"] == "proportion"):
                yield replace(each, merit=0 if _merit(name) else -1, is_spare=True) if is_attribute else each


def of_rows(roles: Roles, *, per_unit: float | None) -> list[Candidate]:
    """Propose metrics for rows of one kind, such as orders. `per_unit` is given if nearly every unit has rows."""
    candidates = [*of_columns(roles)]
    amounts = [
        c for c in roles.rest if c.is_number and matches(c.name, vocab.MONEY) and not matches(c.name, vocab.HARMS)
    ]
    # A billing table also lists the payments that failed, and the invoices of free trials.
    paid = [
        " or ".join(column.equals(value) for value in column.values if matches(value, vocab.PAID))
        for column in roles.rest
        if matches(column.name, r"\b(status|state)$") and len(column.values) > 1
    ]
    paid = [condition for condition in paid if condition][:1]
    conditions = paid + [f"{column.sql} > 0" for column in amounts if column.low <= 0][:1]
    sums = [_where(each, *paid) if each.keys["kind"] == "sum" and not each.is_harm else each for each in candidates]
    if per_unit and not conditions:
        return [*sums, _as_count(Candidate(roles.stem, roles.name, {}), per_unit, is_exposure=True)]
    has_flag = any(each.keys["kind"] == "proportion" and each.merit > 0 and not each.is_harm for each in candidates)
    merit = _merit("orders") if amounts and not has_flag else _merit(roles.stem) or 1
    return [*sums, _where(Candidate(f"any {roles.stem}", roles.name, {"kind": "proportion"}, merit), *conditions)]


def _as_count(candidate: Candidate, per_unit: float, *, is_exposure: bool) -> Candidate:
    """Make a count of an event that nearly every unit has. If it may be the exposure, skip the moment of entry."""
    keys = {**candidate.keys, "kind": "count"} | ({"after": "1s"} if is_exposure else {})
    return replace(candidate, keys=keys, merit=1, overall=f"about {plain(per_unit, 2)} rows a unit")


def of_events(inspector: Inspector, roles: Roles) -> Iterator[Candidate]:
    """Propose a metric for each kind of event, and a sum or a quantile for each amount that events carry."""
    assert roles.event
    tool = roles.profile.tool
    amounts = [c for c in _measurable(roles) if c.is_number and not c.is_flag and is_named_outcome(c)]
    is_text = {column.name: column == roles.variant for column in (*amounts, *filter(None, [roles.variant]))}
    kinds = inspector.ask("events", relation=roles.profile.relation, key=roles.event.name, columns=is_text)
    # An exposure carries the variant. Where all events do, it is named as one, and nearly every unit has it.
    all_expose = bool(roles.variant) and all(kind[-2] for kind in kinds)
    events, units = {}, inspector.units(roles.name)[0]
    for event, *filled, rows in kinds:
        keys = {"kind": "proportion", "where": roles.event.equals(event)}
        each, is_named = Candidate(event, roles.name, keys, _merit(event) or 1), matches(event, vocab.EXPOSURES)
        is_routine = rows >= 0.95 * units and (each.merit < 2 or all_expose) and not each.is_harm
        has_variant = roles.variant and filled[-1]
        # An event that every unit has exactly once is its entry too, whatever its name.
        is_entry = is_routine and (is_named or rows == units)
        is_exposure = is_entry if all_expose else has_variant and (is_named or each.merit < 2)
        if is_exposure or (tool and (event in tool.exposures or re.search(tool.noise, event))):
            continue
        events[event] = _as_count(each, rows / units, is_exposure=all_expose) if is_routine else each
    yield from events.values()
    for place, column in enumerate(amounts, 1):
        # An amount is measured on one kind of event only, since those of refunds and carts are no revenue.
        carriers = [events[kind[0]] for kind in kinds if kind[place] and kind[0] in events]
        if not (carrier := max(carriers, key=lambda event: (not event.is_harm, event.merit), default=None)):
            continue
        if matches(column.name, vocab.HARMS):
            slowest = {"kind": "quantile", "value": column.sql, "q": 0.9}
            found = [Candidate(column.name, roles.name, slowest, 1, "its 90th percentile")]
        else:
            column = _revenue(roles, column)
            found = _sums(roles, column, f"{carrier.about} {vocab.words(column.name)}")
        yield from (_where(each, carrier.keys["where"]) for each in found)


def _revenue(roles: Roles, column: ColumnProfile) -> ColumnProfile:
    """Replace a tool's price or revenue column with price times quantity, where the tool defines revenue so."""
    fields: Sequence[str] = roles.profile.tool.price_quantity_revenue if roles.profile.tool else ()
    price, quantity, revenue = ([*roles.profile.columns_for(fields[place : place + 1]), None][0] for place in range(3))
    if not price or column not in (price, revenue):
        return column
    sql = f"{price.sql} * coalesce({quantity.sql}, 1)" if quantity else price.sql
    return replace(column, name="revenue", sql=f"coalesce({sql}, {revenue.sql})" if revenue else sql)
