"""abreport sql"""

from typing import Annotated

import typer

from pipeline.cli.options import DEFAULT_CONFIG, AsOf, ConfigFile


def sql(
    name: Annotated[str, typer.Argument(help="The experiment.")],
    config: ConfigFile = DEFAULT_CONFIG,
    as_of: AsOf = None,
) -> None:
    """Print the SQL behind an experiment, ready to run."""
    import shutil

    from pipeline.aggregation import Warehouse
    from pipeline.config import load
    from pipeline.config.faults import require
    from pipeline.errors import DataError
    from pipeline.history.days import day

    project = load(config)
    require("experiment", name, project.experiments)
    copies = project.folder / ".abreport-copies"
    shutil.rmtree(copies, ignore_errors=True)
    with Warehouse(project, copies) as warehouse:
        found = warehouse.aggregate([name], day(as_of, project))[name]
        if isinstance(found, DataError):
            raise found
        typer.echo(warehouse.engine.preamble + found.sql, nl=False)
    if copies.exists():
        typer.echo(f"This SQL reads copies of your data in {copies}. Delete that folder when you are done.", err=True)
