"""abreport compare"""

from pathlib import Path
from typing import Annotated

import typer

from pipeline.cli.options import AsJson, print_json


def compare(
    groups: Annotated[
        list[str],
        typer.Argument(
            metavar="NAME=VALUES...",
            help="ad1=2/42 (hits/total), ad1=2.5%/48k (rate/total) or camera=30.14~0.48/10 (mean~sd/n). "
            "The first is the control.",
        ),
    ],
    prior: Annotated[
        str | None, typer.Option(metavar="LIST", help="a,b for a Beta prior, or m,p,a,b for a Normal-Gamma prior.")
    ] = None,
    break_even: Annotated[str, typer.Option(metavar="PERCENT", help="The smallest gain worth shipping.")] = "0%",
    against: Annotated[
        str | None, typer.Option(metavar="VALUE", help="Test one group against this value, with no verdict.")
    ] = None,
    better: Annotated[str, typer.Option(metavar="higher|lower", help="Which way is good.")] = "higher",
    running: Annotated[
        bool, typer.Option("--running", help="The test has not reached its planned end, so a call needs more.")
    ] = False,
    as_json: AsJson = False,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also write the report here, as HTML and Markdown.")
    ] = None,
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
