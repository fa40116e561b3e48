"""An error in the config costs only what it touches."""

import json
import shutil

import pytest

from pipeline.config import load
from pipeline.model.errors import ConfigError
from tests.programme.company import Company, verdicts

SOUND = '[defaults]\nowner = "Search"\n[experiments.search]\n'
ONE = '[metrics.own]\nsource = "seen"\nkind = "proportion"\nvalue = "clicks"\n'


def add_two_teams(company):
    company.flag("checkout")
    company.flag("search")
    company.team("payments", '[experiments.checkout]\nowner = "Payments"')
    company.team("search", SOUND)


@pytest.fixture(autouse=True)
def _two_teams(company):
    add_two_teams(company)


@pytest.fixture(scope="module")
def sound_night(tmp_path_factory):
    """The reports folder after the night of the 8th, and that night's result of `search`."""
    company = Company(tmp_path_factory.mktemp("sound"))
    add_two_teams(company)
    company.edit("[defaults]", "[discover]\n[defaults]")
    return company.reports, company.run(8)["search"]


@pytest.mark.parametrize(
    "broken",
    [
        SOUND + 'primary = "clikced"',
        SOUND + "title = Search",
        SOUND.replace("search]", "search"),
        SOUND.replace("experiments", "experiment"),
        SOUND.replace("owner", "ownr"),
        SOUND + 'primary = "own"\n' + ONE.replace("proportion", "proportoin"),
        SOUND + ONE.replace("own", "clicked"),
        "“" + SOUND.replace("[", "("),
    ],
)
def test_a_teams_error_costs_its_experiment_one_night(company, sound_night, broken):
    company.edit("[defaults]", "[discover]\n[defaults]")
    reports, before = sound_night
    shutil.copytree(reports, company.reports)
    company.team("search", broken)
    night = company.run(9, "md")
    assert verdicts(night) == {"checkout": "ship", "search": "error"} and night["search"].owner == "Search"
    [fault] = company.faults
    assert fault.experiment == "search" and "search.toml" in fault.detail and "no such metric; add" not in fault.detail
    with pytest.raises(ConfigError):
        load(company.config)
    company.team("search", SOUND)
    after = company.run(10)["search"]
    assert after.standing and (after.plan, after.verdict_since) == (before.plan, before.verdict_since)


@pytest.mark.parametrize(
    "shared", ['[[exclude]]\nsource = "seen\n', 'exclude = [{ source = "seen" }\n', '[[exclud]]\nsource = "seen"']
)
def test_an_error_in_what_all_experiments_depend_on_stops_the_night(company, shared):
    company.team("staff", shared)
    with pytest.raises(ConfigError, match=r"staff\.toml"):
        company.run(9)


def test_one_name_in_two_files_is_an_error_of_that_experiment(company):
    company.team("third", "[experiments.search]")
    assert verdicts(company.run(9)) == {"checkout": "ship", "search": "error"}


def test_a_closed_experiment_stays_closed_and_a_rerun_keeps_its_numbers(company):
    company.flag("old")
    text = SOUND + '[experiments.old]\ndecision = { on = 2026-03-08, variant = "new" }\n'
    company.team("search", text)
    company.run(8)
    company.team("search", text + "oops")
    assert verdicts(company.run(8))["search"] == "ship" and company.faults
    night = company.run(9)
    assert night["old"].carried and night["search"].verdict == "error"


def test_the_owner_and_those_who_get_alerts_are_told_and_check_refuses(company, hook, abreport):
    company.configure('[slack]\nalert_webhook = "${HOOK}/alerts"\n[owners.Payments]\nteams = "${HOOK}/payments"')
    company.team("search", '[owners.search]\nslack = "${HOOK}/search"\n' + SOUND + "title = Search")
    assert abreport("run", "--as-of", "2026-03-09", "--send", "--format", "json").returncode == 1
    assert not company.send(9).sent
    told = {
        name: ["search.toml" in json.dumps(post) for post in hook.posts(f"/{name}")]
        for name in ("alerts", "search", "payments")
    }
    assert told == {"alerts": [True], "search": [False, True], "payments": [False]}
    assert abreport("check", "--as-of", "2026-03-09").returncode == 2
