"""What the digest tells leadership to do, in each state of an experiment."""

import re
from dataclasses import replace
from datetime import date, timedelta

import pytest

import pipeline
from pipeline.model.results import Check, Closure, Night
from pipeline.report.announcements import Announcement, announcement
from pipeline.report.digest import digest, entry
from pipeline.report.pages import night_files
from pipeline.report.wording import outlook
from tests.report.samples import Page, read

ANALYSTS_WORDS = re.compile(
    r"(?i)\b(units?|challengers?|guardrails?|posteriors?|priors?|lookback|margin|windows?|the control|config|source)\b"
)
DAY = date(2026, 3, 20)
CONFIG = """
    [sources.counts]
    path = "counts.csv"
    time = "day"
    units = "views"
    unit_name = "shoppers"

    [metrics]
    bought = {{ source = "counts", kind = "proportion", value = "hits", title = "Conversion" }}
    errors = {{ source = "counts", kind = "proportion", value = "errors", title = "Errors", better = "lower" {margin} }}

    [experiments.hero]
    source = "counts"
    variant = "variant"
    control = "old"
    primary = "bought"
    titles = {titles}
    {keys}
"""
TITLES = {"old": "Photo", "new": "Video", "bad": "Popup"}
RUNNING, ENDED = "end = 2026-03-28", "end = 2026-03-20"


@pytest.fixture
def run(project):
    """A night of 20 days of 1,000 views an arm. Each arm gives its daily hits, or its hits and errors."""

    def night(keys, margin="", **arms):
        counts = {name: arm if isinstance(arm, tuple) else (arm, 50) for name, arm in arms.items()}
        rows = [
            f"{DAY - timedelta(back)},{name},1000,{hits},{errors}"
            for name, (hits, errors) in counts.items()
            for back in range(20)
        ]
        titles = "{ " + ", ".join(f'{name} = "{TITLES[name]}"' for name in arms) + " }"
        config = CONFIG.format(keys=keys, titles=titles, margin=margin and f', margin = "{margin}"')
        return pipeline.run(project(config, {"counts.csv": "\n".join(["day,variant,views,hits,errors", *rows])}), DAY)

    return night


def text(night):
    return Page(night_files(night, ["html"])["index.html"]).text


GUARDED = RUNNING + '\nguardrails = ["errors"]'


@pytest.mark.parametrize(
    ("keys", "margin", "arms", "action", "reason"),
    [
        (RUNNING, "", {"new": 125}, "Ship Video", "Video raises Conversion by about 25"),
        (RUNNING, "", {"new": 60}, "Stop Video, keep Photo", "Video lowers Conversion by about 40"),
        (RUNNING, "", {"new": 70, "bad": 60}, "Stop Popup and Video, keep Photo", "; Video lowers Conversion"),
        (RUNNING, "", {"new": 106, "bad": 64}, "Stop Popup, keep running Video", "Popup lowers Conversion by about 36"),
        (RUNNING, "", {"new": 106}, "Keep running Video against Photo", "Video"),
        (RUNNING, "", {"new": 100}, "End the test, keep Photo", "running on is unlikely"),
        (GUARDED, "5%", {"new": (125, 90)}, "Stop Video, keep Photo", "more than the 5% allowed"),
        (GUARDED, "1%", {"new": 125}, "Keep running Video against Photo", "but Errors"),
        (GUARDED, "", {"new": (125, 55)}, "Keep running Video against Photo", "but Errors"),
        (ENDED, "", {"new": 102}, "End the test, keep Photo", "did not settle"),
        (ENDED + "\nsplit = { old = 1, new = 2 }", "", {"new": 100}, "Fix the test before judging Video", "shoppers"),
        ("start = 2026-04-01", "", {"new": 100}, "Nothing to do until it starts", "It starts on 1 April"),
        (
            RUNNING + '\ndecision = { on = 2026-03-20, variant = "old" }',
            "",
            {"new": 106},
            "Closed, with Photo kept",
            "",
        ),
        (ENDED + '\ndecision = { on = 2026-03-20, variant = "old" }', "", {"new": 125}, "Closed, with Photo kept", ""),
        (
            ENDED + '\ndecision = { on = 2026-03-20, variant = "new" }',
            "",
            {"new": 125},
            "Closed, with Video shipped",
            "",
        ),
        (RUNNING + "\nholdout = true", "", {"new": 125}, "Keep the holdout running", "shoppers who were held back"),
        (ENDED + "\nholdout = true", "", {"new": 125}, "End the holdout", "raises Conversion by about 25"),
    ],
)
def test_each_state_has_one_action_and_no_analysts_word(run, keys, margin, arms, action, reason):
    night = run(keys, margin, old=100, **arms)
    view, page = entry(night["hero"]), text(night)
    assert view.headline == action and reason in view.sentence
    assert not ANALYSTS_WORDS.findall(page)
    orders = {"Ship ", "Stop ", "Keep running", "End the"}
    assert {order for order in orders if order in page} <= {order for order in orders if order in action}


