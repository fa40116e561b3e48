import json

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

from pipeline.audit import audit
from pipeline.model.errors import ConfigError
from pipeline.planning import plan
from tests.audit.visitors import START, entries, experiment, first_days, purchases, write

HONEST = """
[metrics]
bought = { source = "events", kind = "proportion", window = "1d" }
orders = { source = "events", kind = "count", window = "1d", better = "lower" }
spend = { source = "events", kind = "sum", value = "amount", window = "1d" }
tamed = { source = "events", kind = "sum", value = "amount", window = "1d", cap = "99%", lookback = "1d" }
ever = { source = "events", kind = "proportion" }
basket = { kind = "ratio", numerator = "spend", denominator = "orders" }
large = { source = "events", kind = "quantile", q = 0.9, value = "amount", window = "1d" }
never = { source = "events", kind = "proportion", where = "amount < 0" }
late = { source = "events", kind = "proportion", window = "90d" }
"""
MEASURED = ["bought", "orders", "spend", "tamed", "ever", "basket", "large"]
EXPOSURES = entries(20_000)
EVENTS = purchases(EXPOSURES, sigma=1.5)


@pytest.fixture(scope="module")
def honest(tmp_path_factory):
    experiments = [
        experiment(primary='"bought"', secondary=json.dumps([*MEASURED[1:], "never", "late"])),
        experiment(
            "ramp",
            primary='"spend"',
            secondary='["large"]',
            split="{ a = 9, b = 1 }",
            phases="[{ from = 2026-03-05, split = { a = 1, b = 1, c = 1 } }]",
        ),
        experiment("closed", primary='"bought"', decision='{ on = 2026-03-04, variant = "a" }'),
    ]
    config = write(tmp_path_factory.mktemp("honest"), HONEST + "".join(experiments), EXPOSURES, EVENTS)
    found = audit(config=config, as_of="2026-03-20")
    return config, {(each.experiment, each.metric): each for each in found.metrics}


@pytest.mark.parametrize("key", [*(("test", name) for name in MEASURED), ("ramp", "spend"), ("ramp", "large")], ids=str)
def test_an_honest_metric_is_not_flagged(honest, key):
    found = honest[1][key]
    assert (found.runs, found.units, found.flagged) == (1000, 10_000, False)
    assert 1 < found.false_winners < 30 < found.nightly_p_winners
    exact = binomtest(found.false_winners, 1000).proportion_ci(0.99)
    assert (found.false_winner_rate_low, found.false_winner_rate_high) == pytest.approx(exact)


def test_an_honest_metrics_p_values_are_even(honest):
    assert honest[1]["test", "orders"].p_value_histogram == pytest.approx([100] * 10, abs=35)


def test_what_cannot_be_split_says_why_and_claims_nothing(honest):
    never, late = honest[1]["test", "never"], honest[1]["test", "late"]
    assert "does not vary" in never.missing
    assert "complete for 0 units" in late.missing
    assert (never.runs, never.false_winners, late.flagged) == (0, None, False)


def test_a_closed_experiment_is_audited_only_by_name_and_up_to_its_decision(honest):
    assert {name for name, _ in honest[1]} == {"test", "ramp"}
    (found,) = audit("closed", config=honest[0], as_of="2026-03-20", runs=50).metrics
    assert (found.units, found.nights) == (2000, 2)


@pytest.mark.parametrize("metric", ["bought", "orders", "tamed", "basket"])
def test_the_smallest_planted_lift_that_is_found_is_the_one_that_a_plan_promises(honest, metric):
    planned = plan("test", metric=metric, config=honest[0], as_of="2026-03-20")
    # A plan makes the metric the primary, which is adjusted by default.
    left = 1 - planned.lookback_gain if metric in ("orders", "basket") and planned.lookback_gain else 1
    assert honest[1]["test", metric].smallest_lift == pytest.approx(planned.lift / left**0.5, rel=0.08)


def test_a_cap_and_a_lookback_are_offered_with_the_units_that_they_would_save(honest):
    rows, control = first_days(EXPOSURES, EVENTS)
    spend = rows.groupby("id").amount.sum().reindex(control.index, fill_value=0)
    everyone = EVENTS[EVENTS.day >= EVENTS.id.map(EXPOSURES.day)].groupby("id").amount.sum()
    capped = spend.clip(upper=everyone.quantile(0.99))
    cap, lookback = honest[1]["test", "spend"].remedies
    assert (cap.setting, lookback.setting) == ('cap = "99%"', "lookback = true")
    left = capped.var() / spend.var() * (spend.mean() / capped.mean()) ** 2
    assert cap.units_saved == pytest.approx(1 - left, abs=1e-4)
    assert honest[1]["test", "tamed"].remedies == honest[1]["test", "large"].remedies == ()


def test_a_metric_that_is_adjusted_by_default_is_offered_only_a_cap_on_top_of_that(honest):
    assert honest[1]["test", "bought"].remedies == ()
    (cap,) = honest[1]["ramp", "spend"].remedies
    assert cap.setting == 'cap = "99%"'
    # Had the trial lost the adjustment, it would save less than the cap does without one.
    assert cap.units_saved > honest[1]["test", "spend"].remedies[0].units_saved


