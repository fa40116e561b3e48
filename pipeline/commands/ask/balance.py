"""The sample ratio check of a slice. An uneven slice is refused, since its filter may depend on the variant."""

from pipeline.commands.ask.question import WHY_NOT_AFTER_ENTRY, SliceQuestion
from pipeline.model.aggregates import Aggregates
from pipeline.model.errors import DataError
from pipeline.stats import split

_UNEVEN = 0.0001


def refuse_uneven_slices(question: SliceQuestion, aggregates: Aggregates) -> None:
    if not aggregates.entered.any():
        hint = (
            " A filter goes by what was known at a unit's first exposure, so it cannot pick what was set after entry."
        )
        raise DataError(f"No unit that entered by {aggregates.as_of} fits this question.{hint * bool(question.where)}")
    entered = aggregates.entered_by_phase
    if len(entered) < 2 or split.sample_ratio(entered, aggregates.weights).p_value < _UNEVEN:
        sizes = ", ".join(f"{name} {int(n):,}" for name, n in zip(aggregates.variants, entered.sum(1), strict=True))
        cause = f"Either the filter names something that is set after entry, or units were lost. {WHY_NOT_AFTER_ENTRY}"
        raise DataError(
            f"These units are not split between the variants as planned ({sizes}), so no comparison can be trusted. "
            + (cause if question.where else "Look for units lost in assignment or logging.")
        )
    for name, segment in next(iter(aggregates.metrics.values())).segments.items():
        if split.mix_differs(segment.moments.n).p_value < _UNEVEN:
            raise DataError(
                f"The variants differ in their mix of {name}. Either that is set after entry, or units were lost. "
                f"{WHY_NOT_AFTER_ENTRY}"
            )
        if segment.values == ("(none)",):
            raise DataError(f"No unit had a value of {name} at its first exposure. {WHY_NOT_AFTER_ENTRY}")
