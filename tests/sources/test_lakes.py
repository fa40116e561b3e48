"""Object stores, shown on a mock of S3 and a web server of our own; and Delta and Iceberg tables."""

import gzip
import io
import json
import struct
import sys
import threading
import zlib
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import boto3
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake
from moto.server import ThreadedMotoServer
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.manifest import DataFile, DataFileContent, FileFormat
from pyiceberg.typedef import Record
from pyroaring import BitMap64
from s3fs import S3FileSystem

from pipeline.config import load
from pipeline.engines import start
from pipeline.model.errors import DataError
from pipeline.model.table import Needs
from pipeline.sources.locations.files import find_files
from tests.sources.nights import CONFIG, NEEDS, rows_of
from tests.sources.test_folders import zipped

SECRET = "hunter2hunter2"


def parquet(*ids):
    pq.write_table(pa.table({"id": ids}), saved := io.BytesIO())
    return saved.getvalue()


@pytest.fixture(autouse=True)
def no_real_cloud(monkeypatch, tmp_path):
    settings = {"ACCESS_KEY_ID": "dummy", "SECRET_ACCESS_KEY": SECRET, "EC2_METADATA_DISABLED": "true"}
    settings |= {"REGION": "us-east-1", "DEFAULT_REGION": "us-east-1", "MAX_ATTEMPTS": "1"}
    settings |= dict.fromkeys(("CONFIG_FILE", "SHARED_CREDENTIALS_FILE"), str(tmp_path / "none"))
    for key, value in settings.items():
        monkeypatch.setenv(f"AWS_{key}", value)
    for key in ("AWS_PROFILE", "AWS_SESSION_TOKEN", "AWS_ENDPOINT_URL_S3"):
        monkeypatch.delenv(key, raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture(scope="module")
def moto():
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    yield "http://{}:{}".format(*server.get_host_and_port())
    server.stop()


@pytest.fixture
def put(moto, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", moto)
    client = boto3.client("s3", endpoint_url=moto)
    client.create_bucket(Bucket="lake")
    return lambda objects: [client.put_object(Bucket="lake", Key=key, Body=body) for key, body in objects.items()]


@pytest.mark.parametrize(("path", "is_large"), [("orders/", False), ("orders/**", True), ("ord*s/day=*", False)])
def test_parquet_in_a_bucket_is_downloaded_or_if_large_read_where_it_is(read, put, monkeypatch, path, is_large):
    if is_large:
        monkeypatch.setattr("pipeline.sources.formats.file_set.MOST_DOWNLOADED", 0)
    put({"orders/day=1/a.parquet": parquet(1), "orders/day=2/b": parquet(2), "orders/day=2/": b"", "orders/": b""})
    put({"orders/_temporary/c.parquet": parquet(9), "orders/_SUCCESS": b"", "orders_old/d.parquet": parquet(9)})
    source = read(path=f"s3://lake/{path}", unit="id")
    assert (source.units(), source.labels("day")) == (["1", "2"], ["1", "2"])
    assert ("s3://lake/orders/day=1/a.parquet" in source.open().setup[0]) == is_large


def test_text_and_archives_in_a_bucket_are_read_and_new_objects_seen(read, put, tmp_path):
    put({"logs/1.gz": gzip.compress(b'{"id": 1}\n'), "logs/2.zip": zipped({"2.json": '{"id": 2}'})})
    assert read(path="s3://lake/logs", unit="id").units() == ["1", "2"]
    [stored] = put({"logs/3": b'{"id": 3}'})
    assert read(path="s3://lake/logs", unit="id").units() == ["1", "2", "3"]
    _, [file] = find_files(tmp_path, "s3://lake/logs/3")
    assert (file.size, file.version) == (9, stored["ETag"])


@pytest.mark.parametrize("suffix", ["jsonl.gz", "parquet"])
def test_objects_are_fetched_once_and_again_when_they_change(shop, put, monkeypatch, suffix):
    shop.config.write_text(CONFIG.replace('path = "events"', f'path = "s3://lake/{suffix}/"'))

    def upload(day, **changes):
        rows = rows_of(day, **changes)
        if suffix == "parquet":
            rows = [row | {"ts": datetime.fromisoformat(row["ts"])} for row in rows]
            pq.write_table(pa.Table.from_pylist(rows), saved := io.BytesIO())
        body = saved.getvalue() if suffix == "parquet" else gzip.compress("\n".join(map(json.dumps, rows)).encode())
        put({f"{suffix}/day={day}/rows.{suffix}": body})

    for day in (1, 2, 3):
        upload(day)
    shop.night()
    for changes in ({"amount": 4.5}, {"amount": None, "id": "guest"}):
        upload(2, **changes)
        night = shop.night()
        assert shop.opened.total() == 1 or "id" in changes
        assert not shop.holds("example.com")
        assert night == shop.night_without_cache()
    with start(load(shop.config)) as engine:
        table = engine.staged("events", NEEDS)
        put({f"{suffix}/day={day}/rows.{suffix}": b"no longer read" for day in (1, 2)})
        assert engine.rows(f"select max(amount) from {table.relation}") == [(29.5,)]


@pytest.mark.parametrize(("disk", "most_downloaded"), [("with room", 0), ("with room", 10**6), ("full", 10**6)])
def test_a_later_night_opens_no_object_that_is_staged(shop, put, monkeypatch, disk, most_downloaded):
    monkeypatch.setattr("pipeline.sources.formats.file_set.MOST_DOWNLOADED", most_downloaded)
    shop.config.write_text(CONFIG.replace('path = "events"', 'path = "s3://lake/many/"'))
    monkeypatch.setattr("pipeline.sources.stage.sources.SMALLEST_SOURCE", 10**6)
    monkeypatch.setattr("pipeline.sources.stage.folder._LEFT_FREE", 10**18 if disk == "full" else 0)
    days = {day: [row | {"ts": datetime.fromisoformat(row["ts"])} for row in rows_of(day)] for day in (1, 2)}
    for day, rows in days.items():
        pq.write_table(pa.Table.from_pylist(rows), saved := io.BytesIO())
        put({f"many/{day}.parquet": saved.getvalue()})
    opened, open_object = set(), S3FileSystem._open
    monkeypatch.setattr(
        S3FileSystem, "_open", lambda files, path, *more, **keys: opened.add(path) or open_object(files, path, **keys)
    )

    for _ in range(2):
        opened.clear()
        with start(load(shop.config)) as engine:
            counts = [engine.rows(f"select count(*) from {engine.staged('events', NEEDS).relation}")]
            for_the_night = len(opened)
            counts.append(engine.rows(f"select count(*) from {engine.describe('events').relation}"))
        assert counts == [[(sum(map(len, days.values())),)]] * 2
    assert for_the_night == (len(days) if disk == "full" else 0)


@pytest.mark.parametrize("path", ["s3://lake/none.parquet", "s3://lake/none/*.csv", "s3://no-bucket/a"])
def test_a_missing_object_is_named(read, put, path):
    with pytest.raises(DataError, match=r"no such file|does not exist") as refusal:
        read(path=path).open()
    assert path in refusal.value.public


class Handler(BaseHTTPRequestHandler):
    """Serves one file under a signature, breaks off another, and refuses all else as S3 would."""

    def do_GET(self):
        body = b"id\n" + b"1\n" * 1000
        is_allowed = self.path.endswith(f".csv?sig={SECRET}")
        if not is_allowed:
            body = b"<Error><Code>InvalidAccessKeyId</Code><Message>The key does not exist.</Message></Error>"
        self.send_response(200 if is_allowed else 403)
        self.send_header("Content-Length", str(len(body) * (2 if "cut" in self.path else 1)))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def web():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_signed_address_is_fetched_and_its_signature_never_shown(read, web, monkeypatch):
    monkeypatch.setenv("SIGNATURE", SECRET)
    for signature in (SECRET, "${SIGNATURE}"):
        source = read(path=f"{web}/rows.csv?sig={signature}", unit="id")
        assert len(source.units()) == 1000
        assert SECRET not in repr(source.open())


@pytest.mark.parametrize(
    ("path", "says"),
    [
        ("{web}/cut.csv?sig={secret}", "cut.csv cannot be read: ClientPayloadError"),
        ("{web}/rows.csv?sig={secret}x", "rows.csv cannot be read: .*403"),
        ("s3://lake/orders", "s3://lake/orders cannot be read: PermissionError"),
    ],
)
def test_a_refusal_or_a_dropped_connection_is_an_error_without_the_secret(read, web, monkeypatch, path, says):
    monkeypatch.setenv("AWS_ENDPOINT_URL", web)
    with pytest.raises(DataError, match=says) as refusal:
        read(path=path.format(web=web, secret=SECRET)).open()
    assert SECRET not in str(refusal.value) + refusal.value.public


def test_an_object_that_goes_while_it_is_read_is_an_error(read, put, moto, monkeypatch):
    monkeypatch.setattr("pipeline.sources.formats.file_set.MOST_DOWNLOADED", 0)
    put({"gone/a.parquet": parquet(1)})
    source = read(path="s3://lake/gone", unit="id")
    source.open()
    boto3.client("s3", endpoint_url=moto).delete_object(Bucket="lake", Key="gone/a.parquet")
    with pytest.raises(DataError, match=r"gone/a\.parquet"):
        source.units()


def test_a_store_without_its_library_names_the_extra(read, monkeypatch):
    monkeypatch.setitem(sys.modules, "gcsfs", None)
    with pytest.raises(DataError, match=r"gs:// needs the gcs extra.*pip install"):
        read(path="gs://lake/orders").open()


def orders(*ids, year=2026):
    when = datetime(year, 3, 2, 10, tzinfo=UTC)
    return pa.table({"id": ids, "Paid At": [when] * len(ids), "total": [2.5] * len(ids), "note": ["x"] * len(ids)})


def delta(location):
    options = {"allow_http": "true"} if location.startswith("s3") else None
    for rows in (orders(1, 2), orders(3), orders(4, year=2025)):
        write_deltalake(location, rows, mode="append", storage_options=options)
    table = DeltaTable(location, storage_options=options)
    table.optimize.compact()
    table.delete("id = 2")


def iceberg(location):
    catalog = SqlCatalog("lake", uri="sqlite://", **{"py-io-impl": "pyiceberg.io.fsspec.FsspecFileIO"})
    catalog.create_namespace("shop")
    table = catalog.create_table("shop.orders", orders(1).schema, location)
    for rows in (orders(1, 2), orders(3), orders(4, year=2025)):
        table.append(rows)
    table.delete("id = 2")
    with table.io.new_output(f"{location}/metadata/version-hint.text").create() as hint:
        hint.write(table.metadata_location.rpartition("/")[2].encode() + b"\n")
    return table


@pytest.mark.parametrize("write", [delta, iceberg])
def test_a_table_gives_its_current_rows_and_its_files_are_not_read_as_a_folder(read, tmp_path, write, project):
    write(str(tmp_path / "lake/orders"))
    assert sorted(read(path="lake/orders", unit="id").units()) == ["1", "3", "4"]
    for path in ("lake", "lake/orders/**/*.parquet"):
        with pytest.raises(DataError, match=f'{write.__name__.title()} table lake/orders.*path = "lake/orders"'):
            read(path=path).open()
    assert len(read(path="lake/orders/**/*.parquet", format="parquet", unit="id").units()) > 3
    config = """
        sources.orders = { path = "lake/orders", unit = "id", time = "paid at" }
        metrics.spend = { source = "orders", kind = "sum", value = "total" }
        experiments.test = { source = "orders", variant = "id", control = "1", start = 2026-03-01, primary = "spend" }
    """
    with start(load(project(config))) as engine:
        table = engine.open("orders", Needs())
        assert list(table.columns) == ["id", "Paid At", "total"]
        assert engine.rows(f"select id from {table.relation} order by id") == [(1,), (3,)]
        assert "note" in engine.describe("orders").columns


@pytest.mark.parametrize("write", [delta, iceberg])
def test_a_table_in_a_bucket_is_read_too(read, put, write):
    write(path := f"s3://lake/{write.__name__}")
    assert sorted(read(path=path, unit="id").units()) == ["1", "3", "4"]
    with pytest.raises(DataError, match="only its log knows"):
        read(path=f"{path}/part-*" if write is delta else f"{path}/da*/*.parquet").open()


def test_rows_that_delta_only_marks_as_deleted_are_left_out(read, tmp_path):
    write_deltalake(tmp_path, orders(1, 2, 3), configuration={"delta.enableDeletionVectors": "true"})
    actions = map(json.loads, (tmp_path / f"_delta_log/{0:020}.json").read_text().splitlines())
    [added] = [action["add"] for action in actions if "add" in action]
    # No Python library writes a deletion vector, so this is one for the second row, as Delta's protocol lays it out.
    vector = struct.pack("<I", 1681511377) + BitMap64([1]).serialize()
    stored = tmp_path / "deletion_vector.bin"
    stored.write_bytes(struct.pack(">BI", 1, len(vector)) + vector + struct.pack(">I", zlib.crc32(vector)))
    marks = {"storageType": "p", "pathOrInlineDv": stored.as_uri(), "offset": 1, "sizeInBytes": len(vector)}
    actions = [
        {"remove": {"path": added["path"], "dataChange": True}},
        {"add": added | {"deletionVector": marks | {"cardinality": 1}}},
    ]
    (tmp_path / f"_delta_log/{1:020}.json").write_text("\n".join(map(json.dumps, actions)))
    assert sorted(read(path=".", unit="id").units()) == ["1", "3"]


def test_rows_that_iceberg_only_marks_as_deleted_are_left_out(read, tmp_path):
    table = iceberg(str(tmp_path / "orders"))
    [holder] = [task.file.file_path for task in table.scan("id = 3").plan_files()]
    pq.write_table(pa.table({"file_path": [holder], "pos": [0]}), path := tmp_path / "orders/data/deletes.parquet")
    deletes = DataFile.from_args(
        content=DataFileContent.POSITION_DELETES,
        file_path=str(path),
        file_format=FileFormat.PARQUET,
        partition=Record(),
        record_count=1,
        file_size_in_bytes=path.stat().st_size,
    )
    deletes.spec_id = 0
    with table.transaction() as change, change.update_snapshot().fast_append() as snapshot:
        snapshot.append_data_file(deletes)
    assert sorted(read(path=table.metadata_location, unit="id").units()) == ["1", "4"]


@pytest.mark.parametrize("write", [delta, iceberg])
def test_a_table_that_has_lost_a_file_is_an_error(read, tmp_path, write):
    write(str(tmp_path / "orders"))
    for file in tmp_path.glob("orders/**/*.parquet"):
        file.unlink()
    with pytest.raises(DataError, match="orders cannot be read as a table"):
        read(path="orders", unit="id").units()
