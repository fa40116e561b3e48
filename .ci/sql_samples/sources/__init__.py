"""Sample values with which sqlfluff fills in sql/sources. Each name here is the template variable of that name."""

from types import SimpleNamespace as Sample

from pipeline.sources.typing.time_formats import TimeFormats
from pipeline.sql_rendering import FILTERS

SQLFLUFF_JINJA_FILTERS = FILTERS

field = Sample(sql="amount", type="VARCHAR")
value_format = Sample(read=lambda text: f"trim({text})", fits="is not null", means="a number", empty_words=("", "na"))
layout = Sample(header=("id", "amount"), names=['"id"', '"amount"'], width=2, skip=0, delimiter=",", compression="none")

any_case = True
catalog = "warehouse"
cell = Sample(field=field, sql="props", limit=10, pointers=["/amount"], value_format=value_format, alias="an amount")
vars(cell).update(is_pairs=False, is_json=True, spellings=["amount"], holders=["int_value"])
cells = [cell]
columns = {"an amount": "ENUM"}
compared = Sample(relation="events", column="event", texts=("buy",))
folders = {"a day": "file_name"}
form = Sample(
    name="id", mark=".", codes=True, whole=True, formats=TimeFormats.of(["%Y%z"]), zone="UTC", largest=9, fault=""
)
key = "day"
part_numbers = ["file_index"]
named = {"all events": ("events", ["an email"])}
parts = [Sample(layout=layout, paths=["events.csv"], columns={"an id": "c0", "an amount": "c1"})]
json_parts = [Sample(layout=["amount"], paths=["events.jsonl"], columns={"an amount": "amount"})]
paths = ["events.parquet"]
query = "select amount from events"
regular = False
candidates = (value_format, value_format)
rows = Sample(relation="events")
sample = Sample(fields=[field], limit=10)
inference = Sample(relation="inference", column="cell_0")
asked = Sample(relation="events", time="ts", since=None, marks=[[0]])
fetched = Sample(casts={"an amount": "::text"}, time="a time", since="2026-03-01")
vars(fetched).update(day="row_day", days=["2026-03-01"], updated="a version")
parquet_parts = [Sample(layout=True, paths=["events.parquet"], columns={"a time": "ts"})]
relation = "events"
selected = ["own_query.amount"]
to_noon = 1
text = "cell"
