"""`abreport check`: validates a config against its data and lists facts, warnings and errors. It stores no night."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import date
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from rich.text import Text
from scipy.special import ndtri

from pipeline.aggregation.inspection import Inspector, kind_of
from pipeline.analysis import analyse
from pipeline.analysis.decision.schedule import decision_rule
from pipeline.analysis.outlook.traffic import project
from pipeline.config import Config, Metric, load
from pipeline.config.days import day
from pipeline.config.faults import toml_key, toml_value
from pipeline.config.uses import exclusions, measured_sources
from pipeline.config.values import fold
from pipeline.engines import Engine
from pipeline.model.aggregates import Aggregates
from pipeline.model.errors import DataError
from pipeline.model.kinds import KINDS
from pipeline.model.results import ExperimentResult, Row, UnregisteredFlag
from pipeline.model.table import Needs
from pipeline.programme import Programme, Roster
from pipeline.programme.discovery import is_uneven
from pipeline.report.rendering.theme import theme
from pipeline.report.terminal import Line, print_lines
from pipeline.sql_rendering import render
from pipeline.stats.evidence import critical_z
from pipeline.text import numbers
from pipeline.text.numbers import count, listing

_STYLES = {"warning": "yellow", "error": "red"}


_MOST_COLUMNS = 40
_ROWS_FOR_COLUMNS = 50_000


class Finding(NamedTuple):
    level: Literal["fact", "warning", "error"]
    text: str


def check(
    config: str | Path | Config, as_of: date | str | None, progress: Callable[[str], None] = lambda step: None
) -> dict[str, list[Finding]]:
    """Return the findings, grouped under a heading for each source and each experiment."""
    config = load(config)
    as_of = day(as_of, config)
    theme(config)
    with Programme(config) as programme:
        roster = programme.roster(as_of)
        config, aggregator = roster.config, programme.aggregator
        running = [name for name, experiment in config.experiments.items() if not experiment.decision]
        counted = aggregator.config = _without_secondary_metrics(config)
        aggregates = aggregator.aggregate(running, as_of, progress)
        sound = [name for name in running if not isinstance(aggregates[name], DataError)]
        matches, sections = aggregator.with_stage_fallback(lambda: _inspect(config, aggregator.engine, sound, progress))
    for name, experiment in config.experiments.items():
        if experiment.decision:
            findings = [Finding("fact", f"Closed on {experiment.decision.on}.")]
        elif isinstance(units := aggregates[name], DataError):
            findings = [Finding("error", str(units))]
        else:
            result = analyse(counted, name, units)
            if roster.is_discovered(name) and is_uneven(result):
                roster.unregistered.append(UnregisteredFlag(name=name, needs_split=True))
                continue
            findings = [*_variant_findings(result), *matches[name], *_health_findings(config, result)]
            findings += [*_guardrail_findings(counted, result, units)]
        sections[f"Experiment {name}{' (not registered)' if roster.is_discovered(name) else ''}"] = findings
    if findings := [*_roster_findings(roster)]:
        sections["Flags and owners"] = findings
    return sections


def _roster_findings(roster: Roster) -> Iterator[Finding]:
    yield from (Finding("error", str(fault)) for fault in roster.faults)
    for flag in roster.unregistered:
        heading = f"[{toml_key(('experiments', flag.name))}]"
        why, fix = ("is not split evenly", " with its `split`") if flag.needs_split else ("has no experiment", "")
        yield Finding("warning", f"The live flag {toml_value(flag.name)} {why}. If it is a test, add {heading}{fix}.")
    owners = {fold(each.owner or "") for each in roster.config.experiments.values()}
    for name in roster.config.owners:
        if fold(name) not in owners:
            yield Finding("warning", f"No experiment has owner = {toml_value(name)}, so that owner gets no digest.")


def _inspect(
    config: Config, engine: Engine, names: list[str], progress: Callable[[str], None]
) -> tuple[dict[str, list[Finding]], dict[str, list[Finding]]]:
    """Return the findings on id matching by experiment, and the findings on each source by heading."""
    engine.clear()
    progress("Matching ids")
    matches, sections, inspector = _id_matches(config, engine, names), {}, Inspector(config, engine, engine.quickest)
    for name in config.sources:
        progress(f"Reading {name}")
        sections[f"Source {name}"] = _until_fault(_source_findings(inspector, name))
    return matches, sections


def _without_secondary_metrics(config: Config) -> Config:
    """Drop secondary metrics, which decide nothing and which `_source_findings` validates at far less cost.

    A secondary metric stays if no deciding metric reads its source, so that the health checks see that source.
    """
    for name, experiment in config.experiments.items():
        sources = {metric: {part.source for part in config.parts(metric)} for metric in experiment.roles}
        read = set().union(*(sources[metric] for metric in (experiment.primary, *experiment.guardrails)))
        config = config.without(name, [metric for metric in experiment.secondary if sources[metric] <= read])
    return config


def _until_fault(findings: Iterator[Finding]) -> list[Finding]:
    """Collect the findings. A DataError ends the list and becomes its last finding."""
    collected = []
    try:
        for finding in findings:
            collected.append(finding)
    except DataError as error:
        collected.append(Finding("error", str(error)))
    return collected


def _source_findings(inspector: Inspector, name: str) -> Iterator[Finding]:
    table, source = inspector.open(name, Needs()), inspector.config.sources[name]
    extent, (unit_count, without_id) = inspector.extent(name), inspector.units(name)
    units = f" of {count(unit_count, 'unit')}" if source.unit or source.units else ""
    span = f", from {extent.first_day} to {extent.last_day}" if extent.first_day else ""
    yield Finding("fact" if extent.rows else "warning", f"{table.origin} has {count(extent.rows, 'row')}{units}{span}.")
    if extent.rows > _ROWS_FOR_COLUMNS:
        heading = "Columns in its first rows"
        types = inspector.engine.first_columns(name, _ROWS_FOR_COLUMNS)
    else:
        heading, types = "Columns", inspector.engine.describe(name).columns
    columns = [f"{column} ({kind_of(kind)})" for column, kind in types.items()]
    more = f" and {len(columns) - _MOST_COLUMNS} more" if len(columns) > _MOST_COLUMNS else ""
    yield Finding("fact", f"{heading}: {', '.join(columns[:_MOST_COLUMNS])}{more}")
    if without_id:
        share = numbers.share(without_id / extent.rows)
        text = f"{count(without_id, 'row')} ({share}) without a {source.unit} will not count."
        yield Finding("warning" if without_id * 100 >= extent.rows else "fact", text)
    conditions = _conditions(inspector.config, name)
    for condition, rows in inspector.matching(name, conditions).items() if conditions else ():
        if not rows:
            keys = listing(conditions[condition])
            yield Finding("warning", f"No row matches {toml_value(condition)} ({keys}). Spell it as the data does.")
    yield from _value_findings(inspector, name)


def _value_findings(inspector: Inspector, source: str) -> Iterator[Finding]:
    """Evaluate each `value` that a running experiment uses on all its rows, and warn if it is empty or unreadable."""
    config = inspector.config
    running = (experiment for experiment in config.experiments.values() if not experiment.decision)
    parts = (part for experiment in running for metric in experiment.roles for part in config.parts(metric))
    used = {part.value for part in parts if part.source == source and part.value}
    metrics = {name: each for name, each in config.metrics.items() if each.source == source and each.value in used}
    filled: dict[str, int] = {}
    with suppress(DataError):
        filled = dict(zip(metrics, inspector.filled(source, [*metrics.values()]), strict=True)) if metrics else {}
    for name, metric in metrics.items():
        key = toml_key(("metrics", name))
        try:
            if not (filled[name] if filled else inspector.filled(source, [metric])[0]):
                yield Finding("warning", f"No row of {key} has a value for {toml_value(metric.value)}.")
        except DataError as error:
            yield Finding("warning", f"The values of {key} cannot be read. {error}")
        else:
            yield from _negative_costs(inspector, name, metric)


def _negative_costs(inspector: Inspector, name: str, metric: Metric) -> Iterator[Finding]:
    """Warn of a lower-is-better amount that is booked as negative, such as refunds: more would look like a gain."""
    if KINDS[metric.kind].is_amount and metric.better == "lower" and metric.source and metric.value:
        needs = Needs(numbers=frozenset([metric.value]), conditions=frozenset(filter(None, [metric.where])))
        table = inspector.open(metric.source, needs)
        where = table.conditions[metric.where] if metric.where else "true"
        select = render("checks/signs", table=table, amount=table.numbers[metric.value], where=where)
        [(lowest, highest)] = inspector.engine.rows(select)
        if lowest is not None and lowest < 0 and highest <= 0:
            yield Finding(
                "warning",
                f"The values of {toml_key(('metrics', name))} are all negative and lower is better, so more of them "
                f"would count as a gain. Unless that is meant, set value = {toml_value(f'-({metric.value})')}.",
            )


def _conditions(config: Config, source: str) -> dict[str, list[str]]:
    """Return each SQL condition on a source with the config keys that hold it, leaving out closed experiments."""
    keys: dict[str, list[str]] = defaultdict(list)
    for key, its_source, condition in config.conditions():
        if its_source == source and not (key[0] == "experiments" and config.experiments[str(key[1])].decision):
            keys[condition].append(toml_key(key))
    return keys


def _id_matches(config: Config, engine: Engine, names: list[str]) -> dict[str, list[Finding]]:
    """Report how many of each experiment's exposed ids its other sources have. Each pair of sources is joined once."""
    inspectors = {each: Inspector(config, engine, partial(engine.staged, any_case=each)) for each in (False, True)}
    readers: dict[tuple[str, str], list[str]] = defaultdict(list)
    for name in names:
        segments = [config.segment(name, segment)[0] for segment in config.experiments[name].segments]
        excluding = [rule.source for rule in exclusions(config, config.experiments[name].source)]
        own, *others = dict.fromkeys([*measured_sources(config, name), *segments, *excluding])
        for other in others:
            readers[own, other].append(name)
    by_experiment: dict[str, list[Finding]] = defaultdict(list)
    for (own, other), sharing in readers.items():
        link = config.link(own, other)
        try:
            tables = [engine.staged(each, Needs()) for each in (own, other)]
            tables += [engine.staged(link.source, Needs(ids=frozenset(link.ids)))] if link else []
        except DataError:
            # Only a secondary metric or a segment reads this source. Its error is listed under its own heading.
            continue
        inspector = inspectors[any(id.caseless for table in tables for id in table.joined_ids)]
        counts = inspector.shared_ids(own, other, [config.experiments[name].where for name in sharing])
        other_case = 0 if link else inspector.ids_in_other_case(own, other)
        for name, (units, matched) in zip(sharing, counts, strict=True):
            text = f"{other} has rows for {count(matched)} of its {count(units, 'exposed id')}"
            text += f", through {link.source}." if link else "."
            advice = _joining_advice(config, own, other, none_match=bool(units and not matched))
            by_experiment[name].append(Finding("warning", f"{text} {advice}") if advice else Finding("fact", text))
            if other_case:
                text = (
                    f"{count(other_case, 'id')} of {other} {'matches' if other_case == 1 else 'match'} one of {own} "
                    "only in another letter case, and will not be joined. If they are the same units, read both "
                    f"through an `sql` source that selects lower({config.sources[other].unit})."
                )
                by_experiment[name].append(Finding("warning", text))
    return by_experiment


