"""Wins that come from novelty, or from rows that are late, refunded or lost, and their sound twins."""

import re
import tomllib
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2_contingency

import pipeline
from benchmarks.faults import reading, sound
from benchmarks.traps import nights, trials
from benchmarks.traps.restart import restarted
from pipeline.analysis.health import CHECKS
from pipeline.analysis.health.shift import shifted_runs
from pipeline.config import Config
from tests.analysis.building import check
from tests.analysis.test_broken_exports import WIN, findings, night, without
from tests.docs.pages import page, sections
from tests.questions import visitors

pytestmark = pytest.mark.filterwarnings("error")

SETTLES = 'path = "events.parquet"', 'path = "events.parquet", settles = "3d"'


def trial(make, seed=0, **changes):
    return replace(make(np.random.default_rng(seed)), **changes)


def results(trial):
    return [result for _, result in nights.read(trial)]


def first_toml(text):
    return re.findall(r"```toml\n(.*?)```", text, re.DOTALL)[0]


def timed(days):
    return pd.Timestamp(nights.START) + pd.to_timedelta(days, unit="D")


@pytest.mark.parametrize("window", [{}, {"window": "3d"}])
def test_the_sql_gives_the_table_by_age_and_the_moments_that_numpy_gives(window):
    metric = {"source": "events", "kind": "sum", "value": "amount"} | window
    made = trial(trials.novelty, metrics={"main": metric})
    rows = made.sources["events"]
    tables = {
        "exposures": pd.DataFrame({"ts": timed(made.entered_at), "variant": np.array(["old", "new"])[made.arm]}),
        "events": pd.DataFrame({"user": rows.unit, "ts": timed(rows.at), "amount": rows.amount}),
    }
    tables["exposures"]["user"] = tables["exposures"].index
    with reading.opened(reading.Project(tables, made.document, [])) as aggregator:
        [(_, found)] = reading.aggregates(aggregator, nights.day(11))
    expected = nights.aggregates(made, Config.model_validate(made.document), 12)
    [ours], [theirs] = (each.cohorts.values() for each in (found, expected))
    for span in ("counted", "followed"):
        np.testing.assert_allclose(*(list(vars(getattr(each, span)).values()) for each in (ours, theirs)))
    assert (ours.followed.rows.sum() > ours.counted.rows.sum()) == bool(window)
    for pick in (lambda each: each.metrics["main"].by_day, lambda each: each.periods[7]):
        np.testing.assert_allclose(pick(found).scatter, pick(expected).scatter)


@pytest.mark.parametrize("kind", ["proportion", "count", "sum", "mean", "distinct", "funnel"])
def test_a_first_week_of_regulars_is_no_win_until_later_weeks_are_seen(tmp_path, kind):
    random = np.random.default_rng(1)
    people = visitors.people(random, 4000, 9)
    rows = visitors.visits(random, people, 0.5, 0, 9)
    rows = rows[(rows.variant == "new") | (random.random(len(rows)) < 0.7)]
    rows = rows.assign(amount=random.uniform(1, 9, len(rows)) * np.where(rows.variant == "new", 1.3, 1))
    keys = {"funnel": ', steps = ["amount > 0", "amount > 1"]', "proportion": "", "count": ""}
    metric = f'kind = "{kind}", window = "1d"' + keys.get(kind, ', value = "amount"')
    held = visitors.night(tmp_path, people, rows, metric, "end = 2026-03-28", "2026-03-08")["test"]
    assert held.verdict == "keep_running" and 1 <= (check(held, "novelty").until - held.as_of).days <= 7
    assert check(held, "novelty").is_routine_wait
    accepted = 'end = 2026-03-28\naccept = { novelty = "It is a mended bug." }'
    assert visitors.night(tmp_path, people, rows, metric, accepted, "2026-03-08")["test"].verdict == "ship"


def test_a_novelty_never_ships_and_a_lasting_gain_does():
    assert "ship" not in {each.verdict for each in results(trial(trials.novelty, nights=[7, 10, 14, 18, 35]))}
    assert results(trial(trials.lasting_gain, nights=[16]))[0].verdict == "ship"


def test_a_gain_confined_to_the_first_week_ships_at_the_finish():
    assert results(trial(lambda random: trials.regulars(random, 0.3, 0), nights=[35]))[0].verdict == "ship"


def test_the_shift_of_one_age_is_the_chi_squared_of_its_run():
    units = np.array([[100, 110, 60, 55], [105, 95, 100, 108]], float)
    runs = shifted_runs(units[..., None] * 4, np.ones((2, 4)))
    z = chi2_contingency(4 * units.reshape(2, 2, 2).sum(2), correction=False).statistic ** 0.5
    assert runs == [(pytest.approx(-z), 0, 2), (pytest.approx(z), 2, 4)]


def test_an_effect_that_follows_age_and_a_ramp_are_no_shift():
    entered = np.array([[1000.0] * 10, [50] * 5 + [1000] * 5])
    units = entered[..., None] * np.array([[0.2, 0.1, 0.1], [0.4, 0.1, 0.02]])[:, None]
    assert shifted_runs(1000 * units, entered) == []


