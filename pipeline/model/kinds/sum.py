"""The total of a value per unit, such as revenue per visitor."""

from pipeline.model.kinds import ROW_KEYS, ROWS_EACH, WITH_A_ROW, Factor, MetricKind

KIND = MetricKind(
    name="sum",
    position=30,
    required=("source", "value"),
    optional=(*ROW_KEYS, "lookback", "cap", "prior"),
    more_rows="add_their_sign",
    counts_copies=True,
    is_amount=True,
    accumulates=True,
    posterior="normal_gamma",
    test="welch",
    parts=lambda steps: (WITH_A_ROW, ROWS_EACH, Factor("value for each row", "value", "the average value of {rows}")),
    description="The mean per unit of the sum of “{value}” {rows}, taking 0 for a unit with none",
)
