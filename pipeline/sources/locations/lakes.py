"""Reads Delta tables with `deltalake` and Iceberg tables with pyiceberg. Only a table's log knows its current rows."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from pipeline.model.errors import DataError
from pipeline.sources.extras import library
from pipeline.sources.locations.adbc import copy_batches
from pipeline.sources.locations.files import Place
from pipeline.sources.session import Rows, Session
from pipeline.sources.usage import Usage
from pipeline.sql_rendering import literal, name


def read_delta(session: Session, place: Place, usage: Usage, origin: str) -> Rows:
    delta, arrow = (library(module, "delta", f"The Delta table {origin}") for module in ("deltalake", "pyarrow"))
    with blaming_table(origin, "Delta"):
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
        client = library("azure.storage.blob", "azure", "az://").BlobServiceClient
        account = client.from_connection_string(connection_string)
        endpoint, _, signature = account.url.partition("?")
        settings = library("azure.core.utils", "azure", "az://").parse_connection_string(connection_string)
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
def blaming_table(origin: str, kind: str) -> Iterator[None]:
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