def test_a_win_that_rests_on_days_when_the_control_lost_half_its_rows_is_held():
    held = night(orders=without("variant == 'old' and ts >= '2026-03-09' and user % 3 > 0"))
    finding = findings(held)["shifted_rows"]
    assert held.verdict == "inconclusive" and str(finding.bad_days[0]) == "2026-03-09"
    assert night(WIN, orders=without("variant == 'old' and ts >= '2026-03-09' and user % 3 > 0")).verdict == "ship"


@pytest.mark.parametrize("lost", ["", " and event == 'purchase'"])
def test_a_loss_from_the_first_day_shows_in_the_other_rows_of_the_source(lost):
    def damage(rows):
        return without("variant == 'old' and user % 3 == 0" + lost)(
            pd.concat([rows, rows.assign(event="view")], ignore_index=True)
        )

    result = night(keys={"guardrails": []}, orders=damage)
    assert (result.verdict, check(result, "other_rows").status) == ("ship", "ok" if lost else "warn")


def test_rows_that_are_late_in_one_arm_crown_nothing_and_name_the_delay():
    found = results(trial(trials.late_rows, seed=4, nights=range(5, 12)))
    held = [finding for each in found if (finding := check(each, "changing_rows")) and finding.status == "warn"]
    assert "ship" not in {each.verdict for each in found}
    assert re.search(r'settles = "[2-6]d" under \[sources.events\]', held[-1].message)


def test_equal_delays_and_refunds_only_make_a_win_provisional():
    last = results(trial(trials.equal_delays_and_refunds, nights=range(12, 23, 2)))[-1]
    assert last.verdict == "ship" and "provisional" in check(last, "changing_rows").message


def test_a_restart_is_not_adjusted_for_the_first_run():
    lifts = [each.results[0].lift for [each] in restarted(np.random.default_rng(0), 6)]
    assert abs(np.mean(lifts)) < 0.04


@pytest.mark.parametrize("window", ["", ', window = "1d"'])
def test_a_source_that_settles_is_counted_as_of_that_much_earlier(tmp_path, monkeypatch, window):
    random = np.random.default_rng(2)
    people = visitors.people(random, 1000, 12)
    rows, metric = visitors.visits(random, people, 0.3, 0, 12), f'kind = "count", lookback = false{window}'
    earlier = visitors.night(tmp_path, people, rows, metric, "", "2026-03-09")["test"].results[0]
    monkeypatch.setattr(visitors, "CONFIG", visitors.CONFIG.replace(*SETTLES))
    result = visitors.night(tmp_path, people, rows[rows.ts < "2026-03-10"], metric, "", "2026-03-12")["test"]
    assert (result.results[0].units, result.results[0].mean) == (earlier.units, pytest.approx(earlier.mean))
    assert [each.check for each in result.health if each.status != "ok"] == []


def test_the_page_of_checks_has_one_row_for_every_check_and_no_other():
    outside_the_list = (
        "guardrail_pending likely_harm falling_numerator proven_cost plan_changed unknown_accept rounding"
    )
    rows = re.findall(r"^\| `(\w+)` \|", page("checks"), re.M)
    assert sorted(rows) == sorted([each.__name__ for each in CHECKS] + outside_the_list.split())


def test_the_page_of_checks_shows_how_to_overrule_one():
    keys = tomllib.loads(first_toml(page("checks")))
    result = night(WIN, keys, orders=without("variant == 'old' and platform == 'ios'"))
    assert (result.verdict, check(result, "lost_rows").accepted) == ("ship", keys["accept"]["lost_rows"])


def test_the_benchmark_of_false_alarms_can_read_the_demos_config():
    assert Config.model_validate(sound.demo_shop(np.random.default_rng(0)).document).experiments


def test_the_recipe_for_refunds_and_late_events(tmp_path):
    """15% more people buy, and the challenger's refunds undo that. Each change to an order is exported as a new row."""
    recipe = first_toml(sections("data")["Refunds and late events"])
    random = np.random.default_rng(3)
    people = visitors.people(random, 30_000, 14).rename(columns={"id": "user_id"})
    people.to_csv(tmp_path / "exposures.csv", index=False)
    paid = people[random.random(len(people)) < np.where(people.variant == "new", 0.23, 0.2)]
    paid = paid.assign(order_id=paid.index, amount=50, status="paid", updated_at=paid.ts)
    refunded = paid[random.random(len(paid)) < np.where(paid.variant == "new", 0.3, 0.05)].assign(status="refunded")
    orders = pd.concat(
        [paid, refunded.assign(updated_at=refunded.ts + visitors.days(random.uniform(3, 14, len(refunded))))]
    )

    def run(config, day):
        (tmp_path / "abreport.toml").write_text(config)
        orders[orders.updated_at < timed(day)].drop(columns="variant").to_csv(tmp_path / "orders.csv", index=False)
        return pipeline.run(tmp_path / "abreport.toml", nights.day(day - 1), formats="json")["checkout"]

    unsettled = [run(re.sub("settles.*", "", recipe), day) for day in (6, 8)][-1]
    assert unsettled.verdict == "keep_running" and check(unsettled, "changing_rows").p_value is not None
    waiting, settled = (run(recipe, day) for day in (15, 29))
    assert (waiting.verdict, settled.verdict, settled.finished) == ("keep_running", "keep_control", True)
    kept = (paid.variant == "new").sum() - (refunded.variant == "new").sum()
    assert settled.results[0].mean == pytest.approx(50 * kept / 15_000)
