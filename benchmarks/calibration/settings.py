"""The simulated experiments: each combines a metric, a split, a size and a plan."""

from dataclasses import dataclass, replace

import numpy as np

from benchmarks.calibration import worlds
from benchmarks.calibration.quantiles import QuantileOfRanks, QuantileOfRows
from benchmarks.calibration.regulars import Regulars
from benchmarks.calibration.worlds import Traffic, World
from pipeline.analysis.decision.calendar import Calendar, EntryPeriod

NIGHTS = 28
MIN_DAYS = 7

METRICS: dict[str, World] = {
    "conversion": worlds.conversion(0.10),
    "rare conversion": worlds.conversion(0.005),
    "skewed revenue": worlds.revenue(),
    "ratio": worlds.order_value(),
    "lookback": worlds.visits_with_past(),
    # Buying is as likely on any day after entry. Real buying comes mostly at once, which is an easier case.
    "conversion, no window": worlds.NoWindow((1,), (0.007,), (1,), most=1),
    "revenue, no window": worlds.NoWindow((0.9, 0.095, 0.005), (0.002, 0.03, 0.05), (20, 40, 400), most=6),
    "adjusted conversion": Regulars("proportion", 0.3),
    "adjusted rare conversion": Regulars("proportion", 0.015),
    "adjusted revenue": Regulars("sum", 0.3),
    "adjusted rare revenue": Regulars("sum", 0.015),
    "adjusted ratio": Regulars("ratio", 0.3),
    "mean": worlds.ratings(),
    "distinct": worlds.active_days(),
    "last": worlds.last_price(),
    "last, no window": worlds.Replaced(0.5),
    "time_to": worlds.days_to_act(),
    "quantile": QuantileOfRanks(),
    "quantile, every row": QuantileOfRows(),
    "quantile, thin tail": QuantileOfRows(q=0.99),
    "quantile, tied": QuantileOfRows(tied=True),
}

# The challengers' share of the traffic in the first week and after it.
SPLITS = {"50/50": (0.5, 0.5), "90/10": (0.1, 0.1), "10/90": (0.9, 0.9), "ramp": (0.1, 0.5), "4 arms": (0.75, 0.75)}


@dataclass(frozen=True)
class PlannedRun:
    """The days of entry that were planned, and those that were run."""

    planned: int
    nights: int
    has_end: bool = True


PLANNED_RUNS = {
    **{f"{days} days": PlannedRun(days, days) for days in (14, NIGHTS, 91, 364)},
    "no end, 364 days": PlannedRun(NIGHTS, 364, has_end=False),
    "14 extended to 364": PlannedRun(14, 364),
    "28 extended to 364": PlannedRun(NIGHTS, 364),
    "28 cut to 21": PlannedRun(NIGHTS, 21),
    "364 cut to 300": PlannedRun(364, 300),
}


@dataclass(frozen=True)
class Setting:
    metric: str
    split: str
    units: int
    """The units of all arms that enter during the planned days."""
    plan: str = "28 days"

    @property
    def name(self) -> str:
        return f"{self.metric}, {self.split}, {self.units:,} units, {self.plan}"

    @property
    def course(self) -> PlannedRun:
        return PLANNED_RUNS[self.plan]

    @property
    def calendar(self) -> Calendar:
        """Return the calendar. An extension is one move of `end`, since weekly moves give the same thresholds."""
        course = self.course
        calendar = Calendar.of(
            end=course.nights if course.has_end else None,
            min_days=MIN_DAYS,
            keeps_growing=isinstance(self.world, worlds.NoWindow | worlds.Replaced),
            is_replaced=isinstance(self.world, worlds.Replaced),
        )
        return replace(calendar, plan=EntryPeriod(1, course.planned if course.has_end else None))

    @property
    def world(self) -> World:
        return METRICS[self.metric]

    @property
    def challengers(self) -> int:
        return 3 if self.split == "4 arms" else 1

    @property
    def is_adjusted(self) -> bool:
        return isinstance(self.world, Regulars)

    @property
    def draws_rows(self) -> bool:
        return isinstance(self.world, QuantileOfRows | Regulars)

    @property
    def has_effect(self) -> bool:
        """Return whether the setting is also run with a real lift.

        A tied quantile moves in whole steps, a thin tail has hardly a result, and an adjusted rate has no value to
        raise. A plan that is changed has no one size for which to choose the lift.
        """
        fixed = ("quantile, tied", "quantile, thin tail", "adjusted conversion", "adjusted rare conversion")
        return self.metric not in fixed and self.course.planned == self.course.nights

    def traffic(self, runs: int) -> tuple[Traffic, Traffic]:
        """Return the control's traffic and each challenger's.

        In a ramp, the first week's units buy 30% more often, which would bias a comparison that pooled the phases.
        """
        first, later = SPLITS[self.split]
        late = np.arange(self.course.nights) >= MIN_DAYS
        share, ramped = np.where(late, later, first), first != later
        phases, season = (late & ramped).astype(int), np.where(~late & ramped, 1.3, 1.0)
        control, challenger = (
            Traffic(runs, self.units / self.course.planned * part, phases, season)
            for part in (1 - share, share / self.challengers)
        )
        return control, challenger


def _grid(metric: str, splits: tuple[str, ...], sizes: tuple[int, ...]) -> list[Setting]:
    return [Setting(metric, split, units) for split in splits for units in sizes]


_ALL = (5_000, 200_000, 2_000_000)
_TWO = (5_000, 200_000)

REFERENCE = Setting("conversion", "50/50", 200_000)

SETTINGS = [
    *_grid("conversion", ("50/50",), (5_000, 20_000, 200_000, 2_000_000)),
    *(
        Setting(metric, "50/50", 200_000, plan)
        for metric in ("conversion", "conversion, no window")
        for plan in PLANNED_RUNS
        if plan != "28 days"
    ),
    *_grid("conversion", ("90/10", "10/90", "ramp", "4 arms"), _TWO),
    *_grid("rare conversion", ("50/50", "10/90"), _TWO),
    *_grid("skewed revenue", ("50/50", "10/90"), _ALL),
    *_grid("skewed revenue", ("90/10", "ramp", "4 arms"), (200_000,)),
    *_grid("ratio", ("50/50", "10/90"), _TWO),
    *_grid("lookback", ("50/50", "10/90"), _TWO),
    *_grid("adjusted conversion", ("50/50", "10/90"), (5_000,)),
    *_grid("adjusted rare conversion", ("10/90",), (10_000,)),
    *_grid("adjusted revenue", ("50/50", "90/10", "10/90", "4 arms"), (5_000,)),
    *_grid("adjusted rare revenue", ("10/90",), (10_000,)),
    *_grid("adjusted ratio", ("50/50", "10/90"), (5_000,)),
    *(
        each
        for metric in ("mean", "distinct", "last", "time_to")
        for each in _grid(metric, ("50/50", "10/90"), (20_000,))
    ),
    *_grid("last, no window", ("50/50",), (20_000,)),
    *_grid("conversion, no window", ("50/50",), _ALL),
    *_grid("conversion, no window", ("4 arms",), (200_000,)),
    *_grid("revenue, no window", ("50/50", "10/90"), _TWO),
    *_grid("quantile", ("50/50",), _ALL),
    *_grid("quantile", ("10/90",), (200_000,)),
    *_grid("quantile, every row", ("50/50", "10/90"), (5_000,)),
    *_grid("quantile, thin tail", ("50/50",), (1_500,)),
    *_grid("quantile, tied", ("50/50",), (5_000,)),
]
