"""Compressed files and archives give every row once, or an error. So do folders that tools export."""

import bz2
import gzip
import io
import lzma
import warnings
import zipfile

import brotli
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.model.errors import DataError
from pipeline.sources.locations import stored_file
from pipeline.sources.locations.compression import decompressed, zstd
from tests.sources.test_folders import zipped

PACKERS = {"xz": lzma.compress, "bz2": bz2.compress, "gz": gzip.compress, "zst": zstd.compress}
FIRST, SECOND = (b"".join(b'{"id": %d}\n' % id for id in ids) for ids in (range(3000), range(3000, 6000)))


@pytest.mark.parametrize(("suffix", "padding"), [*((suffix, 0) for suffix in PACKERS), ("xz", 4), ("xz", 2**17)])
def test_every_stream_is_read(read, suffix, padding):
    packed = b"".join(PACKERS[suffix](part) + bytes(padding) for part in (FIRST, b"", SECOND))
    assert read({f"rows.json.{suffix}": packed}, unit="id").units() == list(map(str, range(6000)))


@pytest.mark.parametrize("kind", ["json", "csv"])
@pytest.mark.parametrize("suffix", PACKERS)
@pytest.mark.parametrize("harm", ["first byte", "tenth byte", "last half", "last byte"])
def test_a_damaged_later_stream_is_an_error(read, kind, suffix, harm):
    first, second = (part if kind == "json" else part.translate(None, b'{}":id ') for part in (FIRST, SECOND))
    later = PACKERS[suffix](second)
    damaged = {
        "first byte": b"?" + later[1:],
        "tenth byte": later[:10] + bytes([later[10] ^ 255]) + later[11:],
        "last half": later[: len(later) // 2],
        "last byte": later[:-1],
    }[harm]
    packed = PACKERS[suffix](b"id\n" * (kind == "csv") + first) + damaged
    with pytest.raises(DataError, match=f"rows.{kind}.{suffix}"):
        read({f"rows.{kind}.{suffix}": packed}, unit="id").units()


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.binary(max_size=40), st.integers(1, 5000)), min_size=1, max_size=3), st.integers(1, 10**5))
def test_streams_unpack_to_what_was_packed(repeated, size):
    parts = [text * times for text, times in repeated]
    for name, packed in {
        "xz": b"".join(lzma.compress(part, preset=0) for part in parts),
        "brotli": brotli.compress(b"".join(parts), quality=2),
    }.items():
        stream = decompressed(io.BytesIO(packed), name, "rows")
        assert stream.read(size) + stream.read() == b"".join(parts)


def test_a_posthog_export_is_read_without_its_manifest(read):
    span = "events/2026-03-01T00:00:00+00:00-2026-03-02T00:00:00+00:00"
    files = {f"{span}-0.jsonl.br": brotli.compress(FIRST), f"{span}-1.jsonl.br": brotli.compress(SECOND)}
    source = read(files | {f"{span}_manifest.json": '{"files": ["a", "b"]}'}, path="events", unit="id")
    assert source.units() == list(map(str, range(6000)))
    pq.write_table(pa.table({"id": [7]}), saved := io.BytesIO(), compression="brotli")
    assert read({"a.parquet.br": saved.getvalue()}, unit="id").units() == ["7"]
    for damaged in (brotli.compress(FIRST)[:-9], brotli.compress(FIRST) + brotli.compress(SECOND)):
        with pytest.raises(DataError, match="cut short or damaged"):
            read({"a.jsonl.br": damaged}, unit="id").units()


def test_two_members_of_one_name_are_an_error(read):
    with zipfile.ZipFile(saved := io.BytesIO(), "w") as archive, warnings.catch_warnings(action="ignore"):
        archive.writestr("export.csv", "id\n1\n")
        archive.writestr("export.csv", "id\n2\n")
    with pytest.raises(DataError, match=r"rows\.zip holds 2 files named export\.csv"):
        read({"rows.zip": saved.getvalue()}, unit="id").units()


@pytest.mark.parametrize("name", ["a.csv.zst", "a.csv.bz2", "a.zip", "nested.zip"])
def test_a_bomb_is_refused_as_it_unpacks(read, monkeypatch, name):
    monkeypatch.setattr(stored_file, "_ALWAYS_UNPACKED", 10**5)
    text = b"id\n" + b"1\n" * 10**6
    with zipfile.ZipFile(saved := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.csv", text)
    packed = {"a.zip": saved.getvalue(), "nested.zip": zipped({"a.csv.zst": zstd.compress(text)})}
    source = read({name: packed.get(name) or PACKERS[name[6:]](text)}, unit="id")
    with pytest.raises(DataError, match="unpacks to over 500 times its size"):
        source.units()
    assert sum(path.stat().st_size for path in source.sources._session._copies.rglob("copy_*")) <= 10**5


@pytest.mark.parametrize(
    "layout", ["{table}.csv", "{table}-000000000000.csv", "{table}/000.csv", "{kind}/analytics_12/{table}.csv"]
)
def test_a_daily_table_of_ga4_replaces_its_intraday_copy(read, layout):
    tables = {"events_20260301": 1, "events_intraday_20260301": 91, "events_fresh_20260301": 92}
    tables |= {"events_fresh_20260302": 2, "events_intraday_20260302": 93, "events_intraday_20260303": 3}
    files = {
        "ga4/" + layout.format(table=table, kind="intraday" if "intra" in table else "daily"): f"id\n{id}\n"
        for table, id in tables.items()
    }
    files["ga4/analytics_34/events_intraday_20260301.csv"] = "id\n4\n"
    assert sorted(read(files, path="ga4", unit="id").units()) == ["1", "2", "3", "4"]
