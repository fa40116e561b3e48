"""python -m benchmarks.statistics: the CPU time that a night's analysis takes for 10,000 result rows."""

import gc
import time
from datetime import date, timedelta
from typing import Any

import numpy as np

from pipeline.analysis import analyse, measure_experiments
from pipeline.config import Config
from pipeline.model.aggregates import Aggregates, MetricAggregates, Moments, QuantileBounds, Segment
from pipeline.model.state import FIRST_NIGHT

ROWS = 10_000
DAYS = 28
VALUES = 20
START = date(2026, 3, 1)

METRICS: dict[str, dict[str, Any]] = {
    "conversion": {"kind": "proportion"},
    "errors": {"kind": "proportion", "better": "lower"},
    "orders": {"kind": "count"},
    "revenue": {"kind": "sum", "value": "amount"},
    "views": {"kind": "count", "lookback": "14d"},
    "basket": {"kind": "ratio", "source": None, "numerator": "revenue", "denominator": "orders"},
    "load": {"kind": "quantile", "value": "ms", "q": 0.9, "better": "lower"},
}


def _moments(chance: np.random.Generator, name: str, n: np.ndarray) -> Moments:
    """Groups of n units. The means are drawn, and the variances are what they are expected to be."""
    if METRICS[name]["kind"] == "proportion":
        mean = chance.binomial(n, 0.1 if name == "conversion" else 0.005) / n
        return Moments(("value",), n * 1.0, mean[..., None], (n * mean * (1 - mean))[..., None, None])
    columns, mean, covariance = {
        "orders": (("value",), [0.3], [[0.6]]),
        "revenue": (("value",), [9.0], [[3600.0]]),
        "views": (("value", "value_before"), [5.0, 9.0], [[80, 90], [90, 250]]),
        "basket": (("value", "denominator"), [9.0, 0.3], [[3600, 30], [30, 0.6]]),
        "load": (("value", "denominator"), [2.7, 3.0], [[6.9, 7.2], [7.2, 8.0]]),
    }[name]
    noise = chance.multivariate_normal(np.zeros(len(mean)), covariance, n.shape) / np.sqrt(n)[..., None]
    return Moments(columns, n * 1.0, np.abs(mean + noise), (n - 1.0)[..., None, None] * np.array(covariance))


def _slices(chance: np.random.Generator, name: str, values: tuple[str | None, ...], moments: Moments) -> Segment:
    if METRICS[name]["kind"] != "quantile":
        return Segment(values, moments)
    error = 1000 / np.sqrt(moments.n)
    estimate = chance.normal(2000, error)
    return Segment(
        values,
        moments,
        QuantileBounds(estimate, estimate - 2 * error, estimate + 2 * error, 0 * error, estimate[..., 0]),
    )


def _metric_names(copies: int) -> dict[str, str]:
    """Each metric's name, and which of METRICS it is a copy of."""
    return {f"{name}{copy or ''}": name for copy in range(copies) for name in METRICS}


def _aggregates(chance: np.random.Generator, variants: int, units: int, segments: int, copies: int) -> Aggregates:
    entered = chance.poisson(units / variants / DAYS, (variants, DAYS))
    shares = 1 / np.arange(1, VALUES + 1) / np.log(2 * VALUES)
    metrics = {}
    for metric, name in _metric_names(copies).items():
        by_day = _moments(chance, name, entered)
        sizes = chance.poisson(units / variants * shares, (segments, variants, VALUES))[..., None]
        values = tuple(map(str, range(VALUES)))
        cut = {f"s{i}": _slices(chance, name, values, _moments(chance, name, n)) for i, n in enumerate(sizes)}
        metrics[metric] = MetricAggregates(_slices(chance, name, (None,), by_day.pool(1)[:, None, None]), by_day, cut)
    days = tuple(START + timedelta(days=day) for day in range(DAYS))
    names, weights = tuple("abcd"[:variants]), np.full((variants, 1), 1 / variants)
    return Aggregates(days[-1], names, weights, days, np.zeros(DAYS, int), entered, metrics)


def _config(break_even: str, experiments: list[str], copies: int) -> Config:
    names, guardrails = _metric_names(copies), ["errors", "load"]
    secondary = [metric for metric in names if metric not in ("conversion", *guardrails)]
    experiment: dict[str, Any] = {"source": "events", "variant": "variant", "control": "a", "break_even": break_even}
    experiment |= {"primary": "conversion", "guardrails": guardrails, "secondary": secondary}
    return Config.model_validate(
        {
            "sources": {"events": {"path": "events.parquet", "unit": "id", "time": "at"}},
            "metrics": {metric: {"source": "events"} | METRICS[name] for metric, name in names.items()},
            "experiments": dict.fromkeys(experiments, experiment),
        }
    )


def _night(
    variants: int, units: int, segments: int, break_even: str, copies: int
) -> tuple[Config, dict[str, Aggregates]]:
    chance, each = np.random.default_rng(0), (variants - 1) * len(METRICS) * copies * (1 + segments * VALUES)
    names = [f"test_{number}" for number in range(-(-ROWS // each))]
    night = {name: _aggregates(chance, variants, units, segments, copies) for name in names}
    return _config(break_even, names, copies), night


def _count_rows(config: Config, night: dict[str, Aggregates]) -> int:
    measured = measure_experiments(config, night, dict.fromkeys(night, FIRST_NIGHT))
    return sum(len(analyse(config, name, night[name], FIRST_NIGHT, measured[name]).results) for name in night)


def main() -> None:
    # As the command line sets it.
    gc.set_threshold(200_000)
    print("| variants | units | segments | break-even | metrics | experiments | rows | CPU seconds |")
    print("| --: " * 8 + "|")
    for variants, units, segments, break_even, copies in (
        (2, 400_000, 2, "0%", 1),
        (3, 400_000, 2, "0%", 1),
        (3, 400_000, 2, "1%", 1),
        (3, 20_000, 2, "1%", 1),
        (3, 100_000_000, 2, "1%", 1),
        (2, 400_000, 0, "0%", 1),
        (2, 400_000, 0, "0%", 7),
        (3, 400_000, 0, "0%", 7),
        (2, 400_000, 0, "0%", 70),
    ):
        config, night = _night(variants, units, segments, break_even, copies)
        started = time.process_time()
        rows = _count_rows(config, night)
        seconds = time.process_time() - started
        shape = f"{variants} | {units:,} | {segments} | {break_even} | {len(METRICS) * copies} | {len(night):,}"
        print(f"| {shape} | {rows:,} | {seconds:.2f} |")


if __name__ == "__main__":
    main()
