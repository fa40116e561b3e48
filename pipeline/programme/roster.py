"""Builds a night's roster: the config's experiments with their end dates and defaults, and the discovered flags."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from functools import cache
from pathlib import Path
from typing import Self

from pipeline.aggregation import Aggregator
from pipeline.aggregation.flags import FlagExposures, flag_exposures
from pipeline.config import Config, Experiment, days, limits
from pipeline.config.defaults import WrittenExperiment
from pipeline.config.project import ANY_FLAG, ConfigFile
from pipeline.config.values import parse_duration
from pipeline.history.store import Store, read_store
from pipeline.model.errors import DataError, Fault
from pipeline.model.results import ExperimentResult, Night, UnregisteredFlag
from pipeline.programme import discovery
from pipeline.programme.final_defaults import with_final_defaults
from pipeline.programme.set_aside import placeholder_results

_LAUNCH_UNITS = 100
"""A stored night with this many units fixes the day on which a `length` ends. Fewer may be pre-launch testers."""


@dataclass(kw_only=True)
class Roster:
    """One night's experiments, with what could not be run and why."""

    config: Config
    """The config with tonight's experiments."""
    written: dict[str, WrittenExperiment] = field(default_factory=dict)
    unregistered: list[UnregisteredFlag] = field(default_factory=list)
    set_aside: dict[str, ExperimentResult] = field(default_factory=dict)
    """The results of the experiments whose config has an error."""
    undated: dict[str, DataError] = field(default_factory=dict)
    """The error of each experiment whose first exposure could not be read. Without an `end`, it must not run."""
    new_flags: set[str] = field(default_factory=set)
    """The discovered flags that no night has reported."""
    faults: list[Fault] = field(default_factory=list)

    def is_discovered(self, name: str) -> bool:
        return name in self.written and self.written[name].file is None

    def completed(self, night: Night) -> Night:
        """Add registrations and set-aside results to the night, and withhold calls on uneven discovered flags."""
        results, unregistered = {}, list(self.unregistered)
        for result in night.experiments:
            name = result.name
            if name in self.written:
                result = replace(result, registration=self.written[name].registration)
            if self.is_discovered(name) and discovery.is_uneven(result):
                if name in self.new_flags:
                    unregistered.append(UnregisteredFlag(name=name, needs_split=True))
                    continue
                result = discovery.without_a_call(result)
            results[name] = result
        unregistered.sort(key=lambda flag: flag.name)
        return replace(night, experiments=tuple((results | self.set_aside).values()), unregistered=tuple(unregistered))


