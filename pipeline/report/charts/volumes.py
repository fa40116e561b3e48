"""Each deciding metric's rows by day and variant, with the days that a check found fault with."""

from datetime import date

import numpy as np

from pipeline.model.results import ExperimentResult, MetricFacts
from pipeline.model.volumes import FilterVolume, Volumes
from pipeline.report.blocks import Figure
from pipeline.report.charts.plot import MOST_CHALLENGERS, Plot, ticks
from pipeline.text import numbers, verdicts


def figures(experiment: ExperimentResult) -> list[Figure]:
    volumes = experiment.volumes
    if volumes is None:
        return []
    metrics = {metric.name for metric in experiment.metrics}
    timed = [volume for volume in volumes.filters if volume.by_day.rows and volume.metric in metrics]
    drawn = (_figure(experiment, volumes, volume, f"rows-{number}") for number, volume in enumerate(timed, 1))
    return [figure for figure in drawn if figure]


def _figure(experiment: ExperimentResult, volumes: Volumes, volume: FilterVolume, name: str) -> Figure | None:
    shown = [place for place, day in enumerate(volumes.days) if volume.counted_from <= day <= volume.counted_through]
    if len(shown) < 2:
        return None
    days = [volumes.first_day.toordinal() + place for place in shown]
    rows = np.array(volume.by_day.rows)[: MOST_CHALLENGERS + 1, shown]
    plot = Plot((days[0] - 0.5, days[-1] + 0.5), (0, 1.1 * max(int(rows.max()), 4)), top=22, depth=140, gutter=56)
    marked = _bad_days(experiment, volume.metric)
    bad = [day for day in days if date.fromordinal(day) in marked]
    for first in (day for day in bad if day - 1 not in bad):
        last = next(day for day in bad if day >= first and day + 1 not in bad)
        left, right, top = first - 0.5, last + 0.5, plot.y_range[1]
        plot.path([(left, 0), (left, top), (right, top), (right, 0)], "area bad")
    plot.y_axis(ticks(*plot.y_range, 4), numbers.count)
    styles = ["control", *(f"series{index}" for index in range(len(rows) - 1))]
    for counts, style in zip(rows.tolist(), styles, strict=True):
        plot.path(list(zip(days, counts, strict=True)), f"curve {style}")
    plot.date_axis(sorted({days[0], days[len(days) // 2], days[-1]}))
    titles = [verdicts.variant(experiment, variant) for variant in experiment.units]
    for title, style in zip(titles, styles, strict=False):
        plot.key(title, f"curve {style}")

    metric = next(each for each in experiment.metrics if each.name == volume.metric)
    totals = [f"{title} had {numbers.count(total, 'row')}" for title, total in zip(titles, rows.sum(1), strict=False)]
    shaded = f" The checks found fault with {numbers.count(len(bad), 'day')}, shaded in red." if bad else ""
    counted = "The rows within each unit’s window" if experiment.shape == "events" else "Hits, and values other than 0"
    return Figure(
        name,
        f"Rows by day: {_subject(metric, volume)}",
        f"{counted}, by the day on which they happened.{shaded}",
        f"{numbers.listing(totals)} over {len(days)} days.{shaded}",
        plot,
    )


def _bad_days(experiment: ExperimentResult, metric: str) -> set[date]:
    """Return the days that checks flagged for this metric. A finding that names no metric applies to all."""
    checks = (check for check in experiment.health if metric in check.short_metrics or not check.short_metrics)
    return {day for check in checks for day in check.bad_days}


def _subject(metric: MetricFacts, volume: FilterVolume) -> str:
    part = next((part for part in metric.parts if part.name == volume.part), metric)
    details = [part.title] if part is not metric else []
    if part.steps:
        details.append(f"step {volume.step + 1}")
    return f"{metric.title} ({', '.join(details)})" if details else metric.title
