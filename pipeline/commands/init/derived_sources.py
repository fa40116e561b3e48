"""Writes the `sql` sources that reshape exports, such as to resolve ids across login or to unite a file per variant."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

from pipeline import sql_rendering
from pipeline.aggregation.inspection import Inspector
from pipeline.commands.init import vocabulary as vocab
from pipeline.commands.init.profile import ColumnProfile, overlap, profile_relation
from pipeline.commands.init.roles import SURE_VARIANT, Roles, roles
from pipeline.commands.init.tools import Identity
from pipeline.config.values import fold
from pipeline.sql_rendering import literal

_FOR_QUERIES = ("time_format", "timezone", "decimal")
"""The settings that a source with `sql` takes too."""


class Reshaper:
    """Builds derived sources from sql/inspect/written/, each under a name that no other source has."""

    def __init__(self, inspector: Inspector) -> None:
        self._inspector = inspector
        self._names = set(inspector.config.sources)

    def people(self, export: Roles, sources: Sequence[Roles]) -> Roles:
        """Return the events with one resolved id per person, using the logins that any of the sources records."""
        profile, identity = export.profile, _identity_of(export, sources)
        if not identity:
            return export
        pairs = {each.name: [*_logins(identity, each)] for each in sources}
        ids, parts = profile.columns_for(identity.ids), [each for each in sources if pairs[each.name]]
        if not parts:
            return export.with_unit(max(ids, key=lambda column: column.filled))
        own, person = _free_name("own_id", export), _free_name("resolved_id", export)
        names = {"relation": export.table, "own": _own_id_sql(identity, export), "key": own, "group": person}
        sql = _config_sql("people", logins=[*chain(*pairs.values())], chained=bool(identity.aliases), **names)
        unit = ColumnProfile(person, person, "text", profile.rows, max(column.distinct for column in ids), {})
        people = self._with_new_unit(unit, "people", sql, export, *parts)
        inputs = dict(people.inputs)
        for each in (export, *parts):
            # As the `unit` of its file, an id such as 1234.5670 is not read as a number.
            as_written = [
                c.name for c in each.profile.columns_for(identity.anonymous) if c.name in each.profile.top_level
            ]
            inputs[each.name] = {**each.location, "unit": as_written[0]} if as_written else each.location
        return replace(people, ids=(unit, *ids), location={**people.location, "unit_name": "users"}, inputs=inputs)

    def grouped(self, exposures: Roles, members: Roles, group: ColumnProfile) -> Roles:
        """Return the exposures with each unit's group as the new unit. `members` maps units to groups."""
        assert exposures.unit and members.unit
        name = _free_name(
            f"{members.stem}_id" if vocab.matches(group.name, "^id$") else vocab.words(group.name), exposures
        )
        unit = replace(group, name=name, sql=sql_rendering.name(name), filled=exposures.profile.rows)
        ids = {"key": exposures.profile.as_text(exposures.unit), "other_key": members.profile.as_text(members.unit)}
        groups = {"other_group": members.profile.as_text(group), "group": unit.sql}
        sql = _config_sql("grouped", relation=exposures.table, other_relation=members.table, **ids, **groups)
        return self._with_new_unit(unit, "grouped", sql, exposures, members)

    def variants(self, sources: list[Roles], unit: str | None) -> Iterator[Roles]:
        """Yield the sources, uniting files or sheets that each hold one variant into one source."""
        alike: dict[tuple[frozenset[str], frozenset[str]], list[Roles]] = defaultdict(list)
        columns = {source.name: frozenset(map(fold, source.profile.top_level)) for source in sources}
        arm_words = (*vocab.CONTROLS, vocab.CHALLENGERS, vocab.ARMS, "^[b-f]$")
        arms = [each.name for each in sources if any(vocab.rank(word, arm_words) for word in _words(each)[-2:])]
        for source in sources:
            # clicks.csv and purchases.csv have the same columns, and are no variants.
            events = [word for word in _words(source)[-2:] if vocab.rank(word, vocab.OUTCOMES)]
            # A file that is named as a variant may have columns that the others lack.
            shared = columns[source.name].intersection(*(columns[name] for name in arms if source.name in arms))
            alike[shared or columns[source.name], frozenset(events)].append(source)
        has_variants = any(source.variant for source in sources)
        for parts in alike.values():
            labels = _labels(parts)
            says_control = any(vocab.matches(label, vocab.CONTROLS[0]) for label in labels)
            sound_like_arms = any(vocab.rank(label, (*vocab.CONTROLS, vocab.CHALLENGERS)) for label in labels)
            # A weak guess, such as the version of an app, gives way to a file that is called the control.
            are_split = any(part.variant and (part.variant_score >= SURE_VARIANT or not says_control) for part in parts)
            if len(set(labels)) == len(parts) > 1 and not are_split and (sound_like_arms or not has_variants):
                yield self._united(dict(zip(labels, parts, strict=True)), unit)
            else:
                yield from parts

    def _united(self, parts: Mapping[str, Roles], unit: str | None) -> Roles:
        first, second, *_ = parts.values()
        column = _free_name("variant", first)
        shared = [word for word in _words(first) if all(word in _words(part) for part in parts.values())]
        name = self._new_name(next((word for word in reversed(shared) if not vocab.matches(word, vocab.ARMS)), "test"))
        sql = _config_sql("variants", variant=column, relations={label: part.table for label, part in parts.items()})
        top_level = frozenset([column]).union(*(part.profile.top_level for part in parts.values()))
        origin = " with ".join(dict.fromkeys(part.profile.origin for part in parts.values()))
        profile = profile_relation(self._inspector, name, origin, _over_profiles(sql, *parts.values()), top_level)
        profile = replace(profile, is_sample=any(part.profile.is_sample for part in parts.values()))
        united = roles(profile, _location(first, sql), unit=unit, variant=column)
        score = SURE_VARIANT if any(vocab.matches(label, vocab.CONTROLS[0]) for label in parts) else 2
        united = replace(united, inputs=_inputs(*parts.values()), variant_score=score)
        doubt = f"Each of {', '.join(part.name for part in parts.values())} is taken to be one variant."
        # Where each file numbers its rows from 1, a number is nobody's id.
        numbering = [
            column.name
            for column in united.possible_ids
            if column.is_whole and column.low <= 1 and not unit
            if overlap(self._inspector, first.profile, column, second.profile, column) > 0.9
        ]
        # A column that some variants lack would look like an outcome that only the others have.
        held = [{fold(name) for name in (*part.profile.top_level, column)} for part in parts.values()]
        extra = sorted(name for name in united.profile.top_level if not all(fold(name) in names for names in held))
        doubt += f" Not every one has {', '.join(extra)}, which is left out." if extra else ""
        return united.without(numbering + extra).with_doubt(doubt)

    def buyers(self, orders: Roles, visits: Roles) -> Roles:
        """Return a source of counts that joins a file of visit counts with the buyers in a file of orders."""
        assert visits.units
        pairs = {role: (getattr(orders, role), getattr(visits, role)) for role in ("experiment", "variant", "time")}
        shared = {role: (one.sql, other.sql) for role, (one, other) in pairs.items() if one and other}
        names = {"key": orders.unit and orders.unit.sql, "units": visits.units.sql}
        sql = _config_sql("buyers", relation=orders.table, other_relation=visits.table, shared=shared, **names)
        columns = {role: replace(getattr(visits, role), name=role, sql=role) for role in (*shared, "units")}
        hits = ColumnProfile("buyers", "buyers", "whole number", visits.units.filled, visits.units.distinct, {})
        profile = replace(visits.profile, name=self._new_name("counts"), columns=(*columns.values(), hits))
        inputs = _inputs(orders, visits)
        inputs |= {e.name: {**e.location, "time": e.time.name} for e in (orders, visits) if e.time and "time" in shared}
        location = {**_location(visits, sql), "unit_name": vocab.words(visits.units.name)}
        found: dict[str, Any] = dict.fromkeys(pairs) | columns
        return replace(
            visits, profile=profile, stem=profile.name, location=location, inputs=inputs, **found
        ).with_doubt(
            f"{orders.name} has only those who ordered, so they are counted among the {visits.units.name} of "
            f"{visits.name}, each once. To compare amounts too, export a row for each visitor."
        )

    def pairs(self, table: Roles, ids: Sequence[ColumnProfile], names: Sequence[str]) -> tuple[str, dict[str, Any]]:
        """Return the name and keys of a source that selects a table's two id columns under other names."""
        (key, other_key), (unit, other_unit) = map(table.profile.as_text, ids), map(sql_rendering.name, names)
        sql = _config_sql("pairs", relation=table.table, key=key, other_key=other_key, unit=unit, other_unit=other_unit)
        return self._new_name(f"{table.stem}_ids"), {"sql": sql}

    def _with_new_unit(self, unit: ColumnProfile, suffix: str, sql: str, source: Roles, *others: Roles) -> Roles:
        """Return the source that `sql` derives from `source` by adding the column `unit`."""
        name, relation = self._new_name(f"{source.stem}_{suffix}"), _over_profiles(sql, source, *others)
        columns, top_level = (*source.profile.columns, unit), source.profile.top_level | {unit.name}
        profile = replace(source.profile, name=name, relation=relation, columns=columns, top_level=top_level)
        derived = replace(source, profile=profile, location=_location(source, sql), inputs=_inputs(source, *others))
        return derived.with_unit(unit)

    def _new_name(self, text: str) -> str:
        self._names.add(name := vocab.new_name(text, self._names))
        return name


