"""Sentences about heterogeneous effects: the segments between whose values the effect is proven to differ."""

from pipeline.model.results import ExperimentResult, SegmentTest
from pipeline.report import effects
from pipeline.report.effects import ShownEffect
from pipeline.report.wording import methods
from pipeline.text import numbers

_WHILE_RUNNING = 0.005
"""The significance level before the finish. With a look every night, 0.05 would often be passed by luck."""
_MOST_LINES = 3
_MOST_VALUES = 3


def in_words(experiment: ExperimentResult, segment: str) -> str:
    """Name a segment for readers: "accounts.plan_type" is "plan type". The source is kept only to tell two apart."""
    source, _, column = segment.rpartition(".")
    namesakes = {test.segment for test in experiment.segment_tests if test.segment.rpartition(".")[2] == column}
    return (f"{column} in {source}" if source and len(namesakes) > 1 else column).replace("_", " ")


def differs(experiment: ExperimentResult, test: SegmentTest | None) -> bool:
    level = methods.SIGNIFICANT if experiment.finished or experiment.decision else _WHILE_RUNNING
    return test is not None and test.p_adjusted is not None and test.p_adjusted < level


def lines(experiment: ExperimentResult) -> list[str]:
    """Return a line per challenger and segment, about the first metric that differs. The leader comes first."""
    ranks = effects.ranks(experiment)
    said: dict[tuple[str, str], str] = {}
    for test in sorted(experiment.segment_tests, key=lambda test: ranks.get(test.variant, len(ranks))):
        if differs(experiment, test) and (line := _line(experiment, test)):
            said.setdefault((test.variant, test.segment), line)
    return list(said.values())[:_MOST_LINES]


def _line(experiment: ExperimentResult, test: SegmentTest) -> str | None:
    rows = (
        row
        for row in experiment.results
        if (row.metric, row.variant, row.segment) == (test.metric, test.variant, test.segment)
    )
    values = [each for row in rows if (each := ShownEffect(experiment, row)).extent]
    if len(values) < 2 or values[0].is_void:
        return None
    whole = next(row for row in experiment.results if (row.metric, row.variant) == (test.metric, test.variant))

    def distance(each: ShownEffect) -> float:
        """Return the distance from the overall lift in standard errors. The furthest values are the ones named."""
        expected = (whole.lift or 0) * abs(each.row.control_mean or 0)
        return abs((each.row.difference or 0) - expected) / (each.row.standard_error or 1)

    named = sorted(sorted(values, key=distance)[-_MOST_VALUES:], key=lambda each: -(each.row.lift or 0))
    lifts = numbers.listing(f"{each.lift} for {each.row.segment_value}" for each in named)
    first = named[0]
    segment = in_words(experiment, test.segment)
    return f"The effect of {first.variant} on {first.metric.title} differs by {segment}: {lifts}."
