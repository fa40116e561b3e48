"""abreport send"""

from typing import Annotated

import typer

from pipeline.cli.options import DEFAULT_CONFIG, AsOf, ConfigFile, Out
from pipeline.cli.progress import unattended


def send(
    config: ConfigFile = DEFAULT_CONFIG,
    as_of: AsOf = None,
    out: Out = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Write the messages to files and send nothing.")] = False,
    again: Annotated[bool, typer.Option("--again", help="Send it also to those who have had it.")] = False,
) -> None:
    """Send a night that has been run, by mail, Slack and Teams."""
    with unattended():
        from pipeline import mail

        delivery = mail.send(config, as_of, out=out, dry_run=dry_run, again=again)
    raise typer.Exit(1 if delivery.failed or delivery.faults else 0)
