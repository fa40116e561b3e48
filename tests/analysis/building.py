"""A config and aggregates for one experiment, made without SQL."""

from dataclasses import replace
from datetime import date, timedelta

import numpy as np

from pipeline.analysis import analyse
from pipeline.config import Config
from pipeline.model.aggregates import Aggregates, MetricAggregates, Segment, SourceSpan
from pipeline.model.results import ExperimentResult, Night
from pipeline.model.results_json import dump, parse
from pipeline.model.state import ExperimentState
from tests.stats.units import cuts, moments, ranks, stack

START = date(2026, 3, 1)
END = date(2026, 3, 28)

METRICS = {
    "bought": {"kind": "proportion", "title": "Conversion"},
    "week": {"kind": "proportion", "window": "7d", "title": "First-week conversion"},
    "spend": {"kind": "sum", "value": "amount", "title": "Revenue", "currency": "EUR"},
    "errors": {"kind": "proportion", "source": "logs", "better": "lower", "title": "Errors"},
    "refunds": {"kind": "proportion", "window": "60d", "better": "lower", "title": "Refunds"},
    "orders": {"kind": "count"},
    "basket": {"kind": "ratio", "source": None, "numerator": "spend", "denominator": "orders"},
    "speed": {"kind": "quantile", "value": "ms", "q": 0.9, "better": "lower"},
}


def march(day):
    return START + timedelta(days=day - 1)


def config(metrics=None, **experiment):
    """`metrics` adds keys to the definitions in METRICS."""
    source = {"path": "rows.csv", "unit": "id", "time": "at"}
    defaults = {"source": "exposures", "variant": "variant", "control": "a", "primary": "bought"}
    defaults |= {"start": START, "end": END, "titles": {"a": "Old", "b": "New"}}
    return Config.model_validate(
        {
            "sources": dict.fromkeys(("exposures", "events", "logs"), source),
            "metrics": {
                name: {"source": "events"} | keys | (metrics or {}).get(name, {}) for name, keys in METRICS.items()
            },
            "experiments": {"test": defaults | experiment},
        }
    )


class Units:
    """So many units of each variant, who enter evenly over the first days of March."""

    def __init__(self, *sizes, days=14, second_phase=None):
        self.variant = np.repeat(np.arange(len(sizes)), sizes)
        self.day = np.concatenate([np.arange(size) % days for size in sizes])
        self.sizes, self.days = sizes, days
        self.phase_of_day = (np.arange(days) >= (second_phase or days)).astype(int)
        self.segments = {}

    def __len__(self):
        return len(self.variant)

    def hits(self, *rates):
        """Exactly these rates, spread evenly over the days."""
        return np.concatenate(
            [np.arange(size) < round(size * rate) for size, rate in zip(self.sizes, rates, strict=True)]
        )

    def metric(self, value, counted=None, **columns):
        """`counted` marks the units whose window has closed."""
        columns = {"value": value, **columns}

        def group(chosen):
            return moments(**{name: column[chosen] for name, column in columns.items()})

        return self._metric(group, counted, has_negatives=bool((value < 0).any()))

    def quantile(self, values, owners, q):
        def order_statistics(chosen):
            return cuts(values[chosen[owners]], q)

        def group(chosen, whole=None):
            estimate = order_statistics(chosen if whole is None else whole).estimate
            return moments(**{name: rows[chosen] for name, rows in ranks(values, owners, len(self), estimate).items()})

        return self._metric(group, None, order_statistics=order_statistics)

    def _metric(self, group, counted, has_negatives=False, order_statistics=None):
        counted = np.ones(len(self), bool) if counted is None else counted
        arms = [counted & (self.variant == variant) for variant in range(len(self.sizes))]
        phases = [self.phase_of_day[self.day] == phase for phase in np.unique(self.phase_of_day)]

        def slices(values, masks):
            def grid(of):
                return stack([stack([stack([of(a & m & p) for p in phases]) for m in masks]) for a in arms])

            if not order_statistics:
                return Segment(values, grid(group))
            raw = np.array([[order_statistics(a & m).estimate for m in masks] for a in arms])
            return Segment(values, grid(group), replace(grid(order_statistics), raw=raw))

        def on(day, a):
            whole = [a & phases[self.phase_of_day[day]]] * bool(order_statistics)
            return group(a & (self.day == day), *whole)

        return MetricAggregates(
            overall=slices((None,), [counted]),
            by_day=stack([stack([on(day, a) for day in range(self.days)]) for a in arms]),
            segments={
                name: slices(tuple(map(str, np.unique(labels))), [labels == value for value in np.unique(labels)])
                for name, labels in self.segments.items()
            },
            has_negatives=has_negatives,
        )

    def aggregates(self, as_of, metrics, **changes):
        """A metric may be given as its units' values."""
        entered = np.zeros((len(self.sizes), self.days), int)
        np.add.at(entered, (self.variant, self.day), 1)
        by_phase = entered @ (self.phase_of_day[:, None] == np.unique(self.phase_of_day)) + 1e-9
        found = Aggregates(
            as_of=as_of,
            variants=tuple("abcdefgh"[: len(self.sizes)]),
            weights=by_phase / by_phase.sum(0),
            days=tuple(march(day + 1) for day in range(self.days)),
            phase_of_day=self.phase_of_day,
            entered=entered,
            metrics={
                name: self.metric(given) if isinstance(given, np.ndarray) else given for name, given in metrics.items()
            },
            sources=dict.fromkeys(("exposures", "events", "logs"), SourceSpan(last_day=as_of)),
        )
        return replace(found, **changes)


def scaled(aggregates, factor):
    """The same means and variances from many times the units."""

    def grown(group):
        return replace(group, n=group.n * factor, scatter=group.scatter * factor)

    metrics = {
        name: replace(
            found, overall=replace(found.overall, moments=grown(found.overall.moments)), by_day=grown(found.by_day)
        )
        for name, found in aggregates.metrics.items()
    }
    return replace(aggregates, entered=aggregates.entered * factor, metrics=metrics)


def analysed(aggregates, metrics=None, standing=False, earlier=None, **experiment):
    """The result, checked to survive results.json unchanged, which a NaN or a numpy value would not."""
    if standing:
        earlier = ExperimentResult(name="test", title="test", verdict="ship", winner="b", reason="")
    result = analyse(config(metrics, **experiment), "test", aggregates, after(earlier, comparable=earlier))
    night = Night(as_of=aggregates.as_of, experiments=(result,))
    assert parse(dump(night)) == night
    return result


def check(result, name):
    return next((found for found in result.health if found.check == name), None)


def after(result, **state):
    """The state that a stored result leaves."""
    seen = result if result and any(result.units.values()) else None
    return ExperimentState(plan=result and result.plan, seen=seen, **state)
