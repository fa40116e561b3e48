"""All that the files in sql/ are filled in with, for experiments that are worked out in one pass."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from itertools import pairwise

from pipeline.aggregation import clock
from pipeline.aggregation.measures import Measures, Quantile, Recipe, Route, place
from pipeline.aggregation.readers import Reader, exclusions
from pipeline.aggregation.variants import Arms, Names
from pipeline.config import Config, Experiment, Metric

BITS_IN_WORD = 62
UNITS_IN_CACHE = 250_000


@dataclass
class Findings:
    """What the early steps find in the data, and later steps are written with."""

    earliest: dict[str, int] = field(default_factory=dict)
    """For each source of exposures, an instant before all its rows."""
    names: dict[str, Names] = field(default_factory=dict)
    kinds: int = 1
    """More than the number of any kind of exposure."""
    arms: dict[str, Arms] = field(default_factory=dict)
    days: dict[str, list[int]] = field(default_factory=dict)
    """For each experiment, the days on which units entered."""
    units: Counter[str] = field(default_factory=Counter)


@dataclass(frozen=True)
class Trait:
    """What another table says of a unit: a segment's `label`, or that it is listed, where `condition` holds."""

    route: Route
    label: str | None = None
    condition: str | None = None

    @property
    def inline(self) -> bool:
        """Without ids it can only be read from the exposure row itself."""
        return self.route.reader.table.unit is None


@dataclass(frozen=True)
class Trial:
    """One experiment in a plan."""

    number: int
    name: str
    experiment: Experiment
    reader: Reader
    where: str | None
    word: int
    bit: int
    """Its bit in an exposure row's `matches_<word>`."""
    variant: int
    """The label that names its variant."""
    segments: tuple[tuple[str, int], ...]
    """Each is ("label", n) or ("trait", n)."""
    listed_by: tuple[int, ...]
    """The traits that leave a unit out."""
    opens: int | None
    closes: int
    """Units enter from the one instant until the other."""
    last_day: int
    """The day that `closes` ends."""
    phases: tuple[tuple[int, int], ...]
    """Each phase's first day, and the day after its last."""
    recipes: Mapping[str, Recipe]


def is_direct(config: Config, name: str) -> bool:
    """Each row holds all that is known of its units, so nothing needs to be joined."""
    source = config.sources[config.experiments[name].source]
    # With a key an id may repeat, and only the way of events sees whether it does so in two variants.
    return config.shape(name) == "counts" or (config.shape(name) == "units" and not (source.key and source.unit))


