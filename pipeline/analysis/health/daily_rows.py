"""Checks that the deciding metrics have their rows on every day, once, and that no guardrail is blind."""

from collections.abc import Iterator
from datetime import date

import numpy as np

from pipeline.analysis.health.context import CheckContext
from pipeline.analysis.health.gaps import Gap, counted_days, exposure_gaps, grid
from pipeline.analysis.health.short_days import UNLIKELY
from pipeline.analysis.health.wording import about_rows, on_days, passed, sentences
from pipeline.model.results import Check
from pipeline.model.volumes import FilterVolume
from pipeline.stats.classical import chance_of_so_few
from pipeline.text import numbers

_MOST_MISSING = 0.1
_ENOUGH_ROWS = 5
_ENOUGH_UNITS = 20


def blind_guardrail(context: CheckContext) -> Check | None:
    """Fail where a guardrail that could clear a win tonight has no usable rows, or lacks over a tenth of them."""
    volumes, timing = context.aggregates.volumes, context.timing
    due = [name for name in context.experiment.guardrails if name not in timing.due_on]
    if not (volumes and due and context.units and timing.allows_win):
        return None
    faults: dict[str, str] = {}
    bad_days: set[date] = set()
    for volume in (volume for volume in volumes.filters if volume.metric in due):
        gaps = [gap for gap in context.gaps if gap.volume is volume]
        share = sum(gap.share for gap in gaps)
        if blindness := _blindness(context, volume):
            faults.setdefault(volume.metric, blindness)
        elif share > _MOST_MISSING:
            causes = sentences(_describe_gap(context, gap) for gap in gaps)
            faults.setdefault(
                volume.metric, f"about {round(100 * share)}% of the rows that it needs are missing. {causes}"
            )
            bad_days.update(day for gap in gaps for day in gap.days)
    if not faults:
        return passed("blind_guardrail", "Every guardrail that is due has its rows.")
    message = " ".join(f"The guardrail {context.title(name)} cannot see harm: {why}" for name, why in faults.items())
    return Check(
        check="blind_guardrail",
        status="fail",
        message=f"{message} If the data is right as it is, say why under “accept”.",
        summary=f"data on {numbers.listing(map(context.title, faults))} is missing, so harm there would go unseen",
        short_metrics=tuple(faults),
        bad_days=tuple(sorted(bad_days)),
    )


def _blindness(context: CheckContext, volume: FilterVolume) -> str | None:
    """Explain why none of a filter's rows can count, or return None if some can."""
    span = context.aggregates.sources.get(volume.source)
    if not volume.matched_in_all:
        if span and not span.has_rows:
            return f"the source “{volume.source}” has no rows. Check the export."
        return f"its filter matches no row of the source “{volume.source}”. Spell its “where” as the data does."
    if span and not span.matched and _rows_of_units_expected(context, volume) >= _ENOUGH_ROWS:
        return (
            f"none of its {numbers.count(volume.matched_in_all, 'row')} in the source “{volume.source}” has the id of "
            "a unit. Check that “unit” holds the same kind of id as the exposures; “abreport check” says how to join "
            "the two."
        )
    rows = int(np.sum(volume.total.rows))
    if rows and rows == np.sum(volume.total.empty):
        return f"the value is empty in all of its {numbers.count(rows, 'row')}. Check the export and its “value”."
    if volume.matched and not any(volume.matched) and volume.matched_in_all >= 100:
        return (
            f"its filter matches {numbers.count(volume.matched_in_all, 'row')} of the source “{volume.source}”, but "
            "none since four weeks before the first entry. Look for a renamed event or an export that has stopped."
        )
    return None


def _rows_of_units_expected(context: CheckContext, volume: FilterVolume) -> float:
    """Estimate from the primary how many rows should match a unit. A small test may miss a rare event by chance."""
    assert context.aggregates.volumes
    volumes = context.aggregates.volumes
    primary = volumes.filters[0]

    def counted(each: FilterVolume) -> int:
        if not (each.matched and any(each.matched)):
            return each.matched_in_all
        return int(np.dot(each.matched, counted_days(volumes, each)))

    return counted(volume) * min((float(np.sum(primary.total.rows)) + 1) / (counted(primary) + 1), 1)


def _describe_gap(context: CheckContext, gap: Gap) -> str:
    source, title = f"the source “{gap.volume.source}”", context.title(gap.volume.metric)
    when, rows = on_days(gap.days), about_rows(gap.missing)
    match gap.cause:
        case "source":
            return f"The source “{gap.volume.source}” lacks {rows} {when}. Export those days again."
        case "filter":
            return (
                f"The filter of {title} matches {rows} too few {when}, though {source} has other rows then. If the "
                "event was renamed, let “where” take both names."
            )
        case "ids":
            return (
                f"Of the rows of {title} in {source}, {rows} that should belong to units do not, {when}. Check "
                "whether the ids changed their form, or a link lost rows."
            )
        case "values":
            return f"The value of {title} is empty in {rows} {when}. Export those days again."


