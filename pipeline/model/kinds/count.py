"""Matching rows per unit, such as orders per visitor."""

from pipeline.model.kinds import ROW_KEYS, MetricKind

KIND = MetricKind(
    name="count",
    position=20,
    required=("source",),
    optional=(*ROW_KEYS, "lookback", "cap", "prior"),
    is_whole=True,
    more_rows="raise",
    counts_copies=True,
    posterior="normal_gamma",
    test="welch",
    description="The mean number of a unit’s rows {rows}",
)
