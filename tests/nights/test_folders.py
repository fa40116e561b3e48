"""A night's folder is whole or absent, whatever happens to the run."""

import os
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from pipeline.history.disk import hold
from tests.nights.shop import LOSES, WINS, contents

RUN = ("run", "--as-of", "2026-03-05")


@pytest.fixture(autouse=True)
def _earlier_nights(shop):
    shop.add("checkout", WINS)
    shop.run(5, since=4, formats="csv")
    (shop.night(5) / "notes.txt").write_text("ours")
    shop.add("checkout", LOSES)


@pytest.mark.parametrize("swap", ["first run", "one step", "two renames"])
def test_a_run_killed_at_any_step_tears_and_loses_no_night(shop, swap):
    if swap == "first run":
        shop.night(5).rename(shop.folder / "away")
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2]), "TMPDIR": str(shop.folder)}
    command = [sys.executable, "-m", "tests.nights.killer", swap]
    done = subprocess.run(command, cwd=shop.folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert int(done.stdout) >= 15


@pytest.mark.parametrize(("limit", "says"), [(0, "temporary directory"), (2000, "Cannot write")])
def test_a_write_that_fails_leaves_the_night_as_it_was(shop, abreport, limit, says):
    before = contents(shop.reports)
    done = abreport(
        *RUN, "--format", "csv", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
    )
    assert done.returncode == 1 and says in done.stderr
    assert contents(shop.reports) == before
    assert shop.run(5)["checkout"].verdict == "keep_control"


def test_mail_that_cannot_be_recorded_is_not_sent(shop, serve, abreport):
    server = serve()
    done = abreport("send", *RUN[1:], preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)))
    assert done.returncode == 1 and "File too large" in done.stderr
    assert not server.received and not contents(shop.reports / "mail")


def test_a_rerun_keeps_the_users_files_and_drops_its_own_stale_ones(shop):
    theirs = {"README": b"a", "2026-03-05/slides/deck.html": b"b", "2026-03-05/notes.txt": b"ours", "old/x": b"c"}
    for name, content in theirs.items():
        (shop.reports / name).parent.mkdir(exist_ok=True)
        (shop.reports / name).write_bytes(content)
    shop.run(5, formats="json")
    assert theirs.items() <= contents(shop.reports).items()
    assert not (shop.night(5) / "results.csv").exists()


def test_a_second_run_says_so_and_ends(shop, serve, abreport):
    server, before = serve(), contents(shop.night(5))
    with hold(shop.reports):
        done = abreport(*RUN, "--send")
    assert done.returncode == 1 and "Another run is using" in done.stderr
    assert contents(shop.night(5)) == before and not server.received


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_a_run_that_is_stopped_in_a_query_cleans_up_and_stores_no_error(shop, stop):
    scratch, before = shop.folder / "scratch", contents(shop.reports)
    scratch.mkdir()
    slow = "select * from 'checkout.csv' where (select sum(hash(range)) from range(100000000000)) > 0"
    shop.config.write_text(shop.config.read_text().replace('path = "checkout.csv"', f'sql = "{slow}"'))
    command, environment = [sys.executable, "-m", "pipeline", *RUN], os.environ | {"TMPDIR": str(scratch)}
    with subprocess.Popen(command, cwd=shop.folder, env=environment, stderr=subprocess.PIPE, text=True) as process:
        try:
            while not any(scratch.glob("abreport-*")) and process.poll() is None:
                time.sleep(0.05)
            time.sleep(1)
            process.send_signal(stop)
            _, said = process.communicate(timeout=30)
        finally:
            process.kill()
    assert process.returncode == 128 + stop and "Stopped" in said and "Traceback" not in said
    assert contents(shop.reports) == before and not any(scratch.iterdir())
