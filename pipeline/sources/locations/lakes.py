"""Delta and Iceberg tables, read by their own libraries: only a table's log knows which rows are current."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Any

from pipeline.model.errors import DataError
from pipeline.sources.extras import library
from pipeline.sources.locations.adbc import copy_batches
from pipeline.sources.locations.files import Place
from pipeline.sources.locations.stores import LOCAL
from pipeline.sources.session import Rows, Session
from pipeline.sources.usage import Usage
from pipeline.sql_rendering import literal, name

_ICEBERG_VERSION = re.compile(r"v?(\d+)\b.*\.metadata\.json(\.gz)?")


def read_delta(session: Session, place: Place, usage: Usage, origin: str) -> Rows:
    delta, arrow = (library(module, "delta", f"The Delta table {origin}") for module in ("deltalake", "pyarrow"))
    with _blaming(origin, "Delta"):
        address = place.store.address(place.target)
        table = delta.DeltaTable(address, storage_options=_delta_options(address))
        kinds = {field.name: str(field.type.type) for field in table.schema().fields}
        columns = usage.columns(kinds)
        time = usage.time_among(column for column, kind in kinds.items() if re.match("date|timestamp", kind))
        recent = f"{name(time)} >= {literal(str(usage.since))} or {name(time)} is null" if time else None
        batches = arrow.RecordBatchReader.from_stream(table.scan(columns=columns, predicate=recent))
        rows = copy_batches(session, batches.schema, batches, origin)
    return replace(rows, unfetched=tuple(column for column in kinds if column not in columns))


def read_iceberg(session: Session, place: Place, usage: Usage, origin: str) -> Rows:
    tables, expressions, _ = (
        library(module, "iceberg", f"The Iceberg table {origin}")
        for module in ("pyiceberg.table", "pyiceberg.expressions", "pyarrow")
    )
    with place.store.blaming(origin):
        metadata = place.store.address(_current_metadata(place, origin))
    # Through fsspec, a store takes the same credentials as it does for plain files.
    properties = {} if place.store is LOCAL else {"py-io-impl": "pyiceberg.io.fsspec.FsspecFileIO"}
    with _blaming(origin, "Iceberg"):
        table = tables.StaticTable.from_metadata(metadata, properties)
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


def _delta_options(address: str) -> dict[str, str]:
    """Its client refuses an endpoint without TLS, which s3fs takes from the same variable."""
    is_plain = address.startswith("s3") and os.environ.get("AWS_ENDPOINT_URL", "").startswith("http://")
    return {"allow_http": "true"} if is_plain else {}


def _current_metadata(place: Place, origin: str) -> Path:
    """Only a catalog knows for certain. Without one it is the file with the highest number."""
    if place.target.name.endswith(".metadata.json"):
        return place.target
    folder = place.target / "metadata"
    versions = {
        each: int(match[1]) for each in place.store.names(folder) if (match := _ICEBERG_VERSION.fullmatch(each))
    }
    highest = max(versions.values(), default=0)
    latest = [each for each, version in versions.items() if version == highest]
    # A table that was dropped and made again leaves two series of numbers in one folder.
    first = [each for each, version in versions.items() if version == 0]
    if len(latest) != 1 or len(first) > 1:
        raise DataError(
            f"{origin}: the names in its folder `metadata` do not tell which version of the Iceberg table is current. "
            "Set `path` to the .metadata.json file that its catalog names."
        )
    return folder / latest[0]


def _iceberg_literal(day: date, kind: str) -> Any:
    return str(day) + {"date": "", "timestamp": "T00:00:00", "timestamptz": "T00:00:00+00:00"}[kind]


@contextmanager
def _blaming(origin: str, kind: str) -> Iterator[None]:
    try:
        yield
    except DataError:
        raise
    except Exception as error:
        # These libraries raise plain Exception, ValueError and their stores' errors alike.
        said = re.sub(r"\x1b\[[\d;]*m", "", " ".join(str(error).split()))
        raise DataError(f"{origin} cannot be read as a table of {kind}: {said}") from None
