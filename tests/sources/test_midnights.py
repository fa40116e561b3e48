"""Dates that were saved as midnights are dates, and cannot stand among times."""

import pandas as pd
import pytest

from pipeline.model.errors import DataError

DAYS = pd.date_range("2026-03-01", "2026-04-05")
"""Both America and Europe change their clocks in these."""


@pytest.mark.parametrize("zone", ["UTC", "America/Los_Angeles", "Europe/London", "Asia/Kolkata", "Pacific/Auckland"])
@pytest.mark.parametrize("project_zone", ["UTC", "America/New_York"])
def test_times_that_are_all_midnight_in_their_own_zone_are_dates(read, tmp_path, zone, project_zone):
    rows = pd.DataFrame({"ts": DAYS.tz_localize(zone)})
    rows.to_parquet(tmp_path / "rows.parquet")
    texts = {
        "rows.csv": rows.to_csv(index=False).replace(" 00:00:00+00:00", "T00:00:00Z" if zone == "UTC" else " 00:00+00")
    }
    for path in ("rows.parquet", "rows.csv"):
        source = read(texts, path=path, time="ts", project_zone=project_zone)
        assert source.times() == ("date", list(DAYS.strftime("%Y-%m-%d")))


def test_seconds_since_1970_are_midnights_in_the_projects_zone_and_no_other_hour_is(read):
    def kind(hour):
        times = (DAYS[:20] + pd.Timedelta(hours=hour)).tz_localize("Europe/Berlin")
        text = "ts\n" + "".join(f"{time.timestamp():.0f}\n" for time in times)
        return read({"rows.csv": text}, time="ts", project_zone="Europe/Berlin").times()[0]

    assert [kind(hour) for hour in (0, 9, 23)] == ["date", "instant", "instant"]


def daily(clock):
    return {
        f"data/{day:%m-%d}.csv": "id,ts\n" + "".join(f"{n},{day:%Y-%m-%d}{clock(day.day, n)}\n" for n in range(24))
        for day in DAYS[:8]
    }


@pytest.mark.parametrize(
    ("timed", "bare"), [(" 10:15:00", ""), (" 10:15:00", " 00:00:00"), ("T10:15:00Z", "T00:00:00Z")]
)
def test_days_of_bare_dates_among_times_are_refused_with_their_files(read, timed, bare):
    files = daily(lambda day, n: bare if day in (3, 4) else timed)
    with pytest.raises(DataError, match=r"48 rows of 2026-03-03, 2026-03-04, in data/03-03.csv, data/03-04.csv\. "):
        read(files, path="data", time="ts").open()
    as_dates = read(sql="select ts::date as day from files", time="day", others={"files": {"path": "data"}})
    assert as_dates.times()[0] == "date"


def test_a_second_feed_of_bare_dates_on_the_same_days_is_refused(read):
    files = daily(lambda day, n: " 10:15:00") | {"data/till.csv": "id,ts\n" + "1,2026-03-02\n1,2026-03-03\n" * 20}
    with pytest.raises(DataError, match=r"in data/till.csv\. "):
        read(files, path="data", time="ts").open()


@pytest.mark.parametrize(
    "clock",
    [
        lambda day, n: f" {n}:00:00" if n else "",
        lambda day, n: " 00:00:00" if n > 2 or day == 4 else " 10:15:00",
    ],
    ids=["hourly rows whose midnight is written bare", "billing at midnight and a quiet day"],
)
def test_real_midnights_are_times(read, clock):
    files = daily(clock) | {"data/unknown.csv": "id,ts\n" + "1,1970-01-01 00:00:00\n" * 9}
    assert read(files, path="data", time="ts").times()[0] == "local"
