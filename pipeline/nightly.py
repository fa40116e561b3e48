"""The nightly job: from the sources to a dated folder of results and pages."""

from collections.abc import Callable, Iterable
from datetime import date
from pathlib import Path

from pipeline.aggregates import Aggregates
from pipeline.aggregation import Warehouse
from pipeline.analysis import analyse, failed
from pipeline.config import Config, load
from pipeline.config.faults import require
from pipeline.errors import ConfigError, DataError
from pipeline.history.days import days
from pipeline.history.past import Past
from pipeline.history.publishing import FORMATS, check_look, parse_formats, publish_archive, publish_night
from pipeline.history.store import open_store
from pipeline.results import ExperimentResult, Night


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
    config = config if isinstance(config, Config) else load(config)
    nights, only, formats = days(since, as_of, config), _chosen(only, config), parse_formats(formats)
    check_look(formats, config)
    with open_store(config, out) as store, Warehouse(config) as warehouse:
        for day in nights:
            step = _dated(progress, day)
            past = Past(store, config, day, only)
            aggregates = warehouse.aggregate(past.due, day, step) if past.due else {}
            step("Weighing the evidence")
            night = past.night({name: _judge(past, name, aggregates[name], day) for name in past.due})
            step("Writing the reports")
            publish_night(store, night, formats, config)
            on_night(night)
        publish_archive(store, formats, config)
    return night


def _judge(past: Past, name: str, aggregates: Aggregates | DataError, day: date) -> ExperimentResult:
    if isinstance(aggregates, DataError):
        return failed(past.config, name, aggregates, day)
    return analyse(past.config, name, aggregates, standing=past.stands(name))


def _chosen(only: str | Iterable[str], config: Config) -> list[str]:
    if not config.experiments:
        raise ConfigError("The config has no experiment, so there is nothing to run. Add an [experiments.NAME] table.")
    names = [only] if isinstance(only, str) else list(only)
    for name in names:
        require("experiment", name, config.experiments, "--only")
    return names


def _dated(progress: Callable[[str], None], day: date) -> Callable[[str], None]:
    return lambda step: progress(f"{day}: {step}")
