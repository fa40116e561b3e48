"""Holds the file access class for pyiceberg, which imports it by name, so only Iceberg sources need the library."""

from typing import Any

from pyiceberg.io.fsspec import FsspecFileIO


class StoreFileIO(FsspecFileIO):
    """Opens a table's files through fsspec, so that a store takes the same credentials as for plain files."""

    def get_fs(self, scheme: str, hostname: str | None = None) -> Any:
        # pyiceberg takes the host for an Azure account's. In abfs://container/path it is the container, and requests
        # would be signed and sent to whoever has an account of that name.
        host = hostname if hostname and "." in hostname else None
        return super().get_fs("abfs" if scheme == "az" else scheme, host)
