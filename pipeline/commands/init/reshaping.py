"""Exports that need an `sql` source before they are one table of exposures."""

import re
from collections import defaultdict
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from pipeline import sql_rendering as statements
from pipeline.aggregation.inspection import Inspector
from pipeline.commands.init import vocabulary as known
from pipeline.commands.init.files import new_name
from pipeline.commands.init.identity import IN_CONFIG, IN_PROFILE, Spelling, identity_of
from pipeline.commands.init.profile import ColumnProfile, Profile, measure
from pipeline.commands.init.roles import SURE_VARIANT, Roles, roles
from pipeline.config.values import fold

_FOR_QUERIES = ("time_format", "timezone", "decimal")
"""The settings that a source with `sql` takes too."""


class Reshaper:
    def __init__(self, inspector: Inspector) -> None:
        self._inspector = inspector
        self._names = set(inspector.config.sources)

    def people(self, export: Roles, sources: Sequence[Roles]) -> Roles:
        """Events with one id for each person, by the logins that any of the sources shows."""
        profile, identity = export.profile, identity_of(export, sources)
        if not identity:
            return export
        logins = [each for each in sources if identity.shows_logins(each.profile)]
        ids = profile.holding(identity.ids)
        if not logins:
            return export.by(max(ids, key=lambda column: column.filled))
        taken = {fold(name) for name in profile.top_level}
        own, person = new_name("own_id", taken), new_name("resolved_id", taken)

        def query(spelling: Spelling) -> str:
            pairs = [
                (spelling.table(each), identity.anonymous_sql(each, spelling), identity.own_sql(each, spelling))
                for each in logins
            ]
            own_sql = identity.own_sql(export, spelling)
            return written("people", relation=spelling.table(export), logins=pairs, own=own_sql, key=own, group=person)

        inputs: dict[str, Mapping[str, str]] = {}
        for each in (export, *logins):
            # As the `unit` of its file, an id such as 1234.5670 is not read as a number.
            as_written = [c for c in each.profile.holding(identity.anonymous) if c.name in each.profile.top_level]
            inputs |= _inputs(each, unit=next(iter(as_written), None))
        unit = ColumnProfile(person, person, "text", profile.rows, max(column.distinct for column in ids), {})
        people = self._derived(export, "people", query, inputs, unit)
        return replace(people, ids=(unit, *ids), location={**people.location, "unit_name": "users"})

    def grouped(self, exposures: Roles, members: Roles, group: ColumnProfile) -> Roles:
        """The exposures with the group of each unit as their unit. `members` says who is in which."""
        assert exposures.unit
        name = new_name(known.words(group.name), {fold(name) for name in exposures.profile.top_level})
        name = f"{members.stem}_id" if name == "id" else name
        alias = statements.name(name)

        def query(spelling: Spelling) -> str:
            assert exposures.unit and members.unit
            return written(
                "grouped",
                relation=spelling.table(exposures),
                other_relation=spelling.table(members),
                key=spelling.text(exposures, exposures.unit),
                other_key=spelling.text(members, members.unit),
                other_group=spelling.text(members, group),
                group=alias,
            )

        unit = replace(group, name=name, sql=alias, filled=exposures.profile.rows)
        return self._derived(exposures, "grouped", query, _inputs(exposures) | _inputs(members), unit)

    def variants(self, sources: list[Roles], unit: str | None) -> Iterator[Roles]:
        """The sources, where files or sheets that are each one variant have become one."""
        alike: dict[tuple[frozenset[str], frozenset[str]], list[Roles]] = defaultdict(list)
        for source in sources:
            # clicks.csv and purchases.csv have the same columns, and are no variants.
            events = [word for word in _words(source)[-2:] if known.rank(word, (*known.GOALS, known.HARMS))]
            alike[frozenset(map(fold, source.profile.top_level)), frozenset(events)].append(source)
        has_variants = any(source.variant for source in sources)
        for parts in alike.values():
            labels = _labels(parts)
            says_control = any(known.says(label, known.CONTROLS[0]) for label in labels)
            sound_like_arms = any(known.rank(label, (*known.CONTROLS, *known.CHALLENGERS)) for label in labels)
            # A weak guess, such as the version of an app, gives way to a file that is called the control.
            are_split = any(part.variant and (part.variant_score >= SURE_VARIANT or not says_control) for part in parts)
            if len(set(labels)) == len(parts) > 1 and not are_split and (sound_like_arms or not has_variants):
                yield self._united(dict(zip(labels, parts, strict=True)), unit)
            else:
                yield from parts

    def _united(self, parts: Mapping[str, Roles], unit: str | None) -> Roles:
        first, second, *_ = parts.values()
        column = new_name("variant", {fold(name) for name in first.profile.top_level})
        shared = [word for word in _words(first) if all(word in _words(part) for part in parts.values())]
        name = self._new_name(next((word for word in reversed(shared) if not known.says(word, known.ARMS)), "test"))
        sql, relation = (
            written("variants", variant=column, relations={label: way.table(part) for label, part in parts.items()})
            for way in (IN_CONFIG, IN_PROFILE)
        )
        origin = " with ".join(dict.fromkeys(part.profile.origin for part in parts.values()))
        profile = measure(self._inspector, name, origin, f"({relation})", first.profile.top_level | {column})
        profile = replace(profile, is_sample=any(part.profile.is_sample for part in parts.values()))
        united = roles(profile, _location(first, sql), unit=unit, variant=column)
        inputs = {key: keys for part in parts.values() for key, keys in _inputs(part).items()}
        is_sure = any(known.says(label, known.CONTROLS[0]) for label in parts)
        united = replace(united, inputs=inputs, variant_score=SURE_VARIANT if is_sure else 2)
        doubt = f"Each of {', '.join(part.name for part in parts.values())} is taken to be one variant."
        # Where each file numbers its rows from 1, a number is nobody's id.
        numbering = [
            column.name
            for column in united.possible_ids
            if column.is_whole and column.low <= 1 and not unit
            if overlap(self._inspector, first.profile, column, second.profile, column) > 0.9
        ]
        return without(united, numbering).doubting(doubt)

    def buyers(self, orders: Roles, visits: Roles) -> Roles:
        """Counts of visits and of buyers, from a file of each."""
        assert visits.units
        pairs = {
            "experiment": (orders.experiment, visits.experiment, "cast({} as varchar)"),
            "variant": (orders.variant, visits.variant, "lower(trim(cast({} as varchar)))"),
            "day": (orders.time, visits.time, "cast({} as date)"),
        }
        shared = {
            name: (sql.format(one.sql), sql.format(other.sql))
            for name, (one, other, sql) in pairs.items()
            if one and other
        }
        sql = written(
            "buyers",
            relation=statements.name(orders.name),
            other_relation=statements.name(visits.name),
            shared=shared,
            day="day" in shared,
            key=orders.unit and orders.unit.sql,
            units=visits.units.sql,
        )
        columns = {
            name: replace(column, name=name, sql=name)
            for name, (_, column, _) in pairs.items()
            if column and name in shared
        }
        units = replace(visits.units, name="units", sql="units")
        hits = ColumnProfile("buyers", "buyers", "whole number", units.filled, units.distinct, {})
        profile = replace(visits.profile, name=self._new_name("counts"), columns=(*columns.values(), units, hits))
        inputs: dict[str, Mapping[str, str]] = {}
        for each in (orders, visits):
            inputs |= _inputs(each, time=each.time if "day" in shared else None)
        return replace(
            visits,
            profile=profile,
            stem=profile.name,
            location={**_location(visits, sql), "unit_name": known.words(visits.units.name)},
            time=columns.get("day"),
            variant=columns["variant"],
            experiment=columns.get("experiment"),
            units=units,
            inputs=inputs,
        ).doubting(
            f"{orders.name} has only those who ordered, so they are counted among the {visits.units.name} of "
            f"{visits.name}, each once. To compare amounts too, export a row for each visitor."
        )

    def pairs(self, table: Roles, ids: Sequence[ColumnProfile], names: Sequence[str]) -> tuple[str, dict[str, Any]]:
        """The name and keys of a source with two ids of a table under other names."""
        (key, other_key), (unit, other_unit) = (IN_CONFIG.text(table, c) for c in ids), map(statements.name, names)
        relation = statements.name(table.name)
        sql = written("pairs", relation=relation, key=key, other_key=other_key, unit=unit, other_unit=other_unit)
        return self._new_name(f"{table.stem}_ids"), {"sql": sql}

    def _derived(
        self,
        source: Roles,
        suffix: str,
        query: Callable[[Spelling], str],
        inputs: Mapping[str, Mapping[str, str]],
        unit: ColumnProfile,
    ) -> Roles:
        """The source's rows with one more column, which is their unit."""
        profile = replace(
            source.profile,
            name=self._new_name(f"{source.stem}_{suffix}"),
            relation=f"({query(IN_PROFILE)})",
            columns=(*source.profile.columns, unit),
            top_level=source.profile.top_level | {unit.name},
        )
        return replace(source, profile=profile, location=_location(source, query(IN_CONFIG)), inputs=inputs).by(unit)

    def _new_name(self, text: str) -> str:
        self._names.add(name := new_name(text, self._names))
        return name


