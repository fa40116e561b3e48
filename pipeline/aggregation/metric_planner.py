"""Builds the `MetricPlan`. A total or value that several metrics need is computed once, and named after the first."""

import re
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import timedelta
from functools import cache
from itertools import combinations_with_replacement, pairwise, product
from typing import Any, TypeVar

from pipeline.aggregation.metrics import (
    ALL_ROWS,
    NO_TIME,
    FactSource,
    MetricColumns,
    MetricPart,
    MetricPlan,
    MetricRows,
    PercentileCap,
    QuantileSpec,
    UnitValue,
    Window,
)
from pipeline.aggregation.readers import Route
from pipeline.config import Cap
from pipeline.model.aggregates import DAYS_IN, DISTANT_PAST, OUTCOMES, RECENT_PAST, Column
from pipeline.model.filters import are_disjoint
from pipeline.model.kinds import KINDS
from pipeline.sql_rendering import Names, fragment, length

Shared = TypeVar("Shared", UnitValue, PercentileCap, QuantileSpec)


def plan_metrics(
    metrics: Mapping[tuple[int, str], Sequence[MetricPart]],
    names: Names,
    *,
    needs_no_join: bool,
    splits: bool = False,
    purpose: str = "",
) -> tuple[MetricPlan, dict[tuple[int, str], MetricColumns]]:
    """Return the plan for the parts of each (experiment number, metric name), and each metric's columns in it.

    With `splits`, deciding metrics get separate scans. `purpose` goes into the step names of a second plan in the same
    pass, and such a plan does not decompose metrics into factors.
    """
    subjects = Names()
    sources: dict[Hashable, _SourcePlanner] = {}
    for scan in _scans([part for parts in metrics.values() for part in parts], splits and not needs_no_join):
        source = _SourcePlanner(subjects.new(f"{scan[0].route.reader.name} {purpose}"), scan, names, needs_no_join)
        sources |= {part.filter: source for part in scan}
    planner = _MetricPlanner(sources, names, with_parts=not purpose)
    # A metric that is the same in many experiments is planned once.
    add = cache(planner.add)
    columns = {key: add(tuple(replace(part, experiment=0) for part in parts)) for key, parts in metrics.items()}
    primaries = {
        experiment: columns[experiment, name]
        for (experiment, name), parts in metrics.items()
        if parts[0].role == "primary"
    }
    for (experiment, _), metric in columns.items():
        if primary := primaries.get(experiment):
            for pair in product(metric.outcomes.values(), primary.outcomes.values()):
                planner.covary(pair)
    return planner.plan(), columns


def _scans(parts: Sequence[MetricPart], splits: bool) -> list[list[MetricPart]]:
    """Group the parts by the scan that they share, with the deciding metrics' scans first.

    Deciding metrics need much more work for each row, such as the pre-period windows. Scanning a source twice is
    cheaper than doing that work for the rows that only secondary metrics read.
    """
    deciding = {part.filter for part in parts if part.role != "secondary"}
    scans: dict[tuple[Route, bool], list[MetricPart]] = {}
    for part in sorted(parts, key=lambda part: splits and part.filter not in deciding):
        scans.setdefault((part.route, splits and part.filter in deciding), []).append(part)
    return list(scans.values())


