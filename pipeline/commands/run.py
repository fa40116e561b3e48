"""The nightly job: from the sources to a dated folder of results and pages."""

import logging
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Any

from pipeline.aggregation import Aggregator
from pipeline.analysis import Measurements, analyse, failed, measure_experiments
from pipeline.config import Config, load
from pipeline.config.days import days
from pipeline.config.faults import require
from pipeline.config.loading import with_frames
from pipeline.config.values import one_or_many
from pipeline.history.past import Past
from pipeline.history.store import Store, location, open_store
from pipeline.history.superseded import mark_superseded
from pipeline.model.aggregates import Aggregates
from pipeline.model.errors import AbreportError, ConfigError, DataError, Fault, bug
from pipeline.model.page_names import ADDRESSES
from pipeline.model.results import ExperimentResult, Night
from pipeline.programme import Programme
from pipeline.text.verdicts import closure, headline, tally

log = logging.getLogger("abreport")


FORMATS = ("json", "csv", "html", "md")


def read_config(config: str | Path | Config) -> Config:
    return load(config, tolerant=True)


def run(
    config: str | Path | Config = "abreport.toml",
    as_of: date | str | None = None,
    *,
    out: str | Path | None = None,
    only: str | Iterable[str] = (),
    formats: str | Iterable[str] = FORMATS,
    since: date | str | None = None,
    frames: Mapping[str, Any] | None = None,
    progress: Callable[[str], None] = lambda step: None,
    on_night: Callable[[Night], None] = lambda night: None,
    on_fault: Callable[[Fault], None] = lambda fault: None,
) -> Night:
    """Run the night of `as_of` (default: yesterday), after each night from `since`, and return it.

    `frames` gives pandas or polars frames by source name. Each stands in for that source's `path`, `database` or `sql`,
    or is its rows if it says `frame = true`.

    A fault costs only what it touches, and raises nothing: an experiment whose data or config cannot be read has
    the verdict `error`. Each fault is logged, and `on_fault` is told of it. `progress` is told each step as it
    starts, and `on_night` each night once it is stored.
    """
    config = with_frames(read_config(config), frames or {})
    nights, only, formats = days(since, as_of, config), _parse_only(only, config), _parse_formats(formats)
    _check_theme(formats, config)
    with open_store(config, out) as store, Programme(config, store) as programme:
        for day in nights:
            step, faults = _with_date(progress, day), _FaultLog(on_fault)
            roster = programme.roster(day)
            for fault in roster.faults:
                faults(fault)
            for name in only if day == nights[-1] else ():
                require("experiment", name, [*roster.config.experiments, *roster.set_aside], "--only")
            past = Past(store, roster.config, day, only)
            dated = [name for name in past.due if name not in roster.undated]
            aggregates = {**roster.undated, **_aggregate(programme.aggregator, dated, day, step)}
            step("Weighing the evidence")
            measured = _measure(past, aggregates)
            results = {name: _judge(past, name, aggregates[name], measured.get(name), faults) for name in past.due}
            night = roster.completed(past.night(results))
            step("Writing the reports")
            others = [fault for fault in store.faults(day) if only and fault.experiment not in (None, *only)]
            store.save(night, _pages(store, past, night, formats, faults), _actions(night))
            if day == nights[-1] and "html" in formats:
                _publish_archive(store, roster.config, nights, faults)
            store.save_faults(day, [*(fault for fault in others if fault not in faults.all), *faults.all])
            on_night(night)
    return night


def log_night(night: Night, config: Config, out: Path | None) -> None:
    experiments = [each for each in night.experiments if not each.carried]
    folder = location(config, out) / str(night.as_of)
    log.info("Night of %s: %s. Written to %s", night.as_of, tally(experiments), folder)


def print_digest(night: Night) -> None:
    from pipeline.report.isolation import presentable
    from pipeline.report.terminal import print_night

    print_night(presentable(night, lambda fault: log.error("%s", fault)))


@dataclass
class _FaultLog:
    """Collects one night's faults. Calling it with a new fault logs that fault and passes it to `on_fault`."""

    on_fault: Callable[[Fault], None]
    all: list[Fault] = field(default_factory=list)

    def __call__(self, fault: Fault) -> None:
        if fault not in self.all:
            log.error("%s", fault)
            self.all.append(fault)
            self.on_fault(fault)


def _aggregate(
    aggregator: Aggregator, names: list[str], day: date, step: Callable[[str], None]
) -> Mapping[str, Aggregates | Exception]:
    """Aggregate the experiments. After an unexpected exception, retry each alone so that a bug fails only its own."""
    try:
        return aggregator.aggregate(names, day, step) if names else {}
    except Exception as error:
        # DuckDB turns Ctrl-C into an error of its own.
        is_interrupt = isinstance(error.__cause__ or error.__context__, KeyboardInterrupt)
        if is_interrupt or isinstance(error, AbreportError | OSError):
            raise
        if len(names) == 1:
            # A driver's message may quote a login or a key, so the fault reports only where it was raised.
            return {names[0]: bug(error, with_message=False)}
    return {name: _aggregate(aggregator, [name], day, step)[name] for name in names}


