"""What a page and a digest leave their reader believing."""

import re
from dataclasses import replace
from datetime import date

import pytest

import pipeline
from pipeline.model.results import Check, LiftPart, MonthSum, PhaseFacts, SegmentTest, TriggerFacts, Week
from pipeline.report import effects
from pipeline.report.charts import since_entry
from pipeline.report.digest import digest, entry
from pipeline.report.sections import health
from pipeline.report.wording import outlook
from tests.report.samples import read
from tests.report.test_questions import BOTH, RESULT, text, with_metric, with_row

MONEY = {"kind": "sum", "currency": "EUR", "format": "number", "window": 7.0, "title": "Revenue"}
EARLY = {"units": 50_000, "days": 7, "early": 60_000, "early_low": 40_000, "early_high": 80_000, "if_lasting": 170_000}


def with_worth(later, low, high):
    terms = MonthSum(**EARLY, later=later, later_low=low, later_high=high)
    total = 60_000 + later
    fields = {"per_month": total, "per_month_low": total - 30_000, "per_month_high": total + 30_000}
    return with_metric(with_row(month_sum=terms, **fields), **MONEY)


def test_a_later_part_is_in_the_bold_figure_only_where_it_is_proven():
    proven, unproven = with_worth(90_400, 50_000, 130_000), with_worth(90_000, -20_000, 200_000)
    assert outlook.worth(proven).figure == "about €150,000 a month"
    assert re.search(r"50,000 visitors × \+€1.20 each.*\+€60,000.*\+€90,000.*Together \+€150,000", text(proven))
    assert str(outlook.worth(unproven)) == (
        "Worth: about €60,000 a month in Revenue (plausibly €40,000 to €80,000), or €170,000 if it lasts."
    )
    assert "lasts" not in str(outlook.worth(with_worth(5_000, -20_000, 30_000)))
    assert "150,000" not in text(unproven) and outlook.claim(unproven).row.per_month == 60_000


@pytest.mark.parametrize("total", [500.0, None])
def test_the_worth_is_never_that_of_a_narrower_money_metric(total):
    narrow = with_worth(0, 0, 0)
    broad = replace(narrow.metrics[0], name="all", title="All sales", role="secondary")
    amounts = {"per_month": total, "per_month_low": -9000.0, "per_month_high": 9000.0, "month_sum": None}
    row = replace(narrow.results[0], metric="all", role="secondary", control_mean=5.0, **amounts)
    both = replace(narrow, metrics=(*narrow.metrics, broad), results=(*narrow.results, row))
    said = str(outlook.worth(both))
    assert "60,000" not in said and ("€500 a month in All sales" if total else "Expected lift") in said
    assert "only moved from elsewhere, so go by All sales" in text(both)


def test_a_gain_that_later_days_take_back_is_not_green_and_is_called_a_net_loss(shop):
    view = entry(shop.night["wish_list"])
    [effect] = view.effects
    assert (effect.tone, effect.caption) == ("open", "Saved items per visitor, first 7 days")
    assert "early gain only" in effect.evidence and "net loss" in view.notes[0]
    assert "A net loss over a month" in read(shop.root / "index.html").text


@pytest.mark.parametrize(
    ("lifts", "said"),
    [
        ((0, 0.3), "The change comes from step 2, “pay” (+30.0%)."),
        ((0.04, 0.25), "Most of the change comes from step 2, “pay” (+25.0%)."),
        ((0.14, 0.14), None),
    ],
)
def test_the_reason_names_a_part_only_where_it_carries_the_change(lifts, said):
    steps = ("event = 'cart'", "event = 'pay'")
    parts = [
        LiftPart(
            name=step, control_mean=0.3, mean=0.3 * (1 + lift), lift=lift, lift_low=lift - 0.03, lift_high=lift + 0.03
        )
        for step, lift in zip(steps, lifts, strict=True)
    ]
    result = with_metric(with_row(parts=tuple(parts)), kind="funnel", steps=steps)
    assert entry(result).sentence == (f"{result.reason} {said}" if said else result.reason)
    assert text(result).count("later parts compare different people") == 1


