"""How many different values a unit has, such as active days."""

from pipeline.model.kinds import ROW_KEYS, MetricKind

KIND = MetricKind(
    name="distinct",
    position=80,
    required=("source", "value"),
    optional=(*ROW_KEYS, "lookback", "cap", "prior"),
    value_type="values",
    is_whole=True,
    more_rows="raise",
    accumulates=True,
    posterior="normal_gamma",
    test="welch",
    description="The mean number of a unit’s different “{value}” {rows}",
)
