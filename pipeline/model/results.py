"""The shape of results.json, from which all reports and mail are made.

Shares and lifts are fractions. A number that cannot be computed is None, never NaN or infinite. Stored nights must keep
opening, so a new field needs a default, and any other change needs a new FORMAT and a migration.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, fields
from datetime import date
from itertools import takewhile
from operator import attrgetter
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from pipeline import __version__
from pipeline.model.records import FrozenPlan, Record, Registration
from pipeline.model.volumes import Volumes

if TYPE_CHECKING:
    import pandas as pd


FORMAT = 1

Verdict = Literal["ship", "keep_control", "keep_running", "inconclusive", "invalid", "error"]
Label = Literal["indecisive", "substantial", "strong", "decisive"]
Role = Literal["primary", "guardrail", "secondary"]


def gain_to_clear(role: Role | None, break_even: float, margin: float | None) -> float:
    """Return the gain that an interval must lie above: break-even for the primary, -margin for a guardrail, else 0."""
    return {"primary": break_even, "guardrail": -(margin or 0.0)}.get(role or "", 0.0)


class Displayable:
    """A result that a notebook shows as its report."""

    render_html: ClassVar[Callable[[Any], str | None]] = lambda result: None
    """`pipeline.commands` sets this, so that the model need not import the pages."""

    def _repr_html_(self) -> str | None:
        return Displayable.render_html(self)


@dataclass(frozen=True, kw_only=True)
class Distribution:
    """A posterior or prior. beta: (a, b); t: (location, scale, degrees of freedom); normal: (mean, sd);
    normal_gamma: (m, p, a, b)."""

    family: Literal["beta", "t", "normal", "normal_gamma"]
    parameters: tuple[float, ...]


@dataclass(frozen=True, kw_only=True)
class Reading:
    """The evidence from the units that had entered by a day."""

    day: date
    units: int
    lift: float | None
    lift_low: float | None
    lift_high: float | None
    bayes_factor: float | None
    threshold: float | None = None
    """The threshold behind the interval: a running experiment's, except in the last reading, which has tonight's."""


@dataclass(frozen=True, kw_only=True)
class Week:
    """The effect within one week since entry, among the units that have completed that week. The interval is 95%."""

    week: int
    lift: float | None
    lift_low: float | None
    lift_high: float | None
    units: int


@dataclass(frozen=True, kw_only=True)
class DaySinceEntry:
    """The effect within one day since entry, among the units that have completed that day. The interval is 95%."""

    day: int
    lift: float | None
    lift_low: float | None
    lift_high: float | None
    units: int


@dataclass(frozen=True, kw_only=True)
class LiftPart:
    """One factor of a metric, such as a step of a funnel. The parts' ratios multiply to the metric's plain lift."""

    name: str
    control_mean: float | None
    mean: float | None
    lift: float | None
    lift_low: float | None
    lift_high: float | None


@dataclass(frozen=True, kw_only=True)
class TriggerFacts:
    """An experiment's trigger: the rows at which a unit first meets the change."""

    source: str
    where: str | None = None


@dataclass(frozen=True, kw_only=True)
class PhaseFacts:
    """One planned split of a ramp."""

    start: date | None
    """The first day of entry under this split. None for the first phase."""
    split: dict[str, float]
    """Each variant's planned share. The shares sum to 1."""


@dataclass(frozen=True, kw_only=True)
class MonthSum:
    """A month's worth as a sum: what units gain in their first days, plus what they gain afterwards."""

    units: float
    """The units that would enter in the month."""
    days: float | None
    """The days after entry at which the early part ends. None where the whole value is taken as early."""
    early: float
    """The gain of all those units in their first `days`, with its 95% range."""
    early_low: float
    early_high: float
    later: float | None = None
    """Their gain in the rest of the month, with its 95% range. None where too little of it has been seen."""
    later_low: float | None = None
    later_high: float | None = None
    if_lasting: float | None = None
    """The month's total if the early lift went on unchanged. None where the later volume is not known."""

    @property
    def later_is_proven(self) -> bool:
        """Whether the 95% range of the later part excludes 0."""
        return (self.later_low or 0) > 0 or (self.later_high or 0) < 0


