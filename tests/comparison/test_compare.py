import json
import subprocess
import sys

import pytest
from scipy import stats

import pipeline
from pipeline.model.errors import ConfigError

pytestmark = pytest.mark.filterwarnings("error")


def row(*groups, **options):
    return pipeline.compare(*groups, **options).results[0]


def close(value):
    return pytest.approx(value, rel=1e-6)


def test_two_ads_under_an_improper_prior_have_exact_chances_and_no_direction_factor():
    found = row("ad1=2/42", "ad2=11/85", prior="0,0", break_even="31.2%")
    assert (found.chance_better, found.chance_above_break_even) == close((0.950355069, 0.8876133))
    assert found.expected_loss == close(0.00130983796)
    assert (found.control_mean_low, found.control_mean_high) == close(stats.beta(2, 40).interval(0.95))
    assert (found.mean_low, found.mean_high) == close(stats.beta(11, 74).interval(0.95))
    assert (found.direction_bayes_factor, found.prior_odds, found.test) == (None, None, "fisher")
    assert (found.chi2, found.p_chi2, found.p_yates, found.p_fisher) == close(
        (2.04669441, 0.152537065, 0.262920563, 0.217495395)
    )


def test_the_same_ads_under_the_defaults_are_probably_ahead_and_not_proven():
    result = pipeline.compare("ad1=2/42", "ad2=11/85")
    found = result.results[0]
    assert (result.verdict, result.winner, result.pick.variant) == ("inconclusive", None, "ad2")
    assert (found.bayes_factor, found.chance_better, found.direction_bayes_factor) == close(
        (1.26091385, 0.907709939, 9.83540301)
    )
    assert (found.label, found.direction_label) == ("indecisive", "substantial")
    assert found.observed == ((2, 40), (11, 74))


def test_substantial_evidence_ships_a_finished_test_and_not_a_running_one():
    finished, running = (pipeline.compare("a=500/5000", "b=575/5000", running=flag) for flag in (False, True))
    assert (finished.verdict, finished.winner, running.verdict) == ("ship", "b", "keep_running")
    assert finished.results[0].bayes_factor == close(4.41584426)
    assert running.results[0].lift_low < 0 < finished.results[0].lift_low


def test_a_control_that_may_have_either_sign_gives_a_lift_without_bounds():
    result = pipeline.compare("a=-0.1~10/100", "b=3.4~10/100")
    found = result.results[0]
    assert (result.verdict, found.lift_low, found.lift_high) == ("inconclusive", None, None)
    assert found.bayes_factor == close(1.84011949)
    assert found.p_value == close(stats.ttest_ind_from_stats(-0.1, 10, 100, 3.4, 10, 100, equal_var=False).pvalue)


def test_few_hits_in_the_control_leave_the_lift_without_an_upper_end():
    result = pipeline.compare("a=10/1000", "b=40/1000", running=True)
    assert (result.verdict, result.results[0].lift_high) == ("ship", None)
    assert 0.3 < result.results[0].lift_low < 1


def test_equal_large_groups_favour_no_difference():
    found = row("a=100000/1000000", "b=100000/1000000")
    assert (found.favours, found.label) == ("no_difference", "substantial")
    assert (found.bayes_factor, found.chance_better, found.p_value) == close((0.188384169, 0.5, 1))


def test_no_hits_at_all_are_no_evidence_of_a_direction():
    found = row("a=0/10", "b=0/1000")
    assert (found.bayes_factor, found.direction_bayes_factor, found.lift, found.lift_low) == (1, None, None, None)


def test_lower_is_better_turns_the_chances_and_keeps_the_lift():
    higher, lower = (row("a=120/1000", "b=80/1000", better=better) for better in ("higher", "lower"))
    assert (lower.lift, lower.favours, higher.favours) == (higher.lift, "better", "worse")
    assert (lower.chance_better, lower.expected_loss) == close((1 - higher.chance_better, higher.control_expected_loss))


def test_a_rate_against_a_value_allows_for_prior_odds_that_are_not_even():
    result = pipeline.compare("horse=10/10", against="80%")
    found = result.results[0]
    assert result.verdict is None
    assert (found.prior_odds, found.chance_better, found.direction_bayes_factor) == close(
        (0.25, 1 - 0.8**11, 42.5661287)
    )
    assert found.p_value == close(stats.binomtest(10, 10, 0.8).pvalue)


def test_a_mean_against_a_value_takes_a_normal_gamma_prior():
    found = row("camera=30.14~0.48/10", against=30, prior=(30, 0.01, 1, 0.2))
    assert (found.chance_better, found.direction_bayes_factor) == close((0.825498231, 4.73060094))
    assert found.p_value == close(2 * stats.t(9).sf(0.14 / 0.48 * 10**0.5))


def test_groups_may_be_given_in_any_of_the_usual_ways():
    expected = pipeline.compare("a=500/5000", "b=575/5000")
    assert pipeline.compare(" a = 500 / 5,000", "b=575/5e3") == expected
    assert pipeline.compare(["a=500/5000", "b=575/5000"]) == expected
    assert pipeline.compare({"a": (500, 5000), "b": "575/5000"}) == expected
    assert pipeline.compare(a=(500, 5000), b=(575, 5000)) == expected


