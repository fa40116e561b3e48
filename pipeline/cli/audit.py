"""abreport audit"""

from typing import Annotated

import typer

from pipeline.cli.options import DEFAULT_CONFIG, AsJson, AsOf, ConfigFile, print_json
from pipeline.cli.progress import progress


def audit(
    name: Annotated[str | None, typer.Argument(help="The experiment.  [default: every open one]")] = None,
    runs: Annotated[int, typer.Option(metavar="N", help="The random splits of each control.")] = 1000,
    seed: Annotated[int, typer.Option(metavar="N", help="Another seed gives other splits.")] = 0,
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
