"""For sql/inspect."""

from pipeline.model.table import Id, Table, Time

relation = "events"
columns = {"user_id": False, "amount": True}
key = "event_id"
key_columns = [key]
other_relation = "users"
other_key = "user_id"
group = other_group = "account_id"
unit = "visitor_id"
other_unit = "customer_id"
own = "coalesce(user_id, device_id)"
logins = [("events", "device_id", own), ("identifies", "device_id", own)]
relations = {"control": "control_group", "test": "test_group"}
units = "visitors"
shared = {"variant": ("arm", "arm"), "time": ("ordered_at", "seen_at")}
chained = True
experiment = "experiment"
variant = "variant"
conditions = ["experiment = 'checkout'", "true"]
amounts = [("true", "amount")]
is_caseless = False
ids = ("visitor_id", "user_id")
table = other = link = Table(
    relation=relation,
    columns={},
    setup=(),
    origin="events.csv",
    unit=Id("user_id", whole=False),
    time=Time("happened_at", "local"),
    key=None,
    units=None,
    ids={name: Id(name, whole=True) for name in ids},
    labels={experiment: "experiment_name", variant: "variant_name"},
    conditions={sql: sql for sql in conditions},
    numbers={},
)
id_of_key = "{}"
