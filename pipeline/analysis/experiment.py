"""The analysis of one experiment on one night. `analyse` lists its steps, from the aggregates to the forecast."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date

from pipeline.analysis import health
from pipeline.analysis.decision import reasons
from pipeline.analysis.decision.frozen_plan import plan_changed
from pipeline.analysis.decision.rule import GUARDRAIL_PENDING, LIKELY_HARM
from pipeline.analysis.decision.schedule import Schedule, doubted_metrics, schedule
from pipeline.analysis.decision.verdict import conclude, conclude_invalid, judge
from pipeline.analysis.measurement import facts
from pipeline.analysis.measurement.comparisons import Subject
from pipeline.analysis.measurement.covariates import Imbalance, choose_covariates
from pipeline.analysis.measurement.explanations import explain, interactions
from pipeline.analysis.measurement.metrics import OVERALL, Measured, measure_all
from pipeline.analysis.measurement.questions import answer_questions
from pipeline.analysis.measurement.readings import RunningEffects, running_effects, running_totals
from pipeline.analysis.measurement.rows import tabulate
from pipeline.analysis.outlook.forecast import forecast
from pipeline.analysis.outlook.worth import appraise
from pipeline.config import Config
from pipeline.model.aggregates import Aggregates
from pipeline.model.errors import AbreportError
from pipeline.model.results import ExperimentResult
from pipeline.model.state import FIRST_NIGHT, ExperimentState
from pipeline.stats.arrays import take


@dataclass(frozen=True)
class Measurements:
    """One experiment's numbers, before anything is concluded from them."""

    config: Config
    """The config without the metrics and segments that could not be read."""
    aggregates: Aggregates
    """The aggregates with only the covariates that are used tonight."""
    imbalance: Imbalance | None
    timing: Schedule
    metrics: list[Measured]
    """The primary is first."""
    running: RunningEffects | None


def measure_experiments(
    config: Config, aggregates: Mapping[str, Aggregates], earlier: Mapping[str, ExperimentState]
) -> dict[str, Measurements]:
    """Measure many experiments together, which is far quicker than one by one and gives the same numbers."""
    settled, configs, timings, subjects = choose_covariates(aggregates), {}, {}, {}
    for name, (own, _) in settled.items():
        configs[name] = config.without(name, own.broken) if own.broken else config
        timings[name] = timing = schedule(configs[name], name, own, earlier[name])
        for metric, role in configs[name].experiments[name].roles.items():
            described, prior = facts.metric(config, metric, role), config.metrics[metric].prior
            subjects[name, metric] = Subject(described, own.metrics[metric], timing, prior)

    metrics = defaultdict(list)
    for (name, _), measured in measure_all(subjects).items():
        metrics[name].append(measured)
    totals = {
        name: running_totals(metrics[name][0], own, timings[name], earlier[name].thresholds)
        for name, (own, _) in settled.items()
    }
    running = running_effects({name: each for name, each in totals.items() if each})
    return {
        name: Measurements(configs[name], own, imbalance, timings[name], metrics[name], running.get(name))
        for name, (own, imbalance) in settled.items()
    }


def analyse(
    config: Config,
    name: str,
    aggregates: Aggregates,
    earlier: ExperimentState = FIRST_NIGHT,
    measured: Measurements | None = None,
) -> ExperimentResult:
    """Return an experiment's result. Pass `measured` if `measure_experiments` has already run on these arguments."""
    measured = measured or measure_experiments(config, {name: aggregates}, {name: earlier})[name]
    config, aggregates, timing, metrics = measured.config, measured.aggregates, measured.timing, measured.metrics
    experiment, running = config.experiments[name], measured.running
    entered = aggregates.entered.sum(1)
    planned = aggregates.weights[:, aggregates.phase_of_day] @ aggregates.entered.sum(0)
    shares = planned / planned.sum() if planned.any() else aggregates.weights[:, 0]
    result = replace(
        facts.experiment(config, name, aggregates.as_of),
        finished=timing.finished,
        standing=timing.standing.holds,
        plan=timing.plan,
        start=timing.start,
        finishes_on=timing.finishes_on,
        control=aggregates.variants[0],
        titles=facts.titles(experiment, aggregates.variants),
        units=dict(zip(aggregates.variants, map(int, entered), strict=True)),
        split=dict(zip(aggregates.variants, map(float, shares), strict=True)),
        excluded=dict(aggregates.excluded),
        volumes=health.stored_volumes(aggregates, earlier),
        sql=aggregates.sql,
    )
    result = explain(answer_questions(tabulate(result, metrics, running), metrics, aggregates), experiment, aggregates)
    ruling = judge(metrics, timing)
    is_flat = timing.rule.is_futile(timing.night, take(metrics[0].position, OVERALL), ruling)
    if ruling.called or timing.finished or is_flat:
        result = replace(result, interactions=interactions(config, result, aggregates))
    checks = health.run_checks(
        health.CheckContext(config, result, aggregates, timing, metrics, running, ruling, earlier, measured.imbalance)
    )
    if changed := plan_changed(timing.plan, experiment, timing.first_day):
        checks = (*checks, changed)
    result = replace(result, health=checks)
    if any(check.status == "fail" for check in checks):
        return conclude_invalid(result)
    result = conclude(appraise(result, metrics, aggregates), metrics, timing, earlier.sound)
    # The forecast models the two guardrail holds of the rule. It cannot say when any other hold will end.
    is_held = any(check.holds_win and check.check not in (GUARDRAIL_PENDING, LIKELY_HARM) for check in result.health)
    if result.verdict == "keep_running" and not (result.decision or result.holdout or is_held):
        result = replace(result, forecast=forecast(config, name, aggregates, metrics, timing))
    return result


def failed(
    config: Config, name: str, error: AbreportError, as_of: date, earlier: ExperimentState = FIRST_NIGHT
) -> ExperimentResult:
    """Return the result of an experiment whose data could not be read. It has no numbers, but keeps earlier `out`."""
    result = replace(facts.experiment(config, name, as_of), verdict="error", reason=error.public)
    last = earlier.comparable
    if last is None or last.decision or result.decision:
        return result
    out = tuple(variant for variant in last.out if variant not in result.stopped)
    why = reasons.all_out(last, out, doubted_metrics(last) if last.verdict == "invalid" else ())
    return replace(result, out=out, holds=(why,)) if out else result
