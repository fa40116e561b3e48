"""abreport sql"""

from typing import Annotated

import typer

from pipeline.cli import options


def sql(
    name: Annotated[str, typer.Argument(help="The experiment.")],
    config: options.ConfigFile = options.DEFAULT_CONFIG,
    as_of: options.AsOf = None,
) -> None:
    """Print the SQL behind an experiment, ready to run."""
    from pipeline.aggregation import Warehouse
    from pipeline.config import load
    from pipeline.errors import DataError

    project = load(config)
    with Warehouse(project) as warehouse:
        found = warehouse.aggregate([name], options.day(as_of, project))[name]
    if isinstance(found, DataError):
        raise found
    print(found.sql, end="")
