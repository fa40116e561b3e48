"""A unit's latest value, such as its seats or its plan's price."""

from pipeline.model.kinds import ROW_KEYS, MetricKind

KIND = MetricKind(
    name="last",
    position=90,
    required=("source", "value"),
    optional=(*ROW_KEYS, "lookback", "cap", "prior"),
    needs_times=True,
    is_replaced=True,
    posterior="normal_gamma",
    test="welch",
    description="The mean of each unit’s latest “{value}” {rows}, taking 0 for a unit with none",
)
