"""What the data leaves open is asked in a terminal, and stops init without one."""

import os
import re
import shlex
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from pipeline.config import load
from pipeline.model.errors import ConfigError
from tests.onboarding import exports
from tests.onboarding.exports import EVEN, RATE, SPEND, USERS, means

COLOURS = USERS.arm.map({"control": "rot", "treatment": "blau"})
UNCLEAR = pd.DataFrame(
    {
        "user_id": USERS.user,
        "Zweig": COLOURS,
        "Alter": 20 + USERS.index % 7,
        "Kauf": USERS.bought.map({True: "买了", False: "没买"}),
    }
)


def in_a_terminal(folder, *typed):
    """Run init on a pseudo-terminal, and type one answer at each prompt. Gives the status and all that was shown."""
    ours, theirs = pytest.importorskip("pty").openpty()
    command, left, shown = [sys.executable, "-m", "pipeline", "init", "daten.csv"], [*typed], b""
    with subprocess.Popen(command, cwd=folder, stdin=theirs, stdout=theirs, stderr=theirs) as process:
        os.close(theirs)
        with suppress(OSError), os.fdopen(ours, "r+b", buffering=0) as terminal:
            while chunk := terminal.read(4096):
                shown += chunk
                if len(re.findall(rb"Number, 1 to \d+: ", shown)) > len(typed) - len(left):
                    terminal.write(left.pop(0).encode())
    return process.returncode, re.sub(r"\x1b\[[\d;?]*\w", "", shown.decode())


def test_a_terminal_is_asked_and_shown_overall_rates_only(tmp_path):
    UNCLEAR.to_csv(tmp_path / "daten.csv", index=False)
    status, shown = in_a_terminal(tmp_path, "1\n", "9\n", "kauf_买了\n", "\n", "2\n")
    config = load(tmp_path / "abreport.toml")
    (experiment,) = config.experiments.values()
    assert (status, experiment.variant, experiment.control) == (0, "Zweig", "rot")
    assert config.metrics[experiment.primary].where == "Kauf = '买了'"
    assert "not on the list" in shown and "is a guess at the metric" not in shown
    rates = [float(rate) / 100 for rate in re.findall(r"([\d.]+)%", shown)]
    assert rates == pytest.approx([USERS.bought.mean(), 1 - USERS.bought.mean()], abs=0.005)


def test_a_question_that_is_given_up_writes_nothing(tmp_path):
    UNCLEAR.to_csv(tmp_path / "daten.csv", index=False)
    status, shown = in_a_terminal(tmp_path, "\x04")
    assert (status, "Traceback" in shown, (tmp_path / "abreport.toml").exists()) == (1, False, False)


def test_without_a_terminal_the_printed_options_answer_every_question(tmp_path, abreport):
    UNCLEAR.to_csv(tmp_path / "daten.csv", index=False)
    refused = abreport("init", "daten.csv", "--variant", "Zweig")
    assert (refused.returncode, (tmp_path / "abreport.toml").exists()) == (2, False)
    options = re.findall(r"^  (--.*(?:rot|买了)'?)  \(", refused.stderr, re.M)
    assert abreport("init", "daten.csv", "--variant", "Zweig", *shlex.split(" ".join(options))).returncode == 0
    assert load(tmp_path / "abreport.toml").experiments["daten"].primary == "kauf_买了"


def table(**columns):
    return USERS[["user", "arm"]].assign(**columns)


CLICKS = pd.concat([table(clicked=np.random.default_rng(seed).integers(0, 2, 600)) for seed in range(6)])
SPOILT_FLAG = np.where(USERS.index == USERS.bought.idxmin(), "?", USERS.bought.astype(int).astype(str))
CLICK_RATE = CLICKS.groupby("arm").clicked.mean()


@pytest.mark.parametrize(
    ("rows", "primary", "expected"),
    [
        (table(seen=USERS.seen, action=np.where(USERS.bought, "enroll", "view")), "enroll", RATE),
        (table(action=np.where(USERS.bought, "enroll", "view")), "action enroll", RATE),
        (table(edad=20 + USERS.index % 40, compra=np.where(USERS.bought, "vale", "nada")), "compra vale", RATE),
        (table(edad=20 + USERS.index % 40, marke=np.where(USERS.bought, "x", "")), "marke x", RATE),
        (table(clicked=USERS.index % 3 == 0, enrolled=USERS.bought), "enrolled", RATE),
        (table(purchased=USERS.index % 3 == 0, converted=USERS.bought), "converted", RATE),
        (table(age=20 + USERS.index % 2), "age", [20, 21]),
        (table(signup=USERS.index < 9, converted=SPOILT_FLAG), "converted 1", RATE),
        (CLICKS, "clicked per row", CLICK_RATE),
    ],
    ids=[
        "events",
        "no times",
        "two values",
        "a mark",
        "a step",
        "two goals",
        "an attribute",
        "a bad cell",
        "many rows a user",
    ],
)
def test_a_primary_that_is_not_plain_is_never_guessed(start, rows, primary, expected):
    with pytest.raises(ConfigError, match=f"--primary {primary.replace(' ', '_')} "):
        start({"data.csv": rows})
    assert means(start({"data.csv": rows}, primary=[primary])[2]["test"]) == list(expected)


