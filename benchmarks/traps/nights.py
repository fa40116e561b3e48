"""An experiment's rows in memory, and its result on each night. The aggregates are worked out here, without SQL."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from typing import Any
from unittest.mock import patch

import numpy as np

from pipeline.aggregation.census import Census
from pipeline.aggregation.volumes import tallies
from pipeline.analysis import analyse
from pipeline.config import Config
from pipeline.model.aggregates import (
    OUTCOMES,
    Aggregates,
    Cohorts,
    Counts,
    Floats,
    MetricAggregates,
    Moments,
    Segment,
    SourceSpan,
)
from pipeline.model.results import ExperimentResult
from pipeline.model.state import ExperimentState
from pipeline.model.volumes import FilterVolume, SourceVolume, Tally, Volumes

START = date(2026, 3, 1)


@dataclass(frozen=True)
class Events:
    """The rows of one source. Times are in days from the start."""

    unit: Counts
    at: Floats
    amount: Floats
    arrives: Floats
    refunded: Floats
    """The time at which a row stops matching the metric's filter."""

    def where(self, is_kept: np.ndarray) -> "Events":
        return Events(*(column[is_kept] for column in vars(self).values()))


@dataclass(frozen=True)
class Trial:
    entered_at: Floats
    arm: Counts
    sources: dict[str, Events]
    metrics: dict[str, dict[str, Any]]
    """The config's table of metrics. The primary is `main`, and any guardrail is `errors`."""
    days: int
    """The days of entry."""
    nights: Iterable[int]
    seen_from: int = 1
    """The first night on which the rows can reveal the trap. Earlier wins are not counted."""
    keys: dict[str, Any] = field(default_factory=dict)

    @property
    def document(self) -> dict[str, Any]:
        experiment = {"source": "exposures", "variant": "variant", "control": "old", "primary": "main"}
        experiment |= {"start": START, "end": day(self.days - 1), "guardrails": ["errors"] * ("errors" in self.metrics)}
        return {
            "sources": {name: {"path": name, "unit": "user", "time": "ts"} for name in ("exposures", *self.sources)},
            "metrics": {
                name: keys | ({"lookback": False} if "source" in keys else {}) for name, keys in self.metrics.items()
            },
            "experiments": {"test": experiment | self.keys},
        }


def day(number: float) -> date:
    return START + timedelta(int(number))


def read(trial: Trial) -> Iterator[tuple[int, ExperimentResult]]:
    """Yield each night and its result. Each night gets the state that the one before it left."""
    config, state = Config.model_validate(trial.document), ExperimentState()
    # The forecast and the worth take most of a night's time, and move no verdict here.
    with (
        patch("pipeline.analysis.experiment.forecast", return_value=None),
        patch("pipeline.analysis.experiment.appraise", side_effect=lambda result, *_: result),
    ):
        for night in trial.nights:
            result = analyse(config, "test", aggregates(trial, config, night), state)
            sound = state.sound if result.verdict == "invalid" else result
            state = ExperimentState(plan=result.plan, seen=result, comparable=result, sound=sound)
            yield night, result


def _moments(groups: Counts, shape: tuple[int, ...], values: Floats) -> Moments:
    """Return the moments of groups, from each unit's group and its values [outcome, unit]."""

    def sums(weights: Floats | None) -> Floats:
        return np.bincount(groups, weights, int(np.prod(shape))).reshape(shape).astype(float)

    n = sums(None)
    mean = np.stack([sums(each) for each in values], -1) / np.maximum(n, 1)[..., None]
    products = np.stack([np.stack([sums(one * other) for other in values], -1) for one in values], -1)
    return Moments(
        OUTCOMES[: len(values)], n, mean, products - n[..., None, None] * mean[..., None] * mean[..., None, :]
    )


def _totals(kind: str, rows: Events, units: int) -> Floats:
    totals = np.bincount(rows.unit, rows.amount if kind == "sum" else None, units).astype(float)
    return np.minimum(totals, 1) if kind == "proportion" else totals


