import pytest
from scipy import stats

from tests.cases.projects import END, EXPERIMENT, check, counts, events, means, night, row, units

BY_DAY = "day,variant,hits,views"
ERRORS = '[metrics.errors]\nsource = "counts"\nkind = "proportion"\nvalue = "errors"\nbetter = "lower"\n'
RAMP = "2026-03-01,a,7200,90000|2026-03-01,b,800,10000|2026-03-08,a,2500,50000|2026-03-08,b,2500,50000"


@pytest.mark.parametrize(("day", "verdict"), [(6, "keep_running"), (7, "ship")])
def test_however_strong_the_evidence_a_win_waits_for_a_whole_week(project, day, verdict):
    rows = "|".join(f"2026-03-0{n},a,100,1000|2026-03-0{n},b,140,1000" for n in range(1, 8))
    result = counts(project, rows, header=BY_DAY, experiment="", as_of=f"2026-03-0{day}")
    assert (result.verdict, row(result, "rate").label, result.units["b"]) == (verdict, "decisive", day * 1000)


def test_fewer_errors_win_and_the_lift_keeps_its_sign(project):
    result = counts(project, "a,600,5000|b,400,5000", metric='better = "lower"')
    assert (result.verdict, result.winner, row(result, "rate").favours) == ("ship", "b", "better")
    assert row(result, "rate").lift == pytest.approx(-1 / 3)


def test_a_smaller_loss_is_a_gain(project):
    result = units(project, [-11, -9] * 20, [-6, -4] * 20)
    assert (result.verdict, row(result, "amount").lift) == ("ship", pytest.approx(0.5))


def test_a_real_gain_that_falls_short_of_break_even_is_not_shipped(project):
    result = counts(project, "a,20000,200000|b,21000,200000", experiment=END + 'break_even = "15%"')
    assert (result.verdict, row(result, "rate").favours) == ("keep_control", "better")


@pytest.mark.parametrize(
    ("errors", "margin", "verdict"),
    [
        ((1000, 1300), "", "keep_control"),
        ((0, 3000), "", "keep_control"),
        ((1000, 1000), 'margin = "1%"', "inconclusive"),
        ((1000, 1000), 'margin = "15%"', "ship"),
    ],
    ids=["broken", "broken from zero", "not shown to be within its margin", "within its margin"],
)
def test_more_sales_ship_only_when_the_guardrail_holds(project, errors, margin, verdict):
    result = counts(
        project,
        f"a,2000,{errors[0]},20000|b,2400,{errors[1]},20000",
        header="variant,hits,errors,views",
        metric=ERRORS + margin,
        experiment=END + 'guardrails = ["errors"]',
    )
    assert result.verdict == verdict


def test_a_win_waits_for_a_guardrail_whose_window_is_still_open(project):
    buyers = [f"a{n}" for n in range(8)] + [f"b{n}" for n in range(34)]
    result = events(
        project,
        "a0,2026-03-31 12:00:00,view,|" + "|".join(f"{user},2026-03-03 12:00:00,buy,1" for user in buyers),
        exposures="|".join(f"{arm}{n},2026-03-02 10:00:00,{arm}" for arm in "ab" for n in range(40)),
        metrics="""
            [metrics.refunded]
            source = "events"
            kind = "proportion"
            where = "event = 'refund'"
            window = "60d"
            better = "lower"
        """,
        experiment=END + 'guardrails = ["refunded"]',
    )
    assert (result.verdict, result.finished, row(result, "bought").label) == ("keep_running", False, "decisive")


def test_an_arm_without_traffic_is_a_broken_split(project):
    result = counts(project, "a,30,300|b,60,300", experiment=END + "split = { a = 1, b = 1, c = 1 }")
    assert (result.verdict, result.winner, check(result, "sample_ratio").status) == ("invalid", None, "fail")


def test_a_planned_uneven_split_is_healthy(project):
    found = check(counts(project, "a,180,1795|b,22,205", experiment="split = { a = 90, b = 10 }"), "sample_ratio")
    assert (found.status, found.p_value) == ("ok", pytest.approx(stats.chisquare([1795, 205], [1800, 200]).pvalue))


def test_a_declared_ramp_is_free_of_simpsons_paradox(project):
    ramp = "split = { a = 90, b = 10 }\nphases = [{ from = 2026-03-08, split = { a = 50, b = 50 } }]"
    result = counts(project, RAMP, header=BY_DAY, experiment=END + ramp)
    assert (result.verdict, row(result, "rate").difference) == ("inconclusive", pytest.approx(0))


def test_a_ramp_hidden_behind_its_blended_split_is_caught(project):
    result = counts(project, RAMP, header=BY_DAY, experiment=END + "split = { a = 70, b = 30 }")
    assert result.verdict == "invalid"
    assert (check(result, "sample_ratio").status, check(result, "split_changed").status) == ("ok", "fail")


def test_with_two_challengers_the_smaller_p_value_doubles(project):
    b, c = counts(project, "a,100,1000|b,131,1000|c,105,1000").results
    p_value = stats.chi2_contingency([[100, 900], [131, 869]], correction=False).pvalue
    assert (b.p_value, b.p_adjusted, c.p_adjusted) == pytest.approx((p_value, 2 * p_value, c.p_value))


def test_a_move_in_a_median_of_tied_whole_numbers_is_seen(project):
    metric = 'q = 0.5\nbetter = "lower"'
    result = units(project, [1, 2, 2, 2, 3] * 60, [4, 5, 5, 5, 6] * 60, kind="quantile", metric=metric)
    assert result.verdict == "keep_control"
    assert means(result, "amount") == (2, 5)


def test_variance_survives_a_large_mean(project):
    found = row(units(project, [10**9 + n for n in (1, 2, 3)], [10**9 + n for n in (3, 4, 8)]), "amount")
    expected = stats.ttest_ind([1, 2, 3], [3, 4, 8], equal_var=False).pvalue
    assert (found.difference, found.p_value) == pytest.approx((3, expected), abs=1e-5)


def test_no_hits_at_all_are_no_evidence(project):
    result = counts(project, "a,0,30|b,0,30")
    found = row(result, "rate")
    assert (result.verdict, found.lift, found.bayes_factor) == ("inconclusive", None, 1)
    assert found.chance_better == pytest.approx(0.5)


def test_no_hits_in_the_control_give_no_lift_and_an_exact_test(project):
    found = row(counts(project, "a,0,50|b,4,50"), "rate")
    assert (found.lift, found.test, found.label) == (None, "fisher", "indecisive")
    assert found.p_value == pytest.approx(stats.fisher_exact([[0, 50], [4, 46]]).pvalue)


def test_one_unit_an_arm_gives_means_and_no_test(project):
    result = units(project, [5], [9])
    assert (result.verdict, row(result, "amount").p_value) == ("inconclusive", None)
    assert means(result, "amount") == (5, 9)


def test_variants_may_be_named_0_and_1(project):
    config = """
        sources.counts = { path = "counts.csv", units = "views" }
        metrics.rate = { source = "counts", kind = "proportion", value = "hits" }
    """ + EXPERIMENT.format("counts", "rate").replace('"a"', "0")
    result = night(project, config, counts="variant,hits,views|0,30,300|1,45,300")
    assert result.units == {"0": 300, "1": 300}
    assert means(result, "rate") == (0.1, 0.15)