def test_each_experiment_takes_its_own_control_and_a_wrong_answer_is_refused(start):
    exposures, orders = exports.tables(USERS)
    both = pd.concat([exposures.assign(Variant=COLOURS, experiment=name) for name in ("Top bar", "footer")])
    files = {"exposures.csv": both, "orders.csv": orders}
    with pytest.raises(ConfigError, match=r"(?s)--control 'Top bar=rot'.*--control footer=rot"):
        start(files)
    with pytest.raises(ConfigError, match="--primary 'sales' is none of any_orders, order_total"):
        start(files, control=["rot"], primary=["sales"])
    night = start(files, control=["rot", "Top bar=blau"])[2]
    assert {each.name: each.control for each in night.experiments} == {"Top bar": "blau", "footer": "rot"}


def test_the_unit_is_asked_for_where_the_likeliest_id_sees_both_variants(start):
    rows = USERS[["arm", "bought"]].assign(user_id=USERS.index // 2, device_id=USERS.user)
    with pytest.raises(ConfigError, match=r"--unit device_id  \(600 ids"):
        start({"data.csv": rows})
    assert start({"data.csv": rows}, ask=lambda question: "device_id")[2]["test"].units == EVEN


def test_a_user_whose_rows_differ_keeps_the_conversion(start):
    rows = pd.concat([table(converted=USERS.bought), table(converted=False)[USERS.bought][:30]])
    assert means(start({"data.csv": rows})[2]["test"]) == list(RATE)


def test_rows_that_share_an_order_and_differ_in_a_flag_get_no_key(start):
    exposures, orders = exports.tables(USERS)
    orders = orders.assign(order_id=range(len(orders)), refunded=False)
    files = {"exposures.csv": exposures, "orders.csv": pd.concat([orders, orders[:20].assign(refunded=True)])}
    config = start(files)[0]
    assert (config.sources["orders"].key, config.experiments["test"].guardrails) == (None, ())


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        ("total", "12.5", "oops"),
        ("score", "1,234", "1.234"),
        ("total", "3", "inf"),
        ("refunded_at", "2026-03-02", "2026-13-45"),
    ],
)
def test_a_bad_cell_in_a_column_that_was_only_considered_stops_nothing(start, name, good, bad):
    rows = table(converted=USERS.bought, **{name: np.select([USERS.index == 7, USERS.index % 4 == 0], [bad, good], "")})
    assert means(start({"data.csv": rows})[2]["test"]) == list(RATE)


def test_a_lesser_date_with_a_bad_cell_is_not_the_time(start):
    rows = table(converted=USERS.bought, signup_date=np.where(USERS.index == 7, "2026-13-45", "2026-03-02"))
    _, text, night = start({"data.csv": rows})
    assert means(night["test"]) == list(RATE) and "signup_date is not used" in text


def test_copied_orders_count_once_whatever_their_id_is_called(start):
    exposures, orders = exports.tables(USERS)
    orders = pd.concat([orders.assign(Beleg=[f"B-{number}" for number in orders.index])] * 4)
    assert means(start({"exposures.csv": exposures, "orders.csv": orders})[2]["test"], "order_total") == list(SPEND)


def test_the_event_that_is_the_exposure_is_no_outcome_by_itself(start):
    landed = USERS[["user", "seen", "arm"]].assign(event="landing")
    again = landed[USERS.bought].assign(seen=USERS.seen + pd.Timedelta(days=2))
    late = landed[:1].assign(seen=pd.Timestamp(exports.LAST_DAY), event="logout")
    result = start({"log.csv": pd.concat([landed, again, late])}, primary=["landing"])[2]["log"]
    assert means(result) == list(RATE)


def test_several_experiments_share_defaults_and_take_a_line_each(start):
    exposures, orders = exports.tables(USERS)
    names = ["banner", "it's/new", "19"]
    night = start({"seen.csv": pd.concat([exposures.assign(flag=name) for name in names]), "orders.csv": orders})[2]
    text = Path("abreport.toml").read_text("utf-8")
    assert text.partition("[experiments")[2].split() == [".19]", "[experiments.banner]", '[experiments."it\'s/new"]']
    assert [(night[name].units, means(night[name])) for name in names] == [(EVEN, list(RATE))] * 3
