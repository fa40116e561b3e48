"""abreport ask"""

from pathlib import Path
from typing import Annotated

import typer

from pipeline.cli.options import DEFAULT_CONFIG, AsJson, AsOf, ConfigFile, print_json


def ask(
    name: Annotated[str, typer.Argument(help="The experiment.")],
    where: Annotated[
        str | None, typer.Option(metavar="SQL", help="Only the units for which this was true at entry.")
    ] = None,
    by: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="A row for each value. Give it twice for a cross.")
    ] = None,
    metric: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Any metric in the config; repeatable.  [default: the experiment's]"),
    ] = None,
    entered_from: Annotated[str | None, typer.Option("--from", metavar="DATE", help="The first day of entry.")] = None,
    entered_to: Annotated[str | None, typer.Option("--to", metavar="DATE", help="The last day of entry.")] = None,
    config: ConfigFile = DEFAULT_CONFIG,
    as_of: AsOf = None,
    as_json: AsJson = False,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also write the answer here, as HTML and Markdown.")
    ] = None,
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
