"""Pick the reader for a source's files."""

from pipeline.config import Config
from pipeline.config.source import Source
from pipeline.config.values import fold
from pipeline.model.errors import DataError
from pipeline.sources.files import find_files
from pipeline.sources.parquet import read_parquet
from pipeline.sources.rows import Rows
from pipeline.sources.session import Session


def read_files(session: Session, config: Config, name: str, source: Source) -> Rows:
    kind, files = find_files(config.folder, str(source.path))
    if source.sheet and kind != "workbook":
        raise DataError(f"{source.path} is not a workbook, so it has no sheet {source.sheet!r}.")
    # The other readers are imported late, so that typed input does not wait for their libraries.
    if kind == "parquet":
        return read_parquet(session, source, files)
    if kind == "json":
        from pipeline.sources.json_lines import read_json

        return read_json(session, source, files)
    variants = [experiment.variant for experiment in config.experiments.values() if experiment.source == name]
    named = (source.unit, source.time, source.key, source.units, *variants)
    expected = frozenset(fold(column) for column in named if column)
    if kind == "workbook":
        from pipeline.sources.workbook import read_workbooks

        return read_workbooks(session, source, files, expected)
    from pipeline.sources.delimited import read_delimited

    return read_delimited(session, source, files, expected)
