"""abreport run"""

import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pipeline.cli.options import DEFAULT_CONFIG, AsOf, ConfigFile, Out
from pipeline.cli.progress import progress, signals, unattended

if TYPE_CHECKING:
    from pipeline.model.results import Night

Only = Annotated[
    list[str] | None, typer.Option(metavar="NAME", help="Update this experiment and keep the rest. Can be repeated.")
]
Formats = Annotated[str, typer.Option("--format", metavar="LIST", help="What to write. json is always written.")]
Since = Annotated[str | None, typer.Option(metavar="DATE", help="First run each earlier night from this day.")]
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
    try:
        yield
    except Exception as error:
        if not signals:
            from pipeline.mail.failure import alert_failure

            alert_failure(config, as_of, out, error, shlex.join(["abreport", *sys.argv[1:]]))
        raise