def test_a_balance_that_is_drawn_afresh_each_night_is_flagged_and_its_settled_twin_is_not(tmp_path, abreport):
    # Each day's change undoes the last one's, so every night is a new chance of a false winner.
    exposures, nights = entries(2000, days=1), 21
    balance = np.random.default_rng(0).normal(10, 5, (len(exposures), nights))
    ids, days = np.indices(balance.shape).reshape(2, -1)
    events = pd.DataFrame({"id": ids, "day": days + 0.6, "change": np.diff(balance, prepend=0).ravel()})
    config = """
    [metrics]
    balance = { source = "events", kind = "sum", value = "change", lookback = false }
    settled = { source = "events", kind = "sum", value = "change", window = "1d" }
    """ + experiment(days=nights, primary='"balance"', secondary='["settled"]')
    write(tmp_path, config, exposures, events)
    done = abreport("audit", "--as-of", "2026-04-05", "--runs", "1500")
    assert done.returncode == 0
    assert done.stdout.startswith("Too many false winners: do not trust a win on balance in test.\n")
    assert done.stdout.count("which is too many") == 1


def test_one_row_a_unit_gets_one_look_and_a_seed_repeats_exactly(project):
    chance = np.random.default_rng(0)
    rows = pd.DataFrame({"group": chance.choice(["a", "b"], 4000), "spent": chance.poisson(3, 4000) + 1e9})
    text = """
    sources.people = { path = "people.csv" }
    metrics.spend = { source = "people", kind = "sum", value = "spent" }
    metrics.rich = { source = "people", kind = "proportion", where = "spent > 1000000003" }
    metrics.median = { source = "people", kind = "quantile", q = 0.5, value = "spent" }
    [experiments.test]
    source = "people"
    variant = "group"
    control = "a"
    primary = "rich"
    secondary = ["spend", "median"]
    """
    config = project(text, {"people.csv": rows.to_csv(index=False)})
    first, other = (audit(config=config, as_of="2026-03-01", seed=seed) for seed in (0, 1))
    project(text, {"people.csv": rows.sample(frac=1, random_state=0).to_csv(index=False)})
    assert audit(config=config, as_of="2026-03-01") == first
    assert other.metrics != first.metrics
    assert [(each.nights, each.flagged) for each in first.metrics] == [(1, False)] * 3
    assert [each.nightly_p_winners for each in first.metrics[:2]] == pytest.approx([25, 25], abs=15)


COUNTS = """
sources.ads = { path = "ads.csv", units = "views", time = "day" }
sources.lost = { path = "lost.csv", units = "views" }
metrics.clicked = { source = "ads", kind = "proportion", value = "clicks" }
metrics.other = { source = "lost", kind = "proportion", value = "clicks" }
experiments.ad = { source = "ads", variant = "ad", control = "a", primary = "clicked", end = 2026-03-28 }
experiments.broken = { source = "lost", variant = "ad", control = "a", primary = "other" }
"""
ADS = "day,ad,views,clicks\n" + "".join(
    f"{day.date()},{ad},7000,700\n" for day in pd.date_range(START, periods=28) for ad in "ab"
)


def test_counts_give_the_calibrated_rate_and_broken_data_spoils_only_its_own_experiment(project, abreport):
    project(COUNTS, {"ads.csv": ADS})
    done = abreport("audit", "--as-of", "2026-04-05", "--runs", "8000", "--json")
    found = json.loads(done.stdout)
    (metric,) = found["metrics"]
    assert (metric["metric"], metric["runs"], metric["nights"]) == ("clicked", 8000, 28)
    assert metric["false_winners"] / 8000 == pytest.approx(0.02, abs=0.005)
    assert metric["nightly_p_winners"] / 8000 == pytest.approx(0.09, abs=0.015)
    assert done.returncode == 1
    assert "lost.csv" in found["errors"]["broken"]


def test_an_experiment_is_audited_under_its_own_prior(project):
    prior = 'lift_priors.bold = { no_effect = "50%", weights = [0.001, 0.001, 0.001, 0.001, 0.001, 0.995] }\n'
    usual, bold = (
        audit("ad", config=project(text, {"ads.csv": ADS}), as_of="2026-04-05").metrics[0]
        for text in (COUNTS, prior + COUNTS.replace("end =", 'lift_prior = "bold", end ='))
    )
    assert bold.false_winners < usual.false_winners / 2
    assert bold.smallest_lift > usual.smallest_lift


@pytest.mark.parametrize(
    ("options", "message"),
    [({"name": "brokn"}, 'did you mean "broken"'), ({"runs": 0}, "--runs"), ({"seed": -1}, "--seed")],
)
def test_a_wrong_call_is_named(project, options, message):
    with pytest.raises(ConfigError, match=message):
        audit(config=project(COUNTS), **options)
