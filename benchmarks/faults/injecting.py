"""Functions that each inject one kind of fault into a shop, at a random size, day, variant and segment value."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace

import pandas as pd
from numpy.random import Generator

from benchmarks.faults.reading import Project
from benchmarks.faults.shops import PLATFORMS

Fault = Callable[[Project, Generator], Project]


def _with(project: Project, **tables: pd.DataFrame) -> Project:
    return replace(project, tables=project.tables | tables)


def _either(project: Project, random: Generator) -> tuple[str, pd.DataFrame]:
    name = str(random.choice(["orders", "errors"], p=[0.7, 0.3]))
    return name, project.tables[name]


def _in_arm(rows: pd.DataFrame, random: Generator, least: float, most: float) -> pd.Series:
    return (rows.variant == random.choice(["old", "new"])) & (random.random(len(rows)) < random.uniform(least, most))


def _on_days(rows: pd.DataFrame, random: Generator, most: int) -> pd.Series:
    first = random.integers(0, 13)
    return (rows.day >= first) & (rows.day < first + random.integers(1, most + 1))


def _from_or_until(rows: pd.DataFrame, random: Generator) -> pd.Series:
    day = random.integers(3, 14)
    return rows.day >= day if random.random() < 0.5 else rows.day < day


def _in_segment(rows: pd.DataFrame, random: Generator) -> pd.Series:
    return rows.platform == random.choice(PLATFORMS)


def _anywhere(rows: pd.DataFrame, random: Generator) -> pd.Series | bool:
    return [True, _in_segment(rows, random), _on_days(rows, random, 7)][random.integers(3)]


def guardrail_filter_has_a_typo(project: Project, random: Generator) -> Project:
    document = deepcopy(project.document)
    for name in document["experiments"]["test"]["guardrails"]:
        document["metrics"][name]["where"] = "event = 'errors'"
    return replace(project, document=document)


def guardrail_ids_change(project: Project, random: Generator) -> Project:
    rows = project.tables["errors"]
    changed = _from_or_until(rows, random) | (random.random() < 0.3)
    return _with(project, errors=rows.assign(user=rows.user + 10**9 * changed))


def guardrail_files_expire_or_stop(project: Project, random: Generator) -> Project:
    rows = project.tables["errors"]
    return _with(project, errors=rows[~_from_or_until(rows, random)])


def guardrail_values_are_empty(project: Project, random: Generator) -> Project:
    rows = project.tables["errors"]
    emptied = _from_or_until(rows, random) | (random.random() < 0.3)
    return _with(project, errors=rows.assign(amount=rows.amount.mask(emptied)))


def one_variant_loses_a_segment(project: Project, random: Generator) -> Project:
    name, rows = _either(project, random)
    return _with(project, **{name: rows[~(_in_arm(rows, random, 0.85, 1.1) & _in_segment(rows, random))]})


def one_variant_loses_days(project: Project, random: Generator) -> Project:
    name, rows = _either(project, random)
    return _with(project, **{name: rows[~(_in_arm(rows, random, 0.85, 1.1) & _on_days(rows, random, 7))]})


def one_variant_has_empty_values(project: Project, random: Generator) -> Project:
    name, rows = _either(project, random)
    emptied = _in_arm(rows, random, 0.1, 1) & _anywhere(rows, random)
    return _with(project, **{name: rows.assign(amount=rows.amount.mask(emptied))})


def one_variant_logs_twice(project: Project, random: Generator) -> Project:
    name, rows = _either(project, random)
    return _with(project, **{name: pd.concat([rows, rows[_in_arm(rows, random, 0.1, 1) & _anywhere(rows, random)]])})


def a_robot_joins(project: Project, random: Generator) -> Project:
    name, rows = _either(project, random)
    robot = project.tables["exposures"].sample(1, random_state=random)
    visits = robot.loc[robot.index.repeat(int(10 ** random.uniform(1.5, 4)))]
    later = pd.to_timedelta(random.choice(6 * 86400, len(visits), replace=False) + 1, unit="s")
    visits = visits.assign(ts=visits.ts + later, event=rows.event.iloc[0], amount=30.0)
    return _with(project, **{name: pd.concat([rows, visits])})


def the_variants_get_different_platforms(project: Project, random: Generator) -> Project:
    """Drop web units from one variant and as many others from the other, so that the sizes still fit the split."""
    people = project.tables["exposures"]
    is_lost = (people.variant == random.choice(["old", "new"])) == (people.platform == "web")
    return _with(project, exposures=people[~(is_lost & (random.random(len(people)) < random.uniform(0.1, 0.7)))])


def days_are_missing(project: Project, random: Generator) -> Project:
    name, rows = _either(project, random)
    return _with(project, **{name: rows[~_on_days(rows, random, 7)]})


def days_are_exported_twice(project: Project, random: Generator) -> Project:
    name, rows = _either(project, random)
    return _with(project, **{name: pd.concat([rows, rows[_on_days(rows, random, 4)]])})


def an_event_is_renamed(project: Project, random: Generator) -> Project:
    name, rows = _either(project, random)
    return _with(project, **{name: rows.assign(event=rows.event.mask(_from_or_until(rows, random), "renamed"))})


def one_variant_loses_less_than_four_fifths(project: Project, random: Generator) -> Project:
    name, rows = _either(project, random)
    return _with(project, **{name: rows[~(_in_arm(rows, random, 0.2, 0.8) & _anywhere(rows, random))]})


FAULTS: tuple[Fault, ...] = (
    guardrail_filter_has_a_typo,
    guardrail_ids_change,
    guardrail_files_expire_or_stop,
    guardrail_values_are_empty,
    one_variant_loses_a_segment,
    one_variant_loses_days,
    one_variant_has_empty_values,
    one_variant_logs_twice,
    a_robot_joins,
    the_variants_get_different_platforms,
    days_are_missing,
    days_are_exported_twice,
    an_event_is_renamed,
)
LOOKS_LIKE_AN_EFFECT: Fault = one_variant_loses_less_than_four_fifths
"""A partial loss of rows mostly looks like a real effect. It is counted apart, to show that limit."""
