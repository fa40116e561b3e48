"""The share of units that take several steps in order."""

from pipeline.model.kinds import ROW_KEYS, Factor, MetricKind

KIND = MetricKind(
    name="funnel",
    position=40,
    required=("source", "steps"),
    optional=(*ROW_KEYS, "lookback", "prior"),
    is_whole=True,
    past="rows",
    needs_times=True,
    more_rows="raise",
    counts_copies=True,
    accumulates=True,
    posterior="beta",
    test="chi_squared",
    parts=lambda steps: [
        Factor(step, "steps" if number < len(steps) else "value", f"step {number}, {{step}}")
        for number, step in enumerate(steps, start=1)
    ],
    description="The share of units with rows {rows} that match {steps}",
)
