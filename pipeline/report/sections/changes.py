"""The section that logs every change to the experiment's definition since its first night."""

from pipeline.model.records import UNRECORDED, Change
from pipeline.model.results import ExperimentResult
from pipeline.report.blocks import Facts, PageSection, Paragraph
from pipeline.text import numbers

_WHY = (
    "Each is dated by the first night that was run with it. A change that is made after seeing results can turn "
    "chance into a winner."
)


def section(experiment: ExperimentResult) -> PageSection:
    changes = experiment.record.changes if experiment.record else ()
    # Facts, unlike a table, are never cut to keep a page small.
    log = Facts([(numbers.day(change.on), _sentence(change)) for change in changes], prose=True)
    return PageSection("changes", "Changes to its definition", [log, Paragraph(_WHY, "note")] if changes else [])


def _sentence(change: Change) -> str:
    if change.key == UNRECORDED:
        said = "It changed, and that night did not record how."
    elif change.before is None:
        said = f"{change.key} was set to “{change.after}”; it was not set before."
    elif change.after is None:
        said = f"{change.key}, which was “{change.before}”, was removed."
    else:
        said = f"{change.key} went from “{change.before}” to “{change.after}”."
    if change.rerun_after:
        said += f" This came with a rerun, when results through {numbers.day(change.rerun_after)} were already stored."
    return said
