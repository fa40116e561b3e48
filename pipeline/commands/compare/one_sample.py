"""The one-sample test of `compare --against`, which compares one group with a fixed value."""

from dataclasses import replace

import numpy as np

from pipeline.analysis.decision import reasons
from pipeline.analysis.measurement.metrics import Measured
from pipeline.analysis.measurement.row_fields import Columns, credible, distributions, odds
from pipeline.model.results import ExperimentResult, Row
from pipeline.stats.arrays import plain, take
from pipeline.stats.classical import binomial_test, t_test
from pipeline.stats.comparison import PosteriorComparison, exceeds
from pipeline.stats.effect import estimate
from pipeline.stats.posterior import hits
from pipeline.text import numbers


def against_value(result: ExperimentResult, metric: Measured, value: float) -> ExperimentResult:
    """Add the posterior odds and a p-value to the result. There is no verdict, since nothing was randomised."""
    assert metric.prior
    group, posterior, prior = metric.groups[0], take(metric.raw_posterior, 0), metric.prior.marginal()
    mean, variance = estimate(group)

    def ask(lift: float) -> tuple[PosteriorComparison, PosteriorComparison]:
        mark = value + lift * abs(value)
        return exceeds(posterior, mark), exceeds(prior, mark)

    arrays: Columns = {"units": group.n.astype(int), "mean": mean, "difference": mean - value}
    arrays |= {"lift": (mean - value) / (abs(value) or np.nan)} | credible("mean", posterior)
    arrays |= odds(ask, metric.facts, result.break_even, moot=np.array(False))
    if metric.is_plain_proportion:
        p_value = binomial_test(int(hits(group)[0]), int(group.n[0]), value)
        arrays |= {"test": np.array(["binomial"]), "p_value": np.array([p_value])}
    elif variance > 0:
        arrays |= {"test": np.array(["t"])} | vars(t_test(mean - value, variance, group.n - 1))

    (name,) = result.units
    fields = {field: plain(array)[0] for field, array in arrays.items()}
    row = Row(metric=metric.facts.name, role="primary", variant=name, control_mean=value, **fields)
    row = replace(row, posterior=distributions(posterior)[0], p_adjusted=row.p_value)
    if row.chance_better is None or row.p_value is None:
        row = replace(row, missing=reasons.missing(row, metric.facts, alone=True))
    title = f"{name} against {numbers.setting(value, metric.facts)}"
    result = replace(result, title=title, control=None, against=value, metrics=(metric.facts,), results=(row,))
    return replace(result, reason=reasons.against(result))
