import re
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import pipeline
from pipeline.model.results import Distribution
from pipeline.report import effects
from pipeline.report.charts import densities, lift_curve
from pipeline.report.charts.plot import ticks
from pipeline.report.digest import entry
from pipeline.report.notebook import _page
from pipeline.report.pages import experiment_files
from pipeline.report.rendering.environment import Templates
from tests.report.samples import Page, from_markdown, places, read

UNREADABLE = re.compile(r"\b(nan|inf|None|null)\b|\de[-+]\d|chance[^.]{0,40}\b(?<!\.)(100|0)%")
BOTH = pytest.mark.parametrize("extension", ["html", "md"])


def compared(extension, *groups, **options):
    page = experiment_files(pipeline.compare(*groups, **options), [extension])[f"compare.{extension}"]
    return Page(from_markdown(page) if extension == "md" else page).text


def before_sql(text):
    return text.partition("The queries behind these numbers")[0]


@BOTH
def test_the_decision_comes_first_and_the_working_below_it(shop, extension):
    checkout = shop.night["checkout"]
    text = read(shop.folder / f"checkout.{extension}").text
    order = [
        "Ship One page",
        checkout.reason,
        checkout.hypothesis,
        "Ruled out",
        "The share of visitors with orders",
        "Conversion by device",
        "Beats break-even",
        "Together",
        "Who was left out",
        "where each true value lies",
        "The chance of at least each gain",
        "The lift as units came in",
        "The evidence as units came in",
        "Prior odds",
        "Observed, and expected",
        "The share of units with a row in orders, within 7 days of entry",
        "Beta(1, 1)",
        "sql/checkout.sql",
    ]
    places = [text.index(words) for words in order]
    assert places == sorted(places)


@BOTH
def test_a_page_that_stands_alone_holds_its_sql(shop, extension):
    checkout = shop.night["checkout"]
    page = experiment_files(checkout, [extension])[f"checkout.{extension}"]
    assert " ".join(checkout.sql.split()) in Page(from_markdown(page) if extension == "md" else page).text


@BOTH
def test_a_ratio_shows_its_parts_and_a_lookback_its_adjusted_means(shop, extension):
    rows = {row.metric: row for row in shop.night["checkout"].results if row.segment is None}
    text = read(shop.folder / f"checkout.{extension}").text
    revenue = rows["revenue"]
    assert re.search(f"€{revenue.adjusted_mean:.2f} €\\S+ to €\\S+ unadjusted €{revenue.mean:.2f}", text)
    assert re.search(f"denominator: Orders per visitor [.\\d]+ {rows['order_value'].denominator_mean:.3f}", text)


def test_units_whose_window_is_open_are_accounted_for(shop):
    checkout = shop.night["checkout"]
    waiting = sum(checkout.units.values()) - checkout.results[0].units - checkout.results[0].control_units
    assert re.search(
        f"Window still open left out of Conversion[^\\d]* {waiting:,}", read(shop.folder / "checkout.html").text
    )


@BOTH
def test_probably_ahead_but_not_significant_is_explained_from_its_own_numbers(extension):
    text = compared(extension, "ad1=2/42", "ad2=11/85")
    assert "ad2 is probably better than ad1 (a chance of 91%), yet the test is not significant (p = 0.22)" in text
    assert re.search(r"If you must choose:? ad2\. .* is 9%\. The expected loss.* 0\.27 points", text)
    assert re.search(r"ad1 2 4\.3 expected 40 37\.7 expected", text)
    assert "no effect" not in text


def test_significant_but_short_of_a_call_is_explained():
    text = compared("html", "a=500/5000", "b=565/5000", running=True)
    assert re.search(r"significant \(p = 0\.035\), yet the evidence is short of a call.* needs a factor of \d0\.", text)


def test_a_forced_pick_names_the_guardrail_that_it_puts_at_risk(shop):
    checkout = shop.night["checkout"]
    rows = tuple(replace(row, clears=None) if row.metric == "errors" else row for row in checkout.results)
    page = experiment_files(replace(checkout, verdict="inconclusive", results=rows), ["html"])["checkout.html"]
    assert "This leaves out the risk to Errors per visitor, which" in Page(page).text


def test_methods_that_agree_need_no_explaining():
    assert "yet the" not in compared("html", "a=500/5000", "b=700/5000") + compared("html", "a=50/500", "b=51/500")


def test_strong_evidence_of_a_tiny_effect_says_that_it_is_tiny():
    assert "the effect is tiny" in compared("html", "a=100000000/1000000000", "b=100200000/1000000000")
    assert "tiny" not in compared("html", "a=500/5000", "b=700/5000")


@pytest.mark.parametrize(
    ("low", "high", "said"),
    [
        (-0.012, 0.073, "a fall of more than 1.2%, and a rise of more than 7.3%"),
        (0.012, 0.073, "any fall, and a rise of less than 1.2% or more than 7.3%"),
        (-0.073, -0.012, "any rise, and a fall of less than 1.2% or more than 7.3%"),
        (0.12, None, "any fall, and a rise of less than 12%"),
        (-1.0, 0.5, "a rise of more than 50%"),
        (-1.0, None, "nothing yet"),
    ],
)
def test_what_is_ruled_out_is_what_lies_outside_the_interval(low, high, said):
    result = pipeline.compare("a=500/5000", "b=600/5000")
    result = replace(result, results=(replace(result.results[0], lift_low=low, lift_high=high),))
    assert f"Ruled out In Rate, {said}." in Page(experiment_files(result, ["html"])["compare.html"]).text


