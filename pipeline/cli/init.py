"""abreport init"""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from pipeline.cli.options import DEFAULT_CONFIG, source_keys
from pipeline.cli.progress import progress
from pipeline.model.errors import DataError

_SETTINGS = ("time_format", "timezone", "decimal", "delimiter", "encoding")

Files = Annotated[list[str], typer.Argument(metavar="FILE...", help="Data files, folders, quoted globs or URLs.")]
Target = Annotated[Path, typer.Option("--config", metavar="FILE", help="The config to write.")]
Unit = Annotated[str | None, typer.Option(metavar="COLUMN", help="The id that was randomised, if init misses it.")]
Variant = Annotated[str | None, typer.Option(metavar="COLUMN", help="The column of variants, if init misses it.")]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help=f"For every source, one of {', '.join(_SETTINGS)}."),
]


def init(
    files: Files, config: Target = DEFAULT_CONFIG, unit: Unit = None, variant: Variant = None, settings: Settings = None
) -> None:
    """Look at data files and write a first abreport.toml."""
    from pipeline.commands import init as command
    from pipeline.commands.init.terminal import print_draft

    keys = source_keys(settings, _SETTINGS)
    try:
        with progress() as step:
            draft, last_day = command.init(files, config, unit=unit, variant=variant, settings=keys, progress=step)
    except DataError as error:
        # There is no config yet in which to put the key that the message asks for.
        asked = [key for key in _SETTINGS if f"{key} =" in str(error) or f"set {key}" in str(error)]
        raise DataError(f"{error} For init, write that as --set {asked[0]}=VALUE.") if asked else error from None
    options = f" --config {shlex.quote(str(config))}" if config != DEFAULT_CONFIG else ""
    # As of yesterday, an old export would look like a feed that has stopped.
    if last_day and last_day < command.yesterday(config):
        options += f" --as-of {last_day}"
    print_draft(draft, f"Wrote {config}. Next:", f"abreport check{options}", f"abreport run{options}")