class Plan:
    def __init__(
        self, config: Config, names: Sequence[str], as_of: date, readers: Mapping[str, Reader], found: Findings
    ) -> None:
        self.config, self.as_of, self.found, self._all_readers = config, as_of, found, readers
        self.direct = is_direct(config, names[0])
        self.readers: list[Reader] = []
        self.labels: list[tuple[Reader, str]] = []
        self.traits: list[Trait] = []
        self.measures = Measures()
        self.trials = [self._trial(number, name) for number, name in enumerate(names)]
        self.horizon = self.readers[0].horizon
        self.exposures = list(dict.fromkeys(trial.reader for trial in self.trials))
        self.counts = self.exposures[0].table.units is not None
        self.has_untimed = not all(reader.table.time for reader in self.exposures)
        self.phased = any(len(trial.phases) > 1 for trial in self.trials)
        self.words = self.trials[-1].word + 1
        self.segments = max(len(trial.segments) for trial in self.trials)
        ids = [id for reader in self.readers for id in (reader.table.unit, *reader.table.ids.values()) if id]
        self.whole_ids = all(id.whole for id in ids)
        ripe = {recipe.ripe for trial in self.trials for recipe in trial.recipes.values()}
        self.deadlines = sorted((ripe | {c.ripe for c in self.measures.ceilings}) - {self.horizon}, reverse=True)
        self.cell = ["kind", "entry_day", "ripeness", *([] if self.direct else ["rival", "seen", "seen_before"])]
        self.cell += [f"trait_{number}" for number in range(len(self.traits))]
        """The columns in which the units of one cell agree."""

    @property
    def sorts_events(self) -> bool:
        """Sorting events by unit pays where units outgrow the processor's cache and each event is joined to several,
        and never on Spark, where it would only add a shuffle."""
        units = sum(self.found.units[trial.name] for trial in self.trials)
        return not (self.direct or self.config.engine.spark) and len(self.trials) > 1 and units > UNITS_IN_CACHE

    @property
    def numbered(self) -> bool:
        """Text ids are swapped for numbers before they are sorted."""
        return self.sorts_events and not self.whole_ids

    def only(self, name: str) -> "Plan":
        return Plan(self.config, [name], self.as_of, self._all_readers, self.found)

    def ripeness(self, ripe: int) -> int:
        """How many deadlines a unit's entry must have met for a window to have closed."""
        return sum(deadline >= ripe for deadline in self.deadlines)

    @property
    def origin(self) -> int:
        """An instant that no entry comes before."""
        return min(self.opens(trial) for trial in self.trials)

    def opens(self, trial: Trial) -> int:
        return self.found.earliest[trial.reader.name] if trial.opens is None else trial.opens

    @property
    def has_history(self) -> bool:
        """Some rows may come before their experiment's start."""
        return any(t.reader.table.time and self.found.earliest[t.reader.name] < self.opens(t) for t in self.trials)

    @property
    def wide(self) -> bool:
        """A time and a kind do not fit in 64 bits together."""
        return (self.horizon - self.origin) * max(self.found.kinds, 64) >= 2**62

    @property
    def to_wall(self) -> clock.Shift:
        return clock.to_wall(self.config.timezone, self.origin, self.horizon)

    @property
    def arms(self) -> list[tuple[int, ...]]:
        """(experiment, variant's code, its place, phase, first day, day after) wherever a variant has a weight."""
        return [
            (trial.number, code, arm, phase, *days)
            for trial in self.trials
            for arm, code in enumerate(self.found.arms[trial.name].codes)
            for phase, days in enumerate(trial.phases)
            if self.found.arms[trial.name].weights[arm, phase]
        ]

    def own_rows(self, reader: Reader) -> list[str]:
        """Where a source has one row a unit and experiment, the conditions that tell its experiments apart."""
        return [t.where for t in self.trials if t.reader is reader and t.where and not reader.table.time]

    def rankers(self, quantile: Quantile) -> list[int]:
        """The experiments that have this quantile."""
        number = self.measures.quantiles.index(quantile)
        return [trial.number for trial in self.trials if any(r.quantile == number for r in trial.recipes.values())]

    def reach(self, feed: int) -> tuple[int, int]:
        """The instants between which a feed's rows can count, with a day to spare for zones."""
        since, untils = self.measures.extent(feed)
        trials = [self.trials[number] for number in self.measures.feeds[feed].experiments]
        days = [day for trial in trials for day in self.found.days[trial.name]] or [self.horizon // clock.DAY]
        closes = max(trial.closes for trial in trials)
        end = max(closes if until is None else (max(days) + 1) * clock.DAY + until for until in untils)
        return (min(days) - 1) * clock.DAY + since, min(end + clock.DAY, self.horizon)

    def last_needed(self, reader: Reader) -> date:
        """The last day on which any of the experiments could expect rows of a source."""
        if any(feed.route.reader is reader for feed in self.measures.feeds):
            return self.as_of
        return clock.numbered_day(max(trial.last_day for trial in self.trials if trial.reader is reader))

    def route(self, source: str, other: str) -> Route:
        """How the rows of another source reach the units of this one."""
        link = self.config.link(source, other)
        return Route(self._read(other), self._read(link.source), link.ids) if link else Route(self._read(other))

    def _read(self, source: str) -> Reader:
        return self.readers[place(self.readers, self._all_readers[source])]

    def _trial(self, number: int, name: str) -> Trial:
        experiment, zone = self.config.experiments[name], self.config.timezone
        reader = self._read(experiment.source)
        last_day = clock.day_number(min(experiment.end or self.as_of, self.as_of))
        changes = [clock.day_number(day) for day in (date.min, *(p.start for p in experiment.phases), date.max)]
        listing = [self._listing(reader, rule.source, rule.where) for rule in exclusions(self.config, reader.name)]
        return Trial(
            number=number,
            name=name,
            experiment=experiment,
            reader=reader,
            where=reader.table.conditions[experiment.where] if experiment.where else None,
            word=number // BITS_IN_WORD,
            bit=1 << number % BITS_IN_WORD,
            variant=place(self.labels, (reader, reader.table.labels[experiment.variant])),
            segments=tuple(self._segment(reader, *self.config.segment(name, text)) for text in experiment.segments),
            listed_by=tuple(listing),
            opens=clock.midnight(clock.day_number(experiment.start), zone) if experiment.start else None,
            closes=clock.midnight(last_day + 1, zone),
            last_day=last_day,
            phases=tuple(pairwise(changes)),
            recipes={metric: self._recipe(number, name, metric) for metric in experiment.roles},
        )

    def _segment(self, reader: Reader, source: str, column: str) -> tuple[str, int]:
        route = self.route(reader.name, source)
        label = route.reader.table.labels[column]
        if route.reader is reader:
            return "label", place(self.labels, (reader, label))
        return "trait", place(self.traits, Trait(route, label=label))

    def _listing(self, reader: Reader, source: str, where: str | None) -> int:
        route = self.route(reader.name, source)
        return place(self.traits, Trait(route, condition=route.reader.table.conditions[where] if where else "true"))

    def _recipe(self, number: int, name: str, metric: str) -> Recipe:
        experiment = self.config.experiments[name]
        parts = []
        for part in self.config.parts(metric):
            route = self.route(experiment.source, part.source or experiment.source)
            # Nothing but its `where` ties the rows of an untimed source to the one experiment they are about.
            own = route.reader.name == experiment.source and not (route.reader.table.time or self.direct)
            parts.append((part, route, self._ripe(part, route.reader), experiment.where if own else None))
        return self.measures.add(number, parts)

    def _ripe(self, metric: Metric, reader: Reader) -> int:
        """The latest entry whose window has closed by the end of the as-of day."""
        if metric.window is None:
            return reader.horizon
        wait = clock.microseconds(metric.wait)
        if not reader.dated:
            return reader.horizon - wait
        last_day = ((clock.day_number(self.as_of) + 1) * clock.DAY - wait) // clock.DAY
        return clock.midnight(last_day + 1, self.config.timezone) - 1