@pytest.mark.parametrize(("finished", "p", "told"), [(True, 0.03, True), (False, 0.03, False), (False, 0.001, True)])
def test_the_digest_tells_of_segments_only_where_they_are_proven_to_differ(finished, p, told):
    whole = RESULT.results[0]
    rows = [
        replace(whole, segment="people.app_platform", segment_value=value, lift=lift, difference=lift / 10)
        for value, lift in (("web", 0.1), ("android", 0.5))
    ]
    test = SegmentTest(metric=whole.metric, variant="new", segment="people.app_platform", p_value=p, p_adjusted=p)
    result = replace(RESULT, results=(whole, *rows), segment_tests=(test,), finished=finished)
    line = "The effect of new on Rate differs by app platform: +50% for android and +10% for web."
    assert entry(result).notes == [line] * told
    assert "people." not in text(result)


@BOTH
@pytest.mark.parametrize("verdict", ["invalid", "keep_control"])
def test_a_void_figure_has_no_label_of_evidence(extension, verdict):
    check = Check(check="lost_rows", status="fail", message="Rows are lost.", short_metrics=(RESULT.metrics[0].name,))
    void = replace(RESULT, verdict=verdict, winner=None, reason="It cannot be trusted.", health=(check,))
    page = text(void, extension)
    assert not re.search("(?i)decisive|strong|substantial|true value lies", page) and "Not to be trusted" in page


def test_an_invalid_page_opens_with_the_chart_of_its_fault(shop):
    page = (shop.folder / "search.html").read_text(encoding="utf-8")
    assert (
        page.index("against the planned split")
        < page.index("<details")
        < page.index("Metrics (not to be trusted)</h2>")
    )


def test_metrics_that_read_the_same_rows_share_one_chart(shop):
    for experiment in shop.night.experiments:
        marks = [str(figure.plot.marks) for figures in health._charts(experiment) for figure in figures]
        assert len(marks) == len(set(marks))


def test_a_page_states_its_trigger_and_each_split():
    phases = (
        PhaseFacts(start=None, split={"old": 0.9, "new": 0.1}),
        PhaseFacts(start=date(2026, 3, 6), split={"old": 0.5, "new": 0.5}),
    )
    triggered = replace(with_row(overall_lift=0.3), triggered_share=0.2, phases=phases)
    page = text(replace(triggered, trigger=TriggerFacts(source="events", where="event = 'pricing'")))
    assert "first row in events where “event = 'pricing'”" in page and "about the same among all, since" in page
    assert "At first: old 90%, new 10%. From 6 March 2026: old 50%, new 50%." in page and "Planned" not in page


def test_a_week_whose_interval_is_cut_has_arrowheads():
    weeks = [
        Week(week=week, lift=0.1, lift_low=0.1 - reach, lift_high=0.1 + reach, units=9)
        for week, reach in ((1, 0.05), (2, 0.05), (3, 0.9))
    ]
    [effect] = effects.primary(with_row(by_week=tuple(weeks)))
    assert [mark.shape for mark in since_entry.figure(effect, 0, "").plot.marks if "tip" in mark.style] == [
        "down",
        "up",
    ]


def test_a_running_experiment_says_when_its_result_is_final_and_the_mail_opens_with_names(shop):
    assert entry(shop.night["wish_list"]).progress == "Day 35 of 42, ends 4 April, final result 11 April"
    assert "One-page checkout" in [each.title for each in digest(shop.night).at_a_glance]


@pytest.mark.parametrize(("hits", "interval"), [(0, "0.0% to 3.6%"), (100, "96.4% to 100.0%")])
def test_typed_numbers_lie_within_their_intervals_and_speak_of_no_nights_or_guardrails(hits, interval):
    result = pipeline.compare(f"a={hits}/100", "b=7/100", running=True)
    assert effects.primary(result)[0].arms[0].observed.interval == interval
    assert not re.search("(?i)night|guardrail", text(result))
