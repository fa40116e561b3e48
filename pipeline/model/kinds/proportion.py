"""The share of units with at least one matching row, such as conversion."""

from pipeline.model.kinds import ROW_KEYS, MetricKind

KIND = MetricKind(
    name="proportion",
    position=10,
    required=("source",),
    optional=(*ROW_KEYS, "value", "lookback", "prior"),
    takes_counts=True,
    is_whole=True,
    past="rows",
    more_rows="raise",
    accumulates=True,
    posterior="beta",
    test="chi_squared",
    description="The share of units with a row {rows}",
)