@dataclass(frozen=True, kw_only=True)
class Row:
    """One challenger against the control, on one metric, overall or in one segment value."""

    metric: str
    role: Role
    variant: str
    segment: str | None = None
    segment_value: str | None = None
    missing: str | None = None
    """Why numbers are absent, as a sentence."""

    units: int = 0
    mean: float | None = None
    mean_low: float | None = None
    mean_high: float | None = None
    control_units: int = 0
    control_mean: float | None = None
    control_mean_low: float | None = None
    control_mean_high: float | None = None
    adjusted_mean: float | None = None
    adjusted_mean_low: float | None = None
    adjusted_mean_high: float | None = None
    control_adjusted_mean: float | None = None
    control_adjusted_mean_low: float | None = None
    control_adjusted_mean_high: float | None = None
    numerator_mean: float | None = None
    denominator_mean: float | None = None
    control_numerator_mean: float | None = None
    control_denominator_mean: float | None = None

    difference: float | None = None
    difference_low: float | None = None
    difference_high: float | None = None
    standard_error: float | None = None
    """The standard error of the difference, as the headline Bayes factor uses it."""
    lift: float | None = None
    lift_low: float | None = None
    lift_high: float | None = None
    bayes_factor: float | None = None
    favours: Literal["better", "worse", "no_difference"] | None = None
    label: Label | None = None
    threshold: float | None = None
    clears: bool | None = None
    """True when the interval lies wholly on the good side of its bar (break-even, a guardrail's margin, else 0),
    False when wholly on the bad side, None when it spans the bar."""

    expected_lift: float | None = None
    """The lift to expect once shipped: shrunk by the headline prior with its point mass at 0. Overall rows only."""
    expected_lift_low: float | None = None
    expected_lift_high: float | None = None
    per_month: float | None = None
    """What the metric would gain in the first 30 days with everyone on the challenger; for a holdout, in any 30."""
    per_month_low: float | None = None
    per_month_high: float | None = None
    per_month_missing: str | None = None
    """Why a metric that adds up has no `per_month`, as a sentence."""
    one_off: bool | None = None
    """True if `per_month` rests on the first days of an audience that is running out, so later months bring less."""

    chance_better: float | None = None
    chance_above_break_even: float | None = None
    """Only the primary can have a break-even other than 0."""
    chance_best: float | None = None
    """Among all variants. Overall rows only."""
    control_chance_best: float | None = None
    expected_loss: float | None = None
    control_expected_loss: float | None = None
    prior_odds: float | None = None
    posterior_odds: float | None = None
    direction_bayes_factor: float | None = None
    direction_label: Label | None = None
    break_even_prior_odds: float | None = None
    break_even_posterior_odds: float | None = None
    break_even_bayes_factor: float | None = None
    break_even_label: Label | None = None

    test: Literal["chi_squared", "fisher", "welch", "z", "binomial", "t"] | None = None
    """binomial and t test one group against a fixed value."""
    statistic: float | None = None
    degrees_of_freedom: float | None = None
    p_value: float | None = None
    p_adjusted: float | None = None
    chi2: float | None = None
    p_chi2: float | None = None
    p_yates: float | None = None
    p_fisher: float | None = None

    overall_lift: float | None = None
    """With a trigger: the lift among all exposed units, triggered or not. Overall rows only."""
    variance_removed: float | None = None
    """The share of the variance, and so of the traffic needed, that adjusting for each unit's past took away."""
    contributors: int | None = None
    control_contributors: int | None = None
    """For a mean or a quantile, the units that have any value."""

    # The fields from here on are for overall rows only, and are left out of results.csv. A new scalar goes above.
    observed: tuple[tuple[float, float], tuple[float, float]] | None = None
    """((control hits, misses), (challenger hits, misses))"""
    expected: tuple[tuple[float, float], tuple[float, float]] | None = None
    posterior: Distribution | None = None
    """The posterior of the adjusted mean if there is one, and else of the mean."""
    control_posterior: Distribution | None = None
    lift_curve: tuple[tuple[float, float], ...] = ()
    """(x, the chance that the lift is above x), for the primary."""
    readings: tuple[Reading, ...] = ()
    """For the primary."""
    by_week: tuple[Week, ...] = ()
    """For the primary."""
    by_day: tuple[DaySinceEntry, ...] = ()
    """For the primary, while fewer than two weeks are complete."""
    parts: tuple[LiftPart, ...] = ()
    """For the primary and for metrics in money, where their kind has parts."""
    month_sum: MonthSum | None = None
    """The terms of a month's worth. It may be known where `per_month` is not."""


@dataclass(frozen=True, kw_only=True)
class MetricFacts:
    """A metric as it was defined that night. Lengths of time are in days."""

    name: str
    title: str
    role: Role | None
    """None for the parts of a ratio."""
    kind: str
    better: Literal["higher", "lower"] = "higher"
    format: Literal["number", "percent"] = "number"
    currency: str | None = None
    suffix: str | None = None
    source: str | None = None
    where: str | None = None
    value: str | None = None
    steps: tuple[str, ...] = ()
    parts: tuple["MetricFacts", ...] = ()
    q: float | None = None
    window: float | None = None
    after: float | None = None
    lookback: float | None = None
    adjusted_for_past: bool = False
    """It was adjusted for each unit's last 28 and 91 days before entry."""
    cap: float | None = None
    cap_percentile: float | None = None
    margin: float | None = None
    prior: Distribution | None = None
    """None for a flat prior."""


