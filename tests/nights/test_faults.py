"""A fault costs only what it touches, and its detail stays off the pages."""

import stat
from dataclasses import replace

import pytest

from pipeline.aggregation import Aggregator
from pipeline.commands import run as command
from pipeline.config import load
from pipeline.history.store import open_store
from pipeline.model.errors import DataError
from pipeline.report import isolation, pages
from tests.nights.shop import WINS, contents, march

PRIVATE = "ada@example.com"


@pytest.fixture(autouse=True)
def _two_experiments(shop):
    shop.add("checkout", WINS)
    shop.add("search", WINS)


def fail_for_search(monkeypatch, owner, name, error):
    """Make a function raise whenever it is given that experiment."""
    real = getattr(owner, name)

    def failing(*args, **options):
        if any(
            each in ("search", ["search"], ["checkout", "search"]) or getattr(each, "name", "") == "search"
            for each in args
        ):
            raise error
        return real(*args, **options)

    monkeypatch.setattr(owner, name, failing)


def stored_faults(shop, day):
    with open_store(load(shop.config), None) as store:
        return store.faults(march(day))


def published(shop, day):
    return b"".join([*contents(shop.night(day)).values(), (shop.reports / "index.html").read_bytes()]).decode()


@pytest.mark.parametrize(
    ("owner", "name", "error"),
    [
        (command, "analyse", KeyError(PRIVATE)),
        (command, "analyse", DataError(f"{PRIVATE} is no number.", public="A cell is no number.")),
    ],
)
def test_a_fault_in_one_experiment_leaves_the_other_and_only_the_log_has_its_detail(
    shop, monkeypatch, caplog, owner, name, error
):
    fail_for_search(monkeypatch, owner, name, error)
    night = shop.run(9, formats="html,md,csv")
    assert [each.verdict for each in night.experiments] == ["ship", "error"]
    assert PRIVATE in caplog.text and PRIVATE not in published(shop, 9)
    assert stored_faults(shop, 9) == shop.faults and PRIVATE in shop.faults[0].detail
    [file] = (shop.reports / ".abreport/faults").iterdir()
    assert stat.S_IMODE(file.stat().st_mode) == 0o600


def test_a_bug_in_reading_one_experiment_leaves_the_other_and_logs_no_secret(shop, monkeypatch, caplog):
    secret = "hunter2hunter2"
    fail_for_search(monkeypatch, Aggregator, "aggregate", KeyError(secret))
    assert [each.verdict for each in shop.run(9, formats="html").experiments] == ["ship", "error"]
    assert "KeyError" in caplog.text and secret not in caplog.text + published(shop, 9) + str(stored_faults(shop, 9))


def test_ctrl_c_in_a_query_is_not_taken_for_a_bug(shop, monkeypatch):
    error = RuntimeError("Query interrupted")
    error.__cause__ = KeyboardInterrupt()
    fail_for_search(monkeypatch, Aggregator, "aggregate", error)
    with pytest.raises(RuntimeError):
        shop.run(9)
    assert not shop.night(9).exists()


@pytest.mark.parametrize(("owner", "name"), [(pages, "sections"), (isolation, "entry")])
def test_a_bug_in_one_page_leaves_every_number_and_the_other_pages(shop, monkeypatch, owner, name):
    fail_for_search(monkeypatch, owner, name, KeyError(PRIVATE))
    assert [each.verdict for each in shop.run(9, formats="html").experiments] == ["ship", "ship"]
    assert [(fault.cost, fault.experiment) for fault in shop.faults] == [("page", "search")]
    files = contents(shop.night(9))
    assert b"A bug in abreport" in files["search.html"] and b"A bug in abreport" not in files["checkout.html"]
    assert b"checkout.html" in files["index.html"] and PRIVATE not in published(shop, 9)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("experiment.html", b"{{ entry.nothing.at_all }}"),
        ("base.html", b"{% if %}"),
        ("archive.html", b"{{ 1 / 0 }}"),
        ("digest.md", b"\xff\xfe"),
        ("parts/brief.html", b"No macros."),
    ],
)
def test_a_broken_template_gives_the_built_in_pages(shop, name, text):
    (shop.folder / "mine/parts").mkdir(parents=True)
    shop.mail = '[report]\ntemplates = "mine"'
    shop.save()
    shop.run(9, formats="html,md", out=shop.folder / "plain")
    (shop.folder / "mine" / name).write_bytes(text)
    shop.run(9, formats="html,md")
    assert contents(shop.night(9)) == contents(shop.folder / "plain" / str(march(9)))
    assert {fault.cost for fault in shop.faults} == {"template"} and "mine" in shop.faults[0].detail
    assert (shop.reports / "index.html").exists()


def test_a_broken_template_is_status_1_and_the_digest_is_still_mailed(shop, serve, abreport):
    server = serve()
    (shop.folder / "mine").mkdir()
    (shop.folder / "mine/experiment.html").write_text("{{ entry.nothing.at_all }}")
    shop.mail += '\n[report]\ntemplates = "mine"'
    shop.save()
    done = abreport("run", "--as-of", "2026-03-09", "--send")
    assert done.returncode == 1 and "experiment.html, line 1" in done.stderr
    assert server.inbox("board")[0]["Subject"].startswith("2 to ship")


def test_a_broken_secondary_metric_is_a_fault_and_never_replaces_its_stored_numbers(shop, monkeypatch):
    shop.mail = '[metrics.extra]\nsource = "search"\nkind = "proportion"\nvalue = "clicks"'
    shop.set("search", 'secondary = ["extra"]')
    whole, aggregate = shop.run(34)["search"], Aggregator.aggregate

    def without_extra(*args):
        outcomes = aggregate(*args)
        metrics = {name: each for name, each in outcomes["search"].metrics.items() if name != "extra"}
        broken = {"extra": DataError(f"{PRIVATE} is no number.", public="A cell is no number.")}
        return outcomes | {"search": replace(outcomes["search"], metrics=metrics, broken=broken)}

    monkeypatch.setattr(Aggregator, "aggregate", without_extra)
    assert shop.run(34)["search"] == whole and [fault.cost for fault in shop.faults] == ["rerun"]
    tonight = shop.run(35, formats="html")["search"]
    assert (tonight.verdict, tonight.final, [fault.cost for fault in shop.faults]) == ("ship", False, ["metric"])
    assert PRIVATE not in published(shop, 35)


def test_a_rerun_forgets_the_faults_that_it_mends_and_no_others(shop):
    shop.break_data("checkout")
    shop.break_data("search")
    shop.run(9)
    shop.mend_data("search")
    shop.run(9, only="search")
    assert [fault.experiment for fault in stored_faults(shop, 9)] == ["checkout"] and not shop.faults
    shop.mend_data("checkout")
    shop.run(9)
    assert not stored_faults(shop, 9)
