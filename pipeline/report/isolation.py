"""Keep a bug in showing one experiment from costing the others their digest."""

from collections.abc import Callable
from dataclasses import replace

from pipeline.model.errors import Fault
from pipeline.model.results import ExperimentResult, Night
from pipeline.report.digest import entry

_NOT_SHOWN = "A bug in abreport keeps its result from being shown. Its numbers are in results.json."


def presentable(night: Night, on_fault: Callable[[Fault], None]) -> Night:
    """Return the night with an `error` result for each experiment whose entry hits a bug, so the rest are shown."""

    def checked(experiment: ExperimentResult) -> ExperimentResult:
        try:
            entry(experiment)
        except Exception as error:
            on_fault(Fault.of(error, "page", f"{experiment.name} cannot be shown.", experiment.name))
            return _without_numbers(experiment)
        return experiment

    return replace(night, experiments=tuple(each if each.carried else checked(each) for each in night.experiments))


def _without_numbers(experiment: ExperimentResult) -> ExperimentResult:
    return ExperimentResult(
        name=experiment.name,
        title=experiment.title,
        owner=experiment.owner,
        verdict="error",
        reason=_NOT_SHOWN,
        as_of=experiment.as_of,
        previous_verdict=experiment.previous_verdict,
        definition=experiment.definition,
    )