def missing_days(context: CheckContext) -> Check | None:
    volumes = context.aggregates.volumes
    if not (volumes and volumes.sources and context.units):
        return None
    gaps = [gap for gap in context.gaps if gap.cause == "source" and not _is_only_stale(context, gap)]
    of_entry = exposure_gaps(volumes, context.experiment.source)
    if not (gaps or of_entry):
        return passed("missing_days", "No source lacks a day.")
    # Metrics that share a source may need different days of it.
    by_source = {gap.volume.source: gap for gap in sorted(gaps, key=lambda gap: len(gap.days))}
    seen = [_describe_gap(context, gap) for gap in by_source.values()]
    if gaps:
        seen.append(f"Until then, {_titles(context, gaps)} counts too little in every variant.")
    if of_entry:
        seen.append(
            f"The source “{context.experiment.source}” lacks {about_rows(sum(of_entry.values()))} "
            f"{on_days(of_entry)}, so units are missing, or enter late. Export those days again."
        )
    bad_days = sorted({*of_entry, *(day for gap in gaps for day in gap.days)})
    what = _titles(context, gaps) if gaps else "who took part"
    return Check(
        check="missing_days",
        status="warn",
        message=" ".join(seen),
        summary=f"data on {what} is missing {on_days(bad_days)}",
        short_metrics=context.metrics_of(*by_source),
        bad_days=tuple(bad_days),
    )


def _is_only_stale(context: CheckContext, gap: Gap) -> bool:
    """Say whether the gap only follows a stale source's last row, which `stale_source` reports."""
    stale = (each for each in context.timing.stale.get(gap.volume.metric, ()) if each.source == gap.volume.source)
    return any(each.last_day is None or each.last_day < gap.days[0] for each in stale)


def _titles(context: CheckContext, gaps: list[Gap]) -> str:
    return numbers.listing(dict.fromkeys(context.title(gap.volume.metric) for gap in gaps))


def unmatched_days(context: CheckContext) -> Check | None:
    """Warn of days on which the source has its rows, but the filter, the ids or the values lose them."""
    volumes = context.aggregates.volumes
    if not (volumes and volumes.sources and context.units):
        return None
    gaps = [gap for gap in context.gaps if gap.cause != "source"]
    if not gaps:
        return passed("unmatched_days", "Rows reach the deciding metrics on every day.")
    bad_days = sorted({day for gap in gaps for day in gap.days})
    return Check(
        check="unmatched_days",
        status="warn",
        message=f"{sentences(_describe_gap(context, gap) for gap in gaps)} "
        "Until then, every variant counts too little.",
        summary=f"{_titles(context, gaps)} went almost unrecorded {on_days(bad_days)}",
        short_metrics=context.metrics_like(*(gap.volume for gap in gaps)),
        bad_days=tuple(bad_days),
    )


def doubled_days(context: CheckContext) -> Check | None:
    volumes = context.aggregates.volumes
    if not (volumes and volumes.sources and context.units) or context.result.shape != "events":
        return None
    doubled = [(volume, places) for volume in volumes.filters if (places := list(_doubled(context, volume)))]
    if not doubled:
        return passed("doubled_days", "No day’s rows come twice.")
    days = volumes.days
    seen = {
        volume.source: f"In the source “{volume.source}”, "
        f"{numbers.count(np.sum(volume.by_day.duplicates, 0)[places].sum(), 'row')} of the units repeat another "
        f"exactly, {on_days(days[place] for place in places)}."
        for volume, places in doubled
    }
    bad_days = sorted({days[place] for _, places in doubled for place in places})
    titles = numbers.listing(dict.fromkeys(context.title(volume.metric) for volume, _ in doubled))
    return Check(
        check="doubled_days",
        status="warn",
        message=f"{' '.join(seen.values())} Counts and sums are then too high. Remove what was exported twice, or set "
        "the source’s “key”.",
        summary=f"data on {titles} was recorded twice {on_days(bad_days)}",
        short_metrics=context.metrics_of(*seen),
        bad_days=tuple(bad_days),
    )


def _doubled(context: CheckContext, volume: FilterVolume) -> Iterator[int]:
    """Yield the days on which nearly every unit's row has a copy, where that is not so on the other days."""
    tally = volume.by_day
    if not tally.units_duplicated:
        return
    units, copied = np.sum(tally.units, 0), grid(tally.units_duplicated, tally.units).sum(0)
    is_doubled = (copied >= 0.8 * units) & (units > 0)
    inside, outside = ((units[days].sum(), copied[days].sum()) for days in (is_doubled, ~is_doubled))
    if outside[0] < _ENOUGH_UNITS:
        # With no day to compare with, only the same amount at the same moment shows a copy.
        has_value = context.config.metrics[volume.part].value and not context.aggregates.sources[volume.source].dated
        is_found = bool(has_value) and inside[0] >= _ENOUGH_UNITS and inside[0] == inside[1]
    else:
        chance = chance_of_so_few(outside[1], outside[0] - outside[1], inside[1], inside[0] - inside[1])
        # Days were picked for their many copies. That proves nothing where copies are common on all.
        is_found = outside[1] <= outside[0] / 4 and chance < UNLIKELY
    if is_found:
        yield from np.flatnonzero(is_doubled).tolist()
