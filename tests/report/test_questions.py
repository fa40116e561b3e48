"""How a page answers the questions that follow a result."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

import pipeline
from pipeline.analysis.decision import reasons
from pipeline.model.results import Check, DaySinceEntry, Interaction, InteractionCell, Week
from pipeline.report import effects
from pipeline.report.charts import since_entry
from pipeline.report.charts.plot import distinct_labels
from pipeline.report.digest import entry
from pipeline.report.pages import experiment_files
from tests.report.samples import Page, from_markdown

RESULT = replace(pipeline.compare("old=500/5000", "new=650/5000"), shape="events", unit_name="visitors")
BOTH = pytest.mark.parametrize("extension", ["html", "md"])


def with_row(result=RESULT, **fields):
    return replace(result, results=(replace(result.results[0], **fields),))


def with_metric(result=RESULT, **fields):
    return replace(result, metrics=(replace(result.metrics[0], source="events", **fields),))


def text(result, extension="html"):
    page = experiment_files(result, [extension])[f"compare.{extension}"]
    return Page(from_markdown(page) if extension == "md" else page).text


@BOTH
def test_an_adjusted_rate_keeps_its_counts_and_says_what_the_past_saved(extension):
    adjusted = {"adjusted_mean": 0.128, "control_adjusted_mean": 0.102, "variance_removed": 0.4, "test": "welch"}
    page = text(with_metric(with_row(**adjusted), adjusted_for_past=True), extension)
    assert "unadjusted 13.00% 650 of 5,000 visitors" in page
    assert "cuts the traffic needed by 40% for Rate" in page and "own last 28 and 91 days" in page
    assert "Pearson’s chi-squared" in page and "Welch’s t-test, adjusted" in page


def test_the_page_says_why_there_is_no_figure_for_a_month():
    assert "Rate: It was a mailing." in text(with_row(per_month_missing="It was a mailing."))


def test_a_mean_says_how_many_contribute():
    page = text(with_metric(with_row(contributors=812, control_contributors=790), kind="mean", value="stars"))
    assert "from 812 of 5,000 visitors" in page and "from 790 of 5,000 visitors" in page


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({"kind": "mean"}, "The mean of “x” over all rows in events"),
        ({"kind": "distinct", "cap": 5.0}, "No unit counts for more than 5.00."),
        ({"kind": "last"}, "latest “x”"),
        ({"kind": "time_to", "window": 7.0}, "days to a unit’s first row"),
        ({"kind": "sum", "cap": 100.0}, "No unit counts for more than 100 above or below 0."),
    ],
)
def test_each_kind_and_its_cap_are_described(fields, said):
    assert said in text(with_metric(value="x", format="number", **fields))


def test_a_trigger_gives_the_share_the_lift_there_and_the_lift_among_all():
    triggered = replace(with_row(overall_lift=0.1125), triggered_share=0.2)
    assert entry(triggered).notes == [
        "20% of visitors reached the change, and only they are counted. Rate: +30% among them, and about +11% among "
        "all, since they account for 38% of it."
    ]
    assert "+11% among all visitors" in text(triggered)


@BOTH
def test_an_interaction_has_its_table_and_a_warning_in_the_digest(extension):
    means = {("old", "None"): 0.1, ("new", "None"): 0.135, ("old", "Ten off"): 0.135, ("new", "Ten off"): 0.1}
    cells = tuple(
        InteractionCell(variant=own, other_variant=other, units=2500, mean=mean) for (own, other), mean in means.items()
    )
    result = replace(
        RESULT,
        interactions=(Interaction(other="coupon", other_title="Coupon", p_value=0.0002, cells=cells),),
        health=(Check(check="interaction", status="warn", message="", summary="it depends on Coupon"),),
    )
    view = entry(replace(result, verdict="inconclusive", winner=None))
    assert (view.headline, view.warnings) == ("Decide on new together with Coupon", ["It depends on Coupon."])
    assert view.notes == ["Rate did best with new here and None in Coupon: 13.5%, against 10.0% with neither change."]
    table = "With None With Ten off old 10.0% 2,500 visitors 13.5% 2,500 visitors new 13.5% lift +35% 2,500 visitors"
    assert f"{table} 10.0% lift −26%" in text(result, extension)


def test_the_lift_is_drawn_by_week_or_for_a_short_test_by_day():
    lifts = [0.4, -0.1, None]
    ends = [{"lift": lift, "lift_low": lift and lift - 0.05, "lift_high": None, "units": 900} for lift in lifts]
    weeks = tuple(Week(week=number, **each) for number, each in enumerate(ends, start=1))
    days = tuple(DaySinceEntry(day=number, **each) for number, each in enumerate(ends, start=1))

    def drawn(**fields):
        return since_entry.figure(effects.primary(with_row(**fields))[0], 0, "")

    figure = drawn(by_week=weeks)
    assert "by week" in figure.title and "week 2: −10%" in figure.alt
    dots = [(mark.x, mark.y) for mark in figure.plot.marks if mark.shape == "dot"]
    assert dots == [(25, figure.plot.y(0.4)), (75, figure.plot.y(-0.1))]
    assert "by day" in drawn(by_week=weeks[:1], by_day=days).title
    assert drawn(by_week=weeks[:1]) is None


def test_a_gain_that_wears_off_is_said_once_and_not_offered_as_a_safe_bet():
    check = Check(check="wearing_off", status="warn", message="It fades.", summary="the gain wears off", holds_win=True)
    held = replace(RESULT, verdict="inconclusive", winner=None, reason="Up, but the gain wears off.", health=(check,))
    assert (entry(held).warnings, entry(held).notes) == ([], [])
    assert "does not allow for the warning" in text(held)
    unproven = replace(pipeline.compare("ad1=2/42", "ad2=11/85"), shape="events")
    assert entry(unproven).notes[0].startswith("If you want ad2 for other reasons")


def test_values_that_are_alike_only_once_adjusted_are_not_called_the_same():
    flat = with_row(standard_error=0.0, adjusted_mean=0.1, clears=None)
    assert "adjusted" in reasons.missing(flat.results[0], flat.metrics[0])
    assert "the same" not in reasons._unproven(flat, "new")
    assert "All visitors have the same Rate" in reasons._unproven(with_row(standard_error=0.0), "new")


def test_long_names_keep_the_part_in_which_they_differ():
    start = "Checkout redesign with the new "
    labels = distinct_labels([f"{start}blue button", f"{start}green button", "Old"])
    assert labels == ["Checkout…blue button", "Checkout…green button", "Old"]


@given(st.lists(st.lists(st.sampled_from(["a" * 22, "b ", "c"]), max_size=6).map("".join), max_size=6, unique=True))
def test_no_two_variants_get_one_label(names):
    labels = distinct_labels(names)
    assert len(set(labels)) == len(names) and all(len(label) <= 24 for label in labels)
