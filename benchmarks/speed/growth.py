"""How time grows with the work, and what each feature costs, against one plain night."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from benchmarks.speed import timing
from benchmarks.speed.calendar import START
from benchmarks.speed.workload import METRICS, SECONDARY, Workload

BASE = Workload(events=2_000_000, users=100_000)
MANY = {
    f"{name}_{copy}": METRICS[name].replace("'\"", f"' and epoch_us(ts) % 10 <> {copy}\"")
    for name in ("conversion", "revenue", "views", "takings", "carts", "errors")
    for copy in range(9)
}


def grow(root: Path) -> Iterator[tuple[str, timing.Cost]]:
    """(what is changed, its cost), the plain night first."""
    plain = BASE.ready(root)
    yield "2 million events, 100,000 users, 10 experiments", timing.usual_night(plain, BASE.config())
    for title, workload in {
        "10 × the events": replace(BASE, events=BASE.events * 10),
        "10 × the experiments": replace(BASE, experiments=100),
        "10 × the segment values": replace(BASE, countries=BASE.countries * 10),
    }.items():
        yield title, timing.usual_night(workload.ready(root), workload.config())
    linked = BASE.config(head='links = [{ source = "logins", ids = ["user_id", "account_id"] }]\n')
    linked = linked.replace('events/*.parquet"\nunit = "user_id"', 'events/*.parquet"\nunit = "account_id"')
    for title, config in {
        "10 × the metrics": BASE.config([*SECONDARY, *MANY], METRICS | MANY),
        "with a percentile cap": BASE.config([*SECONDARY, "capped"]),
        "with a funnel of 3 steps": BASE.config([*SECONDARY, "checkout"]),
        "with a quantile of purchases": BASE.config([*SECONDARY, "large_order"]),
        "with a quantile of views": BASE.config([*SECONDARY, "slow_view"]),
        "with `key`": BASE.config().replace("[sources.events]", '[sources.events]\nkey = "event_id"'),
        "through `links`": linked + '[sources.logins]\npath = "logins.parquet"\n',
        "in a zone with a clock change": BASE.config(head='timezone = "America/New_York"\n'),
        "one experiment": replace(BASE, experiments=1).config(),
    }.items():
        yield title, timing.usual_night(plain, config)
    yield "28 nights, by `--since`", timing.night(plain, BASE.config(), options=("--since", START))
