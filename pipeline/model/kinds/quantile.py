"""A quantile of all matching rows, such as the 90th percentile of load time."""

from pipeline.model.kinds import ROW_KEYS, MetricKind

KIND = MetricKind(
    name="quantile",
    position=60,
    required=("source", "value", "q"),
    optional=ROW_KEYS,
    estimand="quantile",
    counts_copies=True,
    posterior="normal",
    test="z",
    undefined="no rows to rank",
    description="The value that {q} of all “{value}” {rows} stay at or under",
)