def _config_sql(file: str, **values: Any) -> str:
    return sql_rendering.render(f"inspect/written/{file}", asked=values).strip()


def _over_profiles(sql: str, *sources: Roles) -> str:
    """Wrap a query that is written for the config, so that it runs on the relations that were profiled."""
    tables = {f"{each.table} as (select * from {each.profile.relation})": None for each in sources}
    return f"(with {', '.join(tables)} select * from ({sql}\n))"


def _free_name(text: str, source: Roles) -> str:
    return vocab.new_name(text, {fold(name) for name in source.profile.top_level})


def _inputs(*sources: Roles) -> dict[str, Mapping[str, str]]:
    """Return the config keys of the sources that a query reads, and of those that they read in turn."""
    return {name: keys for each in sources for name, keys in (*each.inputs.items(), (each.name, each.location))}


def _location(source: Roles, sql: str) -> dict[str, str]:
    return {"sql": sql} | {key: value for key, value in source.location.items() if key in _FOR_QUERIES}


def _words(source: Roles) -> list[str]:
    path = re.sub(r"(\.\w+)+$", "", source.location.get("path", source.name))
    return vocab.words(f"{path} {source.location.get('sheet', '')}".replace(".", " ")).split()


def _labels(parts: Sequence[Roles]) -> list[str]:
    """Return a variant name for each file, made of the words in its path that not all the files share."""
    everywhere = set.intersection(*(set(_words(part)) for part in parts))
    return ["_".join(word for word in _words(part) if word not in everywhere) or part.name for part in parts]


