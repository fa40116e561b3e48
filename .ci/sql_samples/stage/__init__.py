"""Sample values with which sqlfluff fills in sql/stage. Each name here is the template variable of that name."""

from types import SimpleNamespace as Sample

from pipeline.sql_rendering import FILTERS

SQLFLUFF_JINJA_FILTERS = FILTERS

added, first, last_key, slice, slices = [1, 2], 3, 100, 0, 3
columns = {"user_id": "lower(user_id)", "amount": "amount"}
folded, known, passing, relation = "folded_keys", "known_ids", "passing_ids", "events"
holders = [("events", "user_id")]
ids = ("user_id",)
projection = Sample(typed=Sample(relation="events"), ids=ids, time="ts", since="2026-03-01")
query = "select user_id, amount from events"
