"""Every file under a path is read, or is a known marker, or is named in an error."""

import bz2
import gzip
import io
import lzma
import os
import zipfile

import pytest

from pipeline.model.errors import DataError
from pipeline.sources.locations.compression import zstd

TEXTS = {"csv": "id,n\n{0},1\n", "json": '{{"id": {0}, "n": 1}}\n'}


def zipped(members):
    with zipfile.ZipFile(saved := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return saved.getvalue()


@pytest.mark.parametrize("kind", ["csv", "json", "parquet"])
def test_a_files_bytes_tell_its_format_and_how_it_is_packed(read, tmp_path, kind):
    def row(number):
        if kind != "parquet":
            return TEXTS[kind].format(number).encode()
        read({"one.parquet": f"select {number} as id"})
        return (tmp_path / "one.parquet").read_bytes()

    files = {
        f"0.{kind}": row(0),
        "1": row(1),
        "2.1a2b.gz": gzip.compress(row(2)),
        "3": gzip.compress(row(3)),
        "4.zst": zstd.compress(row(4)),
        "5.bz2": bz2.compress(row(5)),
        "6.xz": lzma.compress(row(6)),
        "7.zip": zipped({"a/7#1.gz": gzip.compress(row(7)), "a/8": row(8), "__MACOSX/._8": "x", "README.txt": "x"}),
        "9": b"",
    }
    source = read({f"data/{name}": content for name, content in files.items()}, path="data", unit="id")
    assert sorted(source.units()) == list("012345678")


def test_markers_and_a_writers_leftovers_are_passed_over(read):
    names = "_SUCCESS", "_temporary/0/a.csv", ".a.csv.crc", "README.md", "Thumbs.db", "manifest", "day=1_$folder$"
    files = {f"data/{name}": "id\n9\n" for name in names} | {"data/day=1/a.csv": "id\n1\n"}
    for path in ("data", "data/**/*.csv", "data/*/*.csv", "data/**", "**/*.csv"):
        assert read(files, path=path, unit="id").units() == ["1"]
    assert read(files, path="data/_temporary/*/*.csv", unit="id").units() == ["9"]


@pytest.mark.parametrize("path", ["data", "data/**/*.csv"])
def test_links_are_followed_and_no_file_is_read_twice(read, tmp_path, path):
    source = read({"data/new.csv": "id\n1\n", "cold/old.csv": "id\n2\n"}, path=path, unit="id")
    for link, target in {"archive": "cold", "latest.csv": "data/new.csv", "loop": "data"}.items():
        (tmp_path / "data" / link).symlink_to(tmp_path / target)
    assert sorted(source.units()) == ["1", "2"]


@pytest.mark.parametrize("path", ["data", "data/**/*.csv"])
def test_a_link_to_a_disk_that_is_gone_is_named(read, tmp_path, path):
    source = read({"data/new.csv": "id\n1\n"}, path=path)
    (tmp_path / "data/archive").symlink_to(tmp_path / "unmounted")
    with pytest.raises(DataError, match="data/archive is a link that leads nowhere"):
        source.open()


@pytest.mark.skipif(os.geteuid() == 0, reason="root may read every folder")
def test_a_folder_that_may_not_be_read_is_named(read, tmp_path):
    source = read({"data/a.csv": "id\n1\n", "data/old/b.csv": "id\n2\n"}, path="data/**/*.csv")
    (tmp_path / "data/old").chmod(0)
    with pytest.raises(DataError, match="data/old cannot be read: Permission denied"):
        source.open()


STRAYS = {
    "a.csv.bak": "id\n1\n",
    "a.csv~": "id\n1\n",
    "b.csv.crdownload": "id\n2\n",
    "chart.png": b"\x89PNG\r\n",
    "notes.txt": "Ask the data team.\n",
    "b.jsonl": '{"id": 2}',
    "b.parquet": b"",
    "a.csv.gz": gzip.compress(b"id\n1\n"),
    "export.zip": zipped({"a.csv": "id\n1\n"}),
    "cut.zip": zipped({"b.csv": "id\n2\n"})[:50],
    "cut.zst": zstd.compress(b"id\n" + b"".join(b"%d\n" % n for n in range(99_999)))[:-9],
}


@pytest.mark.parametrize("name", STRAYS)
def test_a_file_that_cannot_be_more_rows_is_named(read, name):
    with pytest.raises(DataError, match=f"data/{name}"):
        read({"data/a.csv": "id\n1\n", f"data/{name}": STRAYS[name]}, path="data", unit="id").units()


def test_data_is_not_taken_for_a_marker(read):
    names = "license.csv", "cargo_manifest.csv", "readme/a.csv", "_day=1/a.csv"
    files = {f"data/{name}": "id\n1\n" for name in names} | {"data/export.done": ""}
    assert len(read(files, path="data", unit="id").units()) == 4


def test_format_settles_what_bytes_and_names_leave_open(read):
    assert read({"a.dat": '{"a"},id\nx,1\n', "b.csv": "id\n2\n"}, path="?.*", format="csv", unit="id").units() == [
        "1",
        "2",
    ]


def test_counts_that_were_downloaded_twice_are_refused(read):
    counts = "arm,n\nold,100\nnew,100\n"
    with pytest.raises(DataError, match=r"a/x \(1\).csv and a/x.csv are the same file"):
        read({"a/x.csv": counts, "a/x (1).csv": counts}, path="a", units="n").open()
    days = {"b/day=1/x.csv": counts, "b/day=2/x.csv": counts, "b/day=2/y.csv": "arm,n\n", "b/day=2/z.csv": "arm,n\n"}
    assert len(read(days, path="b", units="n").labels("arm")) == 4
