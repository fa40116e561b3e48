"""abreport run"""

from typing import TYPE_CHECKING, Annotated

import typer

from pipeline.cli.options import DEFAULT_CONFIG, AsOf, ConfigFile, Out
from pipeline.cli.progress import log, progress, unattended

if TYPE_CHECKING:
    from pipeline.results import Night


def run(
    config: ConfigFile = DEFAULT_CONFIG,
    as_of: AsOf = None,
    out: Out = None,
    only: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Update this experiment and keep the rest. Can be repeated."),
    ] = None,
    formats: Annotated[
        str, typer.Option("--format", metavar="LIST", help="What to write. results.json is always written.")
    ] = "json,csv,html,md",
    since: Annotated[
        str | None, typer.Option(metavar="DATE", help="First run each earlier night from this day.")
    ] = None,
) -> None:
    """Analyse every experiment and write the night's reports."""
    from pipeline import nightly
    from pipeline.config import load
    from pipeline.history.store import location
    from pipeline.report.terminal import print_night
    from pipeline.wording.verdicts import tally

    failures = []

    def stored(night: "Night") -> None:
        shown = [experiment for experiment in night.experiments if not experiment.carried]
        log.info("%s: %s. Written to %s", night.as_of, tally(shown), location(project, out) / str(night.as_of))
        for experiment in shown:
            if experiment.verdict == "error" and (not only or experiment.name in only):
                failures.append(experiment)
                log.error("%s: %s has no result. %s", night.as_of, experiment.name, experiment.reason)

    with unattended():
        project = load(config)
        with progress() as step:
            night = nightly.run(
                project, as_of, out=out, only=only or (), formats=formats, since=since, progress=step, on_night=stored
            )
        print_night(night)
    raise typer.Exit(1 if failures else 0)
