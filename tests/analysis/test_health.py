from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import ttest_ind

from pipeline.analysis import analyse
from pipeline.model.aggregates import SourceSpan
from pipeline.model.errors import DataError
from tests.analysis.building import END, Units, after, analysed, check, config, march

pytestmark = pytest.mark.filterwarnings("error")

UNITS = Units(5000, 5000)
HEALTHY = UNITS.aggregates(march(14), {"bought": UNITS.hits(0.1, 0.13)})
EVEN = np.full((2, 1), 0.5)


def test_a_healthy_experiment_passes_every_check():
    result = analysed(HEALTHY)
    assert {found.status for found in result.health} == {"ok"}
    assert len(result.health) == 9


@pytest.mark.parametrize(("lost", "status"), [(300, "ok"), (350, "warn"), (400, "fail")])
def test_lost_units_warn_and_then_void_the_result(lost, status):
    units = Units(5000, 5000 - lost)
    result = analysed(units.aggregates(march(14), {"bought": units.hits(0.1, 0.14)}, weights=EVEN))
    assert check(result, "sample_ratio").status == status
    assert (result.verdict, result.winner) == (("invalid", None) if status == "fail" else ("ship", "b"))
    if status == "fail":
        assert check(result, "suspicious_lift") is None
        assert (
            "New has 47.9% of the units (4,600 of 9,600), where 50% was planned"
            in check(result, "sample_ratio").message
        )


@pytest.mark.parametrize(("size", "verdict"), [(5, "keep_running"), (500, "invalid")])
def test_a_control_with_no_challenger_is_a_broken_split_and_never_a_call(size, verdict):
    units = Units(size)
    assert analysed(units.aggregates(march(14), {"bought": units.hits(0.2)})).verdict == verdict


def test_an_undeclared_ramp_fails_with_its_day_and_a_declared_one_passes():
    units = Units(7000, 3000)
    units.day = np.r_[np.arange(4500) % 7, 7 + np.arange(2500) % 7, np.arange(500) % 7, 7 + np.arange(2500) % 7]
    found = check(analysed(units.aggregates(march(14), {"bought": units.hits(0, 0)})), "split_changed")
    assert found.status == "fail"
    assert "New had 10% of new units before, and 50% from then on" in found.message
    assert "from = 2026-03-08" in found.message
    units.phase_of_day = (np.arange(14) >= 7).astype(int)
    assert analysed(units.aggregates(march(14), {"bought": units.hits(0, 0)})).verdict == "keep_running"


@pytest.mark.parametrize(
    ("name", "changes", "status", "says"),
    [
        ("several_variants", {"switched": 99}, "ok", "99 units"),
        ("several_variants", {"switched": 100}, "warn", "100 units (1.0%)"),
        ("several_variants", {"switched": 1000}, "fail", "too mixed"),
        ("several_variants", {"excluded": {"several_variants": 2000}}, "fail", "2,000 units"),
        ("unknown_variant", {"excluded": {"unknown_variant": 3}, "unknown_variants": {"x": 2, "": 1}}, "warn", "“x”"),
        ("carry_over", {"carried_over": 99}, "ok", "Under 1%"),
        ("carry_over", {"carried_over": 100}, "warn", "before the start"),
        ("no_events", {"sources": {"events": SourceSpan(matched=False)}}, "warn", "how to join"),
        ("no_events", {"sources": {"events": SourceSpan(has_rows=False)}}, "warn", "has no rows"),
        ("no_time", {"sources": {"events": SourceSpan(untimed=12)}}, "warn", "12 rows"),
        ("stale_source", {"sources": {"events": SourceSpan(last_day=march(12))}}, "warn", "after 12 March"),
        ("stale_source", {"sources": {"exposures": SourceSpan(last_day=march(12))}}, "warn", "Later units"),
        ("stale_source", {"as_of": march(40), "sources": {"events": SourceSpan(last_day=END)}}, "ok", "up to date"),
    ],
)
def test_each_fault_is_named_from_its_limit_on(name, changes, status, says):
    result = analysed(replace(HEALTHY, **changes))
    assert check(result, name).status == status
    assert says in check(result, name).message
    assert result.verdict == ("invalid" if status == "fail" else "ship")


