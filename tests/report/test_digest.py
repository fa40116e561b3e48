import re
from dataclasses import replace
from datetime import date, timedelta

import pytest

import pipeline
from pipeline.model.results import Check, Closure, Night
from pipeline.report.announcements import Announcement
from pipeline.report.digest import digest, entry
from pipeline.report.pages import archive_page, night_files
from tests.report.samples import Page, read

DAY = date(2026, 3, 28)


def experiment(name, verdict, **fields):
    base = pipeline.compare("a=500/5000", "b=600/5000")
    dates = {"as_of": DAY, "start": date(2026, 3, 17), "end": date(2026, 4, 13), "finished": False}
    return replace(base, **{"name": name, "title": name, "verdict": verdict, **dates, **fields})


def night(*experiments, day=DAY):
    return Night(as_of=day, experiments=experiments)


def test_it_opens_with_the_count_and_then_what_needs_a_decision():
    verdicts = ["keep_running", "error", "keep_control", "ship", "keep_running", "ship"]
    view = digest(night(*(experiment(f"e{number}", verdict) for number, verdict in enumerate(verdicts))))
    assert view.tally == "2 to ship, 1 to stop, 2 running, 1 with no result"
    assert [(group.title, [each.title for each in group.entries]) for group in view.groups] == [
        ("Needs a decision", ["e3", "e5", "e2"]),
        ("Needs repair", ["e1"]),
        ("Running", ["e0", "e4"]),
    ]


@pytest.mark.parametrize("page", ["index.html", "index.md"])
def test_each_entry_gives_owner_verdict_reason_and_lift_but_no_statistics(shop, page):
    text = read(shop.folder / page).text
    for each in shop.night.experiments:
        assert each.title in text and each.owner in text and each.reason in text
    row = shop.night["checkout"].results[0]
    assert f"{row.lift:+.1%}" in text and f"{row.lift_low:+.1%} to {row.lift_high:+.1%}" in text
    assert "Decisive evidence of a gain" in text
    assert not re.search(r"\bp [=<]|p-value|Bayes", text)


def test_a_broken_guardrail_is_drawn_beside_the_primary(shop):
    shown = entry(shop.night["video_hero"]).effects
    assert [(effect.row.metric, effect.tone) for effect in shown[1:]] == [("load_time", "bad")]
    bar = shown[1].bar
    assert 50 < bar.mark < bar.low < bar.point < bar.high
    assert bar.right == "worse"


def test_no_lift_is_shown_for_a_result_that_cannot_be_trusted(shop):
    assert entry(shop.night["search"]).effects == []


@pytest.mark.parametrize("extension", ["html", "md"])
def test_why_there_is_no_result_is_told_only_on_the_experiments_own_page(awkward, extension):
    assert "There is no result" in read(awkward.folder / f"index.{extension}").text
    assert (
        "secret_folder" not in read(awkward.folder / f"index.{extension}").text + read(awkward.root / "index.html").text
    )
    assert "secret_folder" in read(awkward.folder / f"gone.{extension}").text


@pytest.mark.parametrize(
    ("summary", "said"),
    [("the effect fades", "The effect fades."), ("iOS sends nothing", "iOS sends nothing."), (None, "A check on its")],
)
def test_a_health_warning_reaches_the_digest_and_its_advice_only_the_page(summary, said):
    warned = experiment(
        "a", "ship", health=(Check(check="fading", status="warn", message="Set `x`.", summary=summary),)
    )
    files = night_files(night(warned), ["html"])
    assert f"Warning: {said}" in Page(files["index.html"]).text and "`x`" not in Page(files["index.html"]).text
    assert "Warning: Set `x`." in Page(files["a.html"]).text


def test_it_leads_with_what_changed():
    tonight = night(
        experiment("same", "keep_running", previous_verdict="keep_running"),
        experiment("won", "ship", previous_verdict="keep_running", verdict_since=DAY),
        experiment("overtaken", "ship", previous_verdict="ship", verdict_since=DAY),
        experiment("edited", "keep_running", previous_verdict="keep_running", definition_changed=True),
        experiment("added", "keep_running"),
    )
    assert {change.entry.title: change.text for change in digest(tonight).changes} == {
        "won": "Ship b (was still running)",
        "overtaken": "Ship b (another variant led before)",
        "edited": "Its definition changed",
        "added": "New",
    }
    text = Page(night_files(tonight, ["html"])["index.html"]).text
    assert text.index("What changed") < text.index("Needs a decision")


def test_changes_can_be_counted_from_the_last_mail():
    tonight = night(experiment("a", "ship", previous_verdict="ship", verdict_since=DAY - timedelta(2)))
    assert digest(tonight).unchanged == "No verdict has changed."
    assert len(digest(tonight, {"a": Announcement(verdict="keep_running")}).changes) == 1


def test_a_first_night_has_no_list_of_changes():
    view = digest(night(experiment("a", "ship")))
    assert (view.changes, view.unchanged) == ([], "")


@pytest.mark.parametrize(
    ("fields", "progress", "note"),
    [
        ({}, "Day 12 of 28, ends 13 April", None),
        ({"end": None}, "Day 12", "no end date"),
        ({"start": date(2026, 4, 1)}, "Starts 1 April", None),
        ({"end": DAY, "finishes_on": date(2026, 4, 4)}, "No new users after 28 March, final result 4 April", None),
        ({"end": date(2026, 3, 22), "finished": True}, "Finished 22 March", None),
        ({"end": date(2026, 3, 21), "finished": True}, "Finished 21 March", "Overdue: it finished 7 days ago"),
        (
            {"end": date(2026, 3, 14), "finishes_on": date(2026, 3, 21), "finished": True},
            "Finished 21 March",
            "it finished 7 days ago",
        ),
        ({"end": date(2026, 3, 27), "finished": True, "final": True}, "Finished 27 March", "This result is final"),
        ({"end": None, "decision": Closure(on=DAY, variant="b")}, "Closed 28 March 2026", None),
    ],
)
def test_progress_and_what_the_owner_has_left_undone(fields, progress, note):
    view = entry(experiment("a", "keep_running", **fields))
    assert view.progress == progress
    notes = [each for each in view.detailed.notes if "abreport decide" not in each]
    assert [note in each for each in notes] == [True] * bool(note)


def test_only_open_experiments_that_have_started_count_as_running_or_to_ship():
    closed = Closure(on=DAY, variant="b")
    tonight = night(
        experiment("closed", "ship", decision=closed),
        experiment("unread", "error", decision=closed),
        experiment("soon", "keep_running", start=DAY + timedelta(1)),
    )
    assert digest(tonight).tally == "1 with no result, 1 not started, 1 closed"


def test_a_closed_experiment_leaves_the_digest_and_the_archive_links_to_its_last_page():
    closed = experiment("old", "ship", decision=Closure(on=DAY, variant="b"))
    other = experiment("other", "keep_running")
    later = night(replace(closed, carried=True), other, day=DAY + timedelta(1))
    files = night_files(later, ["html"])
    assert set(files) == {"index.html", "other.html"}
    assert "old.html" not in Page(files["index.html"]).links
    assert {link for link in Page(archive_page([night(closed, other), later])).links if link != "data:,"} == {
        "2026-03-28/index.html",
        "2026-03-28/old.html",
        "2026-03-28/other.html",
        "2026-03-29/index.html",
        "2026-03-29/other.html",
    }


def test_the_archive_links_only_to_files_that_a_night_has():
    links = Page(archive_page([night(experiment("a", "ship"))], formats={DAY: "json"})).links
    assert set(links) == {"data:,", "2026-03-28/results.json"}