def aggregates(trial: Trial, config: Config, night: int) -> Aggregates:
    """Return the aggregates of the first `night` days, as the SQL would. A test compares the two."""
    days, units, entry_day = min(night, trial.days), len(trial.arm), trial.entered_at.astype(int)
    has_entered = entry_day < days
    entered = np.bincount((trial.arm * days + entry_day)[has_entered], minlength=2 * days).reshape(2, days)
    census = Census([day(each) for each in range(days)], np.zeros(days, int), entered, {}, {}, 0, 0)
    metrics, filters, cohorts, periods, sources = {}, [], {}, {}, {}
    for name in config.experiments["test"].roles:
        window = config.wait(name) / timedelta(1)
        followed_until = min(night, days + window)
        values, by_period = [], []
        for part_name, part in zip(config.part_names(name), config.parts(name), strict=True):
            every = trial.sources[part.source or ""]
            every = every.where((every.arrives < night) & (every.at >= 0))
            rows = every.where(has_entered[every.unit] & (every.at < followed_until) & (every.refunded >= night))
            age = rows.at - trial.entered_at[rows.unit]
            rows, age = rows.where(age >= 0), age[age >= 0]
            is_in_window = age < window if window else np.ones(len(age), bool)
            values.append(_totals(part.kind, rows.where(is_in_window), units))
            by_period.append((part.kind, rows, age))
            volume = FilterVolume(metric=name, part=part_name, source=part.source or "", counted_from=START)
            volume = replace(volume, counted_through=day(days + window - 1))
            volume, cohorts[volume.key] = _counted(volume, trial, census, night, rows, is_in_window, part.kind == "sum")
            daily = tuple(np.bincount(every.at.astype(int), minlength=night)[:night].tolist())
            matched = tuple(
                np.bincount(every.at[every.refunded >= night].astype(int), minlength=night)[:night].tolist()
            )
            filters.append(replace(volume, matched=matched, matched_in_all=sum(matched)))
            sources[volume.source] = SourceVolume(
                rows=daily, counted_from=START, counted_through=volume.counted_through
            )
        is_closed = has_entered & (trial.entered_at + window <= night)
        by_day = _moments((trial.arm * days + entry_day)[is_closed], (2, days), np.array(values)[:, is_closed])
        metrics[name] = MetricAggregates(Segment((None,), by_day.pool(1)[:, None, None]), by_day)
        if name == "main":
            periods = _periods(trial, by_period, has_entered, int(followed_until) - 1)
    daily = tuple(np.pad(entered.sum(0), (0, night - days)).tolist())
    sources["exposures"] = SourceVolume(rows=daily, counted_from=START, counted_through=day(days - 1))
    return Aggregates(
        as_of=day(night - 1),
        variants=("old", "new"),
        weights=np.full((2, 1), 0.5),
        days=tuple(census.days),
        phase_of_day=census.phase_of_day,
        entered=entered,
        metrics=metrics,
        sources=dict.fromkeys(sources, SourceSpan(last_day=day(night - 1))),
        volumes=Volumes(first_day=START, last_day=day(night - 1), sources=sources, filters=tuple(filters)),
        cohorts=cohorts,
        periods=periods,
    )


def _counted(
    volume: FilterVolume,
    trial: Trial,
    census: Census,
    night: int,
    rows: Events,
    is_in_window: np.ndarray,
    has_amount: bool,
) -> tuple[FilterVolume, Cohorts]:
    """Return a filter's volumes and cohorts, by building the table that sql/volumes/by_day.sql would return."""
    shape = (2, len(census.days), night, 2)
    keys = (trial.arm[rows.unit], trial.entered_at[rows.unit].astype(int), rows.at.astype(int), is_in_window)
    cell, amount = np.ravel_multi_index(keys, shape), rows.amount * has_amount
    starts_day = np.zeros(len(cell))
    starts_day[np.unique(rows.unit * night + keys[2], return_index=True)[1]] = 1
    columns = (None, 0 * amount, 0 * amount, starts_day, 0 * amount, 0 * amount, amount, amount**2)
    sums = np.array([np.bincount(cell, each, int(np.prod(shape))) for each in columns], float)
    filled = np.flatnonzero(sums[0])
    places = np.array(np.unravel_index(filled, shape)).T + np.array([0, 1, 1, 0]) * START.toordinal()
    table = np.hstack([places, sums[:, filled].T])
    by_day, usual = tallies.by_day(table, census, START, night, volume.counted_through)
    counted = rows.unit[is_in_window]
    in_all, active = (np.bincount(trial.arm[each], minlength=2) for each in (counted, np.unique(counted)))
    total = Tally(rows=tuple(zip(in_all.tolist())), units=tuple(zip(active.tolist()))) if len(counted) else Tally()
    cohorts = tallies.cohorts(table, census, START, census.days[-1], min(day(night - 1), volume.counted_through))
    return replace(volume, by_day=by_day, usual=usual, total=total), cohorts


def _periods(
    trial: Trial, parts: list[tuple[str, Events, Floats]], has_entered: np.ndarray, last_day: int
) -> dict[int, Moments]:
    periods, units = {}, len(trial.arm)
    for length in (7,) if last_day >= 14 else (7, 1):
        count = last_day // length
        complete = has_entered & (last_day - trial.entered_at.astype(int) >= length * np.arange(1, count + 1)[:, None])
        period, unit = np.nonzero(complete)
        values = [
            _totals(kind, replace(rows, unit=(age // length).astype(int) * units + rows.unit), count * units)
            for kind, rows, age in parts
        ]
        if count:
            own = np.array([each[period * units + unit] for each in values])
            periods[length] = _moments(trial.arm[unit] * count + period, (2, count, 1), own)
    return periods
