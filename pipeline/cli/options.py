"""Options that several commands share."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from pipeline.model.errors import ConfigError

DEFAULT_CONFIG = Path("abreport.toml")

ConfigFile = Annotated[Path, typer.Option("--config", metavar="FILE", help="The project's config.")]
AsOf = Annotated[
    str | None, typer.Option("--as-of", metavar="DATE", help="The last whole day used.  [default: yesterday]")
]
Out = Annotated[
    Path | None, typer.Option("--out", metavar="DIR", help="Where the nights are kept.  [default: reports/]")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def option(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text)


def print_json(result: object) -> None:
    from pipeline.model.results_json import dump

    sys.stdout.buffer.write(dump(result))


def source_keys(settings: list[str] | None, allowed: tuple[str, ...]) -> dict[str, str]:
    """Parse the KEY=VALUE options of --set, which configure a source where there is no config file."""
    keys = {key.strip(): value.strip('"') for key, _, value in (text.partition("=") for text in settings or ())}
    if wrong := [key for key, value in keys.items() if key not in allowed or not value]:
        raise ConfigError(f"--set {wrong[0]}: write KEY=VALUE, with one of the keys {', '.join(allowed)}.")
    return keys
