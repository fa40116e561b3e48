"""[defaults], `flag` and `length`."""

import re
from datetime import date

import pytest

import pipeline
from pipeline.config import load
from pipeline.history.definition import definition
from pipeline.model.errors import ConfigError
from tests.nights.shop import march


def test_an_own_key_wins_over_its_files_default_and_that_over_the_main_files(company):
    company.team(
        "a",
        '[defaults]\nprimary = "paid"\nend = 2026-03-09\n[experiments.one]\n'
        '[experiments.two]\nprimary = "clicked"\nlength = "1w"\nstart = 2026-03-01',
    )
    company.team("b", "[experiments.three]\nstart = 2026-03-01\n[experiments.four]\nlength = false\nflag = false")
    found = {name: (each.primary, each.end) for name, each in load(company.config).experiments.items()}
    assert found == {
        "one": ("paid", march(9)),
        "two": ("clicked", march(7)),
        "three": ("clicked", march(14)),
        "four": ("clicked", None),
    }
    assert load(company.config).experiments["four"].where is None


@pytest.mark.parametrize(
    ("own", "where"),
    [
        ("""where = "views > 0 or variant = 'flag'" """, "flag = 'one' and (views > 0 or variant = 'flag')"),
        ("""where = "flag like 'one%'" """, "flag like 'one%'"),
        ('flag = "group"', "\"group\" = 'one'"),
    ],
)
def test_a_where_narrows_the_flag_unless_it_is_about_the_flag(company, own, where):
    company.team("a", f"[experiments.one]\n{own}")
    assert load(company.config).experiments["one"].where == where


def test_the_definition_is_that_of_the_experiment_spelt_out(company):
    company.team("a", "[experiments.one]\nstart = 2026-03-01")
    short = definition(load(company.config), "one")
    company.team("a", "[experiments.one]\nstart = 2026-03-01\nend = 2026-03-14\nwhere = \"flag = 'one'\"")
    assert definition(load(company.config), "one") == short


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('[defaults]\nprimry = "paid"', 'a.toml: defaults.primry: there is no such key; did you mean "primary"'),
        ('[defaults]\nprimary = "payd"\n[experiments.one]', 'a.toml: defaults.primary = "payd": there is no such'),
        ('[experiments.one]\nlength = "36h"', "write whole days"),
        ('[experiments.one]\nlength = "7d"\nend = 2026-03-09', "`end` and `length` both"),
    ],
)
def test_an_error_names_the_table_in_which_to_mend_it(company, text, said):
    company.team("a", text)
    with pytest.raises(ConfigError, match=re.escape(said)):
        load(company.config)


def test_a_length_counts_from_the_launch_and_not_from_a_testers_visit(company):
    company.team("a", "[experiments.one]")
    assert company.run(0)["one"].end is None
    company.flag("one", first=1, days=1, views=1, control_views=1)
    company.run(1)
    company.flag("one", first=11, days=20)
    result = company.run(13)["one"]
    assert result.end == march(24) and not result.definition_changed
    assert company.run(30)["one"].units == {"old": 14_001, "new": 14_001}


def test_the_first_day_is_one_of_the_projects_calendar(project):
    config = project(
        """
        timezone = "Asia/Tokyo"
        sources.seen = { path = "seen.jsonl", unit = "id", time = "at" }
        metrics.any = { source = "seen", kind = "proportion" }
        defaults = { source = "seen", flag = "about.flag", variant = "arm", control = "a", length = "7d" }
        experiments.one.primary = "any"
        """,
        {
            "seen.jsonl": "".join(
                f'{{"id": {n}, "at": "2026-03-01T20:00:00Z", "arm": "{"ab"[n % 2]}", "about": {{"flag": "one"}}}}\n'
                for n in range(9)
            )
        },
    )
    result = pipeline.run(config, "2026-03-03", formats="json")["one"]
    assert (result.end, sum(result.units.values())) == (date(2026, 3, 8), 9)


def test_a_changed_default_reaches_only_what_is_still_open(company):
    for name, first in (("final", 1), ("closed", 25), ("running", 25)):
        company.flag(name, first)
    tables = "[experiments.final]\n[experiments.running]\n[experiments.closed]\n"
    company.team("a", tables)
    company.run(22)
    assert company.run(31)["final"].final
    company.team("a", tables + 'decision = { on = 2026-04-01, variant = "new" }')
    company.edit('length = "14d"\nprimary = "clicked"', 'length = "21d"\nprimary = "paid"\nbreak_even = "5%"')
    for night in (company.run(32), company.run(33), company.run(33, only=["final", "closed"])):
        found = {each.name: (each.metrics[0].name, each.break_even, each.end) for each in night.experiments}
        assert found == {
            "final": ("clicked", 0, march(14)),
            "closed": ("clicked", 0, march(38)),
            "running": ("paid", 0.05, march(45)),
        }


def test_a_length_takes_the_prior_that_was_in_force_on_its_first_day(company):
    company.configure(
        '[lift_priors.own]\nfrom = 2026-03-05\nno_effect = "90%"\nweights = [0.1, 0.1, 0.2, 0.2, 0.2, 0.2]'
    )
    company.team("a", "[experiments.early]\n[experiments.late]")
    company.flag("early", first=4)
    company.flag("late", first=5)
    assert [each.no_effect == 0.9 for each in company.run(8).experiments] == [False, True]
