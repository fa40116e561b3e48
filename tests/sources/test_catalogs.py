"""Which version of an Iceberg table is current, and lake tables in Azure, shown on the emulator Azurite."""

import base64
import shutil
import socket
import subprocess
import time
from pathlib import Path

import pyarrow as pa
import pytest
from adlfs import AzureBlobFileSystem
from azure.storage.blob import BlobServiceClient
from deltalake import write_deltalake
from pyiceberg import catalog as catalogs
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.utils.config import Config

from pipeline.model.errors import DataError
from pipeline.sources.locations.iceberg_io import StoreFileIO
from pipeline.sources.locations.lakes import _ICEBERG_PROPERTIES, _delta_options
from tests.sources.test_lakes import parquet

KEY = base64.b64encode(b"dummy").decode()


@pytest.fixture(autouse=True)
def no_real_catalog(monkeypatch):
    monkeypatch.setattr(Config, "_from_configuration_files", staticmethod(lambda: None))
    monkeypatch.setattr(catalogs._ENV_CONFIG, "config", {})
    monkeypatch.delenv("AZURE_STORAGE_CONNECTION_STRING", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")


def configure(monkeypatch, uri):
    monkeypatch.setenv("PYICEBERG_CATALOG__LAKE__URI", uri)
    monkeypatch.setattr(catalogs, "_ENV_CONFIG", Config())


def write_iceberg(uri, warehouse):
    """A table with the ids 1 and 2, and the metadata file of each version."""
    catalog = SqlCatalog("lake", uri=uri, warehouse=warehouse, **_ICEBERG_PROPERTIES)
    catalog.create_namespace("shop")
    table = catalog.create_table("shop.orders", pa.table({"id": [1]}).schema)
    versions = [table.metadata_location]
    for id in (1, 2):
        table.append(pa.table({"id": [id]}))
        versions.append(table.metadata_location)
    return table, versions


def test_a_commit_that_failed_is_not_read(read, tmp_path, monkeypatch):
    table, _ = write_iceberg(uri := f"sqlite:///{tmp_path}/catalog.db", f"file://{tmp_path}")
    shutil.copy(tmp_path / "catalog.db", tmp_path / "before.db")
    table.append(pa.table({"id": [3]}))
    shutil.copy(tmp_path / "before.db", tmp_path / "catalog.db")
    folder = Path(table.location().removeprefix("file://"))
    with pytest.raises(DataError, match=r"only its catalog knows.*iceberg://CATALOG.*\.metadata\.json"):
        read(path=str(folder)).open()
    configure(monkeypatch, uri)
    for keys in ({"path": str(folder)}, {"database": "iceberg://lake", "table": "shop.orders"}):
        assert sorted(read(**keys, unit="id").units()) == ["1", "2"]
    with pytest.raises(DataError, match="only its catalog knows"):
        read(path=str(shutil.copytree(folder, tmp_path / "other" / folder.relative_to(tmp_path)))).open()
    with pytest.raises(DataError, match=r"table shop\.ordrs.*does not exist"):
        read(database="iceberg://lake", table="shop.ordrs").open()


def test_a_hint_that_lags_is_followed_to_the_last_commit(read, tmp_path):
    _, versions = write_iceberg("sqlite://", str(tmp_path))
    folder = Path(versions[0]).parent
    for number, version in enumerate(versions, 1):
        Path(version).rename(folder / f"v{number}.metadata.json")
    (folder / "version-hint.text").write_text("2\n")
    assert sorted(read(path=str(folder.parent), unit="id").units()) == ["1", "2"]


@pytest.mark.parametrize(
    ("location", "account"), [("az://lake/orders", None), ("abfss://lake@ours.dfs.core.windows.net/orders", "ours")]
)
def test_a_container_is_not_taken_for_an_account(monkeypatch, location, account):
    monkeypatch.setattr("adlfs.AzureBlobFileSystem", lambda **options: options)
    assert StoreFileIO({}).new_input(location)._fs["account_name"] == account


@pytest.mark.parametrize(
    ("login", "option"),
    [
        (f"AccountKey={KEY}", {"account_key": KEY}),
        ("SharedAccessSignature=sv=1&sig=a%2Bb", {"sas_key": "sv=1&sig=a%2Bb"}),
    ],
)
def test_delta_is_given_the_parts_of_a_connection_string(monkeypatch, login, option):
    settings = f"DefaultEndpointsProtocol=https;AccountName=ours;{login};EndpointSuffix=example.invalid"
    monkeypatch.setenv("AZURE_STORAGE_CONNECTION_STRING", settings)
    expected = {"account_name": "ours", "endpoint": "https://ours.blob.example.invalid"} | option
    assert _delta_options("abfs://lake/orders") == {f"azure_storage_{key}": value for key, value in expected.items()}


@pytest.fixture
def azurite(program, tmp_path, monkeypatch):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    monkeypatch.setenv("AZURITE_ACCOUNTS", f"ours:{KEY}")
    settings = f"AccountName=ours;AccountKey={KEY};BlobEndpoint=http://127.0.0.1:{port}/ours"
    monkeypatch.setenv("AZURE_STORAGE_CONNECTION_STRING", settings)
    options = ["--disableTelemetry", "--silent", "--inMemoryPersistence", "--skipApiVersionCheck"]
    command = [program("azurite-blob"), *options, "--blobHost", "127.0.0.1", "--blobPort", str(port)]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.DEVNULL) as process:
        try:
            for _ in range(600):
                with socket.socket() as probe:
                    if not probe.connect_ex(("127.0.0.1", port)):
                        break
                time.sleep(0.1)
            BlobServiceClient.from_connection_string(settings).create_container("lake")
            yield AzureBlobFileSystem(skip_instance_cache=True)
        finally:
            process.kill()


def test_files_and_tables_in_azure_are_read(read, azurite, tmp_path, monkeypatch):
    azurite.pipe({"lake/plain/a.parquet": parquet(1), "lake/plain/b.parquet": parquet(2), "lake/a.csv": b"id\n1\n2\n"})
    write_deltalake(tmp_path / "delta", pa.table({"id": [1, 2]}))
    for file in (path for path in (tmp_path / "delta").rglob("*") if path.is_file()):
        azurite.pipe(f"lake/{file.relative_to(tmp_path)}", file.read_bytes())
    table, versions = write_iceberg(uri := f"sqlite:///{tmp_path}/catalog.db", "abfs://lake/iceberg")
    configure(monkeypatch, uri)
    for path in ("az://lake/plain", "az://lake/a.csv", "az://lake/delta", table.location(), versions[-1]):
        assert sorted(read(path=path.replace("abfs:", "az:"), unit="id").units()) == ["1", "2"], path
