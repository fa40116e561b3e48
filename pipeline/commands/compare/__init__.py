"""`abreport compare`: a night's analysis applied to summary statistics that the user types, with no config or data."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from pipeline.analysis.decision.rule import NEVER, Calendar, DecisionRule
from pipeline.analysis.decision.schedule import Schedule
from pipeline.analysis.decision.verdict import conclude, judge
from pipeline.analysis.health.effects import too_large
from pipeline.analysis.measurement.metrics import measure
from pipeline.analysis.measurement.rows import tabulate
from pipeline.analysis.outlook.worth import appraise
from pipeline.commands.compare import inputs
from pipeline.commands.compare.one_sample import against_value
from pipeline.model.aggregates import MetricAggregates, Moments, Segment
from pipeline.model.errors import ConfigError
from pipeline.model.results import Check, ExperimentResult, MetricFacts
from pipeline.text import numbers, parsing

_ROUNDING = Check(
    check="rounding",
    status="warn",
    message="The numbers were typed rounded, and others that round to the same would give no call. "
    "Type the exact hits and totals, or more digits, before you act on this.",
    summary="the call may come from rounding in the typed numbers",
)


def compare(
    *groups: inputs.Groups,
    prior: str | Sequence[float] | None = None,
    break_even: str | float = 0.0,
    against: str | float | None = None,
    better: str = "higher",
    running: bool = False,
    **named: inputs.Values,
) -> ExperimentResult:
    """Compare groups given as hits/total, rate%/total or mean~sd/n. The first is the control.

    >>> compare("a=500/5000", "b=575/5000").verdict
    'ship'
    >>> compare({"old": (500, 5000), "new": (575, 5000)}, running=True).verdict
    'keep_running'

    `prior` is a,b (Beta) or m,p,a,b (Normal-Gamma). `break_even` is a percentage such as "1%", or a fraction. With
    `against`, one group is tested against that value, and there is no verdict. The test is taken as finished unless it
    is `running`.
    """
    typed_groups = inputs.groups([*groups, named])
    analysed = partial(_analyse, prior=prior, break_even=break_even, against=against, better=better, running=running)
    result = analysed(typed_groups)
    if result.verdict in ("ship", "keep_control") and any(group.rounding for group in typed_groups):
        control, *challengers = typed_groups
        control = control.towards(max(challengers, key=lambda group: group.name == result.winner).mean)
        closest = analysed([control, *(group.towards(control.mean) for group in challengers)])
        if closest.verdict != result.verdict:
            return replace(result, health=(*result.health, _ROUNDING))
    return result


def _analyse(
    typed_groups: Sequence[inputs.TypedGroup],
    *,
    prior: str | Sequence[float] | None,
    break_even: str | float,
    against: str | float | None,
    better: str,
    running: bool,
) -> ExperimentResult:
    rates = typed_groups[0].is_rate
    facts = MetricFacts(
        name="rate" if rates else "mean",
        title="Rate" if rates else "Mean",
        role="primary",
        kind="proportion" if rates else "sum",
        better=parsing.better(better),
        format="percent" if rates else "number",
    )
    names = [group.name for group in typed_groups]
    result = ExperimentResult(
        name="compare",
        title=f"{numbers.listing(names[1:])} against {names[0]}",
        verdict=None,
        reason="",
        finished=not running,
        shape="typed",
        control=names[0],
        titles={name: name for name in names},
        break_even=parsing.break_even(break_even),
        units={group.name: group.n for group in typed_groups},
    )
    n, mean, scatter = np.array([(group.n, group.mean, group.scatter) for group in typed_groups], float).T[
        ..., None, None
    ]
    moments = Moments(("value",), n, mean[..., None], scatter[..., None, None])
    aggregates = MetricAggregates(Segment((None,), moments), moments[:, 0], has_negatives=not rates)
    # Typed numbers count as a single look, which is the final one unless the test is still running.
    calendar = Calendar(finishes_on=NEVER if running else 1)
    rule = DecisionRule(calendar=calendar, challengers=len(typed_groups) - 1, break_even=result.break_even)
    timing = Schedule(rule=rule, night=1)
    metric = measure(facts, aggregates, timing, own_prior=inputs.prior(prior, rates=rates))

    if against is not None:
        if len(typed_groups) > 1:
            raise ConfigError(
                f"--against tests one group, and {len(typed_groups)} were given. Leave out it or the others."
            )
        return against_value(result, metric, inputs.against(against, rates=rates))
    if len(typed_groups) < 2:
        raise ConfigError(
            f"There is nothing to compare {names[0]} with. Add a second group, or a fixed value with --against."
        )
    result = tabulate(result, [metric])
    ruling = judge([metric], timing)
    check = too_large(result, ruling)
    return conclude(appraise(replace(result, health=(check,) if check else ()), [metric], None), [metric], timing)
