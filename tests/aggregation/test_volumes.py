"""The table of volumes against pandas on the same rows, and what is worked out from it."""

from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.aggregation import Aggregator
from pipeline.config import load
from pipeline.model.volumes import FilterVolume, SourceVolume, Tally, Volumes, lost_days, without_strays
from tests.aggregation.shop import ZONE, make_shop
from tests.aggregation.test_against_pandas import AS_OF, ByHand

GUARDRAILS = ["spend", "returned", "views", "invoiced"]


@pytest.fixture(scope="module", params=[(False, 1e9), (True, 100_000)], ids=["whole ids", "text ids in ranges"])
def night(request, tmp_path_factory):
    """The ramp, beside another experiment, with some events logged twice and no key."""
    text_ids, memory = request.param
    shop = make_shop(4, text_ids)
    shop.events = pd.concat([shop.events, shop.events.sample(frac=0.1, random_state=1)]).assign(event_id=None)
    config = load(shop.write(tmp_path_factory.mktemp("shop")))
    experiments = {name: each.model_copy(update={"secondary": ()}) for name, each in config.experiments.items()}
    experiments["ramp"] = experiments["ramp"].model_copy(update={"guardrails": tuple(GUARDRAILS)})
    sources = config.sources | {"events": config.sources["events"].model_copy(update={"key": None})}
    with Aggregator(config.model_copy(update={"experiments": experiments, "sources": sources})) as aggregator:
        aggregator.engine.memory = memory
        return shop, ByHand(shop, "ramp"), aggregator.aggregate(experiments, AS_OF)["ramp"].volumes


def of(volumes, metric):
    return next(volume for volume in volumes.filters if volume.metric == metric)


def by_variant(rows, place, places, column=None):
    groups = rows.groupby(["variant", place])
    counts = groups[column].sum() if column else groups.size()
    return [[counts.get((variant, each), 0) for each in places] for variant in "abc"]


@pytest.mark.parametrize(
    ("metric", "since", "until", "kinds"),
    [("spend", 0, 3, ["buy"]), ("returned", 2, 3.5, []), ("views", 0, None, ["view", "cart"])],
)
def test_the_units_rows_are_counted_by_day_and_segment(night, metric, since, until, kinds):
    _, by_hand, volumes = night
    volume = of(volumes, metric)
    rows = by_hand.within(since, until, *kinds).join(by_hand.units[["variant", "device"]], on="visitor")
    rows = rows.assign(day=rows.ts.dt.tz_convert(ZONE).dt.date, amount=rows.amount if metric == "spend" else 1)
    rows = rows.assign(empty_value=rows.amount.isna(), copy=rows.duplicated(["visitor", "ts", "amount"]))
    devices = volume.by_segment["device"]
    for tally, place, places in ((volume.by_day, "day", volumes.days), (devices.tally, "device", devices.values)):
        np.testing.assert_array_equal(tally.rows, by_variant(rows, place, places))
        np.testing.assert_array_equal(tally.duplicates, by_variant(rows, place, places, "copy"))
        np.testing.assert_array_equal(tally.empty or 0, by_variant(rows, place, places, "empty_value"))
        np.testing.assert_array_equal(tally.units, by_variant(rows.drop_duplicates(["visitor", place]), place, places))
    assert np.sum(volume.total.rows) == len(rows) > 0


def test_the_sources_rows_are_counted_whoever_they_belong_to(night):
    shop, _, volumes = night
    days = shop.events.ts.dt.tz_convert(ZONE).dt.date
    assert list(volumes.sources["events"].rows) == [(days == day).sum() for day in volumes.days]
    assert list(of(volumes, "spend").matched) == [
        (days[shop.events.event == "buy"] == day).sum() for day in volumes.days
    ]


def test_dated_rows_reach_their_units_through_a_link(night):
    shop, by_hand, volumes = night
    age = (pd.to_datetime(by_hand.invoices.paid_on) - pd.to_datetime(by_hand.invoices.day)).dt.days
    counted = age.between(0, 3) & (pd.to_datetime(by_hand.invoices.paid_on) <= pd.Timestamp(AS_OF))
    assert np.sum(of(volumes, "invoiced").total.rows) == counted.sum() > 0
    accounts = shop.logins.dropna().drop_duplicates().join(by_hand.units.variant, on="visitor", how="inner")
    variants, link = accounts.groupby("account").variant, volumes.links["logins"]
    assert (link.ids, link.most_units) == (variants.ngroups, variants.size().max())
    assert link.ids_in_several_variants == (variants.nunique() > 1).sum()


MARCH = [date(2026, 3, day) for day in range(1, 32)]


@given(st.lists(st.integers(30, 3000), min_size=3, max_size=20), st.integers(1, 2))
def test_strays_at_either_end_are_dropped_and_no_other_day(rows, strays):
    days = MARCH[: len(rows)]
    assert without_strays(days, rows) == days
    assert without_strays([date(1970, 1, 1), *days, days[-1] + timedelta(9)], [strays, *rows, strays]) == days


def test_a_quiet_source_and_a_slow_start_have_no_strays():
    assert without_strays(MARCH[::10], [1, 2, 1, 1]) == MARCH[::10]
    assert without_strays(MARCH[:6], [20, 20, 20, 2000, 2000, 2000]) == MARCH[:6]


def table(*rows, duplicates=None):
    source = SourceVolume(rows=rows, counted_from=MARCH[1], counted_through=MARCH[3])
    tally = Tally(rows=(rows,), duplicates=(duplicates,) if duplicates else ())
    volume = FilterVolume(metric="bought", part="bought", source="orders", by_day=tally)
    return Volumes(first_day=MARCH[0], last_day=MARCH[len(rows) - 1], sources={"orders": source}, filters=(volume,))


def test_a_day_is_lost_past_five_percent_and_only_if_it_counted():
    [lost] = lost_days(table(100, 100, 100, 10, 100), table(0, 95, 94, 8, 0))
    assert (lost.day, lost.rows_before, lost.rows_now) == (MARCH[2], 100, 94)


def test_rerunning_an_earlier_night_or_removing_a_doubled_file_loses_nothing():
    assert not lost_days(table(100, 100, 100, 100), table(100, 100))
    doubled = table(100, 200, duplicates=(0, 100))
    assert not lost_days(doubled, table(100, 100))
    assert lost_days(doubled, table(100, 0))
    assert lost_days(replace(doubled, filters=()), table(100, 100))
