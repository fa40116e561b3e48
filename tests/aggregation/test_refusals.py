"""Checks that one query makes for all experiments still blame only the experiment at fault."""

from datetime import date

import pytest

from pipeline.aggregation import Warehouse, plan
from pipeline.config import load

EXPERIMENTS = """
[experiments]
one = { source = "rows", where = "test = 1", variant = "variant", control = "a", primary = "hit" }
two = { source = "rows", where = "test = 2", variant = "variant", control = "a", primary = "hit" }
"""


@pytest.fixture
def aggregate(project):
    def run(config, **files):
        loaded = load(project(config + EXPERIMENTS, {f"{name}.csv": text for name, text in files.items()}))
        with Warehouse(loaded) as warehouse:
            return warehouse.aggregate(loaded.experiments, date(2026, 3, 31)).values()

    return run


def test_more_hits_than_units_names_the_row(aggregate):
    config = 'sources.rows = { path = "rows.csv", units = "views" }\n'
    config += 'metrics.hit = { source = "rows", kind = "proportion", value = "clicks" }'
    one, two = aggregate(config, rows="test,variant,views,clicks\n1,a,9,1\n1,b,9,2\n2,a,9,3\n2,b,9,10\n")
    assert one.entered.sum() == 18
    assert "variant 'b' has clicks = 10 and views = 9" in str(two)


@pytest.mark.parametrize("units_in_cache", [0, 100])
def test_a_source_can_match_the_ids_of_one_experiment_and_not_the_others(aggregate, monkeypatch, units_in_cache):
    monkeypatch.setattr(plan, "UNITS_IN_CACHE", units_in_cache)
    config = 'sources.rows = { path = "rows.csv", unit = "id" }\nsources.log = { path = "log.csv", unit = "id" }\n'
    config += 'metrics.hit = { source = "log", kind = "count", where = "n > 1" }'
    found = aggregate(config, rows="id,test,variant\np,1,a\nq,1,b\nr,2,a\ns,2,b\n", log="id,n\np,1\n")
    assert [each.sources["log"].matched for each in found] == [True, False]
