"""What earlier nights mean for tonight: the standing call, what changed, and which experiments are closed."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date

from pipeline.config import Config
from pipeline.history.definition import definition
from pipeline.history.outline import light
from pipeline.history.store import Store
from pipeline.model.earlier import Earlier
from pipeline.model.results import Closure, ExperimentResult, Night


class Past:
    """The history as one night sees it. Later nights never count, so a replay gives what that night gave."""

    def __init__(self, store: Store, config: Config, day: date, only: Sequence[str] = ()) -> None:
        self._store, self._day, self._only = store, day, only
        self.config = _without_later_decisions(config, day)
        self._definitions = {name: definition(config, name) for name in config.experiments}
        self._carried = {name: copy for name in config.experiments if (copy := self._carried_copy(name))}
        self.due = [name for name in config.experiments if (name in only if only else name not in self._carried)]
        """The experiments whose data is read tonight."""

    def earlier(self, name: str) -> Earlier:
        last = self._earlier(name, errors=False)
        comparable = last if last and last.definition == self._definitions[name] else None
        return Earlier(last=last, comparable=comparable)

    def night(self, results: Mapping[str, ExperimentResult]) -> Night:
        """Tonight's results with their history, beside what was not run tonight, in the config's order."""
        stored = self._store.read(self._day) if self._only and self._day in self._store.days else None
        kept = {experiment.name: experiment for experiment in stored.experiments} if stored else {}
        experiments = self._carried | kept | {name: self._with_history(result) for name, result in results.items()}
        order = dict.fromkeys([*self.config.experiments, *kept])
        return Night(as_of=self._day, experiments=tuple(experiments[name] for name in order if name in experiments))

    def _earlier(self, name: str, *, errors: bool) -> ExperimentResult | None:
        latest = self._store.earlier(name, self._day, errors=errors)
        return latest[1] if latest else None

    def _with_history(self, result: ExperimentResult) -> ExperimentResult:
        previous = self._earlier(result.name, errors=True)
        # A night without a result neither ends a verdict's run nor uses up the notice of a changed definition.
        last = previous if result.verdict == "error" else self._earlier(result.name, errors=False)
        since = last.verdict_since if last and (last.verdict, last.winner) == (result.verdict, result.winner) else None
        redefined = last is not None and last.definition != self._definitions[result.name]
        return replace(
            result,
            previous_verdict=previous.verdict if previous else None,
            verdict_since=since or self._day,
            definition=self._definitions[result.name],
            definition_changed=redefined,
        )

    def _carried_copy(self, name: str) -> ExperimentResult | None:
        """The final result of an experiment that an earlier night has already reported with this decision."""
        experiment = self.config.experiments[name]
        decision = experiment.decision
        last = self._earlier(name, errors=False) if decision else None
        if not (decision and last and last.decision):
            return None
        if (last.decision.on, last.decision.variant) != (decision.on, decision.variant):
            return None
        return replace(
            light(last),
            carried=True,
            title=experiment.title or last.title,
            owner=experiment.owner,
            decision=Closure(on=decision.on, variant=decision.variant, note=decision.note),
            previous_verdict=last.verdict,
            definition_changed=False,
        )


def _without_later_decisions(config: Config, day: date) -> Config:
    experiments = {
        name: experiment.model_copy(update={"decision": None})
        if experiment.decision and experiment.decision.on > day
        else experiment
        for name, experiment in config.experiments.items()
    }
    return config.model_copy(update={"experiments": experiments})
