"""The experiments that are simulated."""

from dataclasses import dataclass

import numpy as np

from benchmarks.calibration import worlds
from benchmarks.calibration.quantiles import QuantileOfRanks, QuantileOfRows
from benchmarks.calibration.worlds import Traffic, World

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
    "quantile": QuantileOfRanks(),
    "quantile, every row": QuantileOfRows(),
    "quantile, thin tail": QuantileOfRows(q=0.99),
    "quantile, tied": QuantileOfRows(tied=True),
}

# The challengers' share of the traffic in the first week and after it.
SPLITS = {"50/50": (0.5, 0.5), "90/10": (0.1, 0.1), "10/90": (0.9, 0.9), "ramp": (0.1, 0.5), "4 arms": (0.75, 0.75)}


@dataclass(frozen=True)
class Setting:
    metric: str
    split: str
    units: int
    """In all arms, over the 28 days."""

    @property
    def world(self) -> World:
        return METRICS[self.metric]

    @property
    def challengers(self) -> int:
        return 3 if self.split == "4 arms" else 1

    @property
    def has_window(self) -> bool:
        return not isinstance(self.world, worlds.NoWindow)

    @property
    def draws_rows(self) -> bool:
        return isinstance(self.world, QuantileOfRows)

    @property
    def has_effect(self) -> bool:
        """A tied quantile moves in whole steps, and a thin tail has hardly a result: no lift has 80% power."""
        return self.metric not in ("quantile, tied", "quantile, thin tail")

    def traffic(self, runs: int) -> tuple[Traffic, Traffic]:
        """The control's, and each challenger's. A ramp's first units are keener, which pooling would mistake."""
        first, later = SPLITS[self.split]
        late = np.arange(NIGHTS) >= MIN_DAYS
        share, ramped = np.where(late, later, first), first != later
        phases, season = (late & ramped).astype(int), np.where(~late & ramped, 1.3, 1.0)
        control, challenger = (
            Traffic(runs, self.units / NIGHTS * part, phases, season) for part in (1 - share, share / self.challengers)
        )
        return control, challenger


def _grid(metric: str, splits: tuple[str, ...], sizes: tuple[int, ...]) -> list[Setting]:
    return [Setting(metric, split, units) for split in splits for units in sizes]


_ALL = (5_000, 200_000, 2_000_000)
_TWO = (5_000, 200_000)

SETTINGS = [
    *_grid("conversion", ("50/50",), (5_000, 20_000, 200_000, 2_000_000)),
    *_grid("conversion", ("90/10", "10/90", "ramp", "4 arms"), _TWO),
    *_grid("rare conversion", ("50/50", "90/10", "10/90"), _TWO),
    *_grid("skewed revenue", ("50/50", "90/10", "10/90"), _ALL),
    *_grid("skewed revenue", ("ramp", "4 arms"), _TWO),
    *_grid("ratio", ("50/50",), _ALL),
    *_grid("ratio", ("90/10", "10/90"), _TWO),
    *_grid("lookback", ("50/50",), _ALL),
    *_grid("lookback", ("90/10", "10/90", "ramp"), _TWO),
    *_grid("conversion, no window", ("50/50",), _ALL),
    *_grid("conversion, no window", ("90/10", "4 arms"), (200_000,)),
    *_grid("revenue, no window", ("50/50", "90/10", "10/90"), _TWO),
    *_grid("quantile", ("50/50",), _ALL),
    *_grid("quantile", ("90/10", "10/90"), (200_000,)),
    *_grid("quantile, every row", ("50/50", "90/10", "10/90"), (5_000,)),
    *_grid("quantile, thin tail", ("50/50",), (500, 1_500)),
    *_grid("quantile, tied", ("50/50",), (5_000,)),
]
