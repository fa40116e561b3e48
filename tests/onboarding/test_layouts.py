"""Which file holds the exposures, what was randomised, and how the other files join."""

import io

import numpy as np
import pandas as pd
import pytest

from pipeline.model.errors import DataError
from tests.onboarding import exports
from tests.onboarding.exports import EVEN, RATE, SPEND, USERS, means

DAY = pd.Timedelta(days=1)
BUYERS = USERS[USERS.bought]
MEMBERS = USERS.assign(account=[f"a{number % 120}" for number in USERS.index])
"""Five users an account, all of whom have one variant."""


@pytest.mark.parametrize(
    ("names", "control"),
    [
        (["control_group.csv", "test_group.csv"], "control"),
        (["variant_1.csv", "variant_2.csv"], "1"),
        (["old/users.csv", "new/users.csv"], "old"),
        (["blue.csv", "green.csv"], "blue"),
    ],
)
def test_a_file_for_each_variant_is_one_experiment(start, names, control):
    files = {name: rows[["user", "bought"]] for name, (_, rows) in zip(names, USERS.groupby("arm"), strict=True)}
    (result,) = start(files, ["."], control=["blue"] * (control == "blue"))[2].experiments
    assert (result.control, means(result)) == (control, list(RATE))


def test_a_sheet_for_each_variant_may_number_its_own_rows(start):
    with pd.ExcelWriter(buffer := io.BytesIO()) as book:
        for sheet, (_, rows) in zip(["Group A", "Group B"], USERS.groupby("arm"), strict=True):
            rows.assign(id=range(1, 301))[["id", "amount"]].to_excel(book, sheet_name=sheet, index=False)
    result = start({"prices.xlsx": buffer.getvalue()})[2]["prices"]
    assert (result.units, means(result)) == ({"a": 300, "b": 300}, list(SPEND))


@pytest.mark.parametrize("name", ["orders.csv", "bestellungen.csv"])
def test_orders_beside_daily_visits_give_the_share_who_ordered(start, name):
    dated = USERS.assign(date=USERS.seen.dt.strftime("%d.%m.%Y"), group=USERS.arm, visitor_id=USERS.user)
    orders = pd.concat([dated[dated.bought]] * 2)[["visitor_id", "date", "amount", "group"]]
    visits = dated.groupby(["date", "group"]).size().rename("visitors").reset_index()
    (result,) = start({name: orders, "traffic.csv": visits})[2].experiments
    assert (result.units, means(result)) == (EVEN, list(RATE))


@pytest.mark.parametrize("name", ["orders.csv", "kaeufer.csv"])
def test_a_file_of_buyers_that_names_their_variant_is_not_the_exposures(start, name):
    everyone = USERS[["user", "seen", "arm"]].rename(columns={"arm": "group"})
    orders = BUYERS[["user", "seen", "arm", "amount"]].assign(seen=BUYERS.seen + DAY)
    (result,) = start({name: orders, "traffic.csv": everyone})[2].experiments
    assert (result.units, means(result)) == (EVEN, list(RATE))


def test_buyers_alone_are_refused(start):
    with pytest.raises(DataError, match="only those who ordered"):
        start({"data.csv": BUYERS[["user", "arm", "amount"]].assign(order_id=BUYERS.index)})


@pytest.mark.parametrize("where", ["exposures", "users", "one table"])
def test_accounts_whose_users_share_a_variant_are_the_units(start, where):
    members = MEMBERS.rename(columns={"user": "user_id", "account": "workspace_id"})
    orders = members[members.bought].assign(seen=members.seen + DAY)[["user_id", "seen"]]
    files = {
        "exposures": {"exposures.csv": members[["user_id", "workspace_id", "seen", "arm"]], "orders.csv": orders},
        "users": {
            "exposures.csv": members[["user_id", "seen", "arm"]],
            "users.csv": members[["user_id", "workspace_id"]],
            "orders.csv": orders,
        },
        "one table": {"users.csv": members[["user_id", "workspace_id", "arm", "bought"]]},
    }[where]
    (result,) = start(files)[2].experiments
    in_window = members.seen + DAY < members.groupby("workspace_id").seen.transform("min") + 7 * DAY
    ordered = (members.bought & in_window).groupby([members.arm, members.workspace_id]).any()
    assert result.units == {"control": 60, "treatment": 60}
    assert means(result) == list(RATE if where == "one table" else ordered.groupby("arm").mean())


@pytest.mark.parametrize("seed", range(3))
def test_users_stay_the_units_where_their_accounts_were_split(start, seed):
    random = np.random.default_rng(seed)
    arms = random.choice(["control", "treatment"], 600, p=[0.9, 0.1])
    table = USERS.assign(account_id=random.integers(0, 300, 600), arm=arms)[["user", "account_id", "arm", "bought"]]
    assert sum(start({"users.csv": table})[2]["test"].units.values()) == 600


def test_neither_a_hash_bucket_nor_what_the_variant_causes_is_the_unit(start):
    table = USERS[["user"]].assign(
        bucket=USERS.index % 100, arm=USERS.arm, millis=USERS.index % 50 + USERS.index % 2 * 50
    )
    assert start({"users.csv": table}, primary=["millis"])[2]["test"].units == EVEN


