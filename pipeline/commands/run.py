"""The nightly job: from the sources to a dated folder of results and pages."""

import logging
from collections.abc import Callable, Iterable
from datetime import date
from pathlib import Path

from pipeline.aggregation import Warehouse
from pipeline.analysis import analyse, failed
from pipeline.config import Config, load
from pipeline.config.days import days
from pipeline.config.faults import require
from pipeline.history.past import Past
from pipeline.history.store import Store, location, open_store
from pipeline.model.aggregates import Aggregates
from pipeline.model.errors import ConfigError, DataError
from pipeline.model.results import ExperimentResult, Night
from pipeline.text.verdicts import tally

log = logging.getLogger("abreport")


FORMATS = ("json", "csv", "html", "md")


def read_config(config: str | Path | Config) -> Config:
    return config if isinstance(config, Config) else load(config)


def run(
    config: str | Path | Config = "abreport.toml",
    as_of: date | str | None = None,
    *,
    out: str | Path | None = None,
    only: str | Iterable[str] = (),
    formats: str | Iterable[str] = FORMATS,
    since: date | str | None = None,
    progress: Callable[[str], None] = lambda step: None,
    on_night: Callable[[Night], None] = lambda night: None,
) -> Night:
    """Run the night of `as_of` (default: yesterday), after each night from `since`, and return it.

    An experiment whose data cannot be read has the verdict `error`; it raises nothing. `progress` is told each step as
    it starts, and `on_night` each night once it is stored.
    """
    config = read_config(config)
    nights, only, formats = days(since, as_of, config), _chosen(only, config), _parse_formats(formats)
    _check_theme(formats, config)
    with open_store(config, out) as store, Warehouse(config) as warehouse:
        for day in nights:
            step = _dated(progress, day)
            past = Past(store, config, day, only)
            aggregates = warehouse.aggregate(past.due, day, step) if past.due else {}
            step("Weighing the evidence")
            night = past.night({name: _judge(past, name, aggregates[name], day) for name in past.due})
            step("Writing the reports")
            _publish_night(store, night, formats, config)
            on_night(night)
        _publish_archive(store, formats, config)
    return night


def log_night(night: Night, config: Config, out: Path | None, only: Iterable[str]) -> list[str]:
    """Say what was stored. Gives the experiments that were run and have no result."""
    experiments = [each for each in night.experiments if not each.carried]
    folder = location(config, out) / str(night.as_of)
    log.info("Night of %s: %s. Written to %s", night.as_of, tally(experiments), folder)
    without_result = [each for each in experiments if each.verdict == "error" and (not only or each.name in only)]
    for each in without_result:
        log.error("%s has no result for %s. %s", each.name, night.as_of, each.reason)
    return [each.name for each in without_result]


def print_digest(night: Night) -> None:
    from pipeline.report.terminal import print_night

    print_night(night)


def _judge(past: Past, name: str, aggregates: Aggregates | DataError, day: date) -> ExperimentResult:
    if isinstance(aggregates, DataError):
        return failed(past.config, name, aggregates, day)
    return analyse(past.config, name, aggregates, past.earlier(name))


def _chosen(only: str | Iterable[str], config: Config) -> list[str]:
    if not config.experiments:
        raise ConfigError("The config has no experiment, so there is nothing to run. Add an [experiments.NAME] table.")
    names = [only] if isinstance(only, str) else list(only)
    for name in names:
        require("experiment", name, config.experiments, "--only")
    return names


def _dated(progress: Callable[[str], None], day: date) -> Callable[[str], None]:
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
        from pipeline.report.theme import theme

        theme(config)


def _publish_night(store: Store, night: Night, formats: tuple[str, ...], config: Config) -> None:
    pages: dict[str, bytes] = {}
    if set(formats) - {"json"}:
        from pipeline.report.pages import night_files

        pages = night_files(night, formats, config)
    store.save(night, pages)


def _publish_archive(store: Store, formats: tuple[str, ...], config: Config) -> None:
    if "html" in formats:
        from pipeline.report.pages import archive_page

        best = {day: _best_format(store.folder(day)) for day in store.days}
        store.disk.put_file(store.disk.root / "index.html", archive_page(store.overview(), config, best))


def _best_format(folder: Path) -> str:
    return next((name for name in ("html", "md") if any(folder.glob(f"index.{name}"))), "json")
