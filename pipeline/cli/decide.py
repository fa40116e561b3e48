"""abreport decide"""

from typing import Annotated

import typer

from pipeline.cli.options import DEFAULT_CONFIG, ConfigFile, Out


def decide(
    name: Annotated[str, typer.Argument(metavar="NAME", help="The experiment.")],
    variant: Annotated[str, typer.Argument(metavar="VARIANT", help="The variant that is kept.")],
    on: Annotated[
        str | None, typer.Option(metavar="DAY", help="Only data before this day is used.  [default: today]")
    ] = None,
    note: Annotated[str | None, typer.Option(metavar="TEXT", help="Why, for the archive.")] = None,
    config: ConfigFile = DEFAULT_CONFIG,
    out: Out = None,
) -> None:
    """Record the decision that closes an experiment, in its config file."""
    from pipeline.commands import decide as command

    print(command.decide(name, variant, on=on, note=note, config=config, out=out))