def test_the_demos_digest_has_no_analysts_word_and_one_bold_figure_an_entry(shop):
    assert not ANALYSTS_WORDS.findall(read(shop.folder / "index.md").text)
    for article in re.findall(r"<article.*?</article>", (shop.folder / "index.html").read_text("utf-8"), re.S):
        bold = [Page(each).text for each in re.findall(r"<b\b.*?</b>", article)]
        assert len(bold) == 1 if "Ship " in article else len(bold) <= 1
    assert re.fullmatch(r"about €[\d,]+ a month", entry(shop.night["free_shipping"]).outlook.figure)


def test_an_arm_that_is_out_is_counted_and_is_news_once_and_is_dropped_once_stopped(run):
    night = run(RUNNING, old=100, new=106, bad=64)
    result = night["hero"]
    view = digest(night, {"hero": announcement(replace(result, out=()))})
    assert (view.tally, view.groups[0].title) == ("1 with a variant to stop", "Needs a decision")
    assert view.changes[0].text == "Stop Popup, keep running Video (was “Keep running Popup and Video against Photo”)"
    assert not digest(night, {"hero": announcement(result)}).has_news
    assert entry(replace(result, stopped=("bad",))).headline == "Keep running Video against Photo"


def test_an_arm_that_is_out_is_named_beside_a_win(run):
    night = run(RUNNING, old=100, new=125, bad=64)
    view = entry(night["hero"])
    before = announcement(replace(night["hero"], out=()))
    assert digest(night, {"hero": before}).changes[0].text == "Popup is now ruled out"
    assert view.headline == "Ship Video"
    assert re.fullmatch(r"Popup is ruled out: it lowers Conversion by about 36(\.0)?%\.", view.notes[0])


def test_the_advice_to_end_the_test_is_news_once(run):
    night = run(RUNNING, old=100, new=100)
    hopeful = announcement(replace(night["hero"], futile=False))
    assert digest(night, {"hero": hopeful}).changes[0].text.endswith("(was “Keep running Video against Photo”)")
    assert not digest(night, {"hero": announcement(night["hero"])}).has_news
    assert not digest(run(ENDED, old=100, new=100), {"hero": announcement(night["hero"])}).changes
    assert digest(
        run(RUNNING + '\naccept = { futile = "why" }', old=100, new=100), {"hero": announcement(night["hero"])}
    ).changes


def test_the_advice_to_end_the_test_is_not_buried_among_those_that_run_on(run):
    night = run(RUNNING, old=100, new=100)
    view = digest(replace(night, experiments=(replace(night["hero"], name="hopeful", futile=False), night["hero"])))
    groups = [(group.title, [each.page for each in group.entries]) for group in view.groups]
    assert groups == [("Needs a decision", ["hero"]), ("Running", ["hopeful"])]
    assert view.tally == "1 to end early, 1 running"


