"""The days from entry to a unit's first matching row, such as the time to a first order."""

from pipeline.model.kinds import MetricKind

KIND = MetricKind(
    name="time_to",
    position=100,
    required=("source", "window"),
    optional=("where", "lookback", "prior"),
    without_events=lambda window_days: window_days,
    needs_times=True,
    better="lower",
    suffix="days",
    past="rows",
    more_rows="lower",
    posterior="normal_gamma",
    test="welch",
    description="The mean days to a unit’s first row {rows}, taking the whole window for a unit with none",
)
