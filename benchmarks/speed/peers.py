"""The benchmark's analysis as an analyst would write it with tea-tasting.

Usage: python -m benchmarks.speed.peers {polars,duckdb,scan} FOLDER EXPERIMENTS {mixed,one} {parquet,jsonl.gz}
"""

import json
import sys
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path
from typing import Any

from benchmarks.speed.calendar import END, SEGMENTS, START

WINDOW, LOOKBACK = timedelta(7), timedelta(14)
SOURCES = ("exposures", "events")

UNITS = """
with entries as (
    select user_id, min(ts) as entered, arg_min(variant, ts) as variant,
        arg_min(device, ts) as device, arg_min(country, ts) as country
    from exposures
    where experiment = $experiment and ts >= $start and ts < $end + 1
    group by user_id
),
totals as (
    select user_id,
        count(*) filter (event = 'purchase' and ts >= entered and ts < entered + interval 7 days) as early_orders,
        sum(amount) filter (event = 'purchase' and ts >= entered and ts < entered + interval 7 days) as revenue,
        count(*) filter (event = 'purchase' and ts >= entered and ts < {until}) as orders,
        sum(amount) filter (event = 'purchase' and ts >= entered and ts < {until}) as takings,
        sum(amount) filter (event = 'purchase' and ts < entered) as revenue_before,
        count(*) filter (event = 'view' and ts >= entered and ts < {until}) as views,
        count(*) filter (event = 'view' and ts < entered) as views_before,
        count(*) filter (event = 'cart' and ts >= entered and ts < {until}) as carts,
        count(*) filter (event = 'error' and ts >= entered and ts < {until}) as errors
    from events join entries using (user_id)
    where event in ('view', 'cart', 'purchase', 'error')
        and ts >= entered - interval 14 days and ts < greatest(entered + interval 7 days, {until})
    group by user_id
)
select variant, device, country, coalesce(columns('orders|takings|revenue|views|carts|errors'), 0)::double,
    (coalesce(early_orders, 0) > 0)::double as conversion
from entries left join totals using (user_id)
"""


def read(folder: Path, source: str, suffix: str) -> Any:
    """The columns that the analysis needs, as a DuckDB relation."""
    import duckdb

    duckdb.execute("set enable_progress_bar = false")
    columns = "user_id, ts::timestamp as ts, event, amount" if source == "events" else "* replace (ts::timestamp as ts)"
    return duckdb.sql(f"select {columns} from '{folder / source}/*.{suffix}'")


def units_from_duckdb(folder: Path, experiments: list[str], mixed: bool, suffix: str) -> Iterator[Any]:
    import duckdb

    for source in SOURCES:
        # Text is parsed once, for all experiments.
        rows = read(folder, source, suffix)
        (rows.create_view if suffix == "parquet" else rows.create)(source)
    units = UNITS.format(until="$end + 1" if mixed else "entered + interval 7 days")
    for experiment in experiments:
        yield duckdb.sql(units, params={"experiment": experiment, "start": START, "end": END}).pl()


def units_from_polars(folder: Path, experiments: list[str], mixed: bool, suffix: str) -> Iterator[Any]:
    import polars as pl

    exposures, events = (
        pl.scan_parquet(folder / source / "*.parquet")
        if suffix == "parquet"
        else read(folder, source, suffix).pl().lazy()
        for source in SOURCES
    )
    kinds = ["view", "cart", "purchase", "error"]
    events = events.select("user_id", "ts", "event", "amount").filter(pl.col("event").is_in(kinds))
    events = events.with_columns(pl.col("event").cast(pl.Enum(kinds))).collect().lazy()
    exposures = exposures.filter(pl.col("ts") >= START, pl.col("ts") < END + timedelta(1)).collect().lazy()
    ts, entered, amount = pl.col("ts"), pl.col("entered"), pl.col("amount")
    view, cart, purchase, error = (pl.col("event") == kind for kind in kinds)
    until = pl.lit(END + timedelta(1)).cast(pl.Datetime("us")) if mixed else entered + WINDOW
    before, early, after = ts < entered, (ts >= entered) & (ts < entered + WINDOW), (ts >= entered) & (ts < until)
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
            .filter(ts >= entered - LOOKBACK, ts < pl.max_horizontal(entered + WINDOW, until))
            .group_by("user_id")
            .agg(
                orders=(purchase & after).sum(),
                takings=(amount * (purchase & after)).sum(),
                early_orders=(purchase & early).sum(),
                revenue=(amount * (purchase & early)).sum(),
                revenue_before=(amount * (purchase & before)).sum(),
                views=(view & after).sum(),
                views_before=(view & before).sum(),
                carts=(cart & after).sum(),
                errors=(error & after).sum(),
            )
        )
        units = entries.join(totals, on="user_id", how="left").drop("user_id", "entered").fill_null(0)
        yield units.with_columns(conversion=(pl.col("early_orders") > 0).cast(pl.Float64)).collect(engine="streaming")


def analyse(units: Any) -> Iterator[dict[str, Any]]:
    import tea_tasting as tt

    experiment = tt.Experiment(
        conversion=tt.Proportion("conversion", method="norm", correction=False),
        revenue=tt.Mean("revenue", "revenue_before"),
        views=tt.Mean("views", "views_before"),
        order_value=tt.RatioOfMeans("takings", "orders", use_t=False),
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
        tables = {"polars": units_from_polars, "duckdb": units_from_duckdb}[peer](
            folder, names, sys.argv[4] == "mixed", sys.argv[5]
        )
        found = [{"name": name, "results": list(analyse(units))} for name, units in zip(names, tables, strict=True)]
        (folder / f"{peer}.json").write_text(json.dumps({"experiments": found}))
