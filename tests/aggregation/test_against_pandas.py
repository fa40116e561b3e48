"""The SQL against a plain, unit-by-unit computation of the same rules."""

from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest

import pipeline
from pipeline.aggregation import Aggregator
from pipeline.config import load
from pipeline.model.results_json import dump
from tests.aggregation.shop import ZONE, make_shop

AS_OF = date(2026, 4, 3)


def midnight(day):
    return pd.Timestamp(day, tz=ZONE)


def days(count):
    return pd.Timedelta(hours=24 * count)


HORIZON = midnight(AS_OF + timedelta(1))


class ByHand:
    def __init__(self, shop, name):
        self.name, ramp = name, name == "ramp"
        rows = shop.exposures.assign(
            variant=shop.exposures.variant.str.strip().str.lower().fillna("~"),
            device=shop.exposures.device.str.strip().fillna(""),
        )
        rows = rows[(rows.experiment == name) | ((rows.device == "tv") & (not ramp))]
        self.closes = midnight("2026-04-02") if ramp else HORIZON
        opens = midnight("2026-03-24" if ramp else "2000-01-01")
        before, rows = rows[rows.ts < opens], rows[(rows.ts >= opens) & (rows.ts < self.closes)]
        self.excluded = dict.fromkeys(["several_variants", "unknown_variant", "listed"], 0)
        self.excluded["no_id"] = rows.visitor.isna().sum()
        staff = set(shop.visitors.visitor[shop.visitors.staff])
        units = []
        for visitor, seen in rows.sort_values(["ts", "variant", "device"]).groupby("visitor"):
            first = seen.iloc[0]
            day = first.ts.tz_convert(ZONE).date()
            phase = int(ramp and day >= date(2026, 3, 28))
            others = set("abc") - {first.variant}
            if visitor in staff:
                self.excluded["listed"] += 1
            elif others & set(seen.variant[seen.ts == first.ts]):
                self.excluded["several_variants"] += 1
            elif first.variant not in ("ab" if ramp and not phase else "abc"):
                self.excluded["unknown_variant"] += 1
            else:
                switched = bool(others & set(seen.variant))
                carried = bool(others & set(before.variant[before.visitor == visitor]))
                units.append(
                    (visitor, first.ts, day, phase, first.variant, first.device or "(none)", switched, carried)
                )
        columns = ["visitor", "entry", "day", "phase", "variant", "device", "switched", "carried"]
        self.units = pd.DataFrame(units, columns=columns).set_index("visitor")
        self.units["visitors.country"] = shop.visitors.set_index("visitor").country.reindex(self.units.index)
        self.units = self.units.fillna("(none)")
        events = shop.events[shop.events.ts < HORIZON].sort_values("ts")
        events = events[events.event_id.isna() | ~events.event_id.duplicated()]
        self.events = events.dropna(subset="visitor").join(self.units.entry, on="visitor", how="inner")
        first_ever = before[before.variant.isin(list("abc"))].groupby("visitor").ts.min()
        self.events = self.events.join(first_ever.rename("first_ever"), on="visitor")
        links = shop.logins.dropna().join(self.units.entry, on="visitor", how="inner")
        links = links.assign(text=links.visitor.astype(str)).sort_values(["entry", "text"]).drop_duplicates("account")
        self.invoices = shop.invoices.merge(links, on="account").join(self.units.day, on="visitor")

    def within(self, since, until, *kinds):
        rows = self.events[self.events.event.isin(kinds)] if kinds else self.events
        closes = self.closes if until is None else rows.entry + days(until)
        if since < 0:
            closes = rows.first_ever.fillna(closes)
        return rows[(rows.ts >= rows.entry + days(since)) & (rows.ts < closes)]

    def total(self, rows, column=None):
        groups = rows.groupby("visitor")
        return (groups[column].sum() if column else groups.size()).reindex(self.units.index, fill_value=0).astype(float)

    def past(self, *kinds):
        """The standard covariates of a count without a window, where that is the primary."""
        if self.name == "ramp":
            return []
        days_in = pd.Series([(AS_OF - day).days + 0.5 for day in self.units.day], self.units.index)
        recent, distant = (self.total(self.within(-span, 0, *kinds)) for span in (28, 91))
        return [*(days_in * each for each in (recent, recent**0.5, distant, distant**0.5, distant > 0)), days_in]

    def window_closed(self, wait):
        return self.units.entry + days(wait) <= HORIZON

    def values(self, metric):
        """Which units count, and each of their columns."""
        total, within = self.total, self.within
        match metric:
            case "bought":
                return self.window_closed(3), [total(within(0, 3, "buy")) > 0, total(within(-2, 0, "buy")) > 0]
            case "returned":
                return self.window_closed(3.5), [total(within(2, 3.5)) > 0]
            case "views":
                return self.window_closed(0), [total(within(0, None, "view", "cart")), *self.past("view", "cart")]
            case "rating":
                rows = within(0, 3, "buy").dropna(subset="amount")
                return self.window_closed(3), [total(rows, "amount"), total(rows)]
            case "active_days":
                rows = within(0, 3)
                days_active = rows.ts.dt.tz_convert(ZONE).dt.date.groupby(rows.visitor).nunique()
                return self.window_closed(3), [days_active.reindex(self.units.index, fill_value=0)]
            case "latest":
                rows = within(0, 3).dropna(subset="amount").sort_values(["ts", "amount"])
                return self.window_closed(3), [
                    rows.groupby("visitor").amount.last().reindex(self.units.index).fillna(0)
                ]
            case "first_order":
                rows = within(0, 3, "buy")
                waited = ((rows.ts - rows.entry) / days(1)).groupby(rows.visitor).min()
                return self.window_closed(3), [waited.reindex(self.units.index).fillna(3)]
            case "spend":
                return self.window_closed(3), [total(within(0, 3, "buy"), "amount")]
            case "capped":
                now, before = total(within(0, 3), "amount"), total(within(-4, 0), "amount")
                cap = now[self.window_closed(3) & (now != 0)].abs().quantile(0.8)
                return self.window_closed(3), [now.clip(-cap, cap), before.clip(-cap, cap)]
            case "limited":
                return self.window_closed(0), [total(within(0, None)).clip(upper=3)]
            case "basket":
                past = within(-3, 0, "buy")
                now = [total(within(0, 3, "buy"), "amount"), total(within(0, 2, "buy"))]
                return self.window_closed(3), [*now, total(past, "amount"), total(past)]
            case "checkout":
                passed = within(0, 5).groupby("visitor").apply(passes_funnel)
                return self.window_closed(5), [passed.reindex(self.units.index, fill_value=False)]
            case "invoiced":
                elapsed = (pd.to_datetime(self.invoices.paid_on) - pd.to_datetime(self.invoices.day)).dt.days
                return self.units.day <= AS_OF - timedelta(3), [total(self.invoices[elapsed.between(0, 3)], "total")]


