"""Parquet as pandas, Spark and BigQuery write it, and frames in memory."""

import json
from datetime import UTC, date, datetime

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pipeline.config import Config
from pipeline.config.loading import with_frames
from pipeline.engines import start
from pipeline.model.errors import ConfigError, DataError
from pipeline.model.table import Needs

TEN = datetime(2026, 3, 2, 10)


def test_nanoseconds_in_utc_are_instants(read, tmp_path):
    pd.DataFrame({"ts": pd.to_datetime([TEN], utc=True).as_unit("ns")}).to_parquet(tmp_path / "a.parquet")
    source = read(path="a.parquet", time="ts")
    assert source.times() == ("instant", ["2026-03-02 10:00:00+00"])
    assert source.numbers("epoch_us(ts)") == [TEN.replace(tzinfo=UTC).timestamp() * 1e6]


def test_sparks_times_are_utc_unless_the_source_says_otherwise(read, tmp_path):
    pq.write_table(pa.table({"TS": [TEN]}), tmp_path / "a.parquet", use_deprecated_int96_timestamps=True)
    pq.write_table(pa.table({"ts": [TEN.replace(tzinfo=UTC)]}), tmp_path / "b.parquet")
    assert read(path="*.parquet", time="ts").times() == ("instant", ["2026-03-02 10:00:00+00"] * 2)
    assert read(path="a.parquet", time="ts", timezone="Asia/Tokyo").times() == ("local", ["2026-03-02 10:00:00"])


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (7.0, "7"),
        (TEN, TEN.replace(tzinfo=UTC)),
        (date(2026, 3, 2), TEN),
        ("2026-03-02", TEN),
        ({"a": 7.0}, {"a": "7"}),
    ],
)
def test_files_that_disagree_on_a_type_are_named_once_it_is_used(read, tmp_path, one, other):
    for name, value in (("a", one), ("b", other)):
        pq.write_table(pa.table({"x": [value], "n": [1]}), tmp_path / f"{name}.parquet")
    through_sql = read(sql="from files", others={"files": {"path": "*.parquet"}})
    for source in (read(path="*.parquet"), through_sql):
        assert source.numbers("n") == [1, 1]
        with pytest.raises(DataError, match=r"in a.parquet, but .* in b.parquet"):
            source.labels("x.a" if isinstance(one, dict) else "x")


def test_a_file_with_no_value_in_a_column_has_no_say_in_its_type(read, tmp_path):
    pd.DataFrame({"ts": [float("nan")]}).to_parquet(tmp_path / "a.parquet")
    pd.DataFrame({"ts": [None]}).to_parquet(tmp_path / "b.parquet")
    pd.DataFrame({"ts": [TEN]}).to_parquet(tmp_path / "c.parquet")
    kind, times = read(path="*.parquet", time="ts").times()
    assert (kind, set(times)) == ("local", {None, "2026-03-02 10:00:00"})


def test_an_unused_list_of_maps_harms_nothing(read):
    source = read({"a.parquet": "select 1 as id, [map {'a': 1}] as tags"})
    assert list(source.sources.describe("rows").columns) == ["id", "tags"]


def parameter(key, **value):
    return {"key": key, "value": dict.fromkeys(("string_value", "int_value", "double_value")) | value}


@pytest.mark.parametrize("name", ["events.parquet", "events.json"])
def test_ga4s_parameters_are_fields(read, tmp_path, name):
    events = [{"event_params": [parameter("page", string_value="/")]}] * 5000 + [
        {"event_params": [parameter("variant", string_value="B"), parameter("value", double_value=1.234)]},
        {"event_params": [parameter("value", int_value=20), parameter("variant", int_value=1)]},
        {"event_params": []},
    ]
    pq.write_table(pa.Table.from_pylist(events), tmp_path / "events.parquet")
    source = read({"events.json": "\n".join(map(json.dumps, events))}, path=name)
    assert source.labels("event_params.variant")[-3:] == ["B", "1", None]
    assert source.numbers("event_params.value")[-3:] == [1.234, 20, None]
    assert source.sources.describe("rows").columns["event_params.value"] == "DOUBLE"
    chosen = source.sources.describe("rows", ["event_params.page", "event_params.other", "no.such"], leaves=False)
    assert list(chosen.columns) == ["event_params", "event_params.page"]
    with pytest.raises(DataError, match="Did you mean 'variant'"):
        source.labels("event_params.varient")


ROWS = pd.DataFrame({"id": [1, 2], "arm": pd.Categorical(["a", "b"]), "n": [1.5, None]}).assign(
    ts=pd.to_datetime([TEN, TEN]).as_unit("ns").tz_localize("Europe/Berlin")
)


@pytest.mark.parametrize(
    "frame", [ROWS, ROWS.set_index("id"), pl.from_pandas(ROWS), pl.from_pandas(ROWS).lazy(), pa.table(ROWS)]
)
@pytest.mark.parametrize("origin", [{"frame": True}, {"path": "elsewhere.csv"}])
def test_a_frame_is_a_source(frame, origin):
    config = Config.model_validate({"sources": {"rows": {"unit": "id", "time": "ts", **origin}}})
    with start(with_frames(config, {"rows": frame})) as engine:
        table = engine.open("rows", Needs(labels=frozenset(["arm"]), numbers=frozenset(["n"])))
        select = f"{table.unit.sql}, {table.labels['arm']}, {table.numbers['n']}, {table.time.sql}::text"
        assert engine.rows(f"select {select} from {table.relation}") == [
            (1, "a", 1.5, "2026-03-02 09:00:00+00"),
            (2, "b", None, "2026-03-02 09:00:00+00"),
        ]


def test_a_frame_that_is_missing_or_is_none_is_asked_for(read):
    config = Config.model_validate({"sources": {"rows": {"frame": True}}})
    with pytest.raises(ConfigError, match="is a list"):
        with_frames(config, {"rows": []})
    with pytest.raises(ConfigError, match='did you mean "rows"'):
        with_frames(config, {"row": ROWS})
    with start(config) as engine, pytest.raises(DataError, match=r"pipeline.run\(frames="):
        engine.open("rows", Needs())
