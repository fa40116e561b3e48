"""The share of units that take several steps in order."""

from pipeline.model.kinds import ROW_KEYS, MetricKind

KIND = MetricKind(
    name="funnel",
    position=40,
    required=("source", "steps"),
    optional=(*ROW_KEYS, "lookback", "prior"),
    is_whole=True,
    past="rows",
    needs_times=True,
    more_rows="raise",
    posterior="beta",
    test="chi_squared",
    description="The share of units with rows {rows} that match {steps}",
)
