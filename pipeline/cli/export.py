"""abreport export"""

from typing import Annotated

import typer

from pipeline.cli.options import DEFAULT_CONFIG, ConfigFile, Out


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