class _SourcePlanner:
    def __init__(self, name: str, parts: Sequence[MetricPart], names: Names, needs_no_join: bool) -> None:
        self._route, self._names = parts[0].route, names
        self.name, self.rows_are_units = name, needs_no_join
        self._experiments = tuple(dict.fromkeys(part.experiment for part in parts))
        windows = [window for part in parts for window in part.windows]
        ends = sorted(window.until for window in windows if window.until is not None)
        self._since = min(window.since for window in windows)
        self._untils: tuple[timedelta | None, ...] = (*ends[-1:], *([None] if len(ends) < len(windows) else []))
        self._has_times = bool(self._route.reader.table.time) and not needs_no_join
        self._decides = any(part.role != "secondary" for part in parts)
        self._reads_every_row = False
        self._filters: dict[str, str] = {}
        self._values: dict[str, str] = {}
        self._window_names = Names()
        self._windows: dict[Window, str] = {}
        self._totals: dict[str, str] = {}

    def rows(self, part: MetricPart, window: Window) -> MetricRows:
        metric = part.metric
        in_window = self._in_window(window)
        steps = tuple(
            " and ".join(filter(None, (self._filter(part, step), in_window))) or ALL_ROWS
            for step in metric.steps or [""]
        )
        value = None
        if metric.value and (sql := part.value):
            value = self._names.once(self._values, sql, _subject(part.conditions()) or self.name, metric.value)
        return MetricRows(steps, value, "happened_at" if self._has_times else "0", are_disjoint(metric.steps))

    def total(self, part: MetricPart, window: Window, column: Column, name: str) -> str:
        macro = f"{column}_of_row" if self.rows_are_units else column
        sql = fragment(f"kinds/{part.metric.kind}", macro, self.rows(part, window))
        return self._names.once(self._totals, sql, name, "total")

    def row_count(self, part: MetricPart, window: Window, name: str) -> str:
        """Add a total that counts a part's rows (for a funnel, those of its last step), and return its name."""
        rows = self.rows(part, window)
        sql = fragment("kinds/count", "value", replace(rows, steps=rows.steps[-1:]))
        return self._names.once(self._totals, sql, name, "total")

    def first_steps(self, part: MetricPart, count: int, name: str) -> str:
        """Add a total that is 1 if a unit took the first `count` steps of a funnel, and return its name."""
        rows = self.rows(part, part.window)
        shorter = replace(rows, steps=rows.steps[:count])
        sql = fragment("kinds/proportion" if count == 1 else f"kinds/{part.metric.kind}", "value", shorter)
        return self._names.once(self._totals, sql, name, "total")

    def source(self) -> FactSource:
        return FactSource(
            name=self.name,
            route=self._route,
            experiments=self._experiments,
            since=self._since,
            untils=self._untils,
            filters={name: sql for sql, name in self._filters.items()},
            reads_every_row=self._reads_every_row,
            values={name: sql for sql, name in self._values.items()},
            windows={name: window for window, name in self._windows.items()},
            totals={name: sql for sql, name in self._totals.items()},
            decides=self._decides,
        )

    def _filter(self, part: MetricPart, step: str) -> str | None:
        if not (texts := part.conditions(step)):
            self._reads_every_row = True
            return None
        return self._names.once(self._filters, part.condition(step), "is", _subject(texts))

    def _in_window(self, window: Window) -> str | None:
        """Return the name of a window's flag, or None if the join to the units already limits rows to that window."""
        if not self._has_times or (window.since, (window.until,)) == (self._since, self._untils):
            return None
        if window.until is None:
            words = "until the end"
        elif window.since < NO_TIME:
            words = f"in {length(-window.since)} before"
        elif window.since:
            words = f"from {length(window.since)} to {length(window.until)}"
        else:
            words = f"within {length(window.until)}"
        return self._window_names.once(self._windows, window, words)


def _subject(conditions: list[str]) -> str:
    """Return words to name a column after: "purchase" for event = 'purchase', and otherwise the conditions' text."""
    return " ".join(re.sub(r"^\s*(is_|\w+\s*=\s*(?='[^']*'\s*$))", "", text) for text in conditions)


