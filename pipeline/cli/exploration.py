"""The commands that answer a one-off question and store no night: `ask`, `compare` and `sql`."""

from pathlib import Path
from typing import Annotated

import typer

from pipeline.cli.options import DEFAULT_CONFIG, AsJson, AsOf, ConfigFile, option, print_json


def ask(
    name: Annotated[str, typer.Argument(help="The experiment.")],
    where: Annotated[str | None, option("SQL", "Only the units for which this was true at entry.")] = None,
    by: Annotated[list[str] | None, option("COLUMN", "A row for each value. Give it twice for a cross.")] = None,
    metric: Annotated[
        list[str] | None, option("NAME", "Any metric in the config; repeatable.  [default: the experiment's]")
    ] = None,
    entered_from: Annotated[str | None, typer.Option("--from", metavar="DATE", help="The first day of entry.")] = None,
    entered_to: Annotated[str | None, typer.Option("--to", metavar="DATE", help="The last day of entry.")] = None,
    config: ConfigFile = DEFAULT_CONFIG,
    as_of: AsOf = None,
    as_json: AsJson = False,
    out: Annotated[Path | None, option("DIR", "Also write the answer here, as HTML and Markdown.")] = None,
) -> None:
    """Explore an experiment among some of its units, with no verdict."""
    from pipeline.commands import ask as command
    from pipeline.commands.ask.output import print_answer
    from pipeline.commands.compare.output import write_report

    result = command.ask(
        name,
        config,
        as_of,
        where=where,
        by=by or (),
        metrics=metric or (),
        entered_from=entered_from,
        entered_to=entered_to,
    )
    (print_json if as_json else print_answer)(result)
    if out:
        write_report(result, out)


def compare(
    groups: Annotated[
        list[str],
        typer.Argument(
            metavar="NAME=VALUES...",
            help="ad1=2/42 (hits/total), ad1=2.5%/48k (rate/total) or camera=30.14~0.48/10 (mean~sd/n). "
            "The first is the control.",
        ),
    ],
    prior: Annotated[str | None, option("LIST", "a,b for a Beta prior, or m,p,a,b for a Normal-Gamma prior.")] = None,
    break_even: Annotated[str, option("PERCENT", "The smallest gain worth shipping.")] = "0%",
    against: Annotated[str | None, option("VALUE", "Test one group against this value, with no verdict.")] = None,
    better: Annotated[str, option("higher|lower", "Which way is good.")] = "higher",
    running: Annotated[
        bool, typer.Option("--running", help="The test has not reached its planned end, so a call needs more.")
    ] = False,
    as_json: AsJson = False,
    out: Annotated[Path | None, option("DIR", "Also write the report here, as HTML and Markdown.")] = None,
) -> None:
    """Analyse numbers that you type, with no config or data."""
    from pipeline.commands import compare as command
    from pipeline.commands.compare import output

    result = command.compare(
        *groups, prior=prior, break_even=break_even, against=against, better=better, running=running
    )
    if as_json:
        print_json(result)
    else:
        output.print_comparison(result)
    if out:
        output.write_report(result, out)


def sql(
    name: Annotated[str, typer.Argument(help="The experiment.")],
    config: ConfigFile = DEFAULT_CONFIG,
    as_of: AsOf = None,
) -> None:
    """Print the SQL behind an experiment, ready to run."""
    from pipeline.commands.sql import script

    statements, copies = script(name, config, as_of)
    typer.echo(statements, nl=False)
    if copies:
        typer.echo(f"This SQL reads copies of your data in {copies}. Delete that folder when you are done.", err=True)
