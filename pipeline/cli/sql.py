"""abreport sql"""

from typing import Annotated

import typer

from pipeline.cli.options import DEFAULT_CONFIG, AsOf, ConfigFile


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
