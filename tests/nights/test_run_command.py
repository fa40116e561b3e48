"""`abreport run` as cron and people call it."""

import os
import pty
import re
import subprocess
import sys
from contextlib import suppress
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from pipeline.config import Config
from pipeline.config.days import day
from tests.nights.shop import FLAT, WINS, contents

RUN = ("run", "--as-of", "2026-03-05")
STAMP = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d[+-]\d{4} "


@pytest.fixture(autouse=True)
def _two_experiments(shop):
    shop.add("checkout", WINS)
    shop.add("search", FLAT)


def test_a_good_night_writes_every_format_and_nothing_to_stderr(shop, abreport):
    done = abreport(*RUN)
    assert (done.returncode, done.stderr) == (0, "")
    assert re.match(STAMP + "Night of 2026-03-05: 1 to ship, 1 running", done.stdout) and "\x1b" not in done.stdout
    files = {"results.json", "results.csv", "index.html", "index.md", "checkout.html", "search.md"}
    assert files <= contents(shop.night(5)).keys()
    assert "2026-03-05/checkout.html" in (shop.reports / "index.html").read_text("utf-8")


def test_json_alone_loads_nothing_that_draws_or_mails(shop, abreport):
    done = abreport(*RUN, "--format", "json", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    loaded = set(re.findall(r"\| +([\w.]+)$", done.stderr, re.MULTILINE))
    assert "duckdb" in loaded
    assert not loaded & {"pandas", "matplotlib", "pyarrow", "scipy.stats", "smtplib", "pipeline.report.pages"}
    assert not list(shop.reports.rglob("*.html"))


def test_unreadable_data_is_status_1_with_the_rest_reported_and_mailed(shop, serve, abreport):
    server = serve()
    shop.break_data("search")
    done = abreport(*RUN, "--format", "json", "--send")
    assert done.returncode == 1
    assert re.match(STAMP + r"error: search has no result.*search\.csv", done.stderr)
    assert server.inbox("board")[0]["Subject"].startswith("1 to ship, 1 with no result")
    assert abreport(*RUN, "--format", "json", "--only", "checkout").returncode == 0


@pytest.mark.parametrize(
    ("options", "says"),
    [
        (["--as-of", "03/05/2026"], "'03/05/2026' is not a date"),
        (["--as-of", "9999-12-31"], "9999-12-31"),
        (["--since", "2026-03-09"], "is after --as-of"),
        (["--format", "pdf"], "json,csv,html,md"),
        (["--send"], "nobody to send to"),
    ],
)
def test_a_wrong_call_is_status_2_and_writes_nothing(shop, abreport, options, says):
    done = abreport(*RUN, *options)
    assert done.returncode == 2 and says in done.stderr
    assert not shop.reports.exists()


@pytest.mark.parametrize("zone", ["Pacific/Kiritimati", "Pacific/Pago_Pago"])
def test_the_default_night_is_yesterday_in_the_projects_zone(zone):
    assert day(None, Config(timezone=zone)) == datetime.now(ZoneInfo(zone)).date() - timedelta(days=1)


def test_a_log_that_cannot_be_written_does_not_cost_the_mail(shop, serve):
    server = serve()
    reading, writing = os.pipe()
    os.close(reading)
    subprocess.run([sys.executable, "-m", "pipeline", *RUN, "--format=json", "--send"], cwd=shop.folder, stdout=writing)
    os.close(writing)
    assert len(server.inbox("board")) == 1


def test_a_terminal_shows_progress_and_no_timestamps(shop):
    screen, terminal = pty.openpty()
    command, shown = [sys.executable, "-m", "pipeline", *RUN, "--format", "json"], b""
    with subprocess.Popen(
        command, cwd=shop.folder, stdout=terminal, stderr=terminal, env=os.environ | {"TERM": "xterm"}
    ):
        os.close(terminal)
        with suppress(OSError):
            while chunk := os.read(screen, 4096):
                shown += chunk
    os.close(screen)
    assert b"2026-03-05: Writing the reports" in shown and b"1 to ship" in shown
    assert not re.search(STAMP.encode(), shown)
