"""For the aggregation's files: a real plan that uses every feature, over sources that are only described."""

from collections import Counter
from datetime import date, datetime
from types import SimpleNamespace

from pipeline.aggregation.plan import make_plan
from pipeline.aggregation.questions.breakdowns import PrimaryBreakdown
from pipeline.aggregation.readers import open_readers
from pipeline.aggregation.variants import choose_arms, name_variants
from pipeline.aggregation.volumes.filter_uses import EntrySpan, plan_filter_uses, plan_scans
from pipeline.config import Config
from pipeline.model.table import Id, Needs, Table, Time

_EVENTS = {"source": "events", "window": "7d"}
_config = Config.model_validate(
    {
        "timezone": "Europe/Berlin",
        "links": [{"source": "logins", "ids": ["visitor", "account"]}],
        "sources": {
            "exposures": {"path": "exposures.csv", "unit": "visitor", "time": "ts"},
            "events": {"path": "events.csv", "unit": "account", "time": "ts", "key": "event_id"},
            "accounts": {"path": "accounts.csv", "unit": "account", "time": "ts"},
            "logins": {"path": "logins.csv"},
        },
        "metrics": {
            "revenue": _EVENTS | {"kind": "sum", "value": "amount", "where": "paid", "cap": "99%", "lookback": "7d"},
            "checkout": _EVENTS | {"kind": "funnel", "steps": ["step = 'view'", "step = 'cart'", "step = 'pay'"]},
            "latency": _EVENTS | {"kind": "quantile", "value": "seconds", "q": 0.9},
        },
        "experiments": {
            "test": {
                "source": "exposures",
                "where": "tested",
                "variant": "variant_name",
                "control": "a",
                "split": {"a": 1, "b": 1},
                "start": date(2026, 3, 1),
                "primary": "revenue",
                "secondary": ["checkout", "latency"],
                "segments": ["device", "accounts.country"],
            }
        },
    }
)


def _describe(source_name: str, needs: Needs, any_case: bool) -> Table:
    source = _config.sources[source_name]
    return Table(
        relation=source_name,
        columns={"an id": "VARCHAR", "an amount": "DOUBLE"},
        setup=(),
        origin=source_name,
        unit=source.unit and Id(source.unit, whole=False),
        time=source.time and Time(source.time, "local"),
        key=source.key and Id(source.key, whole=True),
        units=None,
        ids={name: Id(name, whole=False) for name in needs.ids},
        labels={name: name for name in needs.labels},
        conditions={sql: sql for sql in needs.conditions},
        numbers={sql: sql for sql in needs.numbers},
    )


_as_of, _experiment = date(2026, 4, 4), _config.experiments["test"]
_readers = open_readers(_config, SimpleNamespace(staged=_describe), ["test"], _as_of)
_names = name_variants(_experiment, "exposures", [("a", 1), ("b", 1)])
_arms = choose_arms(_experiment, "exposures", _names, Counter())
plan = make_plan(_config, ["test"], _as_of, _readers).with_profile(
    earliest={"exposures": datetime(2026, 1, 1)},
    variants={"test": _names},
    code_range=4,
    arms={"test": _arms},
    days={"test": [date(2026, 3, 8)]},
)

_readings = plan_filter_uses(plan)
_query = plan.experiments[0]
_values = [_query.metrics["revenue"].values["value"]]

SAMPLES = {
    "questions": [PrimaryBreakdown(_query, [_query], {7: 2}, _as_of, _values, _values)],
    "link": plan.links[0],
    "stored": plan.metrics.sources[0],
    "width": 100,
    "expression": "amount",
    "until": plan.as_of_end,
    "lengths": [0, 7],
    "metrics": plan.metrics,
    "name": next(iter(plan.attributes)),
    "readings": _readings,
    "reading": _readings[0],
    "condition": "paid",
    "scan": next(plan_scans(plan, _readings, [EntrySpan(date(2026, 3, 8), date(2026, 3, 8))])),
    "route": plan.metrics.sources[0].route,
    "experiments": [(0, 0, 1, 0)],
    "conditions": ["paid"],
    "table": _readers["events"].table,
    "variant": "variant_name",
    "hits": "clicks",
    "amount": "amount",
    "where": "tested",
    "labels": ["country"],
    "plan": plan,
    "reader": _readers["events"],
    "query": _query,
    "metric": "revenue",
    "attribute": next(iter(plan.attributes.values())),
    "source": plan.metrics.sources[0],
    "cap": plan.metrics.caps[0],
    "quantile": plan.metrics.quantiles[0],
    "to_wall": plan.to_wall,
    "since": plan.origin,
    "last_day_begins": plan.as_of_end,
    "q": 0.9,
    "most": 1000,
    "rows": "amounts",
    "wheres": ["tested"],
    "quiet": [0],
    "label": "country",
    "tallies": [("country", "clicks", "tested")],
    "relation": "events",
    "fields": [SimpleNamespace(sql="amount")],
}
