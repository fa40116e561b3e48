"""Matching rows per unit, such as orders per visitor."""

from dataclasses import replace

from pipeline.model.kinds import ROW_KEYS, ROWS_EACH, WITH_A_ROW, MetricKind

KIND = MetricKind(
    name="count",
    position=20,
    required=("source",),
    optional=(*ROW_KEYS, "lookback", "cap", "prior"),
    is_whole=True,
    more_rows="raise",
    counts_copies=True,
    accumulates=True,
    posterior="normal_gamma",
    test="welch",
    parts=lambda steps: (WITH_A_ROW, replace(ROWS_EACH, total="value")),
    description="The mean number of a unit’s rows {rows}",
)
