import duckdb
import pytest

import pipeline
from tests.cases.projects import EXPERIMENT, means, night, row

SOURCE = '[sources.{0}]\npath = "{0}.{1}"\nunit = "user"\ntime = "ts"\n'
METRIC = '[metrics.{0}]\nsource = "{0}"\nkind = "proportion"\nwindow = "1d"\n'
TEST = EXPERIMENT.format("exposures", "sales") + "end = 2026-03-02\n"
EXPOSURES = "user,ts,variant|" + "|".join(f"{v}{n},2026-03-02 10:00:00,{v}" for v in "ab" for n in range(200))
SALES = "user,ts|" + "|".join(f"{v}{n},2026-03-02" for v, sold in (("a", 40), ("b", 120)) for n in range(sold))


def config(*metrics, ending="csv"):
    tables = (SOURCE.format(name, ending) + METRIC.format(name) for name in metrics)
    return SOURCE.format("exposures", "csv") + "".join(tables) + TEST


def test_a_window_on_dates_closes_with_its_last_day(project):
    result = night(project, config("sales"), "2026-03-02", exposures=EXPOSURES, sales=SALES)
    assert (result.finished, result.verdict, row(result, "sales").units) == (True, "ship", 200)


def test_dates_saved_as_midnights_in_parquet_count_on_the_day_of_entry(project, tmp_path):
    (tmp_path / "dates.csv").write_text(SALES.replace("|", "\n"))
    rows = f"select * replace (cast(ts as timestamp) as ts) from '{tmp_path}/dates.csv'"
    duckdb.execute(f"copy ({rows}) to '{tmp_path}/sales.parquet'")
    assert means(night(project, config("sales", ending="parquet"), exposures=EXPOSURES), "sales") == (0.2, 0.6)


@pytest.mark.parametrize(
    ("errors", "verdict"),
    [("user,ts", "invalid"), ("user,ts|b1,|b2,", "invalid"), ("user,ts|other,2026-03-02", "ship")],
    ids=["no rows", "no times", "up to date"],
)
def test_a_guardrail_whose_export_lost_its_rows_is_blind(project, errors, verdict):
    guarded = config("sales", "errors") + 'guardrails = ["errors"]'
    result = night(project, guarded, exposures=EXPOSURES, sales=SALES, errors=errors)
    assert result.verdict == verdict
    assert ("harm there would go unseen" in result.reason) == (verdict != "ship")


def test_rows_without_ids_can_be_excluded(project):
    text = 'exclude = [{ source = "users", where = "staff" }]\n[sources.users]\npath = "users.csv"\n'
    text += '[metrics.spend]\nsource = "users"\nkind = "sum"\nvalue = "amount"\n' + EXPERIMENT.format("users", "spend")
    result = night(project, text, users="variant,amount,staff|a,1,no|a,99,yes|b,3,no")
    assert (result.excluded["listed"], means(result, "spend")) == (1, (1, 3))


def test_a_value_that_fails_on_a_row_names_the_file_and_the_value(project, caplog):
    text = config("sales").replace('"proportion"', '"sum"\nvalue = "cast(user as integer)"')
    result = night(project, text, exposures=EXPOSURES, sales=SALES)
    assert result.verdict == "error"
    assert "sales.csv" in result.reason
    assert "'a0'" in caplog.text
    assert "'a0'" not in result.reason


def test_no_lift_is_expected_of_a_baseline_that_could_change_sign():
    (found,) = pipeline.compare("a=-5~1/10", "b=5~1/10").results
    assert (found.expected_lift, found.expected_lift_high) == (None, None)
