from pathlib import Path

import pandas as pd
import pytest

from pipeline.model.errors import ConfigError, DataError
from tests.onboarding import exports
from tests.onboarding.exports import EVEN, RATE, SPEND, USERS, means


def test_each_sheet_of_a_workbook_is_a_source_and_notes_are_passed_over(start, tmp_path):
    exposures, orders = exports.tables(USERS)
    with pd.ExcelWriter(tmp_path / "test.xlsx") as book:
        pd.DataFrame({"About": ["Spring test"]}).to_excel(book, sheet_name="Notes", index=False)
        orders.to_excel(book, sheet_name="Orders", index=False, startrow=2)
        exposures.to_excel(book, sheet_name="Who saw what", index=False)
    config, text, night = start({}, ["test.xlsx"])
    (result,) = night.experiments
    assert [source.sheet for source in config.sources.values()] == ["Who saw what", "Orders"]
    assert means(result) == list(RATE)
    assert means(result, "order_total") == list(SPEND)
    assert "notes is left out" in text


@pytest.mark.parametrize("paths", [None, ["data"]], ids=["files", "folder"])
def test_daily_files_become_one_source_that_tomorrows_file_joins(start, paths):
    exposures, orders = exports.tables(USERS)
    days = {f"data/orders_{day}.csv": rows for day, rows in orders.groupby(orders["Order Date"].dt.date)}
    config, _, night = start({"data/exposures.csv": exposures, **days}, paths)
    assert config.sources["orders"].path == "data/orders_*.csv"
    assert means(night["test"]) == list(RATE)


def test_each_experiment_in_a_file_gets_its_own_control_and_names_stay_text(start):
    exposures, orders = exports.tables(USERS)
    odd = 'today\'s "new"\n# idea'
    second = exposures.assign(Variant=exposures.Variant.map({"control": "on", "treatment": "off"}))
    rolled_out = exposures.assign(Variant="on")
    every = pd.concat([exposures.assign(Test="banner"), second.assign(Test=odd), rolled_out.assign(Test="all\nin")])
    _, text, night = start({"exposures.csv": every, "orders.csv": orders})
    assert {each.name: (each.control, sum(each.units.values())) for each in night.experiments} == {
        "banner": ("control", 600),
        "today_s_new_idea": ("off", 600),
    }
    assert "variants: all in" in text


def test_a_name_in_several_spellings_is_one_experiment_or_event(start):
    exposures, orders = exports.tables(USERS)
    exposures["experiment"] = ["Banner", "Banner", "banner "] * 200
    orders["event"] = ["Purchase" if number % 3 else "purchase" for number in range(len(orders))]
    (result,) = start({"exposures.csv": exposures, "events.csv": orders})[2].experiments
    assert result.units == EVEN
    assert means(result) == list(RATE)


def test_counts_are_added_up_and_their_assumption_is_stated(start):
    rows = "".join(f"2026-03-0{day},{arm},1000,{120 + day},{day},99.5\n" for day in range(1, 9) for arm in "AB")
    config, text, night = start({"ads.csv": "date,version,visitors,clicks,signups,cost\n" + rows})
    assert (night["ads"].control, night["ads"].units) == ("A", {"A": 8000, "B": 8000})
    assert list(config.experiments["ads"].roles) == ["signups", "clicks"]
    assert "must count what was randomised" in text


def test_a_dashboards_export_with_thousands_separators_is_counts(start):
    rows = "".join(f'2026030{day},{arm},"1,200",30,2.5%\n' for day in (1, 2) for arm in ("Original", "Variant 1"))
    result = start({"report.csv": "Date,Variant,Sessions,Transactions,Conversion Rate\n" + rows})[2]["report"]
    assert result.units == {"Original": 2400, "Variant 1": 2400}
    assert means(result) == [0.025, 0.025]


def test_two_whole_experiments_do_not_borrow_each_others_outcomes(start):
    table = USERS[["user", "arm", "bought"]]
    night = start({"banner.csv": table, "price.csv": table.assign(bought=~table.bought)})[2]
    assert means(night["banner"]) == list(RATE)
    assert means(night["price"]) == list(1 - RATE)


def test_numbered_files_that_may_be_different_experiments_are_pointed_out(start):
    table = USERS[["user", "arm", "bought"]]
    assert "match test*.csv are read as one table" in start({"test1.csv": table[:300], "test2.csv": table[300:]})[1]


def test_what_is_named_as_from_before_the_test_is_no_metric_and_an_even_attribute_no_variant(start):
    table = pd.DataFrame(
        {
            "likes_shoes": USERS.index % 4 // 2,
            "sessions": USERS.index % 9 + 3,
            "segment": USERS.arm.map({"control": "No letter", "treatment": "Letter"}),
            "prior_purchases": USERS.index % 3,
            "order": USERS.bought.astype(int),
            "minutes": USERS.index % 7,
        }
    )
    config, text, night = start({"mailing.csv": table})
    assert (night["mailing"].control, night["mailing"].units) == ("No letter", {"No letter": 300, "Letter": 300})
    assert list(config.metrics) == ["order", "likes_shoes", "sessions", "minutes"]
    assert means(night["mailing"]) == list(RATE)
    assert "Left out: prior_purchases" in text
    assert "each row is taken as one unit" in text


