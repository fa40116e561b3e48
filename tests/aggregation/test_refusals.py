"""Checks that one query makes for all experiments still blame only the experiment at fault."""

from datetime import date

import pytest

from pipeline.aggregation import Aggregator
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
        with Aggregator(loaded) as aggregator:
            return aggregator.aggregate(loaded.experiments, date(2026, 3, 31)).values()

    return run


def test_more_hits_than_units_names_the_row(aggregate):
    config = 'sources.rows = { path = "rows.csv", units = "views" }\n'
    config += 'metrics.hit = { source = "rows", kind = "proportion", value = "clicks" }'
    one, two = aggregate(config, rows="test,variant,views,clicks\n1,a,9,1\n1,b,9,2\n2,a,9,3\n2,b,9,10\n")
    assert one.entered.sum() == 18
    assert "variant 'b' has clicks = 10 and views = 9" in str(two)


def test_a_source_can_match_the_ids_of_one_experiment_and_not_the_others(aggregate):
    config = 'sources.rows = { path = "rows.csv", unit = "id" }\nsources.log = { path = "log.csv", unit = "id" }\n'
    config += 'metrics.hit = { source = "log", kind = "count", where = "n > 1" }'
    found = aggregate(config, rows="id,test,variant\np,1,a\nq,1,b\nr,2,a\ns,2,b\n", log="id,n\np,1\n")
    assert [each.sources["log"].matched for each in found] == [True, False]


COUNTS = 'sources.rows = { path = "rows.csv", units = "views" }\n'
COUNTS += 'metrics.hit = { source = "rows", kind = "proportion", value = "clicks" }'


def counts(*rows):
    """Each (region, views, clicks) for both variants of the second experiment."""
    lines = [f"2,{variant},{region},{views},{clicks}\n" for variant in "ab" for region, views, clicks in rows]
    return "test,variant,region,views,clicks\n1,a,EU,9,1\n1,b,EU,9,2\n" + "".join(lines)


@pytest.mark.parametrize(
    "rows",
    [
        counts(("EU", 100, 10), ("US", 200, 30), ("Razem", 300, 40)),
        counts(("EU", 100, 10), ("US", 100, 10), ("Total", 200, 20)),
        counts(("DE", 50, 4), ("FR", 60, 9), ("EU total", 110, 13), ("CA", 70, 1), ("US", 20, 2), ("NA total", 90, 3)),
        counts(("EU", 100, 10), ("US", 200, 30)) + "2,Grand Total,,600,80\n",
    ],
    ids=["by its numbers", "by its name", "of each part", "of all variants"],
)
def test_a_total_among_counts_is_refused(aggregate, rows):
    one, two = aggregate(COUNTS, rows=rows)
    assert one.entered.sum() == 18
    assert "totals of other rows" in str(two)


@pytest.mark.parametrize(
    "rows",
    [
        counts(("EU", 100, 10), ("US", 100, 10), ("Asia", 200, 20)),
        counts(("Total", 90, 9), ("BP", 50, 4), ("Eni", 9, 1)),
    ],
)
def test_rows_that_only_look_like_totals_count(aggregate, rows):
    assert all(each.entered.any() for each in aggregate(COUNTS, rows=rows))


def test_a_row_without_hits_is_refused_and_its_cells_stay_off_the_pages(aggregate):
    _, error = aggregate(COUNTS, rows=counts(("EU", 123, ""), ("US", 0, "")))
    assert "no clicks and views = 123" in str(error)
    assert "123" not in error.public


def test_a_repeated_id_stays_off_the_pages(aggregate):
    config = 'sources.rows = { path = "rows.csv", unit = "id" }\nmetrics.hit = { source = "rows", kind = "count" }'
    error, _ = aggregate(config, rows="id,test,variant\nada,1,a\nada,1,b\nr,2,a\ns,2,b\n")
    assert "ada" in str(error)
    assert "ada" not in error.public