def test_an_experiment_that_randomised_other_units_than_the_rest_is_left_out(start):
    by_account = MEMBERS[["user", "account", "seen", "arm"]]
    by_user = by_account.assign(arm=np.random.default_rng(0).permutation(by_account.arm), experiment="banner")
    exposures = pd.concat([by_account.assign(experiment="seats"), by_user])
    _, text, night = start({"exposures.csv": exposures, "orders.csv": exports.tables(USERS)[1]})
    assert [each.name for each in night.experiments] == ["seats"]
    assert "banner is left out, since it randomised user" in text


def test_paid_invoices_reach_accounts_through_the_billing_customers(start):
    customer = "cus_" + USERS.index.astype(str) + "x"
    invoices = pd.DataFrame(
        {"customer": customer, "created": (USERS.seen + DAY).map(lambda time: int(time.timestamp()))}
    )
    trials = invoices.assign(amount=0, status="paid")
    charges = invoices.assign(
        amount=USERS.amount.where(USERS.bought, 49), status=np.where(USERS.bought, "paid", "void")
    )
    files = {
        "exposures.csv": USERS[["seen", "arm"]].assign(account_id=USERS.index + 1),
        "customers.csv": pd.DataFrame({"id": customer, "metadata_account_id": USERS.index + 1}),
        "invoices.csv": pd.concat([trials, charges]).assign(id=[f"in_{number}" for number in range(1200)]),
    }
    result = start(files)[2]["test"]
    assert (means(result), means(result, "amount")) == (list(RATE), list(SPEND))


@pytest.mark.parametrize(
    "write",
    [lambda times: times, lambda times: times.map(lambda time: int(time.timestamp() * 1000))],
    ids=["ISO", "ms"],
)
@pytest.mark.parametrize("ids", ["K-" + USERS.index.astype(str), USERS.index + 70_000], ids=["codes", "numbers"])
def test_ids_and_times_are_found_by_their_values(start, write, ids):
    shown = pd.DataFrame(
        {"顧客": ids, "日時": write(USERS.seen), "群": USERS.arm.map({"control": "A", "treatment": "B"})}
    )
    orders = pd.DataFrame(
        {"Заказ": USERS.index + 5000, "Клиент": ids, "Когда": write(USERS.seen + DAY), "Сумма": USERS.amount}
    )
    before = orders.assign(Когда=write(USERS.seen - DAY), Сумма=9.5)
    files = {"表示.csv": shown, "заказы.csv": pd.concat([orders[USERS.bought], before])}
    config, _, night = start(files, primary=["Сумма"])
    assert [(source.unit, source.time) for source in config.sources.values()] == [("顧客", "日時"), ("Клиент", "Когда")]
    assert means(night["表示"], "сумма") == list(SPEND)


def test_a_small_number_whose_rows_keep_to_one_variant_is_the_id(start):
    visits = pd.DataFrame({"grupo": USERS.arm, "cliente": USERS.index * 3, "compra": USERS.bought})
    result = start({"visitas.csv": pd.concat([visits] * 3)})[2]["visitas"]
    assert (result.units, means(result)) == (EVEN, list(RATE))


def test_a_file_of_purchases_is_no_variant_for_having_the_same_columns(start):
    files = {f"{arm}.csv": rows[["user", "seen"]] for arm, rows in USERS.groupby("arm")}
    (result,) = start(files | {"purchases.csv": BUYERS[["user"]].assign(seen=BUYERS.seen + DAY)})[2].experiments
    assert (result.units, means(result)) == (EVEN, list(RATE))


def test_an_amount_is_not_taken_for_an_id(start):
    cents = np.random.default_rng(0).choice(np.arange(1000, 9000, 100), 600)
    result = start({"daten.csv": pd.DataFrame({"Gruppe": USERS.arm, "Umsatz": cents})})[2]["daten"]
    assert (result.units, means(result)) == (EVEN, list(pd.Series(cents).groupby(USERS.arm).mean()))


def test_an_id_that_a_spreadsheet_cut_stops_only_a_join(start, tmp_path):
    table = USERS[["arm", "bought"]].assign(user_id=[f"{1 + number / 100:.2f}E+17" for number in USERS.index])
    with pytest.raises(DataError, match="spreadsheet has cut"):
        start({"exposures.csv": table[["user_id", "arm"]], "orders.csv": table[table.bought][["user_id"]]})
    _, text, night = start({"users.csv": table})
    assert (night["test"].units, means(night["test"])) == (EVEN, list(RATE))
    assert "user_id is not used" in text


def test_a_column_that_only_one_variants_sheet_has_is_no_outcome(start):
    with pd.ExcelWriter(buffer := io.BytesIO()) as book:
        for arm, rows in USERS.groupby("arm"):
            extra = {"purchased_addon": rows.bought, "notes": "fine"} if arm == "treatment" else {}
            rows[["user", "amount"]].assign(**extra).to_excel(book, sheet_name=arm, index=False)
    config, text, night = start({"prices.xlsx": buffer.getvalue()})
    assert (list(config.metrics), night["prices"].units, means(night["prices"])) == (["amount"], EVEN, list(SPEND))
    assert "Not every one has notes, purchased_addon" in text


def test_sessions_that_start_at_entry_are_counted_from_after_it(start):
    first = USERS[["user", "arm"]].assign(date=USERS.seen.dt.date)
    sessions = pd.concat([first, first[USERS.bought].assign(date=(USERS.seen + DAY).dt.date)])[["user", "date"]]
    assert means(start({"exposures.csv": first, "sessions.csv": sessions})[2]["test"]) == list(RATE)