class _MetricPlanner:
    def __init__(self, sources: Mapping[Hashable, _SourcePlanner], names: Names, *, with_parts: bool) -> None:
        self._sources, self._names, self._with_parts = sources, names, with_parts
        self._values: dict[UnitValue, UnitValue] = {}
        self._caps: dict[PercentileCap, PercentileCap] = {}
        self._quantiles: dict[QuantileSpec, QuantileSpec] = {}
        self._largest: dict[tuple[UnitValue, UnitValue], str] = {}
        self._covariances: dict[tuple[UnitValue, UnitValue], str] = {}

    def add(self, parts: Sequence[MetricPart]) -> MetricColumns:
        first, last_entry = parts[0], min(part.last_entry for part in parts)
        if first.metric.q is not None:
            source = self._sources[first.filter]
            quantile = QuantileSpec("", source.name, source.rows(first, first.window), first.metric.q, last_entry)
            return MetricColumns({}, self._shared(self._quantiles, quantile, first.name, "quantile"), last_entry)
        # A `ratio` takes one column from each of its two parts. A kind such as `mean` gives both from its one part.
        if len(parts) == 1 and KINDS[first.metric.kind].estimand == "ratio":
            sides = [(column, first, column) for column in OUTCOMES]
        else:
            sides = [(column, part, "value") for column, part in zip(OUTCOMES, parts, strict=False)]
        values = {column: self._value(part, macro, part.window) for column, part, macro in sides}
        values |= {
            f"{column}_before": self._value(part, macro, part.past) for column, part, macro in sides if part.past
        }
        tallies = {}
        if KINDS[first.metric.kind].estimand == "ratio":
            tallies["contributors"] = self._is_nonzero(values["denominator"])
        if first.is_adjusted:
            grows = not all(part.metric.window for part in parts)
            covariates = [value for column, part, macro in sides for value in self._covariates(part, macro, grows)]
            days = self._shared(self._values, UnitValue("", "0", is_covariate=True, form="days"), "days in experiment")
            values |= {f"past_{place}": value for place, value in enumerate(dict.fromkeys(covariates))}
            values[DAYS_IN] = days
            past_rows = self._sources[first.filter].row_count(first, Window(-DISTANT_PAST, NO_TIME), first.name)
            tallies["units_with_past"] = self._is_nonzero(UnitValue("", past_rows), f"{first.name} past")
            tallies["nonzero"] = self._is_nonzero(values["value"])
        for pair in combinations_with_replacement(values.values(), 2):
            self.covary(pair)
        to_date = self._value(first, "value", first.to_date) if first.to_date else None
        for value in (*values.values(), to_date) if to_date else ():
            self.covary((to_date or value, value))
        is_explained = self._with_parts and len(parts) == 1 and (first.role == "primary" or first.metric.currency)
        totals = self._factor_totals(first, values["value"]) if is_explained else ()
        columns = MetricColumns(values, None, last_entry, tallies, to_date, first.role != "secondary", totals)
        columns = replace(columns, has_window=first.metric.window is not None)
        for shown in columns.outcomes.values() if columns.decides else ():
            self._names.once(self._largest, (values["value"], shown), "largest", shown.name)
        return columns

    def _factor_totals(self, part: MetricPart, value: UnitValue) -> tuple[UnitValue, ...]:
        """Add the total of each factor in a metric's decomposition, from the metric's own scan and window."""
        source, factors = self._sources[part.filter], KINDS[part.metric.kind].parts(part.metric.steps)
        if not factors or part.route.reader.table.units:
            return ()

        def rows() -> UnitValue:
            if source.rows_are_units:
                # Every unit has exactly one row in such data, so a unit counts as having a row if its value is not 0.
                return self._is_nonzero(value)
            return UnitValue("", source.row_count(part, part.window, f"{part.name} rows"), is_whole=True)

        totals = []
        for number, factor in enumerate(factors, start=1):
            if factor.total == "steps":
                name = f"{part.name} to step {number}"
                reached = UnitValue("", source.first_steps(part, number, name), is_rate=True, is_whole=True)
                totals.append(self._shared(self._values, reached, name))
            elif factor.total == "value":
                totals.append(value)
            elif factor.total == "any_row" or source.rows_are_units:
                totals.append(self._is_nonzero(rows(), part.name))
            else:
                totals.append(self._shared(self._values, rows(), part.name, "rows"))
        for before, total in pairwise(totals):
            self.covary((total, total))
            # A total is 0 wherever the flag before it is, so their covariance follows from their means.
            if not before.is_rate:
                self.covary((before, total))
        return tuple(totals)

    def covary(self, pair: tuple[UnitValue, UnitValue]) -> None:
        left, right = sorted(pair, key=lambda value: value.name)
        if left != right:
            self._names.once(self._covariances, (left, right), "cov", left.name, right.name)
        elif not left.is_rate:
            self._names.once(self._covariances, (left, left), "var", left.name)

    def _covariates(self, part: MetricPart, column: Column, grows: bool) -> Iterator[UnitValue]:
        """Yield the standard covariates: totals and root row counts over 28 and 91 past days, and a has-rows flag."""
        source, kind = self._sources[part.filter], KINDS[part.metric.kind]
        stem = part.name if column == "value" else f"{part.name} {column}"
        for span in (RECENT_PAST, DISTANT_PAST):
            window, when = Window(-span, NO_TIME), f"{length(span)} before"
            rows = source.row_count(part, window, f"{stem} rows {when}")
            total = rows if kind.past == "rows" else source.total(part, window, column, f"{stem} {when}")
            forms: list[tuple[str, Any, str]] = [(total, "plain", stem), (rows, "root", f"{stem} root of rows")]
            if span == DISTANT_PAST:
                forms.append((rows, "any", f"{stem} any"))
                if kind.past == "own" and not kind.is_whole and column == "value":
                    forms.append((total, "root", f"{stem} root"))
            for of, form, words in forms:
                is_rate = form == "any" and not grows
                covariate = UnitValue("", of, is_rate=is_rate, is_covariate=True, form=form, grows=grows)
                yield self._shared(self._values, covariate, words, when)

    def _is_nonzero(self, value: UnitValue, name: str = "") -> UnitValue:
        if value.is_rate:
            return value
        # The flag reads the raw total, so a default for units without events (a time_to's whole window) gives 0.
        flag = UnitValue("", value.total, is_rate=True, is_covariate=True, form="any")
        return self._shared(self._values, flag, "any", name or value.name)

    def plan(self) -> MetricPlan:
        return MetricPlan(
            sources=tuple(source.source() for source in dict.fromkeys(self._sources.values())),
            values=tuple(self._values.values()),
            covariances={name: pair for pair, name in self._covariances.items()},
            caps=tuple(self._caps.values()),
            quantiles=tuple(self._quantiles.values()),
            largest={name: pair for pair, name in self._largest.items()},
        )

    def _value(self, part: MetricPart, column: Column, window: Window) -> UnitValue:
        source, kind, cap = self._sources[part.filter], KINDS[part.metric.kind], part.metric.cap or Cap()
        stem = part.name if column == "value" else f"{part.name} {column}"
        name = {
            part.past: f"{stem} before",
            part.to_date: f"{stem} {'to date' if part.metric.window else 'first week'}",
        }.get(window, stem)
        percentile = None
        if cap.percentile:
            # A unit's past is held to the same cap as its outcome.
            outcome = source.total(part, part.window, column, stem)
            percentile = self._shared(
                self._caps, PercentileCap("", outcome, cap.percentile, part.last_entry), stem, "cap"
            )
        window_days = (part.metric.window or NO_TIME) / timedelta(days=1)
        value = UnitValue(
            name="",
            total=source.total(part, window, column, name),
            is_rate=kind.is_rate,
            is_whole=kind.is_whole and not part.metric.cap,
            without_events=kind.without_events(window_days),
            limit=cap.limit,
            cap=percentile,
            cap_days=window_days if part.metric.cap and part.metric.window and window.until is None else None,
        )
        return self._shared(self._values, value, name)

    def _shared(self, known: dict[Shared, Shared], unnamed: Shared, *words: str) -> Shared:
        if unnamed not in known:
            known[unnamed] = replace(unnamed, name=self._names.new(*words))
        return known[unnamed]
