"""The primary's rows by variant, day of entry and age, as the checks `novelty` and `shifted_rows` read them."""

from dataclasses import dataclass

import numpy as np

from pipeline.analysis.health.context import CheckContext
from pipeline.model.aggregates import Cohorts, Floats, RowsByAge
from pipeline.model.kinds import KINDS
from pipeline.stats.arrays import Flags, finite_or, quiet


def leading_challenger(context: CheckContext) -> int | None:
    """Return the challenger that would ship or, while something else holds it, the best whose primary is proven."""
    if context.is_invalid or context.result.holdout:
        return None
    if context.ruling.winner >= 0:
        return int(context.ruling.winner)
    position = context.metrics[0].position
    is_proven = position.above[:, 0] & ~np.logical_or(context.ruling.out, context.timing.rule.stopped)
    return int(np.where(is_proven, position.gain[:, 0], -np.inf).argmax()) if is_proven.any() else None


@dataclass(frozen=True)
class Volume:
    """A total over some rows, in the control and one challenger. Each array is [2, day of entry, age]."""

    total: Floats
    squares: Floats
    """The variance of the total, if rows came independently."""
    units: Floats


@dataclass(frozen=True)
class PrimaryByAge:
    """The primary as a volume of rows, or as one volume over another, for the control and one challenger."""

    cohorts: Cohorts
    entered: Floats
    """[2, day of entry]"""
    volumes: tuple[Volume, ...]
    """The numerator, and any denominator."""
    sign: int
    """The factor, 1 or -1, that turns a lift into a gain."""

    @classmethod
    def of(cls, context: CheckContext, challenger: int, *, followed: bool) -> "PrimaryByAge | None":
        """Total a count by its rows, a sum by its amount, and other kinds by the days on which units have a row."""
        name, pair = context.experiment.primary, [0, challenger + 1]
        # A funnel is represented by its last step.
        by_part = {part: table for (metric, part, _), table in context.aggregates.cohorts.items() if metric == name}
        volumes: list[Volume] = []
        for part, table in by_part.items():
            kind = KINDS[context.config.metrics[part].kind]
            if not kind.accumulates:
                return None
            rows = table.followed if followed else table.counted
            counts = rows.rows if kind.counts_copies and not kind.is_rate else rows.units
            volumes.append(_volume(rows, pair, *((rows.amount, rows.squares) if rows.squares.any() else (counts,) * 2)))
            if kind.estimand == "ratio":
                volumes.append(_volume(rows, pair, rows.rows, rows.rows))
        if not volumes:
            return None
        table = min(by_part.values(), key=lambda each: each.last_day)
        return cls(table, table.entered[pair], tuple(volumes[:2]), -1 if context.metrics[0].lower_is_better else 1)

    @property
    @quiet
    def weights(self) -> Floats:
        """[2, day of entry] The weight of a row, such that both arms weigh each day alike, whatever its split."""
        return finite_or(self.entered[::-1] / self.entered.sum(0) * self.entered.all(0), 0)

    def sums(self, array: Floats, cells: Flags, power: int = 1) -> Floats:
        """Return each arm's weighted sum over those of the cells [day of entry, age] that have been observed."""
        return np.asarray(((array * (cells & self.cohorts.is_seen)).sum(2) * self.weights**power).sum(1))

    @quiet
    def gain(self, cells: Flags) -> tuple[float, float]:
        """Return the gain in these cells (NaN without control rows), and its standard error for independent rows."""
        numerator, *denominator = (self.sums(volume.total, cells) for volume in self.volumes)
        level = numerator / denominator[0] if denominator else numerator
        error = np.sqrt(self.sums(self.volumes[0].squares, cells, 2).sum()) / np.abs(numerator.mean())
        return float(finite_or(self.sign * (level[1] - level[0]) / np.abs(level[0]), np.nan)), float(error)

    @quiet
    def control_by_age(self) -> Floats:
        """Return the control's volume for one unit at each age, or NaN at an age that no unit has reached."""
        is_seen = self.cohorts.is_seen
        return np.asarray((self.volumes[0].total[0] * is_seen).sum(0) / (self.entered[0] @ is_seen))


def _volume(rows: RowsByAge, pair: list[int], total: Floats, squares: Floats) -> Volume:
    return Volume(total[pair], squares[pair], rows.units[pair])
