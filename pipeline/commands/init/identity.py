"""Whose a row is, where a person has one id before login and another after it."""

from collections.abc import Iterator, Sequence

from pipeline.commands.init import vocabulary as known
from pipeline.commands.init.roles import Roles
from pipeline.commands.init.tools import Identity
from pipeline.sql_rendering import literal


def identity_of(source: Roles, sources: Sequence[Roles]) -> Identity | None:
    """Its own, or that of an export whose ids from before login it has too."""
    for other in (source, *sources):
        anonymous = [column for column in other.ids if known.rank(column.name, known.ANONYMOUS)][:1]
        ids = [column for column in other.ids if known.rank(column.name, known.UNITS[:2])][:1] + anonymous
        identity: Identity | None = other.profile.tool
        # Events of no known tool need one where neither the id from before login nor the other is in every row.
        if not identity and other.event and len(ids) == 2 and all(c.filled < other.profile.rows for c in ids):
            identity = Identity(ids=[column.name for column in ids], anonymous=[anonymous[0].name])
        if identity and (other is source or any(logins(identity, other))):
            holding = source.profile.holding
            if holding([identity.anonymous[0], identity.ids[-1]]) and holding(identity.ids):
                return identity
    return None


def own_sql(identity: Identity, source: Roles) -> str:
    texts = [f"nullif({source.profile.as_text(column)}, '')" for column in source.profile.holding(identity.ids)]
    own = f"coalesce({', '.join(texts)})" if len(texts) > 1 else texts[0]
    return f"replace({own}, {literal(identity.anonymous_prefix)}, '')" if identity.anonymous_prefix else own


def logins(identity: Identity, source: Roles) -> Iterator[tuple[str, str, str]]:
    """For each way in which a source's rows pair two ids of a person: its table, the former id and the row's own."""
    profile, ids = source.profile, source.profile.holding(identity.ids)
    formers = [profile.as_text(column) for column in profile.holding(identity.anonymous)[:1] if column not in ids[:1]]
    formers += [
        f"case when {source.event.sql} = {literal(event)} then {profile.as_text(alias)} end"
        for event, name in identity.aliases.items()
        for alias in profile.holding([name])
        if source.event
    ]
    return ((source.table, former, own_sql(identity, source)) for former in formers if ids)
