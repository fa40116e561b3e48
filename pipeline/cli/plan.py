"""abreport plan"""

from typing import Annotated, Any

import typer

from pipeline.cli.options import DEFAULT_CONFIG, AsJson, AsOf, ConfigFile, print_json
from pipeline.cli.progress import progress


def _option(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text)


def plan(
    name: Annotated[
        str | None, typer.Argument(help="An experiment or a metric, whose data gives the baseline and the traffic.")
    ] = None,
    lift: Annotated[str | None, _option("PERCENT", "The gain to find, as a share of the baseline.")] = None,
    days: Annotated[str | None, _option("N", "The days of entry.")] = None,
    daily: Annotated[str | None, _option("N", "The new units a day, in all variants together.")] = None,
    baseline: Annotated[str | None, _option("VALUE", "The control's rate, such as 10%, or its mean.")] = None,
    sd: Annotated[str | None, _option("VALUE", "For a mean, the standard deviation of one unit's value.")] = None,
    better: Annotated[str | None, _option("higher|lower", "Which way is good.  [default: higher]")] = None,
    window: Annotated[str | None, _option("LENGTH", "How long after entry a unit is measured, such as 7d.")] = None,
    power: Annotated[str, _option("PERCENT", "The chance of finding the lift.")] = "80%",
    challengers: Annotated[str | None, _option("N", "The variants beside the control, split evenly.")] = None,
    split: Annotated[str | None, _option("WEIGHTS", "The control's first, such as 90/10.")] = None,
    break_even: Annotated[str | None, _option("PERCENT", "The smallest gain worth shipping.")] = None,
    min_days: Annotated[str | None, _option("N", "The days of entry that a win waits for.  [default: 7]")] = None,
    metric: Annotated[str | None, _option("NAME", "Plan the experiment with this metric as its primary.")] = None,
    config: ConfigFile = DEFAULT_CONFIG,
    as_of: AsOf = None,
    as_json: AsJson = False,
) -> None:
    """Say how many units and days a lift needs, or what lift given days can find."""
    from pipeline import planning

    with progress() as step:
        planned = planning.plan(
            name,
            baseline=baseline,
            sd=sd,
            better=better,
            window=window,
            lift=lift,
            days=days,
            daily=daily,
            power=power,
            challengers=challengers,
            split=split,
            break_even=break_even,
            min_days=min_days,
            metric=metric,
            config=config,
            as_of=as_of,
            progress=step,
        )
    if as_json:
        print_json(planned)
    else:
        from pipeline.planning.terminal import print_plan

        print_plan(planned)
