"""init guesses a large source's columns from some of its files, and must write what all of them would have shown."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from pipeline.commands.init import init, sampling
from pipeline.commands.init.answers import InitAnswers
from pipeline.sources.locations.stored_file import File

DAYS, A_DAY = 4, 120


def shop():
    """Exposures and events, with a `day` that says which file a row is in."""
    number = np.arange(DAYS * A_DAY)
    seen = pd.DataFrame({"day": number // A_DAY, "user_id": [f"u{n}" for n in number]})
    seen["ts"] = pd.Timestamp("2026-03-01 08:00") + pd.to_timedelta(seen.day, "D") + pd.to_timedelta(number, "s")
    events = seen.assign(event=np.resize(["view", "view", "purchase"], len(seen)), event_id=number + 10**6)
    events["amount"] = np.where(events.event == "purchase", number % 7 + 0.5, np.nan)
    return seen.assign(experiment="pay", variant=np.resize(["control", "treatment"], len(seen))), events


def plain(seen, events):
    return seen, events


def with_an_event_of_one_day(seen, events):
    events.loc[:9, "event"] = "refund"
    return seen, events


def with_other_spellings_on_one_day(seen, events):
    events.loc[2, "event"], seen.loc[:9, "experiment"] = "Purchase", "PAY"
    return seen, events


def with_rows_exported_twice(seen, events):
    return seen, pd.concat([events, events[:5].assign(day=1)])


def with_a_word_among_the_amounts(seen, events):
    return seen, events.assign(amount=events.amount.astype(object).where(events.index != 2, "free"))


def with_accounts_randomised(seen, events):
    accounts = [f"a{n // 8 * 2 + n % 2}" for n in seen.index]
    return seen, events.assign(account_id=accounts)


def with_ids_named_apart(seen, events):
    return seen, events.rename(columns={"user_id": "buyer"})


def with_variants_only_on_early_days(seen, events):
    version = np.resize(["1.1", "1.1", "1.2a", "1.2a"], len(seen))
    return seen.assign(variant=seen.variant.where(seen.day < 2), version=version), events


@pytest.mark.parametrize(
    ("change", "suffix", "shows", "is_enough"),
    [
        (plain, "jsonl", 'primary = "purchase"', True),
        (with_an_event_of_one_day, "csv", "[metrics.refund]", True),
        (with_other_spellings_on_one_day, "parquet", "lower(trim(experiment)) = 'pay'", True),
        (with_rows_exported_twice, "parquet", 'key = "event_id"', True),
        (with_a_word_among_the_amounts, "csv", "amount is not measured", False),
        (with_accounts_randomised, "parquet", 'unit = "account_id"', False),
        (with_ids_named_apart, "parquet", 'unit = "buyer"', False),
        (with_variants_only_on_early_days, "parquet", 'variant = "variant"', False),
    ],
)
def test_some_files_give_the_config_that_all_would(tmp_path, monkeypatch, change, suffix, shows, is_enough):
    for name, rows in zip(("exposures", "events"), change(*shop()), strict=True):
        (tmp_path / name).mkdir()
        for day, of_day in rows.groupby("day"):
            path, of_day = tmp_path / name / f"2026-03-0{day + 1}.{suffix}", of_day.drop(columns="day")
            if suffix == "jsonl":
                of_day.to_json(path, orient="records", lines=True, date_format="iso")
            else:
                getattr(of_day, f"to_{suffix}")(path, index=False)
    paths = [tmp_path / "exposures", tmp_path / "events"]
    from_all, _ = init(paths, tmp_path / "all.toml", InitAnswers())
    monkeypatch.setattr(sampling, "SAMPLE_BYTES", 1)
    from_some, _ = init(paths, tmp_path / "some.toml", InitAnswers())
    assert from_some.text() == from_all.text() and shows in from_some.text()
    assert ("The columns of events were guessed from 1 of its 4 files." in from_some.found) == is_enough


def test_a_sample_has_the_last_file_and_is_not_taken_of_folders_by_kind():
    def sample(names, size=1_000_000):
        chosen = sampling.sample_of([File(Path(name), name, size) for name in names])
        return chosen and [file.shown for file in chosen]

    days = [f"day={day:02}/0.csv" for day in range(1, 31)]
    assert sample(days) == [days[29], days[19], days[9]]
    assert sample(days, size=100_000) is None and sample(days[:1], size=10**9) is None
    assert sample([f"event={event}/{day}" for event in ("buy", "view") for day in days]) is None
