"""Column statistics of a source, such as counts, ranges and common values, from which `init` makes its guesses."""

import re
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, replace

from sqlglot import Tokenizer

from pipeline import sql_rendering
from pipeline.aggregation.inspection import Inspector, kind_of
from pipeline.commands.init.tools import Tool, find_columns, tools
from pipeline.config import limits
from pipeline.config.values import fold
from pipeline.model.errors import DataError
from pipeline.model.table import Needs


class NeedsAllRows(Exception):
    """Raised where a guess cannot be made from a sample of a source's files. `init` then starts again on all files."""


@dataclass(frozen=True)
class ColumnProfile:
    name: str
    sql: str
    """The column as a user would write it in a `where`, quoted only if necessary."""
    kind: str
    filled: int
    distinct: int
    """The number of distinct values, which is exact where there are `values` and else a rough estimate."""
    values: Mapping[str, int]
    """The number of rows with each value. It is empty for a column with many values."""
    ends: tuple[str, str] = ("", "")
    """Its least and greatest value, as text."""
    low: float = 0
    high: float = 0
    total: float = 0
    has_exponents: bool = False
    """Whether some values may be long ids that a spreadsheet has rounded, as in 1.23457E+15."""

    @property
    def is_number(self) -> bool:
        return self.kind in ("whole number", "number")

    @property
    def is_whole(self) -> bool:
        """Whether it seems to hold whole numbers, even if they were saved as 1,200 or 3.0."""
        return self.is_number and not any(number % 1 for number in (self.low, self.high, self.total))

    @property
    def is_flag(self) -> bool:
        return self.kind == "yes/no" or (self.is_number and self.distinct <= 2 and {self.low, self.high} <= {0, 1})

    def looks_like(self, pattern: str) -> bool:
        return all(re.fullmatch(pattern, value) for value in self.ends)

    def equals(self, value: str) -> str:
        """Return SQL for the rows that hold a value, ignoring case and spaces if the data spells it in several ways."""
        if sum(fold(other) == fold(value) for other in self.values) > 1:
            return f"lower(trim({self.sql})) = {sql_rendering.literal(value.strip().lower())}"
        return f"{self.sql} = {sql_rendering.literal(value)}"


@dataclass(frozen=True)
class Profile:
    name: str
    origin: str
    relation: str
    """SQL for the source's rows, with each column and nested field under its own name."""
    rows: int
    columns: tuple[ColumnProfile, ...]
    """The columns that are not wholly empty."""
    top_level: frozenset[str]
    """The names of the columns that are not nested fields."""
    tool: Tool | None = None
    is_sample: bool = False
    """Whether the profile covers only some of the source's files."""

    @property
    def whole_relation(self) -> str:
        """The relation, for a query that a sample would answer wrongly. On a sample it raises NeedsAllRows."""
        if self.is_sample:
            raise NeedsAllRows
        return self.relation

    def columns_for(self, fields: Sequence[str]) -> list[ColumnProfile]:
        """Return the columns that hold these fields of an analytics tool, skipping the fields that are absent."""
        by_name = {column.name: column for column in self.columns}
        return [by_name[name] for name in find_columns(fields, by_name)]

    def as_text(self, column: ColumnProfile) -> str:
        """Return SQL that reads an id as text in a source's `sql`, where a nested field has no name of its own."""
        if column.name not in self.top_level:
            holder, *keys = column.name.split(".")
            pointer = "".join("/" + key.replace("~", "~0").replace("/", "~1") for key in keys)
            return f"json_extract_string({sql_rendering.name(holder)}, {sql_rendering.literal(pointer)})"
        # pandas saves a column of whole numbers that has gaps as 7.0.
        sql = f"cast({column.sql} as bigint)" if column.kind == "number" and column.is_whole else column.sql
        return f"cast({sql} as varchar)"


def profile(inspector: Inspector, name: str, named: Sequence[str]) -> Profile:
    """Profile a source, and recognise the tool that exported it. `named` are the columns that the user named."""
    top_level = frozenset(inspector.engine.open(name, Needs()).columns)
    likely = [tool for tool in tools() if tool.may_fit(top_level)]
    fields = [*named, *(field for tool in likely for field in tool.fields)]
    # A tool's export has hundreds of nested fields. The others are looked at only if its own show no experiment.
    for leaves in (False, True) if likely else (True,):
        table = inspector.engine.describe(name, fields, leaves=leaves)
        tool = next((tool for tool in likely if tool.fits(table.columns)), None)
        if tool and find_columns(tool.variant, table.columns):
            break
    measured = profile_relation(inspector, name, table.origin, table.relation, top_level)
    tool = tool if tool and tool.fits([column.name for column in measured.columns]) else None
    return replace(measured, tool=tool, is_sample=bool(inspector.config.sources[name].sample))


def profile_relation(inspector: Inspector, name: str, origin: str, relation: str, top_level: frozenset[str]) -> Profile:
    kinds = {column: kind_of(kind) for column, kind, *_ in inspector.ask("types", relation=relation)}
    parents = {column.rpartition(".")[0] for column in kinds}
    kinds = {c: kind for c, kind in kinds.items() if kind not in ("nested", "list") and c not in parents}
    ((*profiles, rows),) = inspector.ask("columns", relation=relation, columns=kinds)
    if not rows:
        raise DataError(f"{origin} has no rows.")
    facts = dict(zip(kinds, profiles, strict=True))
    few = [column for column in kinds if facts[column][1] <= limits.EXPERIMENTS]
    values = dict(zip(few, inspector.ask("values", relation=relation, columns=few)[0][:-1], strict=True))
    keywords = {keyword for (keyword,) in inspector.ask("keywords")} | {*map(str.lower, Tokenizer.KEYWORDS)}
    columns = []
    for column, (filled, distinct, least, greatest, *numbers, has_exponents) in facts.items():
        sql, counts = _column_sql(column, top_level, keywords), values.get(column) or {}
        (low, high, total), distinct = (number or 0 for number in numbers), len(counts) or min(distinct, filled)
        is_cut, ends = has_exponents or (kinds[column] == "number" and high >= 1e11), (least, greatest)
        columns += [ColumnProfile(column, sql, kinds[column], filled, distinct, counts, ends, low, high, total, is_cut)]
    return Profile(name, origin, relation, rows, tuple(column for column in columns if column.filled), top_level)


def overlap(inspector: Inspector, one: Profile, column: ColumnProfile, other: Profile, wanted: ColumnProfile) -> float:
    """Return the share of `column`'s distinct values that also occur in the other source's column `wanted`."""
    relations = {"relation": one.whole_relation, "other_relation": other.whole_relation}
    return float(inspector.ask("overlap", key=column.name, other_key=wanted.name, **relations)[0][0])


def _column_sql(column: str, top_level: Container[str], keywords: Container[str]) -> str:
    parts = column.split(".") if column.partition(".")[0] in top_level else [column]
    is_plain = (re.fullmatch(r"[A-Za-z_]\w*", part, re.ASCII) and part.lower() not in keywords for part in parts)
    return ".".join(part if plain else sql_rendering.name(part) for part, plain in zip(parts, is_plain, strict=True))