@dataclass(frozen=True, kw_only=True)
class Check:
    """One health check. The message says what was seen, what it does to the result, and what to do."""

    check: str
    status: Literal["ok", "warn", "fail"]
    message: str
    p_value: float | None = None
    summary: str | None = None
    """What was seen, as one clause for the digest: no analyst's word and no advice on the config."""
    accepted: str | None = None
    """The reason with which `accept` overrules it. The status is then `ok`, and the message still has the finding."""
    holds_win: bool = False
    """True if the check keeps tonight's verdict from being `ship`."""
    until: date | None = None
    """For a check that holds a win: about the night on which the wait ends, where time alone will end it."""
    short_metrics: tuple[str, ...] = ()
    """The metrics that it found to be short of rows, from which no worth is claimed."""
    bad_days: tuple[date, ...] = ()
    """The days to mark in the chart of rows."""
    worn_off: tuple[str, ...] = ()
    """For `wearing_off`: the challengers whose gain has worn off, which the next night remembers."""

    @property
    def is_routine_wait(self) -> bool:
        """Whether the check holds a win only until more data is in, so there is nothing to mend and no warning."""
        return self.status == "ok" and self.holds_win and self.until is not None


@dataclass(frozen=True, kw_only=True)
class SegmentTest:
    """Whether a challenger's effect differs between the values of a segment at all."""

    metric: str
    variant: str
    segment: str
    p_value: float | None
    p_adjusted: float | None


@dataclass(frozen=True, kw_only=True)
class InteractionCell:
    variant: str
    other_variant: str
    units: int
    mean: float | None


@dataclass(frozen=True, kw_only=True)
class Interaction:
    """The primary among the units that are in another experiment too, by both variants."""

    other: str
    other_title: str
    p_value: float
    """Corrected for the number of experiments that share its units."""
    cells: tuple[InteractionCell, ...]
    """Variants are given by their titles, each control first."""


@dataclass(frozen=True, kw_only=True)
class Pick:
    """The variant to choose on the primary: the winner, or the best bet if one must choose."""

    variant: str
    chance_wrong: float | None
    """The probability that another variant is better on the primary, ignoring break-even and guardrails."""
    expected_loss: float | None


@dataclass(frozen=True, kw_only=True)
class Forecast:
    """Whether a running experiment will get a call: `ship` or `keep_control`."""

    by: date
    """The night on which the experiment finishes."""
    chance: float
    chance_win: float
    """The probability that the first call comes by that night, and is `ship`."""
    likely_on: date | None
    """The median night of the first call, if there is one."""
    unlikely: bool
    """The chance is under 5%, though its `min_days` have passed and half of its data is in."""


@dataclass(frozen=True, kw_only=True)
class Closure:
    """The decision that closed an experiment."""

    on: date
    variant: str
    note: str | None = None


