"""Iceberg tables, read by pyiceberg. A metadata file may be of a commit that failed, so its number proves nothing."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from typing import Any

from pipeline.model.errors import DataError
from pipeline.sources.extras import library
from pipeline.sources.locations.adbc import copy_batches
from pipeline.sources.locations.files import Place
from pipeline.sources.locations.lakes import blaming_table
from pipeline.sources.session import Rows, Session
from pipeline.sources.usage import Usage

_PROPERTIES = {"py-io-impl": "pipeline.sources.locations.iceberg_io.StoreFileIO"}


def read_iceberg(session: Session, place: Place, usage: Usage, origin: str) -> Rows:
    """Read the table at a folder or metadata file. The newest metadata may be of a failed commit, so is no guide."""
    tables = _pyiceberg("table", origin)
    with blaming_table(origin, "Iceberg"):
        is_file = place.target.name.endswith(".metadata.json")
        if is_file or not (table := _from_catalogs(place, origin)):
            metadata = place.target if is_file else _hinted_metadata(place, origin)
            table = tables.StaticTable.from_metadata(place.store.address(metadata), _PROPERTIES)
        return _rows(session, table, usage, origin)


@dataclass(frozen=True)
class IcebergCatalog:
    """A `table` in a named catalog of pyiceberg's own configuration."""

    name: str
    table: str

    def fetch(self, session: Session, usage: Usage, origin: str) -> Rows:
        catalogs = _pyiceberg("catalog", origin)
        with blaming_table("it", "Iceberg"):
            table = catalogs.load_catalog(self.name or None, **_PROPERTIES).load_table(self.table)
            return _rows(session, table, usage, origin)

    def days(self, usage: Usage) -> list[tuple[Any, ...]]:
        """List no days, so that the table is read in full on each run."""
        return []


def _pyiceberg(module: str, origin: str) -> Any:
    library("pyarrow", "iceberg", f"The Iceberg table {origin}")
    return library(f"pyiceberg.{module}", "iceberg", f"The Iceberg table {origin}")


def _from_catalogs(place: Place, origin: str) -> Any:
    """Find the table at this folder in a configured catalog. Catalogs name such folders NAMESPACE[.db]/TABLE."""
    catalogs, errors = _pyiceberg("catalog", origin), _pyiceberg("exceptions", origin)
    folder = place.store.real(place.target)
    for name in catalogs.list_catalogs():
        with suppress(errors.NoSuchTableError, errors.NoSuchNamespaceError):
            identifier = (folder.parent.name.removesuffix(".db"), folder.name)
            table = catalogs.load_catalog(name, **_PROPERTIES).load_table(identifier)
            location = re.sub(r"^\w+:(//)?|@[^/]*", "", table.location())
            if place.store.real(Path(location)) == folder:
                return table
    return None


def _hinted_metadata(place: Place, origin: str) -> Path:
    folder = place.target / "metadata"
    with place.store.blaming(origin):
        names = place.store.names(folder)
        if "version-hint.text" not in names:
            raise DataError(
                f"{origin}: only its catalog knows which version of the Iceberg table is current, and none in "
                'pyiceberg\'s configuration has this folder. In place of `path`, set database = "iceberg://CATALOG" '
                'and table = "namespace.name"; or set `path` to the .metadata.json file that its catalog names.'
            )
        with place.store.open(folder / "version-hint.text", whole=True) as stream:
            hint = stream.read().decode().strip()
    if not hint.isdecimal():
        return folder / f"{hint.removesuffix('.metadata.json')}.metadata.json"
    # Without a catalog, naming the file vN is itself the commit. The hint is written afterwards, and may lag.
    files = {int(match[1]): name for name in names if (match := re.fullmatch(r"v(\d+)(\.gz)?\.metadata\.json", name))}
    version = int(hint)
    while version + 1 in files:
        version += 1
    return folder / files.get(version, f"v{version}.metadata.json")


def _rows(session: Session, table: Any, usage: Usage, origin: str) -> Rows:
    expressions = _pyiceberg("expressions", origin)
    kinds = {field.name: str(field.field_type) for field in table.schema().fields}
    columns = usage.columns(kinds)
    scan = table.scan(selected_fields=tuple(columns))
    time = usage.time_among(column for column, kind in kinds.items() if re.fullmatch("date|timestamp(tz)?", kind))
    if time and usage.since:
        recent = expressions.GreaterThanOrEqual(time, _literal(usage.since, kinds[time]))
        scan = scan.filter(expressions.Or(recent, expressions.IsNull(time)))
    batches = scan.to_arrow_batch_reader()
    rows = copy_batches(session, batches.schema, batches, origin)
    return replace(rows, unfetched=tuple(column for column in kinds if column not in columns))


def _literal(day: date, kind: str) -> str:
    return str(day) + {"date": "", "timestamp": "T00:00:00", "timestamptz": "T00:00:00+00:00"}[kind]
