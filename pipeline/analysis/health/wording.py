"""Phrases and findings that several checks use."""

from collections.abc import Iterable
from datetime import date
from itertools import groupby

from pipeline.model.results import Check
from pipeline.text import numbers

_MOST_RUNS = 3


def passed(check: str, message: str, p_value: float | None = None) -> Check:
    return Check(check=check, status="ok", message=message, p_value=p_value)


def on_days(bad: Iterable[date]) -> str:
    """Write "on 5 March 2026" or "from 5 March to 7 March 2026" or, past a few such runs, how many days in all."""
    in_order = sorted(set(bad))
    runs = [[day for _, day in run] for _, run in groupby(enumerate(in_order), lambda at: at[1].toordinal() - at[0])]
    if len(runs) > _MOST_RUNS:
        return f"on {len(in_order)} days {_span(in_order)}"
    return numbers.listing(_span(run) if len(run) > 1 else f"on {numbers.day(run[0])}" for run in runs)


def _span(run: list[date]) -> str:
    return f"from {numbers.day_from(run[-1], run[0])} to {numbers.day(run[-1])}"


def about_rows(rows: float) -> str:
    """Write an estimated number of rows, to two digits."""
    return f"about {numbers.count(float(f'{max(rows, 1):.2g}'), 'row')}"


def sentences(parts: Iterable[str]) -> str:
    return " ".join(dict.fromkeys(parts))
