"""The one check that needs an earlier night: a lift that moved further than the new data can explain."""

import numpy as np

from pipeline.model.results import Check, ExperimentResult, Row
from pipeline.stats import variation
from pipeline.text import numbers, verdicts


def _lifts(result: ExperimentResult) -> dict[str, Row]:
    rows = (row for row in result.results if row.role == "primary" and row.segment is None)
    return {row.variant: row for row in rows if row.lift is not None and row.standard_error}


def jump(result: ExperimentResult, earlier: ExperimentResult) -> Check | None:
    """Given only as a warning, so that a sound night's result does not depend on which nights were run before it."""
    now, then = _lifts(result), _lifts(earlier)
    variants = [variant for variant in now if variant in then]
    if not variants or "invalid" in (result.verdict, earlier.verdict):
        return None
    rows = [[night[variant] for night in (then, now)] for variant in variants]
    lifts, errors, baselines = (
        np.array([[getattr(row, name) for row in pair] for pair in rows])
        for name in ("lift", "standard_error", "control_mean")
    )
    p_values = variation.jump(lifts, errors / np.abs(baselines))[:, 0] * len(variants)
    if p_values.min() >= variation.JUMPED:
        return None
    before, after = rows[int(p_values.argmin())]
    said = (
        f"The lift of {verdicts.variant(result, after.variant)} in {result.metrics[0].title} jumped from "
        f"{numbers.lift(before.lift)} on {numbers.day(earlier.as_of)} to {numbers.lift(after.lift)}, far more than "
        "chance explains. One variant’s events may have been late, lost or doubled on one of those nights. Check the "
        "export, and wait a night before acting."
    )
    return Check(check="jump", status="warn", p_value=float(p_values.min()), message=said)
