"""abreport learn"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from pipeline.cli.options import DEFAULT_CONFIG, AsJson, AsOf, ConfigFile, Out, source_keys
from pipeline.model.errors import ConfigError

_SETTINGS = ("sheet", "decimal", "delimiter", "encoding")

File = Annotated[
    Path | None, typer.Argument(help="Past lifts and their standard errors.  [default: the stored nights]")
]
Lift = Annotated[str | None, typer.Option("--lift", metavar="COLUMN", help="The file's column of relative lifts.")]
Error = Annotated[str | None, typer.Option("--error", metavar="COLUMN", help="Its column of their standard errors.")]
Percent = Annotated[bool | None, typer.Option("--percent/--fraction", help="Whether the file has 5% as 5 or as 0.05.")]
Settings = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help=f"For the file, one of {', '.join(_SETTINGS)}.")
]


def learn(
    file: File = None,
    lift: Lift = None,
    error: Error = None,
    percent: Percent = None,
    settings: Settings = None,
    config: ConfigFile = DEFAULT_CONFIG,
    as_of: AsOf = None,
    out: Out = None,
    as_json: AsJson = False,
) -> None:
    """Fit a prior to past experiments, and print the lines for the config."""
    from pipeline.commands import learn as command
    from pipeline.commands.learn.terminal import lesson
    from pipeline.model.results_json import dump

    if not file and (lift or error or settings or percent is not None):
        raise ConfigError(
            "--lift, --error, --percent, --fraction and --set describe a file. Name it, or leave them out."
        )
    needs_config = not file or config != DEFAULT_CONFIG or config.exists()
    keys = source_keys(settings, _SETTINGS)
    learned = command.learn(
        config if needs_config else None, as_of, file, out=out, lift=lift, error=error, percent=percent, settings=keys
    )
    sys.stdout.buffer.write(dump(learned) if as_json else lesson(learned).encode())