@pytest.mark.parametrize(("head_start", "status"), [(0, "ok"), (0.2, "warn")])
def test_groups_that_differed_before_entry_are_flagged(head_start, status):
    before = np.random.default_rng(1).normal(5, 1, len(UNITS)) + head_start * UNITS.variant
    aggregates = UNITS.aggregates(march(14), {"spend": UNITS.metric(before + UNITS.day, value_before=before)})
    assert check(analysed(aggregates, primary="spend"), "imbalance").status == status


def test_imbalance_is_corrected_for_every_metric_and_challenger_that_is_tested():
    units, rng = Units(3000, 3000, 3000), np.random.default_rng(3)
    pasts = {name: rng.normal(5, 1, len(units)) + 0.08 * (units.variant == 2) for name in ("spend", "errors")}
    metrics = {name: units.metric(past + units.day, value_before=past) for name, past in pasts.items()}
    result = analysed(units.aggregates(march(14), metrics), primary="spend", secondary=["errors"])
    tests = [
        ttest_ind(past[units.variant == 0], past[units.variant == arm]) for past in pasts.values() for arm in (1, 2)
    ]
    least = min(test.pvalue for test in tests)
    assert least < 0.1
    assert check(result, "imbalance").p_value == pytest.approx(4 * least, rel=0.05)


def test_an_effect_that_only_early_units_show_is_flagged():
    spend = np.random.default_rng(2).normal(10, 1, len(UNITS)) + UNITS.variant * (UNITS.day < 4)
    found = check(analysed(UNITS.aggregates(march(14), {"spend": spend}), primary="spend"), "entry_cohorts")
    assert found.status == "warn"
    assert "+10% among units that entered by 4 March 2026, and +3.1% among all" in found.message


def test_a_call_above_50_percent_still_ships_and_asks_for_a_look_at_tracking():
    result = analysed(UNITS.aggregates(march(14), {"bought": UNITS.hits(0.1, 0.16)}))
    assert (result.verdict, check(result, "suspicious_lift").status) == ("ship", "warn")


def test_a_jump_holds_a_win_for_that_night_unless_it_is_accepted():
    before = analysed(UNITS.aggregates(march(14), {"bought": UNITS.hits(0.1, 0.1)}))
    tonight, earlier = HEALTHY, after(before, comparable=before, sound=before)
    held = analyse(config(), "test", tonight, earlier)
    assert (held.verdict, check(held, "jump").holds_win) == ("keep_running", True)
    assert analyse(config(), "test", tonight, after(held, comparable=held, sound=held)).verdict == "ship"
    assert analyse(config(accept={"jump": "Late orders."}), "test", tonight, earlier).verdict == "ship"


def test_a_secondary_metric_that_cannot_be_read_warns_without_its_cells():
    error = DataError("orders.csv has 'twelve'.", public="A cell of amount is no number.")
    result = analysed(replace(HEALTHY, broken={"spend": error}))
    finding = check(result, "broken_metric")
    assert (result.verdict, finding.status, finding.short_metrics) == ("ship", "warn", ("spend",))
    assert "twelve" not in finding.message


def test_end_is_not_to_be_moved_where_that_would_cut_a_metric_short():
    stopped = {"sources": {"exposures": SourceSpan(last_day=march(12))}}
    with_window = UNITS.aggregates(march(14), {"week": UNITS.hits(0.1, 0.1)}, **stopped)
    assert "set “end”" in check(analysed(with_window, primary="week"), "stale_source").message
    assert "“end”" not in check(analysed(replace(HEALTHY, **stopped)), "stale_source").message


def test_one_unit_that_hides_a_win_is_told():
    spend = np.random.default_rng(4).exponential(10, len(UNITS)) * np.where(UNITS.variant, 1.15, 1)
    spend[0] = 20_000
    largest = np.array([[spend[UNITS.variant == arm].max()] for arm in (0, 1)])
    result = analysed(
        UNITS.aggregates(march(14), {"spend": replace(UNITS.metric(spend), largest=largest)}), primary="spend"
    )
    others = UNITS.aggregates(march(14), {"spend": UNITS.metric(spend, counted=np.arange(len(UNITS)) > 0)})
    assert (result.verdict, analysed(others, primary="spend").verdict) == ("keep_running", "ship")
    assert check(result, "largest_unit").status == "warn"
    assert "Without it, a challenger would ship" in check(result, "largest_unit").message