def written(file: str, **values: Any) -> str:
    return statements.render(f"inspect/written/{file}", asked=values).strip()


def overlap(
    inspector: Inspector, profile: Profile, column: ColumnProfile, other: Profile, other_column: ColumnProfile
) -> float:
    """The share of a column's values that another has too."""
    relations = {"relation": profile.whole_relation, "other_relation": other.whole_relation}
    return float(inspector.ask("overlap", key=column.name, other_key=other_column.name, **relations)[0][0])


def without(source: Roles, names: Container[str]) -> Roles:
    def kept(columns: Sequence[ColumnProfile]) -> tuple[ColumnProfile, ...]:
        return tuple(column for column in columns if column.name not in names)

    return replace(source, ids=kept(source.ids), profile=replace(source.profile, columns=kept(source.profile.columns)))


def _inputs(source: Roles, **columns: ColumnProfile | None) -> dict[str, Mapping[str, str]]:
    """The keys of a source that a query reads, and of those that it reads in turn."""
    keys = {key: column.name for key, column in columns.items() if column}
    return {**source.inputs, source.name: {**source.location, **keys}}


def _location(source: Roles, sql: str) -> dict[str, str]:
    return {"sql": sql} | {key: value for key, value in source.location.items() if key in _FOR_QUERIES}


def _words(source: Roles) -> list[str]:
    path = re.sub(r"(\.\w+)+$", "", source.location.get("path", source.name))
    return known.words(f"{path} {source.location.get('sheet', '')}".replace(".", " ")).split()


def _labels(parts: Sequence[Roles]) -> list[str]:
    """What sets each file's name apart from the others."""
    everywhere = set.intersection(*(set(_words(part)) for part in parts))
    return ["_".join(word for word in _words(part) if word not in everywhere) or part.name for part in parts]
