"""The mean of a value over all rows that have one, such as the average rating. Its variance is by unit."""

from pipeline.model.kinds import ROW_KEYS, MetricKind

KIND = MetricKind(
    name="mean",
    position=70,
    required=("source", "value"),
    optional=(*ROW_KEYS, "lookback"),
    estimand="ratio",
    counts_copies=True,
    accumulates=True,
    posterior="normal",
    test="z",
    undefined="no rows with a value",
    description="The mean of “{value}” over all rows {rows} that have one",
)
