"""The benchmark's analysis as an analyst would write it with tea-tasting.

Usage: python -m benchmarks.speed.peers {polars,duckdb,scan} FOLDER EXPERIMENTS
"""

import json
import sys
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path
from typing import Any

from benchmarks.speed.calendar import END, SEGMENTS, START

WINDOW, LOOKBACK = timedelta(7), timedelta(14)

UNITS = """
with entries as (
    select user_id, min(ts) as entered, arg_min(variant, ts) as variant,
        arg_min(device, ts) as device, arg_min(country, ts) as country
    from read_parquet($exposures)
    where experiment = $experiment and ts >= $start and ts < $end + 1
    group by user_id
),
totals as (
    select user_id,
        count(*) filter (event = 'purchase' and ts >= entered) as orders,
        sum(amount) filter (event = 'purchase' and ts >= entered) as revenue,
        sum(amount) filter (event = 'purchase' and ts < entered) as revenue_before,
        count(*) filter (event = 'view' and ts >= entered) as views,
        count(*) filter (event = 'view' and ts < entered) as views_before,
        count(*) filter (event = 'cart' and ts >= entered) as carts,
        count(*) filter (event = 'error' and ts >= entered) as errors
    from read_parquet($events) join entries using (user_id)
    where event in ('view', 'cart', 'purchase', 'error')
        and ts >= entered - interval 14 days and ts < entered + interval 7 days
    group by user_id
)
select variant, device, country, coalesce(columns('orders|revenue|views|carts|errors'), 0)::double,
    (coalesce(orders, 0) > 0)::double as conversion
from entries left join totals using (user_id)
"""


def units_from_duckdb(folder: Path, experiments: list[str]) -> Iterator[Any]:
    import duckdb

    duckdb.execute("set enable_progress_bar = false")
    files = {name: str(folder / name / "*.parquet") for name in ("exposures", "events")}
    for experiment in experiments:
        yield duckdb.sql(UNITS, params=files | {"experiment": experiment, "start": START, "end": END}).pl()


def units_from_polars(folder: Path, experiments: list[str]) -> Iterator[Any]:
    import polars as pl

    kinds = ["view", "cart", "purchase", "error"]
    events = pl.scan_parquet(folder / "events/*.parquet").filter(pl.col("event").is_in(kinds))
    events = events.with_columns(pl.col("event").cast(pl.Enum(kinds))).collect().lazy()
    exposures = pl.scan_parquet(folder / "exposures/*.parquet")
    exposures = exposures.filter(pl.col("ts") >= START, pl.col("ts") < END + timedelta(1)).collect().lazy()
    ts, entered, amount = pl.col("ts"), pl.col("entered"), pl.col("amount")
    view, cart, purchase, error = (pl.col("event") == kind for kind in kinds)
    after = ts >= entered
    for experiment in experiments:
        entries = (
            exposures.filter(pl.col("experiment") == experiment)
            .sort("ts")
            .unique("user_id", keep="first")
            .select("user_id", "variant", *SEGMENTS, entered="ts")
            .collect()
            .lazy()
        )
        totals = (
            events.join(entries.select("user_id", "entered"), on="user_id")
            .filter(ts >= entered - LOOKBACK, ts < entered + WINDOW)
            .group_by("user_id")
            .agg(
                orders=(purchase & after).sum(),
                revenue=(amount * (purchase & after)).sum(),
                revenue_before=(amount * (purchase & ~after)).sum(),
                views=(view & after).sum(),
                views_before=(view & ~after).sum(),
                carts=(cart & after).sum(),
                errors=(error & after).sum(),
            )
        )
        units = entries.join(totals, on="user_id", how="left").drop("user_id", "entered").fill_null(0)
        yield units.with_columns(conversion=(pl.col("orders") > 0).cast(pl.Float64)).collect(engine="streaming")


def analyse(units: Any) -> Iterator[dict[str, Any]]:
    import tea_tasting as tt

    experiment = tt.Experiment(
        conversion=tt.Proportion("conversion", method="norm", correction=False),
        revenue=tt.Mean("revenue", "revenue_before"),
        views=tt.Mean("views", "views_before"),
        order_value=tt.RatioOfMeans("revenue", "orders", use_t=False),
        carts=tt.Mean("carts"),
        errors=tt.Mean("errors"),
    )
    parts = {(None, None): units}
    for segment in SEGMENTS:
        parts |= {(segment, value): part for (value,), part in units.partition_by(segment, as_dict=True).items()}
    for (segment, value), part in parts.items():
        for metric, result in experiment.analyze(part, control="control").items():
            row = {"metric": metric, "segment": segment, "segment_value": value}
            yield row | {"difference": result.effect_size, "p_value": result.pvalue}


def scan(folder: Path) -> None:
    """The floor: read every column that the analysis needs, and do nothing with it."""
    import duckdb

    for name, columns in (("exposures", "*"), ("events", "['user_id', 'ts', 'event', 'amount']")):
        duckdb.execute(f"select max(hash(columns({columns}))) from '{folder / name}/*.parquet'").fetchall()


if __name__ == "__main__":
    peer, folder, count = sys.argv[1], Path(sys.argv[2]), int(sys.argv[3])
    if peer == "scan":
        scan(folder)
    else:
        names = [f"test_{number}" for number in range(count)]
        tables = {"polars": units_from_polars, "duckdb": units_from_duckdb}[peer](folder, names)
        found = [{"name": name, "results": list(analyse(units))} for name, units in zip(names, tables, strict=True)]
        (folder / f"{peer}.json").write_text(json.dumps({"experiments": found}))
