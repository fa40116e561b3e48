"""What a source's columns hold."""

import re
from collections.abc import Container, Mapping
from dataclasses import dataclass

from pipeline import sql_rendering as statements
from pipeline.aggregation.inspection import Inspector, kind_of
from pipeline.config import limits
from pipeline.config.values import fold
from pipeline.model.errors import DataError

_FEW_VALUES = limits.EXPERIMENTS
_NUMBERS = ("whole number", "number")


@dataclass(frozen=True)
class Column:
    name: str
    sql: str
    """How the user would write it in a `where`."""
    kind: str
    filled: int
    distinct: int
    """Exact where there are `values`, else an estimate."""
    values: Mapping[str, int]
    """How many rows have each value, where there are few."""
    low: float
    high: float
    total: float

    @property
    def is_number(self) -> bool:
        return self.kind in _NUMBERS

    @property
    def is_whole(self) -> bool:
        """Also where it was saved as 1,200 or 3.0."""
        return self.is_number and not any(number % 1 for number in (self.low, self.high, self.total))

    @property
    def is_flag(self) -> bool:
        return self.kind == "yes/no" or (self.is_number and self.distinct <= 2 and {self.low, self.high} <= {0, 1})

    def equals(self, value: str) -> str:
        """SQL for the rows that hold a value, however they spell it."""
        if sum(fold(other) == fold(value) for other in self.values) > 1:
            return f"lower(trim({self.sql})) = {statements.literal(value.strip().lower())}"
        return f"{self.sql} = {statements.literal(value)}"


@dataclass(frozen=True)
class Profile:
    name: str
    origin: str
    relation: str
    rows: int
    columns: tuple[Column, ...]
    """Those that hold anything."""


def profile(inspector: Inspector, name: str) -> Profile:
    table = inspector.engine.describe(name)
    kinds = {column: kind_of(kind) for column, kind in table.columns.items()}
    parents = {column.rpartition(".")[0] for column in kinds}
    kinds = {c: kind for c, kind in kinds.items() if kind not in ("nested", "list") and c not in parents}
    numeric = {column: kind in _NUMBERS for column, kind in kinds.items()}
    ((*profiles, rows),) = inspector.ask("columns", relation=table.relation, columns=numeric)
    if not rows:
        raise DataError(f"{table.origin} has no rows.")
    facts = dict(zip(kinds, profiles, strict=True))
    few = [column for column in kinds if facts[column][1] <= _FEW_VALUES]
    values = dict(zip(few, inspector.ask("values", relation=table.relation, columns=few)[0][:-1], strict=True))
    keywords = {keyword for (keyword,) in inspector.ask("keywords")}
    columns = tuple(
        Column(
            column,
            _written(column, table.columns, keywords),
            kinds[column],
            int(filled),
            len(values.get(column) or ()) or int(min(distinct, filled)),
            values.get(column) or {},
            *(number or 0 for number in numbers),
        )
        for column, (filled, distinct, *numbers) in facts.items()
        if filled
    )
    return Profile(name, table.origin, table.relation, rows, columns)


def _written(column: str, columns: Container[str], keywords: Container[str]) -> str:
    parts = column.split(".") if column.partition(".")[0] in columns else [column]
    is_plain = (re.fullmatch(r"[A-Za-z_]\w*", part, re.ASCII) and part.lower() not in keywords for part in parts)
    return ".".join(part if plain else statements.name(part) for part, plain in zip(parts, is_plain, strict=True))
