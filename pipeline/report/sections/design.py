"""What a reader must know of an experiment's design to read its figures: its trigger, and its changes of split."""

from pipeline.model.results import ExperimentResult
from pipeline.text import numbers, verdicts


def facts(experiment: ExperimentResult) -> list[tuple[str, str]]:
    return [("Who counts", _trigger(experiment)), ("The split changed", _phases(experiment))]


def _trigger(experiment: ExperimentResult) -> str:
    trigger = experiment.trigger
    if trigger is None:
        return ""
    rows = f"in {trigger.source}" + (f" where “{trigger.where}”" if trigger.where else "")
    return (
        f"Only the {experiment.unit_name} who reached the change, which is their first row {rows}. "
        "Every figure is of them and counts from that row, unless it says “among all”."
    )


def _phases(experiment: ExperimentResult) -> str:
    if not experiment.phases:
        return ""
    splits = []
    for phase in experiment.phases:
        when = f"From {numbers.day_from(experiment.as_of, phase.start)}" if phase.start else "At first"
        shares = (
            f"{verdicts.variant(experiment, name)} {numbers.rough_share(share)}" for name, share in phase.split.items()
        )
        splits.append(f"{when}: {', '.join(shares)}.")
    return f"{' '.join(splits)} Variants are compared within each of these periods."
