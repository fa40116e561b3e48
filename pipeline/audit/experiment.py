"""One experiment under audit: the nights to replay, their buckets, and the A/A test of each metric."""

from collections import defaultdict
from dataclasses import replace
from datetime import date, timedelta

import numpy as np

from pipeline.analysis.decision.schedule import schedule
from pipeline.analysis.measurement.baseline import baseline, with_only_metrics
from pipeline.analysis.measurement.covariates import with_chosen_covariates
from pipeline.audit.buckets import LEAST_UNITS, Buckets, Hashing
from pipeline.audit.findings import MetricAudit
from pipeline.audit.rerandomizers import BucketRerandomizer, CountRerandomizer
from pipeline.audit.simulation import AASimulation, Rerandomizer
from pipeline.config import Config
from pipeline.model.aggregates import Aggregates
from pipeline.model.kinds import KINDS
from pipeline.text.numbers import count

_NO_CHALLENGER = "The experiment has no challenger yet, so there is no split to copy."

_NO_VARIANCE = "It does not vary in the control, or has too few rows for a result."

_RATIO_OF_COUNTS = "Counts do not say which units had both parts of a ratio, so they cannot be split."


class AuditedExperiment:
    def __init__(self, config: Config, name: str, aggregates: Aggregates, runs: int, seed: int) -> None:
        self._config, self.name, self._runs, self._seed = config, name, runs, seed
        self._aggregates = with_chosen_covariates(aggregates)
        self.broken = aggregates.broken
        self._roles = config.experiments[name].roles
        self._timing = {each: schedule(with_only_metrics(config, name, each), name, aggregates) for each in self._roles}
        self._counts = config.shape(name) == "counts"
        self._nights = {metric: self._nights_of(metric) for metric in self._roles if not self._obstacle(metric)}
        self._buckets: dict[str, list[Buckets]] = defaultdict(list)

    @property
    def nights(self) -> set[date]:
        """The nights to aggregate into buckets. Data that comes as counts is split without buckets."""
        return set() if self._counts else {night for nights in self._nights.values() for night in nights}

    @property
    def hashing(self) -> Hashing:
        return Hashing.of(max(map(self._units, self._nights)), self._aggregates.weights, self._runs, self._seed)

    def keep(self, night: date, buckets: dict[str, Buckets]) -> None:
        """Store a night's buckets, with the covariates that the latest night uses. Call it in order of night."""
        for metric, nights in self._nights.items():
            if night in nights:
                columns = self._aggregates.metrics[metric].overall.moments.columns
                used = buckets[metric].moments.only({column: column for column in columns})
                self._buckets[metric].append(replace(buckets[metric], moments=used))

    def audit(self, metric: str, variance_left: dict[str, float]) -> MetricAudit:
        nights, timing = self._nights.get(metric, []), self._timing[metric]
        audited = MetricAudit(
            experiment=self.name,
            metric=metric,
            role=self._roles[metric],
            units=self._units(metric),
            nights=len(nights),
            missing=self._obstacle(metric),
        )
        if audited.missing:
            return audited
        # A running experiment is read as if it ended tonight, or its most lenient look would go untested.
        ordinals = np.array([night.toordinal() for night in nights])
        calendar = timing.rule.calendar.planned_to_finish(ordinals[-1])
        rule = replace(timing.rule, calendar=calendar, break_even=0.0, stopped=False, makes_calls=True)
        control = baseline(self._config, self.name, metric, self._aggregates)
        weights = self._aggregates.weights
        weights = weights[:, np.unique(self._aggregates.phase_of_day)] if self._counts else weights
        simulation = AASimulation(control, weights, rule, ordinals)
        outcome = simulation.run(self._rerandomizer(metric), self._runs, self._seed)
        return audited.with_outcome(
            outcome, self._runs, lower_is_better=control.lower_is_better, variance_left=variance_left
        )

    def _units(self, metric: str) -> int:
        measured = self._aggregates.metrics.get(metric)
        return int(measured.by_day.n[0].sum()) if measured else 0

    def _obstacle(self, metric: str) -> str | None:
        """Return the reason why the metric cannot be audited, or None if it can."""
        if error := self._aggregates.broken.get(metric):
            return str(error)
        if (units := self._units(metric)) < LEAST_UNITS:
            return (
                f"It is complete for {count(units, 'unit')} of the control, and splitting needs {count(LEAST_UNITS)}."
            )
        if len(self._aggregates.variants) < 2:
            return _NO_CHALLENGER
        if self._counts and KINDS[self._config.metrics[metric].kind].estimand == "ratio":
            return _RATIO_OF_COUNTS
        if not baseline(self._config, self.name, metric, self._aggregates).variance > 0:
            return _NO_VARIANCE
        return None

    def _nights_of(self, metric: str) -> list[date]:
        """Return the nights from the first on which a unit's window can have closed to the metric's last."""
        aggregates = self._aggregates
        last = min(aggregates.as_of, self._timing[metric].finishes_on or aggregates.as_of)
        if (entry := aggregates.days[aggregates.entered[0].nonzero()[0][0]]) is None:
            return [aggregates.as_of]
        by_days = all(aggregates.by_whole_days(part.source) for part in self._config.parts(metric))
        first = min(entry + timedelta(max(self._config.wait(metric).days - by_days, 0)), last)
        return [first + timedelta(days) for days in range((last - first).days + 1)]

    def _rerandomizer(self, metric: str) -> Rerandomizer:
        aggregates = self._aggregates
        if not self._counts:
            q = self._config.metrics[metric].q
            return BucketRerandomizer(self._buckets.pop(metric), self.hashing.deals, aggregates.weights, q)
        day_of_night = [
            sum(day is None or day <= night for day in aggregates.days) - 1 for night in self._nights[metric]
        ]
        return CountRerandomizer(
            aggregates.metrics[metric].by_day[0], aggregates.phase_of_day, aggregates.weights, np.array(day_of_night)
        )
