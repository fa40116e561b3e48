"""`pipeline.analyse`: one experiment in a data frame, aggregated and analysed as in a night. Nothing is written."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import date, timedelta
from typing import Any

from pydantic import ValidationError

from pipeline import analysis
from pipeline.aggregation import Aggregator
from pipeline.aggregation.inspection import Inspector, kind_of
from pipeline.config import Config
from pipeline.config.days import day
from pipeline.config.experiment import Experiment
from pipeline.config.faults import ConfigFault, explain, require
from pipeline.config.loading import with_frames
from pipeline.config.rules import broken_rules
from pipeline.config.values import one_or_many
from pipeline.model.errors import ConfigError, DataError
from pipeline.model.kinds import KINDS
from pipeline.model.results import ExperimentResult
from pipeline.sql_rendering import name as quoted
from pipeline.text import numbers

Metrics = str | Iterable[str] | Mapping[str, str | Mapping[str, Any] | None]

_SOURCE, _EXPERIMENT = "data", "analysis"
_SOURCE_KEYS = ("unit", "time", "units", "key", "unit_name", "time_format", "decimal")
_EXPERIMENT_KEYS = tuple(
    key for key in Experiment.model_fields if key not in ("source", "lift_prior", "flag", "length")
)


def analyse(
    frame: Any,
    *,
    variant: str,
    control: object,
    metrics: Metrics,
    running: bool = False,
    as_of: date | str | None = None,
    timezone: str = "UTC",
    **keys: Any,
) -> ExperimentResult:
    """Analyse the experiment in a pandas or polars frame. In a notebook, the result shows as its page.

        analyse(users, variant="group", control="old", metrics=["bought", "revenue"], segments="country")

    Each row is a unit, unless `unit` and `time` name the columns of events, or `units` that of counts.

    `metrics` names columns, and the first is the primary. One of yes and no, or of 0 and 1, is a proportion, and any
    other number is summed for each unit, with an empty value as 0. A mapping gives each metric's kind, or its keys as
    in abreport.toml: {"revenue": {"cap": "99%", "currency": "EUR"}, "rating": "mean"}.

    Other keywords are an experiment's keys, such as `guardrails`, `segments`, `split` and `break_even`. The test is
    taken as finished, unless it is `running` or its `end` is ahead. `as_of` is by default the frame's last day.
    """
    for key in keys:
        require("keyword", key, (*_SOURCE_KEYS, *_EXPERIMENT_KEYS, "running", "as_of", "timezone"), "analyse:")
    keys = _with_percentages({key: value for key, value in keys.items() if value is not None})
    source = {"frame": True} | {key: keys.pop(key) for key in _SOURCE_KEYS if key in keys}
    document: dict[str, Any] = {"timezone": timezone, "sources": {_SOURCE: source}}
    config = _config(document, frame)
    with Aggregator(config) as aggregator:
        inspector = Inspector(config, aggregator.engine)
        extent = inspector.extent(_SOURCE)
        if not extent.rows:
            raise DataError("The frame has no rows.")
        experiment, asked = _experiment(_metric_keys(metrics), keys)
        columns = _FrameColumns(inspector)
        document["metrics"] = {name: columns.metric(name, given) for name, given in asked.items()}
    document["experiments"] = {_EXPERIMENT: experiment | {"variant": variant, "control": _label(control)}}
    config = _config(document, frame)
    last_day = day(as_of or extent.last_day, config, "as_of")
    if not running:
        config = _finished(config, extent.first_day, last_day)

    with Aggregator(config) as aggregator:
        aggregates = aggregator.aggregate([_EXPERIMENT], last_day)[_EXPERIMENT]
    if isinstance(aggregates, DataError):
        raise aggregates
    for error in aggregates.broken.values():
        raise error
    if len(aggregates.variants) < 2:
        raise DataError(f"The column {variant!r} holds no variant to compare with the control, {control!r}.")
    result = analysis.analyse(config, _EXPERIMENT, aggregates)
    first, *others = (result.titles[name] for name in result.units)
    return replace(result, title=keys.get("title") or f"{numbers.listing(others)} against {first}")


def _label(value: object) -> str:
    """Return a variant's name as text, since callers often pass a number or boolean such as control=0."""
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def _with_percentages(keys: Mapping[str, Any]) -> dict[str, Any]:
    """Rewrite a `break_even` or `margin` that is a fraction, such as 0.02, as the config's "2%"."""
    fractions = (key for key in ("break_even", "margin") if isinstance(keys.get(key), float) and abs(keys[key]) < 1)
    return {**keys} | {key: f"{keys[key]:.10%}" for key in fractions}


def _metric_keys(metrics: Metrics) -> dict[str, dict[str, Any]]:
    """Normalise the `metrics` argument to a dict from each metric's name to the config keys given for it."""
    if not isinstance(metrics, Iterable) or hasattr(metrics, "mean"):
        raise ConfigError('metrics: give the names of columns, such as metrics=["bought", "revenue"]')
    asked: dict[str, dict[str, Any]] = {}
    for name, given in (metrics if isinstance(metrics, Mapping) else dict.fromkeys(one_or_many(metrics))).items():
        if not isinstance(given, str | Mapping | None):
            raise ConfigError(f'metrics.{name}: give a kind, such as "sum", or keys, such as {{"cap": "99%"}}')
        asked[str(name)] = {"kind": given} if isinstance(given, str) else _with_percentages(given or {})
    if not asked:
        raise ConfigError('metrics: name at least one column, such as metrics="bought"')
    return asked