def _joining_advice(config: Config, own: str, other: str, *, none_match: bool) -> str | None:
    if link := config.link(own, other):
        unpaired = f"No row of {link.source} pairs an exposed {link.ids[0]} with a {link.ids[1]} of {other}."
        return f"{unpaired} Compare how the three spell their ids." if none_match else None
    ids = [config.sources[name].unit or "" for name in (own, other)]
    linking = f'add links = [{{ source = "A_TABLE_WITH_BOTH", ids = [{", ".join(map(toml_value, ids))}] }}]'
    if fold(ids[0]) == fold(ids[1]):
        return f"Compare how the two spell their {ids[0]}." if none_match else None
    if none_match:
        return f"Name the same kind of id as `unit` in both, or {linking}. A link applies only to those two names."
    return (
        f"They are joined as they are, though one has {ids[0]} and the other {ids[1]}. If those are different kinds "
        f"of id, they match by accident: {linking}."
    )


def _variant_findings(result: ExperimentResult) -> Iterator[Finding]:
    arms = (
        f"{name}{' (control)' if name == result.control else ''} {count(units)}" for name, units in result.units.items()
    )
    yield Finding("fact", f"Units: {', '.join(arms)}")
    if left_out := [f"{count(units)} {why.replace('_', ' ')}" for why, units in result.excluded.items() if units]:
        yield Finding("fact", f"Left out: {', '.join(left_out)}")


