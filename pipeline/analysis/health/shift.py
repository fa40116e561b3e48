"""Checks that a win does not come from one variant losing a part of its rows."""

from datetime import timedelta

import numpy as np

from pipeline.analysis.health.by_age import PrimaryByAge, leading_challenger
from pipeline.analysis.health.context import CheckContext
from pipeline.analysis.health.wording import on_days, passed
from pipeline.model.aggregates import Floats
from pipeline.model.kinds import KINDS
from pipeline.model.results import Check
from pipeline.stats.arrays import Flags, finite_or, quiet
from pipeline.stats.classical import z_test
from pipeline.stats.effect import effect
from pipeline.text import numbers

_SHIFTED, _STILL_SHIFTED = 4.2, 3.5
"""The Z that marks a run of days as unusual, and the lower one for the far fewer runs that reach the last day."""
_SHOWN_ELSEWHERE = 2.58
"""The z that the gain needs on the other days. It is high as it is tested nightly and takes rows as independent."""
_LARGE_SHIFT = 0.15
"""The least shift that counts. Losing a fifth of the control's rows moves a lift by 25%; real swings are smaller."""
_LARGE_GAP = 0.1
_MOST_EDGES = 60
"""A long experiment's runs begin and end on every second or third day, so that their number stays small."""
_FITTING_ROUNDS = 8


@quiet
def shifted_runs(units: Floats, entered: Floats) -> list[tuple[float, int, int]]:
    """Return (Z, first day, day after) of the runs of days with the challenger's most extreme shares, if unusual.

    `units` is [2, day of entry, age] and `entered` [2, day of entry]. Effects follow a unit's age, so one ratio of the
    arms is fitted for each age, which gives the challenger's expected share p of m units. Faults follow the calendar,
    so the residuals are added up by the row's day. Their variance is Σ W (1 - W / V) over the ages, where W and V are
    the sums of m p (1 - p) within the run and overall.
    """
    both, odds = units.sum(0) * (entered.min(0) > 0)[:, None], finite_or(entered[1] / entered[0], 1)[:, None]
    own = units[1] * (both > 0)
    ratio = np.ones(units.shape[2])
    for _ in range(_FITTING_ROUNDS):
        share = odds * ratio / (1 + odds * ratio)
        fitted = (both * share).sum(0)
        ratio *= (own.sum(0) + 1e-9) / (fitted + 1e-9) * (both.sum(0) - fitted + 1e-9) / ((both - own).sum(0) + 1e-9)
    cohort, age = np.nonzero(both)
    days = (cohort + age).max(initial=0) + 1
    running = np.zeros((2, days + 1, units.shape[2]))
    running[:, cohort + age + 1, age] = np.array([own - both * share, both * share * (1 - share)])[:, cohort, age]
    residuals, variances = running.cumsum(1)
    edges = np.unique([*range(0, days, -(-days // _MOST_EDGES)), days])
    first, after = (edges[each] for each in np.triu_indices(len(edges), 1))
    inside = variances[after] - variances[first]
    variance = (inside * finite_or(1 - inside / variances[-1], 0)).sum(1)
    # The normal approximation needs some rows, both inside the run and outside it.
    z = np.where(variance >= 5, (residuals.sum(1)[after] - residuals.sum(1)[first]) / np.sqrt(variance), 0)
    strength = z / np.where(after == days, _STILL_SHIFTED, _SHIFTED)
    extremes = {int(strength.argmax()), int(strength.argmin())}
    return [(float(z[at]), int(first[at]), int(after[at])) for at in sorted(extremes) if abs(strength[at]) > 1]


def shifted_rows(context: CheckContext) -> Check | None:
    """Hold a win that rests on a large shift in a run of days. Smaller shifts pass, since real effects vary too."""
    challenger = leading_challenger(context)
    table = None if challenger is None else PrimaryByAge.of(context, challenger, followed=False)
    if challenger is None or table is None:
        return None
    row_day = table.cohorts.row_day
    for z, first, after in (run for each in table.volumes for run in shifted_runs(each.units, table.entered)):
        suspect = (row_day >= first) & (row_day < after)
        (inside, _), (outside, error) = table.gain(suspect), table.gain(~suspect)
        # A lift is NaN where the control has no rows.
        is_large = not inside - outside < _LARGE_SHIFT * (1 + table.sign * outside)
        if is_large and outside - context.experiment.break_even < _SHOWN_ELSEWHERE * error:
            return _held(context, table, challenger, suspect, z)
    return passed("shifted_rows", "The gain does not rest on a run of unusual days.")


def _held(context: CheckContext, table: PrimaryByAge, challenger: int, suspect: Flags, z: float) -> Check:
    primary, row_day = context.metrics[0].facts, table.cohorts.row_day
    (inside, _), (outside, _) = table.gain(suspect), table.gain(~suspect)
    has_rows = np.sum([each.units for each in table.volumes], (0, 1)) > 0
    days = tuple(table.cohorts.first_day + timedelta(int(day)) for day in np.unique(row_day[suspect & has_rows]))
    variant, when = context.titles[challenger + 1], on_days(days)
    return Check(
        check="shifted_rows",
        status="warn",
        p_value=float(z_test(np.array(z), np.array(1.0)).p_value),
        holds_win=True,
        summary=f"the gain in {primary.title} is seen only {when}, when one variant may have lost data",
        message=f"{variant} moves {primary.title} by {numbers.lift(table.sign * inside)} {when}, and by "
        f"{numbers.lift(table.sign * outside)} on the other days. The time since entry does not explain that, so one "
        "variant may have lost or gained rows then. A win is held back until the other days show a gain too, or the "
        "rows are mended. Look for a release or a change in logging. If the effect is real, say why under “accept”.",
        short_metrics=context.metrics_like(*(each for each in context.filters if each.metric == primary.name)),
        bad_days=days,
    )


@quiet
def other_rows(context: CheckContext) -> Check | None:
    """Warn where the source's other rows differ too, which is the only sign of a loss from the first day on."""
    challenger, arms = leading_challenger(context), context.aggregates.other_rows
    if challenger is None or arms is None:
        return None
    volume, pair = context.filters[0], [0, challenger + 1]
    if KINDS[context.config.metrics[volume.part].kind].more_rows == "move_either_way":
        return None
    gap = effect(arms[:1], arms[challenger + 1 :][:1], has_negatives=False)
    lift, z = float(gap.lift[0]), float(finite_or(gap.difference / gap.standard_error, 0)[0])
    own = np.array(volume.total.rows)[pair, 0] / context.aggregates.entered.sum(1)[pair]
    if not (abs(z) > _SHIFTED and abs(lift) > _LARGE_GAP and lift * (own[1] - own[0]) > 0):
        return passed("other_rows", "The source’s other rows do not differ in the same way.")
    short, title = context.titles[0 if lift > 0 else challenger + 1], context.metrics[0].facts.title
    return Check(
        check="other_rows",
        status="warn",
        summary=f"all kinds of activity differ as {title} does, so some data may be missing for {short}",
        message=f"The rows of the source “{volume.source}” that {title} does not read differ too, by "
        f"{numbers.lift(lift)} in {context.titles[challenger + 1]}. Either the variant changes all activity, or "
        f"{short} logs only a part of it, which would look like a gain. Before acting, check that both log alike.",
    )
