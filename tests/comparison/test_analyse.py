import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats

import pipeline
from pipeline.model.errors import AbreportError

N = 12_000


@pytest.fixture(scope="module")
def users():
    chance = np.random.default_rng(0)
    is_new = np.arange(N) % 2 == 1
    bought = chance.random(N) < np.where(is_new, 0.14, 0.1)
    return pd.DataFrame(
        {
            "id": np.arange(N),
            "group": np.where(is_new, "new", "old"),
            "bought": bought,
            "Order value": np.where(bought, chance.gamma(4, 10, N), np.nan),
            "orders": bought * chance.integers(1, 4, N),
            "country": chance.choice(["de", "fr"], N),
            "at": pd.Timestamp("2026-03-01") + pd.to_timedelta(chance.integers(0, 21 * 86400, N), "s"),
        }
    )


def analyse(frame, metrics="bought", **keys):
    return pipeline.analyse(frame, **{"variant": "group", "control": "old", "metrics": metrics} | keys)


def test_columns_give_the_numbers_of_pandas_and_scipy_and_nothing_is_written(users, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = analyse(users, ["bought", "Order value"], segments="country")
    bought, value, *segments = result.results
    old, new = (users[users.group == name].fillna(0) for name in ("old", "new"))
    assert [(each.kind, each.role) for each in result.metrics] == [("proportion", "primary"), ("sum", "secondary")]
    assert (bought.control_mean, value.mean) == pytest.approx((old.bought.mean(), new["Order value"].mean()))
    welch = stats.ttest_ind(old["Order value"], new["Order value"], equal_var=False)
    assert value.p_value == pytest.approx(welch.pvalue)
    assert {row.segment_value for row in segments} == {"de", "fr"}
    assert result.verdict == "ship" and "Ship new" in result._repr_html_()
    assert not list(tmp_path.iterdir())


def test_a_flag_and_a_variant_may_be_written_in_any_usual_way(users):
    is_new, (expected,) = users.group == "new", analyse(users).results
    counts = users.groupby("group").agg(visitors=("id", "size"), bought=("bought", "sum"))
    for result in (
        analyse(pl.DataFrame({name: users[name].tolist() for name in ("group", "bought")})),
        analyse(users.assign(group=is_new * 1, bought=users.bought * 1.0), control=0, split={0: 1, 1: 1}),
        analyse(users.assign(group=is_new, bought=np.where(users.bought, "Yes", "no")), control=False),
        analyse(counts, units="visitors"),
    ):
        assert result.results[0].observed == expected.observed
        assert result.results[0].bayes_factor == pytest.approx(expected.bayes_factor)


def test_a_mapping_gives_kinds_and_keys_and_may_name_further_columns(users):
    frame = users.rename(columns={"Order value": "value"}).assign(rating=users["Order value"])
    metrics = {
        "basket": {"numerator": "value", "denominator": "orders"},
        "rating": "mean",
        "german": {"where": "country = 'de'"},
        "median": {"value": "value", "q": 0.5},
        "bought": {"margin": 0.02},
    }
    result = analyse(frame, metrics, guardrails="bought", break_even=0.01)
    old = frame[frame.group == "old"]
    assert {row.metric: row.control_mean for row in result.results} == pytest.approx(
        {
            "basket": old.value.sum() / old.orders.sum(),
            "bought": old.bought.mean(),
            "rating": old.rating.mean(),
            "german": (old.country == "de").mean(),
            "median": old.value.median(),
        }
    )
    assert (result.break_even, result.metrics[1].role, result.metrics[1].margin) == (0.01, "guardrail", 0.02)


def test_events_are_added_up_by_unit_and_are_finished_unless_said_otherwise(users):
    events, keys = pd.concat([users, users.assign(at=users["at"] + pd.Timedelta("1s"))]), {"unit": "id", "time": "at"}
    result = analyse(events, "orders", **keys)
    assert result.results[0].control_mean == pytest.approx(2 * users[users.group == "old"].orders.mean())
    assert result.finished and sum(result.units.values()) == N
    assert analyse(events, {"orders": {"window": "3d"}}, **keys).finished
    assert not analyse(events, running=True, **keys).finished
    assert not analyse(events, end="2026-04-15", **keys).finished


@pytest.mark.parametrize(
    ("keys", "says"),
    [
        ({"metrics": "bougt"}, 'did you mean "bought"'),
        ({"metrics": "country"}, "holds text"),
        ({"metrics": []}, "at least one column"),
        ({"metrics": {"orders": "count"}}, 'write "sum"'),
        ({"metrics": {"orders": {"capp": 3}}}, 'did you mean "cap"'),
        ({"metrics": {"orders": {"window": "7d"}}}, "no `time`"),
        ({"control": "olf"}, "never holds the control"),
        ({"variant": "grp"}, "no column 'grp'"),
        ({"segment": "country"}, 'did you mean "segments"'),
        ({"segments": "cntry"}, "no column 'cntry'"),
        ({"unit": "country"}, "one row a unit"),
        ({"break_even": 5}, "^break_even = 5"),
    ],
)
def test_a_mistake_is_named(users, keys, says):
    with pytest.raises(AbreportError, match=says):
        analyse(users[:200], **keys)


def test_a_frame_with_nothing_to_compare_is_refused(users):
    for frame, says in ((users[:0], "no rows"), (users[::2], "no variant to compare"), ([1], "is a list")):
        with pytest.raises(AbreportError, match=says):
            analyse(frame)
