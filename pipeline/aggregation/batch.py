"""One pass over the data for a set of experiments."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from pipeline.aggregation import clock, freshness, steps
from pipeline.aggregation.census import Census, Group, take_census, units_by_code
from pipeline.aggregation.collect import Returned, collect
from pipeline.aggregation.plan import Plan, Trial
from pipeline.aggregation.readers import Reader, measured_sources
from pipeline.aggregation.refusals import refuse_impossible_rows
from pipeline.aggregation.shards import Shard, shards
from pipeline.aggregation.variants import MOST_SPELLINGS, choose_arms, name_variants
from pipeline.engines import Engine, Step
from pipeline.model.aggregates import Aggregates, MetricAggregates, SourceSpan
from pipeline.sql_rendering import render


class Batch:
    def __init__(self, plan: Plan, engine: Engine) -> None:
        self.plan, self.engine = plan, engine
        self._shards: tuple[Shard, ...] = (Shard(),)

    def run(self, progress: Callable[[str], None], finer: int = 1) -> dict[str, Aggregates]:
        """`finer` multiplies the shards that the number of exposures calls for."""
        progress("Finding who entered")
        exposures = self.survey()
        if not self.plan.direct:
            self._shards = shards(exposures, self.engine.memory, finer)
        censuses = self.enter()
        progress("Adding up events")
        metrics = self._measure(censuses)
        measured = {name for trial in self.plan.trials for name in measured_sources(self.plan.config, trial.name)}
        spans = {r.name: freshness.span(self.plan, self.engine, r) for r in self.plan.readers if r.name in measured}
        unmatched = self._unmatched(censuses, metrics)
        return {
            trial.name: self._aggregates(trial, censuses[at], metrics[at], spans, unmatched[at])
            for at, trial in enumerate(self.plan.trials)
        }

    def survey(self) -> int:
        """Name the variants, and give the number of exposures."""
        plan, found = self.plan, self.plan.found
        for reader in plan.exposures:
            starts = (plan.horizon if t.opens is None else t.opens for t in plan.trials if t.reader is reader)
            found.earliest[reader.name] = freshness.earliest(self.engine, reader, max(starts))
        self._make(steps.survey(plan))
        refuse_impossible_rows(plan, self.engine)
        spellings = self._by_experiment(render("units/spellings", most=MOST_SPELLINGS))
        found.kinds = 1 << sum(kinds for rows in spellings.values() for _, _, kinds in rows).bit_length()
        for trial in plan.trials:
            seen = [(spelling, weight) for spelling, weight, _ in spellings[trial.number]]
            found.names[trial.name] = name_variants(trial.experiment, trial.reader.table.origin, seen)
        return sum(weight for rows in spellings.values() for _, weight, _ in rows)

    def enter(self) -> list[Census]:
        plan, found = self.plan, self.plan.found
        self._make(steps.enter(plan, self._shards))
        rows = self._by_experiment(render("units/census"))
        without_id = dict(self.engine.rows(render("checks/without_id", plan=plan)))
        censuses = []
        for trial in plan.trials:
            names, groups = found.names[trial.name], [Group(*row) for row in rows[trial.number]]
            arms = choose_arms(trial.experiment, trial.reader.table.origin, names, units_by_code(groups))
            censuses.append(take_census(trial, names, arms, groups, without_id.get(trial.number, 0)))
            found.arms[trial.name], found.days[trial.name] = arms, censuses[-1].days
            found.units[trial.name] = int(censuses[-1].entered.sum())
        return censuses

    def _measure(self, censuses: list[Census]) -> list[dict[str, MetricAggregates]]:
        plan = self.plan
        self._make(steps.measure(plan, self._shards))
        moments, *quantile_moments = map(self._by_experiment, steps.moments(plan))
        ceilings, quantiles = (
            [self._by_experiment(render("metrics/found", rows=f"{name}_{number}")) for number in range(len(things))]
            for name, things in (("ceiling", plan.measures.ceilings), ("quantile", plan.measures.quantiles))
        )
        metrics = []
        for at, trial in enumerate(plan.trials):
            own = ([rows[at] for rows in part] for part in (ceilings, quantiles, quantile_moments))
            metrics.append(collect(plan, trial, censuses[at], Returned(moments[at], *own)))
        return metrics

    def _aggregates(
        self,
        trial: Trial,
        census: Census,
        metrics: dict[str, MetricAggregates],
        spans: dict[str, SourceSpan],
        unmatched: set[str],
    ) -> Aggregates:
        names, arms = self.plan.found.names[trial.name], self.plan.found.arms[trial.name]
        return Aggregates(
            as_of=self.plan.as_of,
            variants=tuple(map(names.name, arms.codes)),
            weights=arms.weights,
            days=tuple(map(clock.numbered_day, census.days)) if census.days and trial.reader.table.time else (None,),
            phase_of_day=census.phase_of_day,
            entered=census.entered,
            metrics=metrics,
            excluded=census.excluded,
            unknown_variants=census.unknown_variants,
            switched=census.switched,
            carried_over=census.carried_over,
            sources={
                name: replace(spans[name], matched=not (name in unmatched and spans[name].has_rows))
                for name in measured_sources(self.plan.config, trial.name)
            },
            dates_only=trial.reader.dated,
            sql=self._script(trial),
        )

    def _unmatched(self, censuses: list[Census], metrics: list[dict[str, MetricAggregates]]) -> dict[int, set[str]]:
        """For each experiment, the sources with no id that is one of its units. One that gave an event has some."""
        plan = self.plan
        unmatched = defaultdict(set)
        for number, feed in enumerate(plan.measures.feeds):
            reader = feed.route.reader
            quiet = [
                at
                for at in feed.experiments
                if censuses[at].days and reader is not plan.trials[at].reader and not self._gave(reader, metrics[at])
            ]
            if quiet:
                matched = self._by_experiment(render("checks/matches", plan=plan, quiet=quiet, number=number))
                for at in quiet - matched.keys():
                    unmatched[at].add(reader.name)
        return unmatched

    def _gave(self, reader: Reader, metrics: dict[str, MetricAggregates]) -> bool:
        return any(
            part.source == reader.name and metric.by_day.mean[..., column].any()
            for name, metric in metrics.items()
            for column, part in enumerate(self.plan.config.parts(name))
        )

    def _script(self, trial: Trial) -> str:
        plan = self.plan.only(trial.name)
        made = [*steps.survey(plan), *steps.enter(plan), *steps.measure(plan)]
        return self.engine.script([reader.table for reader in plan.readers], made, steps.moments(plan))

    def _make(self, made: Iterable[Step]) -> None:
        for step in made:
            self.engine.make(step)

    def _by_experiment(self, select: str) -> dict[int, list[tuple[Any, ...]]]:
        rows = defaultdict(list)
        for row in self.engine.rows(select):
            rows[row[0]].append(row[1:])
        return rows