def test_one_group_against_a_value_has_its_odds_and_no_verdict():
    text = compared("html", "horse=10/10", against=0.8)
    assert "Prior odds of better 1 to 4" in text and "42.5, strong for better" in text
    assert "Headline" not in text and "No result" not in text


def test_counts_data_states_its_assumption(awkward):
    assert "count each randomised unit once" in read(awkward.folder / "counts.html").text


def test_an_invalid_page_names_the_fault_and_no_finding(shop):
    text = read(shop.folder / "search.html").text
    failed = next(check.message for check in shop.night["search"].health if check.status == "fail")
    assert text.index(failed) < text.index("Metrics")
    assert "Not to be trusted" in text and "Ruled out" not in text


def test_every_file_is_small_readable_and_links_only_to_what_exists(shop, awkward):
    for path in [*shop.root.rglob("*"), *awkward.root.rglob("*")]:
        if path.suffix == ".svg":
            assert ElementTree.parse(path).findtext("{*}title")
        if path.suffix in (".html", ".md"):
            page = read(path)
            assert path.stat().st_size < 500_000
            assert page.tags.count("script") == (path.parent.name == "reports"), "only the archive has one"
            assert not UNREADABLE.search(before_sql(page.text)), path
            assert all((path.parent / link).is_file() for link in page.links if not link.startswith(("#", "data:")))


def test_a_huge_experiment_still_makes_a_small_page(shop):
    base = shop.night["checkout"]
    variants, metrics = [f"v{number}" for number in range(12)], [f"m{number}" for number in range(20)]
    overall, sliced = base.results[0], next(row for row in base.results if row.segment)
    rows = [
        replace(row, metric=metric, variant=variant, role="secondary" if index else "primary")
        for index, metric in enumerate(metrics)
        for variant in variants
        for row in (overall, *(replace(sliced, segment_value=str(value)) for value in range(25)))
    ]
    facts = tuple(replace(base.metrics[0], name=metric) for metric in metrics)
    page = experiment_files(replace(base, results=tuple(rows), metrics=facts, sql="'" * 59_000), ["html"])
    text = Page(page["checkout.html"]).text
    assert len(page["checkout.html"]) < 500_000
    assert "left out to keep the page small" in text and text.count("Beats break-even") == len(variants)


TOTALS = st.sampled_from([1, 2, 40, 5000, 10**9])
RATES = st.builds(lambda total, part: f"{round(total * part)}/{total}", TOTALS, st.sampled_from([0, 1e-6, 0.1, 0.5, 1]))
MEANS = st.builds("{}~{}/{}".format, st.sampled_from([0, -3, 1e-5, 30.14, 1e9]), st.sampled_from([0, 0.001, 2]), TOTALS)
TEMPLATES = Templates()


@given(st.one_of(st.lists(RATES, min_size=2, max_size=3), st.lists(MEANS, min_size=2, max_size=3)), st.booleans())
def test_any_numbers_make_a_readable_page(groups, lower):
    named = [f"v{number}={group}" for number, group in enumerate(groups)]
    html = _page(TEMPLATES, entry(pipeline.compare(*named, better="lower" if lower else "higher", break_even="1%")))
    assert not UNREADABLE.search(Page(html).text)
    assert not re.search(r"\b(nan|inf)\b", html)


@pytest.mark.parametrize(
    ("family", "parameters", "reference"),
    [
        ("beta", (3, 41), stats.beta(3, 41)),
        ("beta", (1e8, 9e8), stats.beta(1e8, 9e8)),
        ("t", (30.14, 0.14, 12), stats.t(12, 30.14, 0.14)),
        ("t", (2, 0.001, 1e9), stats.t(1e9, 2, 0.001)),
        ("normal", (-5, 2), stats.norm(-5, 2)),
    ],
)
def test_the_drawn_densities_agree_with_scipy(family, parameters, reference):
    at = reference.ppf([0.01, 0.3, 0.5, 0.99])
    drawn = [densities.density(Distribution(family=family, parameters=parameters), x) for x in at]
    assert drawn == pytest.approx(reference.pdf(at), rel=1e-4)


@pytest.mark.parametrize("better", ["higher", "lower"])
def test_the_lift_curve_passes_through_the_chance_of_beating_break_even(better):
    result = pipeline.compare("a=500/5000", "b=520/5000", break_even="2%", better=better)
    plot = lift_curve.figure(effects.primary(result)).plot
    path, dot = (next(mark for mark in plot.marks if mark.shape == shape) for shape in ("path", "dot"))
    xs, ys = places(path.text).T
    assert dot.x == plot.x(0.02 if better == "higher" else -0.02)
    assert np.interp(dot.x, xs, ys) == pytest.approx(plot.y(result.results[0].chance_above_break_even), abs=0.6)


@given(st.floats(-1e6, 1e6), st.floats(1e-4, 1e6))
def test_an_axis_has_a_few_ticks_and_all_lie_on_it(low, width):
    found = ticks(low, low + width)
    assert 2 <= len(found) <= 5
    assert low - width * 1e-5 <= found[0] < found[-1] <= low + width * (1 + 1e-5)