@dataclass(frozen=True, kw_only=True)
class ExperimentResult(Displayable):
    name: str
    title: str
    verdict: Verdict | None
    """None only for one group against a fixed value."""
    winner: str | None = None
    reason: str
    finished: bool = False
    previous_verdict: Verdict | None = None
    verdict_since: date | None = None
    definition: str | None = None
    definition_changed: bool = False
    carried: bool = False
    """True for the abridged copy of a closed experiment, in nights after the one that reported it closed."""
    standing: bool = False
    """An earlier call stood, so the thresholds are those of a finished experiment."""

    final: bool = False
    """It finished a week ago or more, and is carried from night to night without being queried."""
    futile: bool = False
    """The effect that it was planned to detect is ruled out. The verdict is `keep_running`, and it should be ended."""
    plan: FrozenPlan | None = None
    record: Record | None = None
    registration: Registration | None = None
    out: tuple[str, ...] = ()
    """The challengers that are ruled out. An `invalid` result keeps those that a sound metric rules out."""
    stopped: tuple[str, ...] = ()
    """The challengers whose weight is now 0."""
    holdout: bool = False
    unit_name: str = "users"
    """What readers call its units, in the plural."""
    trigger: TriggerFacts | None = None
    phases: tuple[PhaseFacts, ...] = ()
    """Each planned split, where there is more than one."""
    triggered_share: float | None = None
    """With a trigger, the share of the exposed units that triggered."""
    owner: str | None = None
    hypothesis: str | None = field(default=None, metadata={"shown_as": "Hypothesis"})
    as_of: date | None = None
    """The last day used. None for typed numbers."""
    start: date | None = None
    """As configured, else the first day of entry."""
    end: date | None = None
    finishes_on: date | None = None
    """The as-of day from which it is finished."""
    decision: Closure | None = None
    shape: Literal["events", "units", "counts", "typed"] = "events"
    control: str | None = None
    titles: dict[str, str] = field(default_factory=dict)
    """Each variant's title, or its name."""
    break_even: float = 0.0
    lift_prior: tuple[tuple[float, float], ...] = ()
    """The headline Bayes factor's half-normal priors on the size of the lift, each as (scale, weight)."""
    no_effect: float | None = None
    """That prior's point mass at 0."""
    against: float | None = None
    pick: Pick | None = None
    holds: tuple[str, ...] = ()
    """The reasons why a win is held back, one sentence each."""
    forecast: Forecast | None = None
    monthly_units: float | None = None
    """The units that would enter in the 30 days of `per_month`, in all variants together."""

    units: dict[str, int] = field(default_factory=dict)
    split: dict[str, float] = field(default_factory=dict)
    """Each variant's planned share of the units that entered."""
    excluded: dict[str, int] = field(default_factory=dict)
    health: tuple[Check, ...] = ()
    metrics: tuple[MetricFacts, ...] = ()
    results: tuple[Row, ...] = ()
    segment_tests: tuple[SegmentTest, ...] = ()
    interactions: tuple[Interaction, ...] = ()
    """The interactions that the `interaction` check found."""
    volumes: Volumes | None = None
    sql: str = ""
    """A night stores it as a file of its own, which results.json names as `sql_file`."""

    @property
    def is_discovered(self) -> bool:
        """Whether this is a flag that `[discover]` found, and that no config file names."""
        return self.registration is not None and self.registration.file is None

    @property
    def jumped(self) -> bool:
        """Whether the `jump` check warned about tonight's lift."""
        return any(check.check == "jump" and check.status != "ok" for check in self.health)

    def to_frame(self) -> "pd.DataFrame":
        """Return the rows of results.csv as a data frame."""
        return _frame([self])


SHOWN_KEYS = {each.name: each.metadata["shown_as"] for each in fields(ExperimentResult) if "shown_as" in each.metadata}
"""The experiment keys that are only shown, each with its label on the page.

To add one, give the config's `Experiment` and `ExperimentResult` a text field of the same name, and give the latter a
`shown_as`. The key is then stored and shown, follows edits of the config, and stays out of the `definition` hash.
"""


def shown_values(experiment: object) -> dict[str, Any]:
    """Return the values of SHOWN_KEYS from an experiment's config."""
    return {key: getattr(experiment, key) for key in SHOWN_KEYS}


Dated = tuple[date, ExperimentResult]
"""A result, and the night that holds it."""


@dataclass(frozen=True, kw_only=True)
class UnregisteredFlag:
    """A live flag that has no experiment, and is not analysed."""

    name: str
    needs_split: bool = False
    """`[discover]` passed over it, because its units are not split evenly and it may be a rollout."""


@dataclass(frozen=True, kw_only=True)
class Night(Displayable):
    format: int = FORMAT
    version: str = __version__
    as_of: date
    experiments: tuple[ExperimentResult, ...]
    unregistered: tuple[UnregisteredFlag, ...] = ()

    def __getitem__(self, name: str) -> ExperimentResult:
        return {experiment.name: experiment for experiment in self.experiments}[name]

    def to_frame(self) -> "pd.DataFrame":
        """Return the rows of results.csv as a data frame."""
        return _frame(self.experiments)


_FIELDS = list(takewhile(lambda field: field.name != "observed", fields(Row)))
NESTED = {field.name for field in fields(Row) if field not in _FIELDS}
"""The fields of `Row` from `observed` on, which are not scalars. Only overall rows fill them."""
COLUMNS = ("as_of", "experiment", "verdict", "winner", "control", *(field.name for field in _FIELDS))
_flat_values = attrgetter(*(field.name for field in _FIELDS))


def records(experiments: Iterable[ExperimentResult]) -> Iterator[tuple[Any, ...]]:
    """Yield the flat rows of results.csv: one for each experiment, metric, challenger and segment value."""
    for experiment in experiments:
        head = (experiment.as_of, experiment.name, experiment.verdict, experiment.winner, experiment.control)
        for row in experiment.results:
            yield head + _flat_values(row)


def _frame(experiments: Iterable[ExperimentResult]) -> "pd.DataFrame":
    import pandas as pd

    # A column that is empty tonight keeps its type, so that nights can be joined and compared.
    types = {field.name: "float64" for field in _FIELDS if field.type == float | None}
    table = pd.DataFrame(list(records(experiments)), columns=COLUMNS)
    return table.astype(types | {"as_of": "datetime64[s]", "clears": "boolean"})
