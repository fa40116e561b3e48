"""For sql/inspect."""

from pipeline.model.table import Id, Table, Time

relation = "events"
columns = {"user_id": False, "amount": True}
key = "event_id"
experiment = "experiment"
variant = "variant"
conditions = ["experiment = 'checkout'", "true"]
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