def _experiment(
    asked: dict[str, dict[str, Any]], keys: dict[str, Any]
) -> tuple[dict[str, Any], dict[str, dict[str, Any]]]:
    """Return the experiment's config keys, and those of every metric named in `metrics`, a role or a ratio."""
    primary = keys.get("primary", next(iter(asked)))
    guardrails = one_or_many(keys.get("guardrails", ()))
    others = dict.fromkeys([*asked, *one_or_many(keys.get("secondary", ()))])
    secondary = [name for name in others if name not in (primary, *guardrails)]
    parts = [given[side] for given in asked.values() for side in ("numerator", "denominator") if side in given]
    experiment = keys | {"source": _SOURCE, "primary": primary, "guardrails": guardrails, "secondary": secondary}
    if "segments" in keys:
        experiment["segments"] = one_or_many(keys["segments"])
    for key in ("split", "titles"):
        if isinstance(keys.get(key), Mapping):
            experiment[key] = {_label(name): value for name, value in keys[key].items()}
    if isinstance(keys.get("trigger"), Mapping):
        experiment["trigger"] = {"source": _SOURCE, **keys["trigger"]}
    return experiment, {str(name): asked.get(name, {}) for name in (primary, *guardrails, *secondary, *parts)}


class _FrameColumns:
    """Infers metric definitions from the types and values of the frame's columns."""

    def __init__(self, inspector: Inspector) -> None:
        self._inspector = inspector
        self._kinds = {name: kind_of(kind) for name, kind in inspector.engine.describe(_SOURCE).columns.items()}

    def metric(self, name: str, given: dict[str, Any]) -> dict[str, Any]:
        """Complete the given keys of a metric from the column that has the metric's name."""
        if "numerator" in given or "denominator" in given:
            return {"kind": "ratio"} | given
        keys = {"source": _SOURCE} | given
        holds_counts = bool(self._inspector.config.sources[_SOURCE].units)
        implied = {"steps": "funnel", "q": "quantile", "value": "proportion" if holds_counts else "sum"}
        kind = given.get("kind") or next((kind for key, kind in implied.items() if key in given), None)
        if kind is None and "where" in given and name not in self._kinds:
            kind = "proportion"
        if kind is not None:
            keys["kind"] = kind
            if str(kind) not in KINDS or "value" in given or "steps" in given:
                return keys
            if "where" in given and not holds_counts and "value" not in KINDS[kind].required:
                return keys
        if kind == "count" and name not in self._kinds:
            return keys

        require("column", name, self._kinds, "metrics")
        column, holds = quoted(name), self._kinds[name]
        if holds == "text" and self._holds_for_all(f"lower(trim({column})) in ('yes', 'no', 'true', 'false', '')"):
            column, holds = f"(nullif(lower(trim({column})), '') in ('yes', 'true'))", "yes/no"
        if holds not in ("yes/no", "number", "whole number") and (not kind or KINDS[kind].value_type == "numbers"):
            raise ConfigError(
                f"metrics {name!r}: this column holds {holds} values, not numbers or yes and no. Convert it, or say "
                f"""which rows count, such as metrics={{"converted": {{"where": "{name} = 'won'"}}}}."""
            )
        if kind == "count":
            raise ConfigError(f'metrics {name!r}: a count counts rows. To add up this column, write "sum".')
        number = f"cast({column} as integer)" if holds == "yes/no" else column
        if holds_counts:
            return {"kind": "proportion", "value": number} | keys
        kind = kind or ("proportion" if "cap" not in given and self._holds_for_all(f"{number} in (0, 1)") else "sum")
        if "value" in KINDS[kind].required:
            return keys | {"kind": kind, "value": number}
        hit = column if holds == "yes/no" else f"{column} <> 0"
        return keys | {"kind": kind, "where": f"({given['where']}) and {hit}" if "where" in given else hit}

    def _holds_for_all(self, condition: str) -> bool:
        """Return whether the SQL condition is true or null in every row."""
        return not any(self._inspector.matching(_SOURCE, [f"not ({condition})"]).values())


def _config(document: dict[str, Any], frame: Any) -> Config:
    def refusal(faults: Iterable[ConfigFault]) -> ConfigError:
        # The caller passed keywords, so the messages leave out the names of the config's tables.
        lines = (fault.describe(document) for fault in faults)
        prefixes = f"experiments.{_EXPERIMENT}.", f"sources.{_SOURCE}."
        return ConfigError("\n".join(line.removeprefix(prefixes[0]).removeprefix(prefixes[1]) for line in lines))

    try:
        config = Config.model_validate(document)
    except ValidationError as error:
        raise refusal(explain(error)) from None
    experiments = {name: experiment.respelt() for name, experiment in config.experiments.items()}
    config = with_frames(config.with_experiments(experiments), {_SOURCE: frame})
    if faults := broken_rules(config):
        raise refusal(faults)
    return config


def _finished(config: Config, first_day: date | None, last_day: date) -> Config:
    """Set a missing `end` to the last day of entry for which the deciding metrics' windows have closed."""
    experiment = config.experiments[_EXPERIMENT]
    wait = max(config.wait(metric) for metric in (experiment.primary, *experiment.guardrails))
    end = last_day - timedelta(math.ceil(wait / timedelta(1)))
    if experiment.end or end < (experiment.start or first_day or end):
        return config
    return config.with_experiments({_EXPERIMENT: experiment.model_copy(update={"end": end})})
