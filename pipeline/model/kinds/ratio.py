"""One metric's total over another's, such as order value. Its parts read the rows, so it has no SQL fragment."""

from pipeline.model.kinds import MetricKind

KIND = MetricKind(
    name="ratio",
    position=50,
    required=("numerator", "denominator"),
    optional=("lookback",),
    estimand="ratio",
    accumulates=True,
    posterior="normal",
    test="z",
    description="The total of {numerator} over the total of {denominator}",
)
