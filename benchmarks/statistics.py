"""python -m benchmarks.statistics: the CPU time that `analyse` takes for 10,000 result rows, segments included."""

import time
from datetime import date, timedelta
from typing import Any

import numpy as np

from pipeline.analysis import analyse
from pipeline.config import Config
from pipeline.model.aggregates import Aggregates, MetricAggregates, Moments, QuantileBounds, Segment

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


def _aggregates(chance: np.random.Generator, variants: int, units: int, segments: int) -> Aggregates:
    entered = chance.poisson(units / variants / DAYS, (variants, DAYS))
    shares = 1 / np.arange(1, VALUES + 1) / np.log(2 * VALUES)
    metrics = {}
    for name in METRICS:
        by_day = _moments(chance, name, entered)
        sizes = chance.poisson(units / variants * shares, (segments, variants, VALUES))[..., None]
        values = tuple(map(str, range(VALUES)))
        cut = {f"s{i}": _slices(chance, name, values, _moments(chance, name, n)) for i, n in enumerate(sizes)}
        metrics[name] = MetricAggregates(_slices(chance, name, (None,), by_day.pool(1)[:, None, None]), by_day, cut)
    days = tuple(START + timedelta(days=day) for day in range(DAYS))
    names, weights = tuple("abcd"[:variants]), np.full((variants, 1), 1 / variants)
    return Aggregates(days[-1], names, weights, days, np.zeros(DAYS, int), entered, metrics)


def _config(break_even: str) -> Config:
    experiment = {"source": "events", "variant": "variant", "control": "a", "break_even": break_even}
    experiment |= {"primary": "conversion", "guardrails": ["errors", "load"], "secondary": list(METRICS)[2:6]}
    return Config.model_validate(
        {
            "sources": {"events": {"path": "events.parquet", "unit": "id", "time": "at"}},
            "metrics": {name: {"source": "events"} | keys for name, keys in METRICS.items()},
            "experiments": {"test": experiment},
        }
    )


def main() -> None:
    chance = np.random.default_rng(0)
    print(
        "| variants | units | segments | break-even | experiments | rows | CPU seconds |", "| --: " * 7 + "|", sep="\n"
    )
    for variants, units, segments, break_even in (
        (2, 400_000, 2, "0%"),
        (3, 400_000, 2, "0%"),
        (3, 400_000, 2, "1%"),
        (3, 20_000, 2, "1%"),
        (3, 100_000_000, 2, "1%"),
        (2, 400_000, 0, "0%"),
    ):
        config, rows = _config(break_even), 0
        each = (variants - 1) * len(METRICS) * (1 + segments * VALUES)
        # Without segments, 10,000 rows would be 1,400 experiments. A hundred show the cost of each.
        night = [_aggregates(chance, variants, units, segments) for _ in range(min(-(-ROWS // each), 100))]
        started = time.process_time()
        for aggregates in night:
            rows += len(analyse(config, "test", aggregates).results)
        seconds = time.process_time() - started
        print(f"| {variants} | {units:,} | {segments} | {break_even} | {len(night)} | {rows:,} | {seconds:.2f} |")


if __name__ == "__main__":
    main()