@pytest.mark.parametrize(
    ("typed", "exact"),
    [
        ("2.5%/48,310", "1208/48310"),
        (" 2.50 % / 48K", "1200/48000"),
        ("1.3k/48k", "1300/48000"),
        ("4.1k/1.1M", "4100/1100000"),
        ("0%/40", "0/40"),
        ("66.6%/3", "2/3"),
        (("2.5%", 48_000), "1200/48000"),
    ],
)
def test_a_dashboards_numbers_are_the_nearest_whole_counts(typed, exact):
    assert row(a=typed, b="30/1000") == row(a=exact, b="30/1000")


def test_a_call_that_rounding_could_have_made_is_warned_of(abreport):
    def warnings(*groups):
        result = pipeline.compare(*groups)
        assert result.verdict in ("ship", "keep_control")
        return [check.check for check in result.health if check.status == "warn"]

    assert warnings("a=2.5%/1M", "b=2.6%/1M") == warnings("a=26k/1M", "b=25k/1M") == ["rounding"]
    assert warnings("a=2.50%/1M", "b=2.60%/1M") == warnings("a=25000/1000000", "b=26000/1000000") == []
    assert "round" in abreport("compare", "a=2.5%/1M", "b=2.6%/1M").stdout


@pytest.mark.parametrize(
    ("groups", "options", "says"),
    [
        ([], {}, "no groups"),
        (["a=1/10"], {}, "--against"),
        (["1/10", "b=1/10"], {}, "has no name"),
        (["a=10", "b=1/10"], {}, "a=10 cannot be read"),
        (["a=11/10", "b=1/10"], {}, "more hits (11) than units (10)"),
        (["a=0/0", "b=1/10"], {}, "no units"),
        (["a=-1/10", "b=1/10"], {}, "whole number"),
        (["a=5%/10", "b=1/10"], {}, "no whole number of hits is 5% of 10"),
        (["a=120%/10", "b=1/10"], {}, "from 0% to 100%"),
        (["a=-1%/100", "b=1/10"], {}, "from 0% to 100%"),
        (["a=2,5%/1000", "b=1/10"], {}, "decimal point"),
        (["a=1/5%", "b=1/10"], {}, "whole number"),
        (["a=1/1,3k", "b=1/10"], {}, "decimal point"),
        (["a=1/1.2345k", "b=1/10"], {}, "whole number"),
        (["a=2.5/10", "b=1/10"], {}, "whole number"),
        (["a=1/5.000", "b=1/10"], {}, "thousands or decimals"),
        (["a=1/1e30", "b=1/10"], {}, "1,000,000,000,000"),
        (["a=1,5~2/10", "b=1~2/10"], {}, "decimal point"),
        (["a=nan~2/10", "b=1~2/10"], {}, "“nan”"),
        (["a=1~-2/10", "b=1~2/10"], {}, "negative standard deviation"),
        (["a=1/10", "A=2/10"], {}, "Two groups are named A"),
        (["a=1/10", "b=1~2/10"], {}, "a rate and a mean"),
        (["a=1/10", "b=2/10"], {"against": 0.5}, "tests one group"),
        (["a=1/10"], {"against": 80}, "between 0 and 1"),
        (["a=1/10", "b=2/10"], {"prior": "1,1,1,1"}, "Beta prior"),
        (["a=1/10", "b=2/10"], {"prior": "-1,1"}, "Beta prior"),
        (["a=1~1/10", "b=2~1/10"], {"prior": "1,1"}, "Normal-Gamma"),
        (["a=1/10", "b=2/10"], {"break_even": "5"}, "such as 5%"),
        (["a=1/10", "b=2/10"], {"break_even": "-100%"}, "above -100%"),
        (["a=1/10", "b=2/10"], {"better": "up"}, "higher or lower"),
    ],
)
def test_a_typing_mistake_is_named_with_its_fix(groups, options, says):
    with pytest.raises(ConfigError) as error:
        pipeline.compare(*groups, **options)
    assert says in str(error.value)


def test_the_command_prints_one_experiment_as_json(abreport):
    done = abreport("compare", "a=500/5000", "b=575/5000", "--break-even", "0.5%", "--better", "higher", "--json")
    found = json.loads(done.stdout)
    assert (done.returncode, found["verdict"], found["break_even"], found["units"]["a"]) == (0, "ship", 0.005, 5000)


def test_the_command_prints_the_verdict_and_writes_the_page(abreport, tmp_path):
    done = abreport("compare", "a=500/5000", "b=575/5000", "--out", "report")
    assert "Ship b" in done.stdout
    assert "Ship b" in (tmp_path / "report" / "compare.html").read_text("utf-8")


def test_a_wrong_call_exits_with_2_and_an_unwritable_folder_with_1(abreport, tmp_path):
    done = abreport("compare", "a=11/10", "b=1/10")
    assert (done.returncode, done.stdout) == (2, "")
    (tmp_path / "file").write_text("kept")
    done = abreport("compare", "a=1/10", "b=1/10", "--out", "file")
    assert (done.returncode, "Cannot write to file" in done.stderr) == (1, True)


def test_comparing_loads_no_slow_library():
    script = "import sys, pipeline; pipeline.compare('a=1/9', 'b=2/9'); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"duckdb", "pydantic", "pandas", "matplotlib", "scipy.stats", "scipy.integrate", "scipy.optimize"} & set(
        loaded
    )
