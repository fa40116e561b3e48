"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

DEFAULT_CONFIG = Path("abreport.toml")

ConfigFile = Annotated[Path, typer.Option("--config", metavar="FILE", help="The project's config.")]
AsOf = Annotated[
    str | None, typer.Option("--as-of", metavar="DATE", help="The last whole day used.  [default: yesterday]")
]
Out = Annotated[
    Path | None, typer.Option("--out", metavar="DIR", help="Where the nights are kept.  [default: reports/]")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
