"""`abreport plan`: the units and days that a lift needs under the rule, or the lift that given days can find."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path

from pipeline.config import limits
from pipeline.model.errors import ConfigError
from pipeline.planning import options
from pipeline.planning.design import Design
from pipeline.planning.options import Typed
from pipeline.planning.solver import ExperimentPlan, solve
from pipeline.stats.power import USUAL_POWER
from pipeline.text import parsing

__all__ = ["ExperimentPlan", "plan"]


def plan(
    name: str | None = None,
    *,
    baseline: Typed | None = None,
    sd: Typed | None = None,
    better: str | None = None,
    window: str | None = None,
    lift: Typed | None = None,
    days: Typed | None = None,
    daily: Typed | None = None,
    power: Typed = USUAL_POWER,
    challengers: Typed | None = None,
    split: str | Sequence[float] | None = None,
    break_even: Typed | None = None,
    min_days: Typed | None = None,
    metric: str | None = None,
    config: str | Path = "abreport.toml",
    as_of: str | date | None = None,
    progress: Callable[[str], None] = lambda step: None,
) -> ExperimentPlan:
    """Find whichever of `lift`, `days` and `daily` is left out; given all three, the power.

    `name` is an experiment or a metric of the config, whose data then stands in for `baseline`, `sd` and `daily`.
    Numbers are fractions, and text is as on the command line.
    """
    target = options.power(power)
    length = None if days is None else parsing.whole(days, "--days", 1, limits.DAYS)
    traffic = None if daily is None else [options.daily(daily)]
    lender = None
    if name := name or metric:
        numbers = {"--baseline": baseline, "--sd": sd, "--better": better, "--window": window}
        if extra := [option for option, value in numbers.items() if value is not None]:
            raise ConfigError(f"{extra[0]} is for a plan from numbers, and {name} has its own. Give one or the other.")
        # A plan from numbers should not wait for DuckDB.
        from pipeline.config import load
        from pipeline.config.days import day
        from pipeline.planning.measured_design import measure_design
        from pipeline.programme import with_roster

        project = with_roster(load(Path(config)), as_of)
        measured = measure_design(project, name, metric, day(as_of, project), progress)
        design, lender, traffic = measured.design, measured.experiment, traffic or measured.traffic
        length = length or (measured.days if lift is None else None)
    elif baseline is None:
        raise ConfigError(
            "Name an experiment or a metric, or give numbers: abreport plan --baseline 10% --lift 5% --daily 2000"
        )
    else:
        primary = options.baseline(baseline, sd, better or "higher")
        design = Design(primary=replace(primary, wait=options.wait(window) if window else 0))

    design = replace(
        design,
        split=options.split(split, challengers) or design.split,
        break_even=design.break_even if break_even is None else parsing.break_even(break_even),
        min_days=design.min_days if min_days is None else parsing.whole(min_days, "--min-days", 0, limits.DAYS),
    )
    if lift is None and not traffic:
        raise ConfigError("Give the --lift to plan for, such as 5%, or the --daily units to see what they can find.")
    progress("Planning")
    return solve(design, None if lift is None else options.gain(lift, design), length, traffic, target, lender)
