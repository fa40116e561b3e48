"""The commands that size an experiment and calibrate its decision rule: `plan`, `audit` and `learn`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from pipeline.cli.options import DEFAULT_CONFIG, AsJson, AsOf, ConfigFile, Out, option, print_json, source_keys
from pipeline.cli.progress import progress
from pipeline.model.errors import ConfigError


def plan(
    name: Annotated[
        str | None, typer.Argument(help="An experiment or a metric, whose data gives the baseline and the traffic.")
    ] = None,
    lift: Annotated[str | None, option("PERCENT", "The gain to find, as a share of the baseline.")] = None,
    days: Annotated[str | None, option("N", "The days of entry.")] = None,
    daily: Annotated[str | None, option("N", "The new units a day, in all variants together.")] = None,
    baseline: Annotated[str | None, option("VALUE", "The control's rate, such as 10%, or its mean.")] = None,
    sd: Annotated[str | None, option("VALUE", "For a mean, the standard deviation of one unit's value.")] = None,
    better: Annotated[str | None, option("higher|lower", "Which way is good.  [default: higher]")] = None,
    window: Annotated[str | None, option("LENGTH", "How long after entry a unit is measured, such as 7d.")] = None,
    power: Annotated[str, option("PERCENT", "The chance of finding the lift.")] = "80%",
    challengers: Annotated[str | None, option("N", "The variants beside the control, split evenly.")] = None,
    split: Annotated[str | None, option("WEIGHTS", "The control's first, such as 90/10.")] = None,
    break_even: Annotated[str | None, option("PERCENT", "The smallest gain worth shipping.")] = None,
    min_days: Annotated[str | None, option("N", "The days of entry that a win waits for.  [default: 7]")] = None,
    metric: Annotated[str | None, option("NAME", "Plan the experiment with this metric as its primary.")] = None,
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


def audit(
    name: Annotated[str | None, typer.Argument(help="The experiment.  [default: every open one]")] = None,
    runs: Annotated[int, option("N", "The random splits of each control.")] = 1000,
    seed: Annotated[int, option("N", "Another seed gives other splits.")] = 0,
    config: ConfigFile = DEFAULT_CONFIG,
    as_of: AsOf = None,
    as_json: AsJson = False,
) -> None:
    """Split your own control at random, and count the false winners."""
    from pipeline import audit as auditing

    with progress() as step:
        report = auditing.audit(name, config=config, as_of=as_of, runs=runs, seed=seed, progress=step)
    if as_json:
        print_json(report)
    else:
        from pipeline.audit.terminal import print_audit

        print_audit(report)
    raise typer.Exit(1 if report.errors else 0)


_SETTINGS = ("sheet", "decimal", "delimiter", "encoding")

File = Annotated[
    Path | None, typer.Argument(help="Past lifts and their standard errors.  [default: the stored nights]")
]
Lift = Annotated[str | None, typer.Option("--lift", metavar="COLUMN", help="The file's column of relative lifts.")]
Error = Annotated[str | None, typer.Option("--error", metavar="COLUMN", help="Its column of their standard errors.")]
Percent = Annotated[bool | None, typer.Option("--percent/--fraction", help="Whether the file has 5% as 5 or as 0.05.")]
Settings = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help=f"For the file, one of {', '.join(_SETTINGS)}.")
]


def learn(
    file: File = None,
    lift: Lift = None,
    error: Error = None,
    percent: Percent = None,
    settings: Settings = None,
    config: ConfigFile = DEFAULT_CONFIG,
    as_of: AsOf = None,
    out: Out = None,
    as_json: AsJson = False,
) -> None:
    """Fit a prior to past experiments, and print the lines for the config."""
    from pipeline.commands import learn as command

    if not file and (lift or error or settings or percent is not None):
        raise ConfigError(
            "--lift, --error, --percent, --fraction and --set describe a file. Name it, or leave them out."
        )
    needs_config = not file or config != DEFAULT_CONFIG or config.exists()
    keys = source_keys(settings, _SETTINGS)
    learned = command.learn(
        config if needs_config else None, as_of, file, out=out, lift=lift, error=error, percent=percent, settings=keys
    )
    if as_json:
        print_json(learned)
    else:
        sys.stdout.buffer.write(command.as_toml(learned).encode())