def test_a_measured_gain_whose_month_may_go_either_way_is_not_called_a_cost(run):
    result = run(ENDED, old=100, new=125)["hero"]
    row = replace(result.results[0], per_month=-30.0, per_month_low=-220.0, per_month_high=150.0)
    said = outlook.worth(replace(result, results=(row,)))
    assert str(said) == "Worth: not yet clear in Conversion (plausibly from 220 fewer to 150 more)."
    assert outlook.worth(replace(result, results=(replace(row, difference=-0.001),))).label == "Cost"


def test_once_entry_has_ended_a_hopeless_test_is_not_told_to_keep_running(run):
    result = replace(run(RUNNING, old=100, new=100)["hero"], end=DAY)
    assert entry(result).headline == "End the test, keep Photo"


def test_a_launch_that_only_does_no_harm_is_credited_with_no_gain(run):
    result = run(ENDED + '\nbreak_even = "-10%"', old=100, new=102)["hero"]
    view = entry(result)
    assert (view.headline, view.outlook, outlook.claim(result)) == ("Ship Video", None, None)
    assert view.effects[0].evidence == "proven within the limit; indecisive evidence of any change"
    assert entry(run(ENDED + '\nbreak_even = "-10%"', old=100, new=125)["hero"]).outlook.label == "Worth"


def test_a_proven_harm_gets_a_line_beside_a_win(run):
    keys = RUNNING + '\nsecondary = ["errors"]'
    assert entry(run(keys, old=100, new=(125, 52))["hero"]).warnings == []
    [warning] = entry(run(keys, old=100, new=(125, 70))["hero"]).warnings
    assert warning.startswith("Video raises Errors by about 40%")


@pytest.mark.parametrize(("difference", "p", "lines"), [(-0.01, 0.01, 1), (-0.01, 0.2, 0), (0.01, 0.01, 0)])
def test_a_segment_gets_a_line_only_where_its_harm_outlasts_the_correction(difference, p, lines):
    result = pipeline.compare("a=500/5000", "b=600/5000")
    fields = {"difference": difference, "lift": difference * 10, "p_value": 0.001, "p_adjusted": p}
    part = replace(result.results[0], segment="device", segment_value="tablet", **fields)
    warnings = entry(replace(result, results=(*result.results, part))).warnings
    assert ["lowers Rate by about 10% where device is tablet" in each for each in warnings] == [True] * lines


def in_money(amounts, better="higher", **fields):
    result = pipeline.compare("a=20~5/5000", f"b={21 if better == 'higher' else 19}~5/5000", better=better)
    metric = replace(result.metrics[0], title="Takings per visitor", currency="EUR")
    row = replace(
        result.results[0], **dict(zip(("per_month", "per_month_low", "per_month_high"), amounts, strict=True))
    )
    return replace(result, metrics=(metric,), results=(row,), shape="events", as_of=DAY, **fields)


@pytest.mark.parametrize(
    ("better", "amounts", "said"),
    [
        ("higher", (41e3, 21e3, 62e3), "Worth: about €41,000 a month in Takings (plausibly €21,000 to €62,000)."),
        ("lower", (-41e3, -62e3, -21e3), "Saving: about €41,000 a month in Takings (plausibly €21,000 to €62,000)."),
        ("lower", (-41e3, -82e3, 2e3), "(plausibly from a saving of €82,000 to a cost of €2,000)."),
        ("higher", (-3e3, -22e3, 15e3), "Worth: not yet clear in Takings (plausibly from a loss of €22,000 to a gain"),
        ("higher", (-41e3, -62e3, -21e3), "Cost: about €41,000 a month in Takings (plausibly €21,000 to €62,000)."),
    ],
)
def test_words_give_the_direction_of_money_and_no_sign_does(better, amounts, said):
    assert said in str(entry(in_money(amounts, better)).outlook)


