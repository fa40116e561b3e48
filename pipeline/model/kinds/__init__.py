"""The kinds of metric. Each is one module here, which names its `KIND`, and one fragment, sql/kinds/NAME.sql.

The config, the SQL, the statistics and the pages all read what a kind needs from its `MetricKind`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module
from pkgutil import iter_modules
from typing import Literal

from pipeline.model.table import Use

ROW_KEYS = ("where", "window", "after")
"""The keys that say which of a unit's rows count."""


@dataclass(frozen=True)
class Factor:
    """One part of a metric: a unit's total, over the total of the part before. The first part is per unit."""

    name: str
    total: Literal["any_row", "rows", "steps", "value"]
    """Whether a unit has a row, how many it has, whether it took the steps so far, or the metric's own value."""
    label: str
    """For the page. It may name {units}, {rows} and {step}."""


WITH_A_ROW = Factor("share with a row", "any_row", "the share of {units} with {rows}")
ROWS_EACH = Factor("rows for each such unit", "rows", "the number of {rows} for each who has any")


@dataclass(frozen=True, kw_only=True)
class MetricKind:
    name: str
    position: int
    """Its place wherever kinds are listed."""
    required: tuple[str, ...]
    optional: tuple[str, ...]
    """Its keys in the config, beside those that every metric has."""
    value_type: Use = "numbers"
    """What its `value` is read as."""
    estimand: Literal["mean", "ratio", "quantile"] = "mean"
    """A variant's figure: the mean of its units' values, one total over another, or a quantile of its rows."""
    is_whole: bool = False
    """A unit's value is a whole number from 0 up."""
    without_events: Callable[[float], float] = lambda window_days: 0.0
    """The value of a unit that has no matching row."""
    posterior: Literal["beta", "normal_gamma", "normal"]
    test: Literal["chi_squared", "welch", "z"]
    """The classical test. An adjusted rate is no longer a table of counts, and takes Welch's."""
    description: str
    """For the page. It may name {rows}, {value}, {steps}, {q}, {numerator} and {denominator}."""
    needs_times: bool = False
    better: Literal["higher", "lower"] = "higher"
    suffix: str | None = None
    """The defaults of those two keys."""
    accumulates: bool = True
    """Its value over a span is made up of its values over the parts, so it has one for each week and for a month."""
    more_rows: Literal["raise", "lower", "add_their_sign", "move_either_way"] = "move_either_way"
    """What further rows do to a unit's value, and so whom lost rows favour."""
    counts_copies: bool = False
    """A row that is exported twice changes a unit's value."""
    is_replaced: bool = False
    """A later row replaces a unit's value, so without a window that can be another on every night."""
    is_amount: bool = False
    """Its values are amounts, of which there is less, and not things, of which there are fewer."""
    past: Literal["own", "rows"] = "own"
    """What a unit's past is measured by: the same total as its outcome, or the number of its rows."""
    undefined: str = "a denominator of 0"
    """What a variant has when it has units and no figure."""
    parts: Callable[[Sequence[str]], Sequence[Factor]] = lambda steps: ()
    """The factors whose product is its mean, given its `steps`. The last one's total is the metric's own value."""

    @property
    def is_rate(self) -> bool:
        """A unit is a hit or a miss."""
        return self.posterior == "beta"

    @property
    def adds_up(self) -> bool:
        """Its effect on one unit, times the units, is an effect on a total."""
        return self.estimand == "mean" and self.accumulates


_MODULES = [import_module(f"{__name__}.{module.name}") for module in iter_modules(__path__)]
KINDS: dict[str, MetricKind] = {
    module.KIND.name: module.KIND for module in sorted(_MODULES, key=lambda module: module.KIND.position)
}