def test_a_time_that_only_buyers_have_is_the_outcome(start):
    table = USERS[["user", "seen", "arm"]].assign(converted_at=USERS.seen.where(USERS.bought))
    assert means(start({"users.csv": table})[2]["test"]) == list(RATE)


@pytest.mark.parametrize("timed", [True, False])
@pytest.mark.parametrize(("second", "times"), [(1, 1), (2, 3)], ids=["copies", "other amounts"])
def test_several_rows_of_one_user_add_up_unless_they_are_copies(start, timed, second, times):
    table = pd.concat([USERS, USERS.assign(amount=second * USERS.amount)])[["user", "arm", "amount", *["seen"] * timed]]
    result = start({"sessions.csv": table})[2]["sessions"]
    assert result.units == EVEN
    assert means(result) == list(times * SPEND)


def test_orders_reach_visitors_through_logins_without_doubles_or_staff(start):
    exposures, orders = exports.tables(USERS)
    orders = orders.assign(order_id=range(len(orders)), customer_id="c" + orders.pop("User ID"))
    files = {
        "exposures.csv": exposures,
        "orders.csv": pd.concat([orders, orders[:9]]),
        "logins.csv": pd.DataFrame({"User ID": USERS.user, "customer_id": "c" + USERS.user}),
        "users.csv": pd.DataFrame({"id": USERS.user, "is_staff": USERS.index < 2, "country": USERS.device}),
    }
    config, text, night = start(files)
    assert means(night["test"], "order_total") == list(USERS[2:].groupby("arm").amount.mean())
    assert config.experiments["test"].segments == ("Device", "users.country")
    assert "is left out" not in text


def test_the_lines_of_one_order_are_not_taken_for_doubles(start):
    exposures, orders = exports.tables(USERS)
    orders = orders.assign(order_id=range(len(orders)))
    lines = pd.concat([orders, orders[:20].assign(**{"Order Total": 1})])
    assert start({"exposures.csv": exposures, "orders.csv": lines})[0].sources["orders"].key is None


@pytest.mark.parametrize(
    ("sizes", "control", "sure", "split"),
    [
        ({"Variant 1": 500, "Control": 500}, "Control", True, None),
        ({"v10": 500, "v9": 500}, "v9", False, None),
        ({"Alternative test": 500, "Plain": 500}, "Plain", False, None),
        ({"1": 500, "0": 500}, "0", False, None),
        ({"red": 1790, "blue": 210}, "red", True, {"red": 90, "blue": 10}),
        ({"control": 5500, "new": 4500}, "control", True, None),
    ],
)
def test_a_guessed_control_is_flagged_and_a_lopsided_split_is_not_explained_away(start, sizes, control, sure, split):
    rows = "".join(f"{name},{size},50\n" for name, size in sizes.items())
    config, text, night = start(
        {"counts.csv": "variant,users,conversions\n" + rows}, control=["red"] * ("red" in sizes)
    )
    experiment = config.experiments["test"]
    assert (experiment.control, experiment.split, experiment.end) == (control, split, None)
    assert ("The control is a guess" not in text) == sure
    assert (night["test"].verdict == "invalid") == ("new" in sizes)


def test_columns_that_init_cannot_recognise_can_be_named(start):
    table = USERS[["user", "arm", "bought"]].set_axis(["Kunde", "Zweig", "gekauft"], axis=1)
    table["Zweig"] = table.Zweig.map({"control": "alt", "treatment": "neu"})
    with pytest.raises(ConfigError, match=r"--variant Zweig  \(alt, neu\)"):
        start({"daten.csv": table})
    config, _, night = start({"daten.csv": table}, variant="zweig", unit="kunde", control=["alt"])
    assert config.sources["daten"].unit == "Kunde"
    assert means(night["daten"]) == list(RATE)


@pytest.mark.parametrize(
    ("content", "says"),
    [
        ("user_id,variant\n1,a\n2,b\n", "no outcome"),
        ("user_id,variant,bought\n", "no rows"),
        ("variant,n,mean,sd\ncontrol,10,3.5,1.2\nnew,10,3.9,1.1\n", "abreport compare"),
    ],
)
def test_files_that_hold_no_experiment_are_refused_and_nothing_is_written(start, content, says):
    with pytest.raises(DataError, match=says):
        start({"data.csv": content})
    assert not Path("abreport.toml").exists()


def test_init_overwrites_nothing(start):
    with pytest.raises(ConfigError, match="overwrites nothing"):
        start({"abreport.toml": "# mine", "users.csv": USERS}, ["users.csv"])
    assert Path("abreport.toml").read_text() == "# mine"


def test_ambiguous_dates_are_settled_on_the_command_line_and_guesses_are_printed(tmp_path, abreport):
    USERS.assign(seen="03/02/2026").to_csv(tmp_path / "users.csv", index=False)
    refused = abreport("init", "users.csv")
    assert (refused.returncode, "--set time_format" in refused.stderr) == (1, True)
    said = abreport("init", "users.csv", "--set", "time_format=%m/%d/%Y").stdout
    assert "bought is a guess at the metric that decides" in said
    assert "abreport run --as-of 2026-03-02" in said
