"""The histories of all experiments as one night sees them. Later nights are ignored, so replays are reproducible."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date
from functools import cached_property

from pipeline.config import Config
from pipeline.history.experiment_history import ExperimentHistory
from pipeline.history.outline import light
from pipeline.history.store import Store
from pipeline.model.errors import DataError
from pipeline.model.results import Dated, ExperimentResult, Night


class Past:
    def __init__(self, store: Store, config: Config, day: date, only: Sequence[str] = ()) -> None:
        self._store, self.day, self.only = store, day, only
        self.config = config = _without_later_decisions(config, day)
        self.previous = max((each for each in store.days if each < day), default=None)
        """The date of the latest earlier stored night."""
        self._stored = self._stored_tonight()
        self.histories = {
            name: ExperimentHistory(store, config, name, day, self._stored.get(name), is_asked_for=name in only)
            for name in config.experiments
        }
        # The `end` of a `length` is no part of the definition, and moves when a launch follows a few testers' visits.
        self._carried = {
            name: copy
            for name, history in self.histories.items()
            if (copy := history.carried) and (copy.decision or copy.end == config.experiments[name].end)
        }
        self.due = [name for name in config.experiments if (name in only if only else name not in self._carried)]
        """The experiments whose data is read tonight."""

    def night(self, results: Mapping[str, ExperimentResult]) -> Night:
        """Assemble the night from tonight's results and the carried or kept ones, in the config's order."""
        if self.only:
            kept = self._stored
        else:
            # A replay of an old night keeps the experiments that have left the config since.
            is_old = any(day > self.day for day in self._store.days)
            kept = {name: each for name, each in self._stored.items() if is_old and name not in self.histories}
        kept = self._claims_for_holdouts() | kept
        experiments = {**self._carried, **kept, **results}
        order = dict.fromkeys([*self.config.experiments, *kept])
        return Night(as_of=self.day, experiments=tuple(experiments[name] for name in order if name in experiments))

    @property
    def latest(self) -> dict[str, Dated]:
        """Each experiment's latest earlier night, and its result there."""
        return {name: history.previous for name, history in self.histories.items() if history.previous}

    @cached_property
    def removed(self) -> list[ExperimentResult]:
        """The experiments of the night before that are no longer in the config."""
        if self.previous is None:
            return []
        names = [name for name in self._store.names(self.previous) if name not in self.histories]
        return [result for name in names if (result := self._store.result(self.previous, name))]

    def _claims_for_holdouts(self) -> dict[str, ExperimentResult]:
        """Return closed experiments that left the config, but whose claimed worth a holdout is still compared with."""
        starts = [
            experiment.start or date.min
            for name, experiment in self.config.experiments.items()
            if experiment.holdout and not (name in self._carried and self._carried[name].carried)
        ]
        return {
            each.name: replace(light(each), carried=True, previous_verdict=each.verdict, definition_changed=False)
            for each in (self.removed if starts else ())
            if each.decision and each.verdict != "error" and each.decision.on >= min(starts)
        }

    def _stored_tonight(self) -> dict[str, ExperimentResult]:
        if self.day not in self._store.days:
            return {}
        try:
            return {each.name: each for each in self._store.read(self.day).experiments}
        except DataError:
            # A full run rebuilds a damaged night. A run with `only` would lose the night's other experiments.
            if self.only:
                raise
            return {}


def _without_later_decisions(config: Config, day: date) -> Config:
    experiments = {
        name: experiment.model_copy(update={"decision": None})
        if experiment.decision and experiment.decision.on > day
        else experiment
        for name, experiment in config.experiments.items()
    }
    return config.with_experiments(experiments)