def _identity_of(source: Roles, sources: Sequence[Roles]) -> Identity | None:
    """Return the source's id scheme: its own, or that of another export with logins whose id columns it shares."""
    for other in (source, *sources):
        anonymous = [column for column in other.ids if vocab.rank(column.name, vocab.ANONYMOUS)][:1]
        ids = [column for column in other.ids if vocab.rank(column.name, vocab.UNITS[:2])][:1] + anonymous
        identity: Identity | None = other.profile.tool
        # Events from an unknown tool need resolving if both the anonymous id and the user id have gaps.
        if not identity and other.event and len(ids) == 2 and all(c.filled < other.profile.rows for c in ids):
            identity = Identity(ids=[column.name for column in ids], anonymous=[anonymous[0].name])
        if identity and (other is source or any(_logins(identity, other))):
            columns_for = source.profile.columns_for
            if columns_for([identity.anonymous[0], identity.ids[-1]]) and columns_for(identity.ids):
                return identity
    return None


def _own_id_sql(identity: Identity, source: Roles) -> str:
    """Return SQL for a row's own id, which is the first of the identity's id columns that is filled."""
    texts = [f"nullif({source.profile.as_text(column)}, '')" for column in source.profile.columns_for(identity.ids)]
    own = f"coalesce({', '.join(texts)})" if len(texts) > 1 else texts[0]
    return f"replace({own}, {literal(identity.anonymous_prefix)}, '')" if identity.anonymous_prefix else own


def _logins(identity: Identity, source: Roles) -> Iterator[tuple[str, str, str]]:
    """Yield (table, SQL of the former id, SQL of the row's own id) for each way in which rows pair a person's ids."""
    profile, ids = source.profile, source.profile.columns_for(identity.ids)
    formers = [
        profile.as_text(column) for column in profile.columns_for(identity.anonymous)[:1] if column not in ids[:1]
    ]
    formers += [
        f"case when {source.event.sql} = {literal(event)} then {profile.as_text(alias)} end"
        for event, name in identity.aliases.items()
        for alias in profile.columns_for([name])
        if source.event
    ]
    return ((source.table, former, _own_id_sql(identity, source)) for former in formers if ids)
