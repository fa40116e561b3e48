"""Whose a row is, where a person has one id before login and another after it, and how a query spells that."""

from collections.abc import Sequence
from dataclasses import dataclass

from pipeline import sql_rendering as statements
from pipeline.commands.init import vocabulary as known
from pipeline.commands.init.profile import ColumnProfile, Profile
from pipeline.commands.init.roles import Roles


@dataclass(frozen=True)
class Spelling:
    """A query is written once for the config, and once to ask it of the rows that were already read."""

    is_for_config: bool

    def table(self, source: Roles) -> str:
        return statements.name(source.name) if self.is_for_config else source.profile.relation

    def text(self, source: Roles, column: ColumnProfile) -> str:
        """An id as text."""
        if self.is_for_config and column.name not in source.profile.top_level:
            # In a source's `sql`, a nested field has no name of its own.
            holder, *keys = column.name.split(".")
            pointer = "".join("/" + key.replace("~", "~0").replace("/", "~1") for key in keys)
            return f"json_extract_string({statements.name(holder)}, {statements.literal(pointer)})"
        sql = column.sql if self.is_for_config else statements.name(column.name)
        if column.kind == "number" and column.is_whole:
            # pandas saves a column of whole numbers that has gaps as 7.0.
            sql = f"cast({sql} as bigint)"
        return f"cast({sql} as varchar)"


IN_CONFIG, IN_PROFILE = Spelling(is_for_config=True), Spelling(is_for_config=False)


@dataclass(frozen=True)
class Identity:
    """The fields that say whose a row is. `Tool` explains them."""

    ids: Sequence[str]
    anonymous: Sequence[str]
    prefix: str | None = None

    def shows_logins(self, profile: Profile) -> bool:
        ids, anonymous = profile.holding(self.ids), profile.holding(self.anonymous)
        return bool(ids and anonymous and ids[0] != anonymous[0])

    def anonymous_sql(self, source: Roles, spelling: Spelling) -> str:
        return spelling.text(source, source.profile.holding(self.anonymous)[0])

    def own_sql(self, source: Roles, spelling: Spelling) -> str:
        texts = [f"nullif({spelling.text(source, column)}, '')" for column in source.profile.holding(self.ids)]
        own = f"coalesce({', '.join(texts)})" if len(texts) > 1 else texts[0]
        return f"replace({own}, {statements.literal(self.prefix)}, '')" if self.prefix else own


def identity_of(source: Roles, sources: Sequence[Roles]) -> Identity | None:
    """Its own, or that of an export whose ids from before login it has too."""
    borrowed = (
        identity
        for other in sources
        if (identity := _own_identity(other)) and identity.shows_logins(other.profile)
        if source.profile.holding([identity.anonymous[0], identity.ids[-1]]) and source.profile.holding(identity.ids)
    )
    return _own_identity(source) or next(borrowed, None)


def _own_identity(source: Roles) -> Identity | None:
    """As its tool says. Other events need one where neither the id from before login nor the other is in every row."""
    if tool := source.profile.tool:
        return Identity(tool.ids, tool.anonymous, tool.anonymous_prefix)
    anonymous = [column for column in source.ids if known.rank(column.name, known.ANONYMOUS)][:1]
    ids = [column for column in source.ids if known.rank(column.name, known.UNITS[:2])][:1] + anonymous
    if source.event and len(ids) == 2 and all(column.filled < source.profile.rows for column in ids):
        return Identity([column.name for column in ids], [anonymous[0].name])
    return None
