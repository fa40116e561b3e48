import json
from functools import cache, partial

import pytest

from pipeline.model.errors import ConfigError, DataError
from pipeline.planning import plan
from pipeline.planning.terminal import print_plan
from tests.audit.visitors import entries, experiment, first_days, purchases, write

METRICS = """
[metrics]
bought = { source = "events", kind = "proportion", window = "1d", lookback = false }
orders = { source = "events", kind = "count", window = "1d", lookback = false }
by_default = { source = "events", kind = "count", window = "1d" }
adjusted = { source = "events", kind = "count", window = "1d", lookback = "1d" }
ever = { source = "events", kind = "count" }
spend = { source = "events", kind = "sum", value = "amount", window = "3d", margin = "8%", lookback = false }
strict = { source = "events", kind = "sum", value = "amount", window = "1d", margin = "0%" }
median = { source = "events", kind = "quantile", q = 0.5, value = "amount", window = "1d" }
never = { source = "events", kind = "proportion", where = "amount < 0", window = "1d" }

[lift_priors]
bold = { no_effect = "50%", weights = [0.001, 0.001, 0.001, 0.001, 0.001, 0.995] }
"""
EXPOSURES = entries(20_000)
EVENTS = purchases(EXPOSURES)


@pytest.fixture(scope="module")
def ask(tmp_path_factory):
    experiments = [
        experiment(primary='"bought"'),
        experiment("bold", primary='"bought"', lift_prior='"bold"'),
        experiment("guarded", primary='"bought"', guardrails='["spend", "never"]'),
        experiment("watched", primary='"bought"', guardrails='["orders"]'),
        experiment("stopped", primary='"bought"', split="{ a = 1, b = 1, c = 0 }"),
        experiment("hopeless", primary='"bought"', guardrails='["strict"]'),
        experiment(
            "next", primary='"bought"', start="2026-05-01", end="2026-05-14", split="{ b = 1, a = 4 }", min_days=3
        ),
    ]
    config = write(tmp_path_factory.mktemp("plan"), METRICS + "".join(experiments), EXPOSURES, EVENTS)
    return cache(partial(plan, config=config, as_of="2026-03-20"))


@cache
def orders():
    rows, control = first_days(EXPOSURES, EVENTS)
    before = EVENTS[EVENTS.day < EVENTS.id.map(control.day)]
    return [each.id.value_counts().reindex(control.index, fill_value=0) for each in (rows, before)]


def test_an_experiments_plan_is_that_of_its_controls_numbers(ask):
    found = ask("test", lift="3%")
    assert (found.baseline, found.daily) == (pytest.approx((orders()[0] > 0).mean()), 2000)
    assert found.days == plan(baseline=found.baseline, lift="3%", daily=2000, window="1d").days


def test_an_experiment_is_planned_under_its_own_prior(ask):
    assert ask("bold", lift="3%").days > 1.5 * ask("test", lift="3%").days


def test_lookback_saves_the_share_of_units_that_the_past_explains(ask):
    now, before = orders()
    plain, adjusted = ask("orders", lift="3%"), ask("adjusted", lift="3%")
    assert plain.sd == pytest.approx(now.std())
    assert adjusted.lookback_gain == pytest.approx(now.corr(before) ** 2)
    assert adjusted.units / plain.units == pytest.approx(1 - adjusted.lookback_gain, abs=0.03)


def test_a_plan_counts_the_default_adjustment(ask):
    plain, one_covariate, default = (ask(metric, lift="3%") for metric in ("orders", "adjusted", "by_default"))
    assert default.lookback_gain == pytest.approx(one_covariate.lookback_gain, abs=0.01)
    assert default.units < 0.6 * plain.units


def test_a_stopped_arm_gets_no_units_in_the_plan(ask):
    assert ask("stopped", lift="10%").split == (0.5, 0.5)


def test_a_plan_names_the_guardrail_that_delays_the_win(ask, capsys):
    found, counts = ask("watched", lift="50%", days=28), orders()[0]
    harm = 2.8 * counts.std() / counts.mean() * (4 / 56_000) ** 0.5
    assert (found.delayed_by, found.usual_night_alone, found.usual_night > 8) == ("orders", 8, True)
    assert found.guardrails[0].detectable_harm == pytest.approx(harm)
    print_plan(found)
    assert "The guardrail orders is what delays the win" in capsys.readouterr().out
    alone = ask("test", lift="50%", days=28)
    assert alone.delayed_by is None and 8 <= alone.futile_night <= 11


def test_a_guardrails_margin_and_window_lengthen_the_plan(ask):
    guarded = ask("guarded", lift="10%")
    assert guarded.days > ask("test", lift="10%").days + 3
    assert guarded.last_night == guarded.days + 3
    assert [(each.metric, round(each.chance_allows, 1)) for each in guarded.guardrails] == [("spend", 0.8)]


def test_a_margin_that_cannot_be_proven_is_named_and_lowers_the_stated_power(ask):
    found = ask("hopeless", lift="10%")
    assert found.held_by_guardrails
    assert found.power < 0.05


def test_an_experiment_that_has_not_begun_borrows_units_and_keeps_its_own_split_and_days(ask):
    found = ask("next")
    assert (found.solved_for, found.days, found.split, found.min_days) == ("lift", 14, (0.8, 0.2), 3)
    assert found.experiment != "next"


def test_any_metric_can_stand_in_for_the_primary(ask):
    median = ask("test", metric="median")
    assert median.baseline == pytest.approx(first_days(EXPOSURES, EVENTS)[0].amount.median())
    # Rows are independent here, and a log-normal's median has a relative error of 1.25 sigma over the root of the rows.
    assert median.sd / median.baseline == pytest.approx(1.2533 / orders()[0].mean() ** 0.5, rel=0.2)


def test_a_primary_without_a_window_counts_the_higher_threshold_of_its_first_nights(ask):
    found = ask("ever", lift="10%", days=14, min_days=0)
    same = plan(baseline=found.baseline, sd=found.sd, lift="10%", days=14, daily=2000, min_days=0)
    assert found.usual_night > same.usual_night


@pytest.mark.parametrize(
    ("name", "options", "error", "message"),
    [
        ("tset", {}, ConfigError, 'did you mean "test"'),
        ("test", {"metric": "ordrs"}, ConfigError, 'did you mean "orders"'),
        ("never", {}, DataError, "is 0 or does not vary"),
        ("test", {"as_of": "2026-02-01"}, DataError, "Plan from numbers"),
    ],
)
def test_what_cannot_be_planned_says_why(ask, name, options, error, message):
    with pytest.raises(error, match=message):
        ask(name, **options)


def test_data_without_times_is_planned_for_one_look(project, abreport):
    project(
        """
        sources.ads = { path = "ads.csv", units = "views" }
        metrics.clicked = { source = "ads", kind = "proportion", value = "clicks" }
        experiments.ad = { source = "ads", variant = "ad", control = "a", primary = "clicked" }
        """,
        {"ads.csv": "ad,views,clicks\na,5000,500\nb,5000,900\n"},
    )
    found = json.loads(abreport("plan", "ad", "--lift", "5%", "--json").stdout)
    assert (found["baseline"], found["usual_night"]) == (0.1, found["last_night"])
    assert found["units_per_variant"] > plan(baseline=0.1, lift=0.05).units_per_variant