def test_a_gain_that_will_not_recur_is_not_called_monthly():
    result = in_money((41e3, 21e3, 62e3))
    worth = entry(replace(result, results=(replace(result.results[0], one_off=True),))).outlook
    assert worth.figure == "about €41,000 in the first month" and worth.detail.endswith("Expect little after that.")


def test_a_rates_worth_counts_people_by_their_name(run):
    view = entry(run(RUNNING, old=100, new=125)["hero"])
    assert re.fullmatch(r"about 1,\d\d0 more shoppers a month", view.outlook.figure)


def test_no_worth_is_claimed_from_a_metric_that_is_short_of_rows():
    short = Check(check="missing_days", status="warn", message="", short_metrics=("mean",))
    assert entry(in_money((41e3, 21e3, 62e3), health=(short,))).outlook is None


def test_a_holdouts_total_stands_beside_what_was_claimed_for_the_same_days():
    def shipped(name, days_ago, amount, variant="b"):
        decision = Closure(on=DAY - timedelta(days_ago), variant=variant)
        return in_money((amount, amount / 2, amount * 2), name=name, decision=decision, carried=True)

    held = in_money((None,) * 3, holdout=True, start=DAY - timedelta(90), split={"a": 0.5, "b": 0.5}, finished=False)
    others = shipped("x", 60, 3000), shipped("y", 30, 9000), shipped("before", 91, 1e6), shipped("lost", 9, 1e6, "a")
    view = digest(Night(as_of=DAY, experiments=(held, *others)))
    [only] = view.entries
    assert view.tally == "1 holdout"
    # €1 more from each of 5,000; and half of the traffic had two months at €3,000 and one at €9,000.
    assert str(only.outlook).startswith("Measured gain: about €5,000 so far in Takings")
    assert only.notes[0].endswith("the 2 experiments shipped since it began claimed a gain of about €7,500.")


def test_a_plan_that_was_set_anew_and_a_finding_that_was_overruled_are_told():
    checks = (
        Check(check="plan_changed", status="ok", message="", accepted="the launch slipped"),
        Check(check="sample_ratio", status="ok", message="", summary="the split is off", accepted="bots are filtered"),
    )
    assert entry(replace(pipeline.compare("a=500/5000", "b=600/5000"), health=checks)).notes == [
        "Its planned length was set anew after it began. The reason given: The launch slipped.",
        "A warning about its data was overruled (the split is off). The reason given: Bots are filtered.",
    ]


def test_an_experiment_that_left_the_config_is_news(run):
    night = run(RUNNING, old=100, new=125)
    gone = Announcement(verdict="ship", headline="Ship Blue", title="Button")
    view = digest(night, {"hero": announcement(night["hero"])}, gone=[gone])
    assert view.gone == ["Button is no longer reported, and no decision was recorded (was “Ship Blue”)."]
    assert view.has_news and not view.unchanged


@pytest.mark.parametrize(
    ("sent", "now", "is_corrected"),
    [
        ({"verdict": "ship", "winner": "b"}, {"verdict": "invalid", "winner": None}, True),
        ({"verdict": "ship", "winner": "c"}, {}, True),
        ({"verdict": "keep_control"}, {"verdict": "keep_running", "winner": None}, True),
        ({"verdict": "keep_running", "out": ("c",)}, {"verdict": "keep_running", "winner": None}, True),
        ({"verdict": "keep_running", "out": ("c",)}, {"out": ("c",)}, False),
        ({"verdict": "ship", "winner": "b"}, {}, False),
        ({"verdict": "keep_running", "out": ()}, {}, False),
    ],
)
def test_only_a_withdrawn_call_is_corrected(sent, now, is_corrected):
    night = Night(as_of=DAY, experiments=(replace(pipeline.compare("a=500/5000", "b=600/5000"), **now),))
    corrections = digest(night, sent={"compare": Announcement(headline="Do this", **sent)}).corrections
    assert [each.text.startswith("Do not act on “Do this”.") for each in corrections] == [True] * is_corrected
