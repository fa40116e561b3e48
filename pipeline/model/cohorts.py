"""The deciding metrics' rows by variant, day of entry and age. The health checks read them. They are not stored."""

from dataclasses import dataclass
from datetime import date

import numpy as np
from numpy.typing import NDArray

AGES = 56
"""The days since entry that are followed."""


@dataclass(frozen=True)
class RowsByAge:
    """Each array is [variant, day of entry, age]. An age is the calendar days from entry to the row."""

    units: NDArray[np.float64]
    """The units with a row on that day."""
    rows: NDArray[np.float64]
    amount: NDArray[np.float64]
    squares: NDArray[np.float64]
    """The sum of the rows' values, and of their squares. Both are 0 for a metric without an amount."""


@dataclass(frozen=True)
class Cohorts:
    """The rows of one filter, by the day on which their units entered."""

    first_day: date
    entered: NDArray[np.float64]
    """[variant, day of entry] for every day from `first_day` to the last day of entry"""
    last_day: date
    """The last day whose rows are here."""
    counted: RowsByAge
    """The rows within the metric's window."""
    followed: RowsByAge
    """The rows in `counted` and, for the primary, the rows after its window too."""

    @property
    def row_day(self) -> NDArray[np.int64]:
        """[day of entry, age] The day of the rows, in days from `first_day`."""
        return np.arange(self.entered.shape[1])[:, None] + np.arange(AGES)

    @property
    def is_seen(self) -> NDArray[np.bool_]:
        """[day of entry, age] Whether that day is `last_day` or earlier."""
        return self.row_day <= (self.last_day - self.first_day).days
