"""A quarter of five teams, and the archive as its review."""

import json
import re
import time
from dataclasses import replace

import pytest

from pipeline.commands.decide import decide
from pipeline.report.pages import archive_page
from tests.nights.shop import march
from tests.nights.web import web
from tests.programme.company import Company
from tests.report.test_browser import PAST_THE_EDGE, browser  # noqa: F401

TEAMS = ["Payments", "Search", "Growth", "Brand", "Pricing"]
WEEKS, UNREGISTERED, FORGOTTEN, TYPOS = range(13), 6, 4, (3, 8)


def wins(week):
    return week % 2 == 0


@pytest.fixture(scope="module")
def quarter(tmp_path_factory):
    """Each week a team launches a flag, and decides one that has finished. It runs from 1 March into June."""
    company, nights = Company(tmp_path_factory.mktemp("quarter")), []
    company.configure("[discover]")
    main = company.config.read_bytes()
    with web() as hook:
        for team in TEAMS:
            company.team(team, f'[owners.{team}]\nslack = "{hook.url}/{team}"\n[defaults]\nowner = "{team}"\n')
        for week in WEEKS:
            file, day = company.folder / f"teams/{TEAMS[week % 5]}.toml", 7 * week + 7
            company.flag(f"flag_{week}", first=day - 6, rate=0.16 if wins(week) else 0.06)
            if week >= 2 and week - 2 not in (UNREGISTERED, FORGOTTEN):
                decide(f"flag_{week - 2}", "new" if wins(week) else "old", on=march(day - 1), config=company.config)
            sound = file.read_text() + (f"\n[experiments.flag_{week}]\n" if week != UNREGISTERED else "")
            file.write_text(sound + ("title = oops" if week in TYPOS else ""))
            nights.append(company.run(day, "html" if week >= 11 else "json"))
            assert bool(company.faults) == (week in TYPOS) and not company.send(day).failed
            file.write_text(sound)
        assert company.config.read_bytes() == main
        return company, nights, {team: json.dumps(hook.posts(f"/{team}")) for team in TEAMS}


def test_five_teams_run_a_quarter_without_an_edit_of_the_main_config(quarter):
    _, nights, posts = quarter
    errors = {(week, each.name) for week in WEEKS for each in nights[week].experiments if each.verdict == "error"}
    assert errors == {(week, f"flag_{week}") for week in TYPOS}
    for week in WEEKS:
        result = nights[min(week + 2, 12)][f"flag_{week}"]
        assert result.verdict == ("ship" if wins(week) else "keep_control") and not result.definition_changed
        assert bool(result.decision) == (week < 11 and week not in (UNREGISTERED, FORGOTTEN))
    for place, team in enumerate(TEAMS):
        assert set(map(int, re.findall(r"flag_(\d+)", posts[team]))) == set(WEEKS[place::5]) - {UNREGISTERED}


def figures(page):
    return page.locator("#review .figure").all_inner_texts()


def shown(page):
    return sorted(page.locator(".listing:visible h3").all_inner_texts())


@pytest.mark.parametrize("width", [375, 1440])
def test_the_archive_reviews_a_chosen_quarter_and_team(quarter, browser, width):  # noqa: F811
    with browser.new_context(viewport={"width": width, "height": 800}) as context:
        page, noise = context.new_page(), []
        page.on("pageerror", noise.append)
        page.on("request", lambda request: request.is_navigation_request() or noise.append(request.url))
        page.goto((quarter[0].reports / "index.html").as_uri())
        assert figures(page) == ["13", "54%", "19", "4", "2", "1"] and not page.evaluate(PAST_THE_EDGE)
        page.select_option("#team", "Payments")
        assert shown(page) == ["flag_0", "flag_10", "flag_5"]
        page.select_option("#quarter", "2026 Q2")
        assert figures(page) == ["2", "50%", "19", "1", "0", "0"] and shown(page) == ["flag_10", "flag_5"]
        page.select_option("#team", "")
        page.select_option("#status", "overdue")
        assert shown(page) == [f"flag_{FORGOTTEN}"]
        page.select_option("#status", "")
        page.fill("#search", "SEARCH flag_1")
        assert shown(page) == ["flag_11"] and not noise


def test_without_javascript_all_is_shown_and_an_old_night_leads_to_the_latest(quarter, browser):  # noqa: F811
    reports = quarter[0].reports
    with browser.new_context(java_script_enabled=False) as context:
        page = context.new_page()
        page.goto((reports / "index.html").as_uri())
        assert len(shown(page)) == 13 and page.get_by_text("2026 Q1, Payments").is_visible()
        assert not page.locator("select:visible").count()
        page.goto((reports / f"{march(84)}/flag_11.html").as_uri())
        page.get_by_text("this experiment’s latest page").click()
        page.wait_for_url(f"**/{march(91)}/flag_11.html")
        assert "not the latest" not in page.content()


def test_the_archive_stays_quick_with_500_experiments(quarter, browser, tmp_path):  # noqa: F811
    night = quarter[1][-1]
    many = [replace(night["flag_12"], name=f"e{n}", title=f"Test {n}", owner=f"Team {n % 20}") for n in range(500)]
    (tmp_path / "index.html").write_bytes(archive_page([replace(night, experiments=tuple(many))]))
    assert (tmp_path / "index.html").stat().st_size < 1_000_000
    with browser.new_context() as context:
        page, began = context.new_page(), time.monotonic()
        page.goto((tmp_path / "index.html").as_uri())
        page.fill("#search", "test 499")
        assert shown(page) == ["Test 499"] and time.monotonic() - began < 10