def _health_findings(config: Config, result: ExperimentResult) -> Iterator[Finding]:
    if not any(result.units.values()):
        keys = "`where`, `trigger`" if config.experiments[result.name].trigger else "`where`"
        yield Finding("warning", f"No unit has entered by {result.as_of}. Look at {keys}, `start` and `end`.")
    if not result.end:
        yield Finding("warning", "It has no `end`, so it never finishes. Add the planned last day of entry.")
    for each in result.health:
        if each.accepted:
            yield Finding("fact", f"Accepted ({each.check}): {each.message} The reason given: {each.accepted}")
        elif each.status != "ok":
            effect = ", and makes the result invalid" if each.status == "fail" else ""
            yield Finding("warning", f"{each.message} (The check is {each.check}{effect}.)")


def _guardrail_findings(config: Config, result: ExperimentResult, aggregates: Aggregates) -> Iterator[Finding]:
    """Warn of each guardrail that has no margin, or a margin that the expected traffic is unlikely to prove."""
    experiment = config.experiments[result.name]
    guardrails, growth = experiment.guardrails, 1.0
    if result.end and aggregates.days[0] and result.end > aggregates.as_of:
        growth = project(experiment, aggregates, result.end).units.sum() / aggregates.entered.sum()
    needed = decision_rule(config, result.name, aggregates).final_threshold("guardrail")
    for name in guardrails:
        margin = config.metrics[name].margin
        rows = [row for row in result.results if row.metric == name and row.segment is None]
        error = max((_final_error(row, result, growth) for row in rows), default=0)
        # With no true change, a margin of z standard errors is proven half of the time.
        z = float(critical_z(needed, np.array(min(error, 1)))) if error else 0
        enough = numbers.percent(float(f"{(z + ndtri(0.8)) * error:.2g}"))
        hint = f" A margin of {enough} would be proven 4 times in 5." if error else ""
        if margin is None:
            lets = "so a win waits only while harm is likely, and smaller harm passes"
            yield Finding("warning", f"The guardrail {name} has no `margin`, {lets}.{hint}")
        elif margin <= z * error:
            yield Finding(
                "warning",
                f"The guardrail {name} has a margin of {numbers.percent(margin)}, which "
                f"{'the traffic by `end`' if result.end else 'the traffic so far'} will probably not prove even if "
                f"nothing changed, so a win would be held back.{hint}",
            )


def _final_error(row: Row, result: ExperimentResult, growth: float) -> float:
    """Return the lift's standard error once `growth` times as many units have entered, or 0 if it is unknown."""
    if not (row.standard_error and row.control_mean):
        return 0
    expected = growth * (result.units[result.control or ""] + result.units[row.variant])
    return float(row.standard_error / abs(row.control_mean) * np.sqrt((row.units + row.control_units) / expected))


def print_findings(sections: dict[str, list[Finding]]) -> None:
    levels = [finding.level for findings in sections.values() for finding in findings]
    errors, warnings = levels.count("error"), levels.count("warning")
    tally = f"{count(errors, 'error')}, {count(warnings, 'warning')}."
    lines: list[Line] = []
    for heading, findings in sections.items():
        lines.append((0, Text(heading, "bold")))
        for level, text in findings:
            lines.append((2, Text(f"{level.title()}: {text}", _STYLES[level]) if level in _STYLES else Text(text)))
        lines.append((0, Text()))
    print_lines([*lines, (0, Text(tally if errors or warnings else "The config fits the data.", "bold"))])