class Programme:
    """A project's config, history and data, from which each night's roster is made. It holds the aggregator open."""

    def __init__(self, config: Config, store: Store | None = None) -> None:
        """Without a `store`, the project's own reports are read, with no lock."""
        self._config, self._store = config, store or read_store(config)
        self._origin = config.origin or ConfigFile(Path(), config)
        self._open = ExitStack()
        self.aggregator = self._open.enter_context(Aggregator(config))
        self._staged_for: list[Experiment] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._open.close()

    def roster(self, day: date, only: str | None = None) -> Roster:
        """Return the day's roster, and give `aggregator` its config.

        If `only` names an experiment of the config, the roster has just that one, and no flags are looked for.
        """
        last = cache(lambda name: self._last(name, day))
        roster, experiments = Roster(config=self._config), dict(self._config.experiments)
        if is_narrowed := only in experiments:
            experiments = {name: each for name, each in experiments.items() if name == only}
        roster.set_aside, roster.faults = placeholder_results(self._origin.set_aside, experiments, self._store, day)
        # A caller may have changed an experiment since it was loaded, and that one stays as it is.
        loaded = self._origin.config.experiments
        roster.written = {
            name: self._origin.written[name]
            for name in experiments
            if experiments[name] is loaded.get(name) and name in self._origin.written
        }
        for name in () if is_narrowed else self._followed_flags(day, last):
            if name not in experiments and name not in roster.set_aside:
                roster.written[name] = self._origin.written[ANY_FLAG]
        self._stage_for(self._keep_final_defaults(roster, experiments, last))

        counted: dict[object, dict[str, FlagExposures]] = {}

        def count_flags(example: Experiment, where: str | None) -> dict[str, FlagExposures]:
            if (key := (example.source, example.flag, example.variant, where)) not in counted:
                counted[key] = flag_exposures(self.aggregator, example, where, day)
            return counted[key]

        if not is_narrowed:
            self._find_flags(roster, experiments, count_flags, day, last)
        for name, experiment in experiments.items():
            if experiment.length:
                try:
                    end = self._end(name, experiment, roster.written.get(name), count_flags, last(name))
                    experiments[name] = experiment.model_copy(update={"end": end})
                except DataError as error:
                    roster.undated[name] = error
        roster.config = self.aggregator.config = self._config.with_experiments(experiments)
        return roster

    def _last(self, name: str, day: date) -> ExperimentResult | None:
        """Return an experiment's latest stored result that is no error, up to and including `day`."""
        found = self._store.earlier(name, day + timedelta(days=1), errors=False)
        return found[1] if found else None

    def _followed_flags(self, day: date, last: Callable[[str], ExperimentResult | None]) -> list[str]:
        """Return the discovered flags of the last two stored nights that have not retired, live or not."""
        nights = [each for each in self._store.days if each <= day][-2:] if self._config.discover else []
        names = dict.fromkeys(name for night in nights for name in self._store.names(night))
        results = filter(None, (last(name) for name in names if name not in self._config.experiments))
        return [
            each.name for each in results if each.is_discovered and each.end and not discovery.is_retired(each, day)
        ]

    def _keep_final_defaults(
        self, roster: Roster, experiments: dict[str, Experiment], last: Callable[[str], ExperimentResult | None]
    ) -> dict[str, Experiment]:
        """Put each experiment into `experiments` under the right defaults, and return those that keep older ones."""
        differing = {}
        for name, written in roster.written.items():
            roster.written[name] = kept = with_final_defaults(self._config, name, written, last(name))
            if kept is not written:
                experiments[name] = differing[name] = kept.experiment(name)
            elif name not in experiments:
                experiments[name] = written.experiment(name)
        return differing

    def _stage_for(self, differing: Mapping[str, Experiment]) -> None:
        """Reopen the aggregator for experiments that keep older defaults, which may name columns not yet staged."""
        if any(each not in self._staged_for for each in differing.values()):
            self._open.close()
            config = self._config.with_experiments({**self._config.experiments, **differing})
            self.aggregator, self._staged_for = self._open.enter_context(Aggregator(config)), [*differing.values()]

    def _find_flags(
        self,
        roster: Roster,
        experiments: dict[str, Experiment],
        count_flags: discovery.FlagCounter,
        day: date,
        last: Callable[[str], ExperimentResult | None],
    ) -> None:
        """Add the flags that `[discover]` takes to the experiments, and list the other live ones."""
        columns = {(each.source, each.flag): each for each in self._config.experiments.values() if each.flag}
        if template := self._origin.config.experiments.get(ANY_FLAG) if self._config.discover else None:
            columns[template.source, template.flag or ""] = template
        for example in columns.values():
            where = self._config.discover.where if self._config.discover and example is template else None
            taken = [*experiments, *roster.set_aside, ANY_FLAG]
            try:
                flags = discovery.unclaimed(count_flags, example, where, experiments.values(), taken)
            except DataError as error:
                # Without [discover], the experiments that read this column report the same error.
                if example is template:
                    roster.faults.append(Fault.of(error, "config", "[discover] could not look for new flags."))
                continue
            for name, rows in flags.items():
                if not discovery.is_live(rows, day):
                    continue
                if (stored := last(name)) and discovery.is_retired(stored, day):
                    continue
                # An experiment that was removed from the config is not brought back under other keys.
                is_wanted = example is template and not (stored and not stored.is_discovered)
                has_room = len(experiments) < limits.EXPERIMENTS
                is_test = is_wanted and has_room and discovery.has_a_challenger(rows, example)
                if is_test and not discovery.is_lopsided(rows, example):
                    roster.written[name] = self._origin.written[ANY_FLAG]
                    experiments[name] = roster.written[name].experiment(name)
                    roster.new_flags.update([] if stored else [name])
                elif not (stored and stored.decision):
                    roster.unregistered.append(UnregisteredFlag(name=name, needs_split=is_test))

    def _end(
        self,
        name: str,
        experiment: Experiment,
        written: WrittenExperiment | None,
        count_flags: discovery.FlagCounter,
        last: ExperimentResult | None,
    ) -> date | None:
        """Return the last day of entry for a `length` without a `start`, or None before the first exposure."""
        stored_day = _first_day(last, written)
        if stored_day and last and (last.decision or sum(last.units.values()) >= _LAUNCH_UNITS):
            return experiment.end_from(stored_day)
        if written and experiment.flag:
            rows = count_flags(experiment, written.keys.get("where")).get(name)
        else:
            rows = count_flags(experiment.model_copy(update={"flag": None}), experiment.where).get("")
        days = rows.days if rows else []
        first_day = days[0] if days else stored_day
        return first_day and experiment.end_from(first_day)


def _first_day(last: ExperimentResult | None, written: WrittenExperiment | None) -> date | None:
    """Return the day from which a stored result counted its `length`, if tonight's config selects the same rows."""
    if not (last and last.end and last.registration and written):
        return None
    then, now = last.registration.keys, written.registration.keys
    if "length" not in then or any(then.get(key) != now.get(key) for key in ("source", "flag", "where", "start")):
        return None
    return last.end - parse_duration(then["length"].strip('"')) + timedelta(days=1)


def with_roster(config: Config, as_of: date | str | None, only: str | None = None) -> Config:
    """Return the config of the night's roster, for a command that stores no night. `only` is as for `roster`."""
    has_defaults = config.origin and any(written.defaults for written in config.origin.written.values())
    if not (config.discover or has_defaults or any(each.length for each in config.experiments.values())):
        return config
    with Programme(config) as programme:
        return programme.roster(days.day(as_of, config), only).config
