"""The kinds of metric. Every other layer reads what it needs to know of a kind from its `MetricKind`.

A kind is a module here that defines `KIND`, and a fragment sql/kinds/NAME.sql whose macros take a `MetricRows` (see
aggregation/metrics.py). The macro `value` aggregates a unit's events. The optional `value_of_row` is its counterpart
for data with one row a unit, without which the config refuses such data. A kind whose estimand is a ratio also has
`denominator` and `denominator_of_row`. A macro's SQL is joined into one line, so its comments must be Jinja comments.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from importlib.resources import files
from pkgutil import iter_modules
from typing import Literal

from pipeline.model.table import Use

ROW_KEYS = ("where", "window", "after")
"""The keys that say which of a unit's rows count."""


@dataclass(frozen=True)
class Factor:
    """One factor in a metric's decomposition: a total over the previous factor's total, or per unit for the first."""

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
    """The sort key for wherever kinds are listed."""
    required: tuple[str, ...]
    optional: tuple[str, ...]
    """The kind's config keys, besides those that every metric has."""
    value_type: Use = "numbers"
    """How the config's `value` is read."""
    estimand: Literal["mean", "ratio", "quantile"] = "mean"
    """A variant's figure: the mean of its units' values, one total over another, or a quantile of its rows."""
    is_whole: bool = False
    """Whether a unit's value is a non-negative integer."""
    without_events: Callable[[float], float] = lambda window_days: 0.0
    """The value of a unit that has no matching row."""
    posterior: Literal["beta", "normal_gamma", "normal"]
    test: Literal["chi_squared", "welch", "z"]
    """The classical test. An adjusted rate is no longer a table of counts, and takes Welch's."""
    description: str
    """For the page. It may name {rows}, {value}, {steps}, {q}, {numerator} and {denominator}."""
    needs_times: bool = False
    takes_counts: bool = False
    """Whether the kind works on a table of counts, where `value` is the hits among a row's units."""
    better: Literal["higher", "lower"] = "higher"
    suffix: str | None = None
    """The defaults of the config keys `better` and `suffix`."""
    accumulates: bool = False
    """Whether a unit's value builds up over time, so that it can be split by week and projected over a month."""
    more_rows: Literal["raise", "lower", "add_their_sign", "move_either_way"] = "move_either_way"
    """What further rows do to a unit's value, which says which variant a loss of rows would favour."""
    counts_copies: bool = False
    """Whether a row that is exported twice changes a unit's value."""
    is_replaced: bool = False
    """Whether a later row replaces a unit's value, so that without a window the value can change on any night."""
    is_amount: bool = False
    """Whether values are amounts ("less") and not counts ("fewer")."""
    past: Literal["own", "rows"] = "own"
    """What the pre-period covariates measure: the same total as the outcome, or the number of rows."""
    undefined: str = "a denominator of 0"
    """The words for why a variant with units has no figure. They follow "has"."""
    parts: Callable[[Sequence[str]], Sequence[Factor]] = lambda steps: ()
    """The factors whose product is its mean, given its `steps`. The last one's total is the metric's own value."""

    @property
    def is_rate(self) -> bool:
        """Whether each unit is a hit or a miss."""
        return self.posterior == "beta"

    @cached_property
    def takes_unit_rows(self) -> bool:
        """Whether the kind works on data with one row a unit, which needs the `_of_row` macros in its SQL fragment."""
        if self.estimand == "quantile" or "numerator" in self.required:
            return True
        fragment = (files("pipeline") / "sql" / "kinds" / f"{self.name}.sql").read_text(encoding="utf-8")
        return "value_of_row(" in fragment and (self.estimand != "ratio" or "denominator_of_row(" in fragment)

    @property
    def adds_up(self) -> bool:
        """Whether the effect per unit, times the units, is an effect on a total."""
        return self.estimand == "mean" and self.accumulates


_MODULES = [import_module(f"{__name__}.{module.name}") for module in iter_modules(__path__)]
KINDS: dict[str, MetricKind] = {
    module.KIND.name: module.KIND for module in sorted(_MODULES, key=lambda module: module.KIND.position)
}