def passes_funnel(rows):
    reached, rows = rows.ts.min(), rows.reset_index(drop=True)
    for step in ("view", "cart", "view", "buy"):
        candidates = rows.ts[(rows.event == step) & (rows.ts >= reached)]
        if candidates.empty:
            return False
        reached, rows = candidates.min(), rows.drop(candidates.idxmin())
    return True


def groups(units, aggregates, metric):
    """Each group that the aggregates describe: its units, its Segment and its place in them."""
    for segment, slices in {None: metric.overall, **metric.segments}.items():
        assert segment is None or set(slices.values) >= set(units[segment])
        for at in np.ndindex(slices.moments.n.shape):
            inside = (units.variant == aggregates.variants[at[0]]) & (units.phase == at[2])
            yield units[inside & (units[segment] == slices.values[at[1]] if segment else True)], slices, at


def assert_moments(moments, columns):
    values = np.array(columns, float).T
    assert moments.n == len(values)
    if len(values):
        away = values - values.mean(axis=0)
        np.testing.assert_allclose(moments.mean, values.mean(axis=0), rtol=1e-10, atol=1e-10)
        np.testing.assert_allclose(moments.scatter, away.T @ away, rtol=1e-10, atol=1e-9)


# (seed, text ids, the bytes past which units are cut into ranges)
WAYS = {"text ids": (3, True, 1e9), "whole ids": (2, False, 1e9), "ranges": (1, True, 100_000)}


