"""From aggregates to the rows of a result: each metric against the control, overall and by segment."""
