"""Reads Delta tables with `deltalake` and Iceberg tables with pyiceberg. Only a table's log knows its current rows."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from typing import Any

from pipeline.model.errors import DataError
from pipeline.sources.extras import import_extra
from pipeline.sources.locations.files import Location
from pipeline.sources.locations.frames import copy_batches
from pipeline.sources.session import Rows, Session
from pipeline.sources.usage import Usage
from pipeline.sql_rendering import literal, name

_ICEBERG_PROPERTIES = {"py-io-impl": "pipeline.sources.locations.iceberg_io.StoreFileIO"}


def read_delta(session: Session, place: Location, usage: Usage, origin: str) -> Rows:
    delta, arrow = (import_extra(module, "delta", f"The Delta table {origin}") for module in ("deltalake", "pyarrow"))
    with _as_data_errors(origin, "Delta"):
        address = place.store.address(place.target)
        table = delta.DeltaTable(address, storage_options=_delta_options(address))
        kinds = {field.name: str(field.type.type) for field in table.schema().fields}
        columns = usage.columns(kinds)
        time = usage.time_among(column for column, kind in kinds.items() if re.match("date|timestamp", kind))
        recent = f"{name(time)} >= {literal(str(usage.since))} or {name(time)} is null" if time else None
        batches = arrow.RecordBatchReader.from_stream(table.scan(columns=columns, predicate=recent))
        rows = copy_batches(session, batches.schema, batches, origin)
    return replace(rows, unfetched=tuple(column for column in kinds if column not in columns))


def _delta_options(address: str) -> dict[str, str]:
    """Return the settings that fsspec's clients read from the environment but the client of `deltalake` does not."""
    if address.startswith("abfs") and (connection_string := os.environ.get("AZURE_STORAGE_CONNECTION_STRING")):
        client = import_extra("azure.storage.blob", "azure", "az://").BlobServiceClient
        account = client.from_connection_string(connection_string)
        endpoint, _, signature = account.url.partition("?")
        settings = import_extra("azure.core.utils", "azure", "az://").parse_connection_string(connection_string)
        options = {
            "azure_storage_account_name": account.account_name or settings.get("accountname"),
            "azure_storage_endpoint": endpoint.rstrip("/"),
            "azure_storage_account_key": getattr(account.credential, "account_key", None),
            "azure_storage_sas_key": signature,
        }
    else:
        endpoint, options = os.environ.get("AWS_ENDPOINT_URL", "") if address.startswith("s3") else "", {}
    options["allow_http"] = endpoint.startswith("http://") and "true"
    return {key: value for key, value in options.items() if value}


@contextmanager
def _as_data_errors(origin: str, kind: str) -> Iterator[None]:
    try:
        yield
    except DataError:
        raise
    except Exception as error:
        # These libraries raise plain Exception, ValueError and their stores' errors alike.
        said = re.sub(r"\x1b\[[\d;]*m", "", " ".join(str(error).split()))
        # A client may quote the address that it asked for, with a signature.
        said = re.sub(r"(https?://[^\s?]*)\?\S*", r"\1", said)
        raise DataError(f"{origin} cannot be read as a table of {kind}: {said}") from None


def read_iceberg(session: Session, place: Location, usage: Usage, origin: str) -> Rows:
    """Read the table at a folder or metadata file. The newest metadata may be of a failed commit, so is no guide."""
    tables = _pyiceberg("table", origin)
    with _as_data_errors(origin, "Iceberg"):
        is_file = place.target.name.endswith(".metadata.json")
        if is_file or not (table := _from_catalogs(place, origin)):
            metadata = place.target if is_file else _hinted_metadata(place, origin)
            table = tables.StaticTable.from_metadata(place.store.address(metadata), _ICEBERG_PROPERTIES)
        return _iceberg_rows(session, table, usage, origin)


@dataclass(frozen=True)
class IcebergCatalog:
    """A `table` in a named catalog of pyiceberg's own configuration."""

    name: str
    table: str

    def fetch(self, session: Session, usage: Usage, origin: str) -> Rows:
        catalogs = _pyiceberg("catalog", origin)
        with _as_data_errors("it", "Iceberg"):
            table = catalogs.load_catalog(self.name or None, **_ICEBERG_PROPERTIES).load_table(self.table)
            return _iceberg_rows(session, table, usage, origin)

    def days(self, usage: Usage) -> list[tuple[Any, ...]]:
        """List no days, so that the table is read in full on each run."""
        return []


def _pyiceberg(module: str, origin: str) -> Any:
    import_extra("pyarrow", "iceberg", f"The Iceberg table {origin}")
    return import_extra(f"pyiceberg.{module}", "iceberg", f"The Iceberg table {origin}")


def _from_catalogs(place: Location, origin: str) -> Any:
    """Find the table at this folder in a configured catalog. Catalogs name such folders NAMESPACE[.db]/TABLE."""
    catalogs, errors = _pyiceberg("catalog", origin), _pyiceberg("exceptions", origin)
    folder = place.store.real(place.target)
    for catalog in catalogs.list_catalogs():
        with suppress(errors.NoSuchTableError, errors.NoSuchNamespaceError):
            identifier = (folder.parent.name.removesuffix(".db"), folder.name)
            table = catalogs.load_catalog(catalog, **_ICEBERG_PROPERTIES).load_table(identifier)
            location = re.sub(r"^\w+:(//)?|@[^/]*", "", table.location())
            if place.store.real(Path(location)) == folder:
                return table
    return None


def _hinted_metadata(place: Location, origin: str) -> Path:
    folder = place.target / "metadata"
    with place.store.as_data_errors(origin):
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


def _iceberg_rows(session: Session, table: Any, usage: Usage, origin: str) -> Rows:
    expressions = _pyiceberg("expressions", origin)
    kinds = {field.name: str(field.field_type) for field in table.schema().fields}
    columns = usage.columns(kinds)
    scan = table.scan(selected_fields=tuple(columns))
    time = usage.time_among(column for column, kind in kinds.items() if re.fullmatch("date|timestamp(tz)?", kind))
    if time and usage.since:
        recent = expressions.GreaterThanOrEqual(time, _iceberg_literal(usage.since, kinds[time]))
        scan = scan.filter(expressions.Or(recent, expressions.IsNull(time)))
    batches = scan.to_arrow_batch_reader()
    rows = copy_batches(session, batches.schema, batches, origin)
    return replace(rows, unfetched=tuple(column for column in kinds if column not in columns))


def _iceberg_literal(day: date, kind: str) -> str:
    return str(day) + {"date": "", "timestamp": "T00:00:00", "timestamptz": "T00:00:00+00:00"}[kind]