def _measure(past: Past, aggregates: Mapping[str, Aggregates | Exception]) -> Mapping[str, Measurements]:
    """Measure all experiments together. After a bug it returns nothing, and `_judge` then measures each alone."""
    counted = {name: each for name in past.due if isinstance(each := aggregates[name], Aggregates)}
    try:
        return measure_experiments(past.config, counted, {name: past.histories[name].state for name in counted})
    except Exception as error:
        log.warning("The experiments are measured one by one. %s", bug(error))
        return {}


def _judge(
    past: Past, name: str, aggregates: Aggregates | Exception, measured: Measurements | None, faults: _FaultLog
) -> ExperimentResult:
    """Return one experiment's result for the night, recording any error as a fault in place of raising it."""
    if isinstance(aggregates, Exception):
        return _without_new_numbers(past, name, aggregates, faults)
    history = past.histories[name]
    try:
        result = history.counted(
            analyse(past.config, name, aggregates, history.state, measured), is_whole=not aggregates.broken
        )
    except Exception as error:
        return _without_new_numbers(past, name, error, faults)
    if lost := [error for extra, error in aggregates.broken.items() if history.would_lose(extra)]:
        return _without_new_numbers(past, name, lost[0], faults)
    for extra, cause in () if result.carried else aggregates.broken.items():
        faults(Fault.of(cause, "metric", f"{name} has no numbers for {extra} on {past.day}.", name))
    return result


def _without_new_numbers(past: Past, name: str, error: Exception, faults: _FaultLog) -> ExperimentResult:
    """Return the result of an experiment that failed tonight: its stored numbers if they may stand, else an error."""
    history = past.histories[name]
    if isinstance(error, DataError) and name not in past.only and (settled := history.settled()):
        log.warning("%s ends on its stored numbers, since it cannot be counted again. %s", name, error)
        return settled
    if kept := history.kept():
        faults(Fault.of(error, "rerun", f"{name} keeps its stored numbers for {past.day}.", name))
        return kept
    faults(Fault.of(error, "result", f"{name} has no result for {past.day}.", name))
    return history.failed(
        failed(past.config, name, error if isinstance(error, AbreportError) else bug(error), past.day, history.state)
    )


def _parse_only(only: str | Iterable[str], config: Config) -> list[str]:
    if not (config.experiments or config.discover):
        raise ConfigError("The config has no experiment, so there is nothing to run. Add an [experiments.NAME] table.")
    names = one_or_many(only)
    if not (config.discover or (config.origin and config.origin.set_aside)):
        for name in names:
            require("experiment", name, config.experiments, "--only")
    return names


def _with_date(progress: Callable[[str], None], day: date) -> Callable[[str], None]:
    return lambda step: progress(f"{day}: {step}")


def _parse_formats(given: str | Iterable[str]) -> tuple[str, ...]:
    words = [word.strip().lower() for word in (given.split(",") if isinstance(given, str) else given)]
    for word in words:
        if word and word not in FORMATS:
            raise ConfigError(f"--format {word!r} is not a format. Choose from {','.join(FORMATS)}.")
    return tuple(name for name in FORMATS if name in words)


def _check_theme(formats: tuple[str, ...], config: Config) -> None:
    """Refuse a missing logo or template folder before the work, not after it."""
    if {"html", "md"} & set(formats):
        from pipeline.report.rendering.theme import theme

        theme(config)


def _pages(store: Store, past: Past, night: Night, formats: tuple[str, ...], faults: _FaultLog) -> dict[str, bytes]:
    if not set(formats) - {"json"}:
        return {}
    from pipeline.report.pages import night_files
    from pipeline.report.surroundings import Surroundings

    tonight = {each.name for each in night.experiments}
    left = [each for each in past.removed if each.name not in tonight and not (closure(each) or each.is_discovered)]
    around = Surroundings(root=store.disk.root, previous=past.previous, latest=past.latest, left=left)
    return night_files(night, formats, past.config, surroundings=around, on_fault=faults)


def _actions(night: Night) -> dict[str, str]:
    """Return the digest's recommendation for each open experiment, which the verdict alone does not determine."""
    return {each.name: headline(each) for each in night.experiments if not each.decision and each.verdict != "error"}


def _publish_archive(store: Store, config: Config, just_run: list[date], faults: _FaultLog) -> None:
    from pipeline.report.pages import archive_files

    best = {day: _best_format(store.folder(day)) for day in store.days}
    try:
        page, addresses = archive_files(store.overview(), config, best, store.actions(), faults)
        store.disk.put_folder(ADDRESSES, addresses, outdated=())
        store.disk.put_file(store.disk.root / "index.html", page)
        mark_superseded(store, [day for day in best if best[day] == "html"], just_run)
    except Exception as error:
        faults(Fault.of(error, "page", "The archive was not brought up to date."))


def _best_format(folder: Path) -> str:
    return next((name for name in ("html", "md") if any(folder.glob(f"index.{name}"))), "json")
