"""The commands that write, send and use stored nights: `run`, `send`, `decide` and `export`."""

import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pipeline.cli.options import DEFAULT_CONFIG, AsOf, ConfigFile, Out, option
from pipeline.cli.progress import progress, signals, unattended

if TYPE_CHECKING:
    from pipeline.model.results import Night

Only = Annotated[list[str] | None, option("NAME", "Update this experiment and keep the rest. Can be repeated.")]
Formats = Annotated[str, typer.Option("--format", metavar="LIST", help="What to write. json is always written.")]
Since = Annotated[str | None, option("DATE", "First run each earlier night from this day.")]
Send = Annotated[bool, typer.Option("--send", help="Send the night to those who have not had it.")]


def run(
    config: ConfigFile = DEFAULT_CONFIG,
    as_of: AsOf = None,
    out: Out = None,
    only: Only = None,
    formats: Formats = "json,csv,html,md",
    since: Since = None,
    send: Send = False,
) -> None:
    """Analyse every experiment and write the night's reports."""
    failures: list[object] = []

    def stored(night: "Night") -> None:
        command.log_night(night, project, out)

    with unattended(), _alerting(config, as_of, out) if send else nullcontext():
        from pipeline.commands import run as command

        project = command.read_config(config)
        if send:
            from pipeline import mail

            mail.settings(project)
        with progress() as step:
            night = command.run(
                project,
                as_of,
                out=out,
                only=only or (),
                formats=formats,
                since=since,
                progress=step,
                on_night=stored,
                on_fault=failures.append,
            )
        # A closed pipe or a full log disk must not cost the mail.
        with suppress(OSError, SystemExit):
            command.print_digest(night)
        if send:
            with progress() as step:
                step("Sending")
                delivery = mail.send(project, night.as_of, out=out)
                failures += [*delivery.failed, *delivery.faults]
    raise typer.Exit(1 if failures else 0)


@contextmanager
def _alerting(config: Path, as_of: str | None, out: Path | None) -> Iterator[None]:
    """Send an alert about an error that ends the run, unless a signal caused it, and raise the error again."""
    try:
        yield
    except Exception as error:
        if not signals:
            from pipeline.mail.failure import alert_failure

            alert_failure(config, as_of, out, error, shlex.join(["abreport", *sys.argv[1:]]))
        raise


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


def decide(
    name: Annotated[str, typer.Argument(metavar="NAME", help="The experiment.")],
    variant: Annotated[str, typer.Argument(metavar="VARIANT", help="The variant that is kept.")],
    on: Annotated[str | None, option("DAY", "Only data before this day is used.  [default: today]")] = None,
    note: Annotated[str | None, option("TEXT", "Why, for the archive.")] = None,
    config: ConfigFile = DEFAULT_CONFIG,
    out: Out = None,
) -> None:
    """Record the decision that closes an experiment, in its config file."""
    from pipeline.commands import decide as command

    print(command.decide(name, variant, on=on, note=note, config=config, out=out))


def export(
    target: Annotated[
        str, typer.Argument(metavar="TARGET", help="A .duckdb file, a folder for Parquet, or a SQLAlchemy address.")
    ],
    config: ConfigFile = DEFAULT_CONFIG,
    out: Out = None,
) -> None:
    """Write all stored nights as the tables `experiments` and `results`."""
    from pipeline.commands import export as command

    print(command.export(target, config=config, out=out))
