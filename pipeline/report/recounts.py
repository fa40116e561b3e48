"""What to say of a closed experiment whose rows went on changing."""

from pipeline.model.changes import Recount
from pipeline.model.results import ExperimentResult
from pipeline.text import numbers, verdicts


def recount(experiment: ExperimentResult) -> Recount | None:
    """Return the latest material change in a closed experiment's call or worth."""
    return experiment.record.recount if experiment.record and experiment.decision else None


def news(experiment: ExperimentResult) -> str:
    return " (recounted, as its data has changed)" if recount(experiment) else ""


def remark(experiment: ExperimentResult) -> str | None:
    if not (before := recount(experiment)):
        return None
    said = f"It was recounted on {numbers.day(before.on)}, after late or changed rows."
    if before.winner and before.winner != experiment.winner:
        return f"{said} {verdicts.variant(experiment, before.winner)} no longer wins."
    if before.verdict != experiment.verdict:
        return f"{said} The result is no longer what was reported when it closed."
    was = (
        f"{numbers.value(float(f'{worth:.3g}'), metric, change=True)} a month in {metric.title}"
        for metric in experiment.metrics
        if (worth := before.per_month.get(metric.name)) is not None
    )
    return f"{said} Its worth has changed, from {numbers.listing(was)}."
