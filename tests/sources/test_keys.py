"""A [sources.NAME] table that cannot work is refused before any data is read."""

import pytest

from pipeline.config import load
from pipeline.model.errors import ConfigError


@pytest.mark.parametrize(
    ("keys", "says"),
    [
        ('unit = "id"', "say where its rows are"),
        ('path = "a.csv", sql = "select 1"', "cannot stand together"),
        ('table = "events"', "needs a `database`"),
        ('database = "postgresql://team:hunter2@localhost/shop"', "either `table` or `sql`"),
        ('sql = "select 1", sheet = "A"', "only for a source with a `path`"),
        ('path = "a.csv", encoding = "klingon"', "write an encoding"),
        ('path = "a.csv", time_format = "MM/DD/YYYY"', "strptime codes"),
        ('path = "a.csv", updated = "version"', "add `key`"),
        ('path = "a.csv", decimal = ";"', "decimal"),
    ],
)
def test_keys_that_cannot_work_are_refused(project, keys, says):
    with pytest.raises(ConfigError, match=says) as refusal:
        load(project(f"sources.rows = {{ {keys} }}"))
    assert "hunter2" not in str(refusal.value)
