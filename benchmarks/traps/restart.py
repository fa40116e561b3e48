"""The trap of a restart after a mended bug. It goes through the SQL, since that is where covariates are made."""

from datetime import timedelta

import numpy as np
import pandas as pd
from numpy.random import Generator

from benchmarks.faults.reading import Project, read
from benchmarks.traps.nights import START
from pipeline.model.results import ExperimentResult

_FIRST_RUN, _PAST, _DAYS = 14, 45, 7


def restarted(random: Generator, runs: int) -> list[list[ExperimentResult]]:
    """Return the results of experiments with no effect, whose `start` was moved to the day when a bug was mended.

    For two weeks the bug cost the challenger 10% to 30% of its rows, so an adjustment for the past would show a gain.
    """
    test = np.repeat(np.arange(runs), random.integers(600, 2000, runs))
    people = pd.DataFrame(
        {"user": np.arange(len(test)), "test": test, "variant": random.choice(["old", "new"], len(test))}
    )
    visits = (people.assign(day=first + random.uniform(0, 3, len(test))) for first in (-_FIRST_RUN, 0))
    exposures = pd.concat(visits)
    rows = people.loc[people.index.repeat(random.poisson(random.gamma(2, 0.2, len(test)) * (_PAST + 2 * _DAYS)))]
    rows = rows.assign(day=random.uniform(-_PAST, 2 * _DAYS, len(rows)))
    is_hit = (rows.variant == "new") & rows.day.between(exposures.day.to_numpy()[rows.user], 0)
    rows = rows[random.random(len(rows)) >= is_hit * random.uniform(0.1, 0.3, runs)[rows.test]]
    tables = {
        name: each.assign(ts=pd.Timestamp(START) + pd.to_timedelta((each.day * 86400).astype(int), unit="s"))
        for name, each in (("exposures", exposures), ("events", rows[["user", "day"]]))
    }
    keys = {"source": "exposures", "variant": "variant", "control": "old", "primary": "main", "start": START}
    keys["end"] = START + timedelta(_DAYS - 1)
    document = {
        "sources": {name: {"unit": "user", "time": "ts"} for name in tables},
        "metrics": {"main": {"source": "events", "kind": "count", "window": "7d"}},
        "experiments": {f"test_{number}": keys | {"where": f"test = {number}"} for number in range(runs)},
    }
    # No earlier night allows a win.
    return list(read(Project(tables, document, [START + timedelta(2 * _DAYS - 1)])).values())
