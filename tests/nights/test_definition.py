"""What changes an experiment's definition, and what must not."""

import pytest

from pipeline.config import Metric, load
from pipeline.history.definition import definition

CONFIG = """
timezone = "UTC"
exclude = [{ source = "users", where = "is_staff" }]

[sources.seen]
path = "seen.csv"
unit = "id"
time = "at"

[sources.users]
path = "users.csv"
unit = "id"

[sources.raw]
database = "postgresql://reader:${SECRET}@127.0.0.1/shop"
table = "events"

[sources.events]
sql = "select * from raw"
unit = "id"
time = "at"

[metrics.revenue]
source = "events"
kind = "sum"
value = "amount"
window = "7d"
cap = "99%"

[metrics.errors]
source = "events"
kind = "count"
margin = "5%"

[metrics.visits]
source = "events"
kind = "count"
where = "visit"

[experiments.checkout]
source = "seen"
variant = "arm"
control = "old"
primary = "revenue"
guardrails = ["errors"]
split = { old = 1, new = 1 }
end = 2026-03-28
"""
END = "end = 2026-03-28"


@pytest.fixture
def hashed(project, monkeypatch):
    monkeypatch.setenv("SECRET", "one")

    def of(old="", new=""):
        assert old in CONFIG
        return definition(load(project(CONFIG.replace(old, new, 1))), "checkout")

    return of


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"UTC"', '"Europe/Berlin"'),
        ("is_staff", "is_bot"),
        ("seen.csv", "seen2.csv"),
        ('"seen.csv"', '"seen.csv"\nformat = "csv"'),
        ("users.csv", "staff.csv"),
        ('table = "events"', 'table = "orders"'),
        ("/shop", "/staging"),
        ('"7d"', '"8d"'),
        ('"99%"', '"98%"'),
        ('"5%"', '"4%"'),
        ("new = 1", "new = 2"),
        (END, "end = 2026-03-29"),
        (END, END + "\nholdout = true"),
        (END, END + '\ntrigger = { source = "events" }'),
        ('"7d"', '"7d"\nlookback = false'),
        (END, END + '\n[engine]\nsetup = ["create macro net(x) as x / 1.19"]'),
    ],
)
def test_whatever_decides_the_verdict_changes_it(hashed, old, new):
    assert hashed(old, new) != hashed()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (END, END + '\ntitle = "T"\nowner = "O"\nhypothesis = "H"\ntitles = { new = "N" }'),
        (END, END + '\nsecondary = ["visits"]\nsegments = ["device"]'),
        (END, END + '\ndecision = { on = 2026-03-20, variant = "new" }'),
        (END, END + "\nmin_days = 7"),
        (END, END + '\naccept = { jump = "A sale." }'),
        ('"7d"', '"7d"\nlookback = true'),
        ('"seen.csv"', '"seen.csv"\nunit_name = "guests"'),
        (END, END + '\n[engine]\nmemory = "4GB"\nsetup = ["create secret (type s3, secret \'x\')"]'),
        ('"7d"', '"1w"\ntitle = "Revenue"\ncurrency = "EUR"'),
        ("old = 1, new = 1", "new = 1, old = 1"),
        ("seen.csv", "./seen.csv"),
        ("reader:${SECRET}", "other:${SECRET}x"),
        ('"visit"', '"another"'),
    ],
)
def test_words_looks_secrets_and_spelling_do_not(hashed, old, new):
    assert hashed(old, new) == hashed()


def test_a_release_that_adds_a_key_changes_no_definition(project, hashed):
    class Later(Metric):
        trim: float = 0.0

    before, config = hashed(), load(project(CONFIG))
    config.metrics["errors"] = Later.model_construct(**dict(config.metrics["errors"]))
    assert definition(config, "checkout") == before


def test_a_stored_hash_stays_valid(hashed):
    assert hashed() == "b700746d1b31a1e6"
