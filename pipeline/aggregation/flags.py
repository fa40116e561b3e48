"""Lists the feature flags in a source of exposures, with each flag's exposures by variant and by day."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import date, timedelta

from pipeline.aggregation import clock
from pipeline.aggregation.aggregator import Aggregator
from pipeline.aggregation.readers import reader_of
from pipeline.config import Experiment
from pipeline.config.values import fold
from pipeline.model.table import Needs
from pipeline.model.volumes import without_strays
from pipeline.sql_rendering import render

_CLOCK_CHANGES = timedelta(days=3 * 365)
"""How far back a zone's clock changes are followed."""


@dataclass(frozen=True)
class FlagExposures:
    by_variant: Counter[str] = field(default_factory=Counter)
    """The names are in lower case."""
    by_day: Counter[date] = field(default_factory=Counter)
    """Empty for a source without times."""

    @property
    def days(self) -> list[date]:
        """The flag's days in order, without stray ones such as a tester's visit before the launch."""
        days = sorted(self.by_day)
        return without_strays(days, [self.by_day[day] for day in days])


def flag_exposures(
    aggregator: Aggregator, like: Experiment, where: str | None, as_of: date
) -> dict[str, FlagExposures]:
    """Count the exposures that meet `where` by value of the column `like.flag`. Without one, all go under ""."""
    needs = Needs(
        labels=frozenset(filter(None, (like.flag, like.variant))), conditions=frozenset(filter(None, [where]))
    )

    def rows() -> list[tuple[str, str, date | None, float | None]]:
        config, table = aggregator.config, aggregator.engine.staged(like.source, needs)
        reader = reader_of(config, like.source, "flags", table, needs, as_of)
        since = reader.as_of_end - _CLOCK_CHANGES
        select = render(
            "checks/flag_days",
            reader=reader,
            label=table.labels[like.flag] if like.flag else "''",
            variant=table.labels[like.variant],
            where=table.conditions[where] if where else "true",
            since=since,
            to_wall=clock.Shift() if reader.dated else clock.to_wall(config.timezone, since, reader.as_of_end),
        )
        return aggregator.engine.rows(select)

    flags: dict[str, FlagExposures] = defaultdict(FlagExposures)
    for flag, variant, day, exposures in aggregator.with_stage_fallback(rows):
        if fold(variant) and exposures:
            flags[flag].by_variant[fold(variant)] += int(exposures)
            if day:
                flags[flag].by_day[day] += int(exposures)
    return dict(sorted(flags.items()))
