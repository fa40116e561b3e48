"""Tiny projects of each shape, run as a user's are. In a file's text, | stands for a line break."""

import pytest

import pipeline

EXPERIMENT = '[experiments.test]\nsource = "{}"\nvariant = "variant"\ncontrol = "a"\nprimary = "{}"\n'
END = "end = 2026-03-28\n"
FOUR_USERS = "u1,2026-03-02 10:00:00,a|u2,2026-03-02 10:00:00,a|u3,2026-03-02 10:00:00,b|u4,2026-03-02 10:00:00,b"


def night(project, config, as_of="2026-03-31", **files):
    path = project(config, {f"{name}.csv": text.replace("|", "\n") + "\n" for name, text in files.items()})
    return pipeline.run(path, as_of, formats=["json"])["test"]


def counts(project, rows, *, header="variant,hits,views", metric="", experiment=END, as_of="2026-03-31"):
    time = 'time = "day"' if header.startswith("day") else ""
    config = f"""
        [sources.counts]
        path = "counts.csv"
        units = "views"
        {time}
        [metrics.rate]
        source = "counts"
        kind = "proportion"
        value = "hits"
        {metric}
    """
    return night(project, config + EXPERIMENT.format("counts", "rate") + experiment, as_of, counts=f"{header}|{rows}")


def units(project, a, b, *, kind="sum", metric=""):
    config = f"""
        [sources.users]
        path = "users.csv"
        [metrics.amount]
        source = "users"
        kind = "{kind}"
        value = "amount"
        {metric}
    """
    rows = ["variant,amount", *(f"a,{value}" for value in a), *(f"b,{value}" for value in b)]
    return night(project, config + EXPERIMENT.format("users", "amount") + END, users="|".join(rows))


def events(project, rows, *, exposures=FOUR_USERS, top="", source="", metrics="", experiment='secondary = ["spend"]'):
    config = f"""
        {top}
        [sources.exposures]
        path = "exposures.csv"
        unit = "user"
        time = "ts"
        [sources.events]
        path = "events.csv"
        unit = "user"
        time = "ts"
        {source}
        [metrics.bought]
        source = "events"
        kind = "proportion"
        where = "event = 'buy'"
        [metrics.spend]
        source = "events"
        kind = "sum"
        where = "event = 'buy'"
        value = "amount"
        {metrics}
    """
    config += EXPERIMENT.format("exposures", "bought") + experiment
    return night(project, config, exposures=f"user,ts,variant|{exposures}", events=f"user,ts,event,amount|{rows}")


def row(result, metric):
    (found,) = (each for each in result.results if each.metric == metric)
    return found


def means(result, metric):
    """The control's mean and the challenger's."""
    return pytest.approx((row(result, metric).control_mean, row(result, metric).mean))


def check(result, name):
    (found,) = (each for each in result.health if each.check == name)
    return found
