"""Amounts in several currencies, which cannot be added up."""

from collections.abc import Callable
from datetime import datetime
from functools import cache
from typing import NamedTuple

from pipeline.aggregation.metrics import Part
from pipeline.aggregation.plan import ExperimentQuery, Plan
from pipeline.aggregation.readers import Reader
from pipeline.config.currencies import unconverted_amounts
from pipeline.engines import Engine
from pipeline.model.errors import DataError
from pipeline.sql_rendering import render


class CountedAmounts(NamedTuple):
    """The rows whose amount can count for a metric in one experiment."""

    amount: str
    where: str
    since: datetime | None
    until: datetime


def refuse_mixed_currencies(plan: Plan, engine: Engine) -> None:
    @cache
    def currencies(reader: Reader, column: str, counted: CountedAmounts | None) -> list[str]:
        rows = counted._asdict() if counted else {"amount": None}
        select = render("checks/currencies", reader=reader, label=column, **rows)
        return [code for (code,) in engine.rows(select)]

    for query in plan.experiments:
        for metric, parts in query.parts.items():
            amounts = unconverted_amounts(plan.config, metric)
            for part in (part for part in parts if part.metric in amounts):
                _refuse_part(plan, query, part, currencies)


def _refuse_part(
    plan: Plan,
    query: ExperimentQuery,
    part: Part,
    currencies: Callable[[Reader, str, CountedAmounts | None], list[str]],
) -> None:
    reader, value = part.route.reader, part.metric.value or ""
    condition = " and ".join(filter(None, (part.condition(), query.where if plan.needs_no_join else None)))
    until = min(query.closes_at + part.metric.wait, plan.as_of_end)
    counted = CountedAmounts(reader.table.numbers[value], condition, query.starts_at, until)
    for name, column in reader.table.currencies.get(value, {}).items():
        # Most sources have one currency throughout, which one look at that column shows for all their metrics.
        if len(currencies(reader, column, None)) > 1 and len(found := currencies(reader, column, counted)) > 1:
            kept = part.metric.currency if part.metric.currency in found else found[0]
            other = next(code for code in found if code != kept)
            fault = f"the metric {part.name} would add up amounts in several currencies"
            raise DataError(
                f"{reader.table.origin}: {fault}, since {name} has {', '.join(map(repr, found))}. "
                + _mend(value, name, kept, other),
                public=f"In the source {reader.name}, {fault}, going by {name}. " + _mend(value, name, "EUR", "USD"),
            )


def _mend(value: str, column: str, kept: str, other: str) -> str:
    amount = value if value.replace(".", "_").isidentifier() else f"({value})"
    converted = f"{amount} * case {column} when '{kept}' then 1 when '{other}' then RATE end"
    return (
        f"""Convert them, as in value = "{converted}", or count one, with where = "{column} = '{kept}'". """
        f"""If they are converted already, say so with where = "{column} is not null"."""
    )
