"""What `plan` prints."""

from rich.text import Text

from pipeline.planning import ExperimentPlan
from pipeline.report.terminal import print_lines
from pipeline.wording import plans


def print_plan(plan: ExperimentPlan) -> None:
    lines = [Text(plans.answer(plan), "bold")]
    if warning := plans.warning(plan):
        lines.append(Text(warning, "yellow"))
    print_lines((0, line) for line in [*lines, *map(Text, plans.details(plan))])
