"""Metrics are measured in stacks, across experiments. None may be changed by the company that it keeps."""

from dataclasses import asdict

import numpy as np
import pytest

from pipeline import analysis
from pipeline.model import stacks
from pipeline.model.results import ExperimentResult
from pipeline.model.state import ExperimentState
from tests.analysis.building import Units, after, config, march

SETTINGS = {
    "errors": {"margin": "20%"},
    "week": {"prior": [2, 30]},
    "orders": {"prior": [1, 0.1, 2, 3]},
}
NAMES = ["bought", "week", "spend", "errors", "orders", "basket", "speed"]


def _metric(random, units, name):
    size, boost = len(units), random.choice([1, 1, 1.5], len(units.sizes))[units.variant]
    if name == "speed":
        owners = np.repeat(np.arange(size), 3)
        return units.quantile(random.lognormal(5, 1, len(owners)).round(), owners, 0.9)
    past = random.poisson(1.0, size) * 1.0
    events = random.poisson(random.choice([0, 0.1, 0.5, 0.5]) * boost * (0.2 + past)) * 1.0
    amounts = events * random.normal(random.choice([0, 30]), 5, size)
    columns = {"value": {"spend": amounts, "basket": amounts, "orders": events}.get(name, (events > 0) * 1.0)}
    if name == "basket":
        columns["denominator"] = events
    if random.random() < 0.3:
        columns["value_before"] = past
    return units.metric(counted=np.full(size, random.random() > 0.1), **columns)


def random_night(seed, experiments):
    """Empty and tiny arms, ramps, segments, lookbacks, priors, break-evens and standing calls, all mixed."""
    random, defined, aggregates, earlier = np.random.default_rng(seed), {}, {}, {}
    for number in range(experiments):
        name, sizes = f"test_{number}", random.choice([0, 1, 5, 300, 300, 900, 900, 900], random.integers(2, 4))
        units = Units(*sizes, days=4, second_phase=random.choice([None, None, 2]))
        segments = random.integers(3) if len(units) else 0
        units.segments = {f"s{at}": random.integers(0, 2 + at, len(units)) for at in range(segments)}
        primary, guardrail, *secondary = random.permutation(NAMES).tolist()
        keys = {"primary": primary, "guardrails": [guardrail], "secondary": secondary}
        defined[name] = config(SETTINGS, break_even=random.choice(["0%", "2%"]).item(), **keys).experiments["test"]
        metrics = {metric: _metric(random, units, metric) for metric in NAMES}
        aggregates[name] = units.aggregates(march(int(random.choice([14, 28]))), metrics)
        shipped = ExperimentResult(name=name, title=name, verdict="ship", winner="b", reason="")
        earlier[name] = after(shipped, comparable=shipped) if random.random() < 0.3 else ExperimentState()
    return config(SETTINGS).model_copy(update={"experiments": defined}), aggregates, earlier


def _roughly(value):
    if isinstance(value, dict):
        return {key: _roughly(part) for key, part in value.items()}
    if isinstance(value, tuple):
        return tuple(map(_roughly, value))
    return pytest.approx(value, rel=1e-10, abs=1e-14) if isinstance(value, float) else value


@pytest.mark.parametrize("seed", range(2))
def test_experiments_measured_together_get_the_results_of_each_metric_alone(seed, monkeypatch):
    project, aggregates, earlier = random_night(seed, 15)
    measured = analysis.measure_experiments(project, aggregates, earlier)
    monkeypatch.setattr(stacks, "_FULL_STACK", 1)
    for name, own in aggregates.items():
        together = analysis.analyse(project, name, own, earlier[name], measured[name])
        alone = analysis.analyse(project, name, own, earlier[name])
        assert asdict(together) == _roughly(asdict(alone))