@pytest.fixture(scope="module", params=WAYS.values(), ids=WAYS)
def night(request, tmp_path_factory):
    seed, text_ids, memory = request.param
    shop = make_shop(seed, text_ids)
    config = load(shop.write(tmp_path_factory.mktemp("shop")))
    with Aggregator(config) as aggregator:
        aggregator.engine.memory = memory
        return shop, aggregator.aggregate(config.experiments, AS_OF)


@pytest.fixture(scope="module", params=["ramp", "open"])
def both(request, night):
    shop, found = night
    if isinstance(found[request.param], Exception):
        raise found[request.param]
    return ByHand(shop, request.param), found[request.param]


def test_the_same_units_enter_on_the_same_days(both):
    by_hand, found = both
    entered = pd.crosstab(by_hand.units.variant, by_hand.units.day)
    assert (found.variants, found.days) == (tuple(entered.index), tuple(entered.columns))
    assert found.entered.tolist() == entered.to_numpy().tolist()
    assert found.excluded == by_hand.excluded
    assert all(found.excluded.values())
    assert (found.switched, found.carried_over) == (by_hand.units.switched.sum(), by_hand.units.carried.sum())


def test_every_metric_has_the_same_moments_in_every_slice_and_day(both):
    by_hand, found = both
    for name in found.metrics.keys() - {"large"}:
        window_closed, columns = by_hand.values(name)
        units = by_hand.units[window_closed]
        assert 0 < columns[0][window_closed].mean() != 1
        for inside, slices, at in groups(units, found, found.metrics[name]):
            assert_moments(slices.moments[at], [column[inside.index] for column in columns])
        for arm, day in np.ndindex(found.entered.shape):
            inside = units[(units.variant == found.variants[arm]) & (units.day == found.days[day])]
            assert_moments(found.metrics[name].by_day[arm, day], [column[inside.index] for column in columns])


def test_quantiles_are_exact_and_clustered_by_unit(both):
    by_hand, found = both
    rows = by_hand.within(0, 3).dropna(subset="amount")
    rows = rows.assign(amount=np.sign(rows.amount) * np.floor(rows.amount.abs() + 0.5))
    units = by_hand.units[by_hand.window_closed(3)]
    for inside, slices, at in groups(units, found, found.metrics["large"]):
        own = rows[rows.visitor.isin(inside.index)]
        if own.empty:
            assert np.isnan(slices.bounds.estimate[at])
            continue
        spread = 1.96 * np.sqrt(0.75 * 0.25 / len(own))
        expected = own.amount.quantile(np.clip([0.75, 0.75 - spread, 0.75 + spread], 0, 1)).to_numpy()
        assert [slices.bounds.estimate[at], slices.bounds.low[at], slices.bounds.high[at]] == pytest.approx(expected)
        if expected[0] in own.amount.to_numpy():
            assert slices.bounds.gap[at] == min(abs(own.amount[own.amount != expected[0]] - expected[0]), default=0)
        own = own.assign(below=(own.amount < expected[0]) + 0.5 * (own.amount == expected[0]))
        assert_moments(slices.moments[at], [by_hand.total(own, c)[inside.index] for c in ("below", None)])
    for arm, variant in enumerate(found.variants):
        own = rows[rows.visitor.isin(units.index[units.variant == variant])]
        assert found.metrics["large"].overall.bounds.raw[arm, 0] == pytest.approx(own.amount.quantile(0.75))


def test_a_small_night_gives_the_same_bytes_every_time(tmp_path):
    config = make_shop(4, size=3000).write(tmp_path)
    nights = {dump(pipeline.run(config, AS_OF, out=tmp_path / str(run), formats=["json"])) for run in range(3)}
    assert len(nights) == 1
