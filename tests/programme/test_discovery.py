"""Flags that nobody registered."""

import pytest

import pipeline
from pipeline import engines
from pipeline.commands.check import check
from pipeline.commands.sql import script
from pipeline.engines.duck_engine import DuckEngine
from tests.nights.shop import march
from tests.programme.company import verdicts


def test_live_flags_that_no_experiment_claims_are_listed(company):
    for name in ("one", "two_a", "three", "forgotten"):
        company.flag(name, first=20)
    company.flag("long_over", days=3)
    company.team(
        "a",
        "[experiments.one]\n[experiments.two]\nwhere = \"flag like 'two%'\"\n"
        "[experiments.x]\nwhere = \"flag = 'three'\"",
    )
    assert [flag.name for flag in company.run(25, "md").unregistered] == ["forgotten"]
    assert "not analysed: forgotten" in (company.reports / "2026-03-25/index.md").read_text("utf-8")
    [finding] = check(company.config, march(25))["Flags and owners"]
    assert finding.level == "warning" and "[experiments.forgotten]" in finding.text


def test_discovery_takes_even_flags_and_asks_the_others_for_their_split(company):
    company.configure("[discover]\nwhere = \"flag not like 'ops%'\"")
    for name, views in (("even", 1000), ("ops_cache", 1000), ("rollout", 100), ("canary", 2), ("off", 0)):
        company.flag(name, views=views)
    night = company.run(10)
    assert verdicts(night) == {"even": "ship"} and night["even"].is_discovered and not company.faults
    assert {flag.name: flag.needs_split for flag in night.unregistered} == {
        "canary": True,
        "off": False,
        "rollout": True,
    }
    assert "'even'" in script("even", company.config, "2026-03-10")[0]
    company.team("a", "[experiments.rollout]\nsplit = { old = 10, new = 1 }")
    assert company.run(11)["rollout"].verdict == "ship"


def test_ask_looks_for_no_flags_where_its_experiment_is_registered(company, monkeypatch):
    company.configure("[discover]")
    company.team("a", "[experiments.one]\nstart = 2026-03-01")
    for name in ("one", "found"):
        company.flag(name)
    started, start = [], engines.start
    monkeypatch.setattr(engines, "start", lambda *given, **options: started.append(given) or start(*given, **options))
    assert pipeline.ask("one", company.config, march(20)).units == {"old": 14_000, "new": 14_000}
    assert len(started) == 1
    assert pipeline.ask("found", company.config, march(20)).units == {"old": 14_000, "new": 14_000}


def test_a_flag_that_turns_into_a_rollout_loses_its_call_and_alerts_nobody(company, hook):
    company.configure('[discover]\n[slack]\nalert_webhook = "${HOOK}"')
    company.flag("one", days=8)
    company.flag("one", first=9, days=40, views=1900, control_views=100)
    plan = company.run(8)["one"].plan
    result = company.run(10, "html")["one"]
    assert (result.verdict, result.plan) == ("keep_running", plan) and "split" in result.reason
    company.send(10)
    assert not (hook.posts() or company.faults or company.run(45).experiments)


@pytest.mark.parametrize("name", ["../up", 'it\'s "new" <b>', "index", "a\\b; --", "Ünï {{ 1 }}"])
def test_a_flags_name_stays_text(company, name):
    company.configure("[discover]")
    company.flag(name)
    assert verdicts(company.run(10, "html")) == {name: "ship"} and not company.faults
    pages = {path.parent.name: path for path in company.folder.rglob("*~*.html")}
    assert set(pages) == {"2026-03-10", "experiments"} and "<b>" not in pages["experiments"].read_text("utf-8")


def test_a_flag_keeps_its_history_when_it_is_registered(company):
    company.configure("[discover]")
    company.flag("one")
    before = company.run(8)["one"]
    company.team("a", '[experiments.one]\ntitle = "One"')
    after = company.run(9)["one"]
    assert before.plan and (after.plan, after.verdict_since, after.definition) == (
        before.plan,
        march(8),
        before.definition,
    )
    assert after.standing and not after.is_discovered


def test_a_flag_that_nobody_closes_leaves_two_weeks_after_it_is_final(company, hook):
    company.configure('[discover]\n[slack]\nwebhook = "${HOOK}"')
    company.flag("one", days=60)
    company.run(15)
    assert company.run(22)["one"].final and company.run(36)["one"].final
    company.send(36)
    for day in (37, 38):
        night = company.run(day, "html")
        assert not (night.experiments or night.unregistered or company.send(day).sent)
    assert "No longer reported" in (company.reports / "index.html").read_text("utf-8")


def test_discovered_flags_take_the_same_queries_as_written_ones(company, monkeypatch):
    names = [f"flag_{number}" for number in range(20)]
    for name in names:
        company.flag(name, days=3)
    asked, rows = [], DuckEngine.rows
    monkeypatch.setattr(DuckEngine, "rows", lambda engine, sql: asked.append(sql) or rows(engine, sql))
    company.configure("[discover]")
    discovered, queries = company.run(3, out=company.folder / "discovered"), len(asked)
    company.configure()
    company.team("a", "".join(f"[experiments.{name}]\n" for name in sorted(names)))
    written = company.run(3)
    assert [each.results for each in discovered.experiments] == [each.results for each in written.experiments]
    assert queries * 2 == len(asked)
