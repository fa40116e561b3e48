"""Put the guesses together into a config, and say which of them could make a result wrong."""

from dataclasses import replace
from datetime import date
from typing import Any

from pipeline.aggregation.inspection import Inspector
from pipeline.commands.init import metrics
from pipeline.commands.init import vocabulary as known
from pipeline.commands.init.draft import Draft
from pipeline.commands.init.experiments import Test, draft_design, tests_in
from pipeline.commands.init.files import new_name
from pipeline.commands.init.layout import Layout
from pipeline.commands.init.metrics import Candidate
from pipeline.commands.init.ranking import draft_metrics
from pipeline.commands.init.roles import Roles, best
from pipeline.config import limits
from pipeline.model.errors import DataError
from pipeline.model.kinds import KINDS
from pipeline.model.table import Needs
from pipeline.text.numbers import count, listing


class Drafter:
    def __init__(
        self, draft: Draft, layout: Layout, keys: dict[str, dict[str, Any]], untyped: Inspector, typed: Inspector
    ) -> None:
        """`untyped` has the sources as they were profiled, and `typed` with the `keys` that were guessed."""
        self.draft, self.layout, self.keys, self.untyped, self.typed = draft, layout, keys, untyped, typed
        self.extents = {roles.name: typed.extent(roles.name) for roles in layout.sources}
        self.last_day = max((extent.last_day for extent in self.extents.values() if extent.last_day), default=None)
        self.timed: set[str] = set()
        """The sources whose rows are events, so that their metrics take a window."""
        self.described: list[Roles] = []
        """The sources that say who a unit is."""

    def fill(self) -> date | None:
        """Fill in the draft, and return the last day of data."""
        self._experiments(self.layout.exposures, self.layout.others)
        for roles in self.layout.apart:
            try:
                self._experiments(roles, [])
            except DataError as error:
                self.draft.tables.pop(("sources", roles.name), None)
                self.draft.doubts[()].append(f"{roles.name} is left out: {error}")
        return self.last_day

    def _experiments(self, own: Roles, others: list[Roles]) -> None:
        assert own.variant
        tests, unusable = tests_in(self.typed, own)
        if not tests:
            raise DataError(
                f"{own.profile.origin}: {own.variant.name} does not divide the units among 2 or more variants. "
                "Name the right column with --variant COLUMN."
            )
        if unusable:
            self.draft.doubts[()].append(
                f"Left out, with under 2 or over {limits.VARIANTS} variants: {listing(unusable)}."
            )
        self._use(own)
        candidates = [candidate for roles in others for candidate in self._join(own, roles)]
        candidates += self._own_metrics(own, tests, alone=not candidates)
        if not candidates:
            raise DataError(
                f"{own.profile.origin} has variants, but no outcome to compare them on. Add the file of events: "
                f"abreport init EXPOSURES EVENTS. {' '.join(self.draft.doubts.get((), ()))}".strip()
            )
        timed = [replace(each, keys=each.keys | self._timing(each, tests)) for each in candidates]
        chosen, segments = draft_metrics(self.draft, timed), self._segments(own)
        for test in tests:
            name = new_name(test.label, self.draft.names("experiments"))
            key = ("experiments", name)
            self.draft.tables[key] = {"source": own.name, "where": test.where, "variant": own.variant.name}
            draft_design(self.draft, key, test, own.variant.name)
            self.draft.tables[key] |= chosen | segments
            self.draft.doubts[*key, "primary"].append(
                f"{chosen['primary']} is a guess at the metric that decides. Name the one that was planned, "
                "before you look at results: picking the one that looks best crowns false winners."
            )
            control = self.draft.tables[key]["control"]
            arms = (f"{variant}{' (control)' * (variant == control)} {count(n)}" for variant, n in test.units.items())
            self.draft.found.append(f"Experiment {name}, by {own.variant.name}: {', '.join(arms)}")

    def _use(self, roles: Roles, matched: str = "") -> None:
        name, keys = roles.name, self.keys[roles.name]
        self.draft.tables["sources", name] = keys
        self.draft.remarks["sources", name, "key"] = "rows that were exported twice count once"
        columns = "".join(f", {key} {keys[key]}" for key in ("unit", "units", "time", "key") if key in keys)
        self.draft.found.append(f"Source {name}: {count(self.extents[name].rows, 'row')}{columns}{matched}")
        for column in roles.rest:
            has_digits = not column.values or any(map(str.isdigit, "".join(column.values)))
            if column.kind == "text" and has_digits and known.says(column.name, known.MONEY):
                try:
                    self.typed.engine.open(name, Needs(numbers=frozenset([column.sql])))
                except DataError as error:
                    self.draft.doubts["sources", name].append(f"{column.name} is not measured. {error}")

    def _join(self, own: Roles, roles: Roles) -> list[Candidate]:
        """Add another source, and return its metrics."""
        assert own.unit and roles.unit
        ((units, matched),) = self.typed.shared_ids(own.name, roles.name)
        if not matched:
            self.draft.doubts[()].append(f"{roles.name} is left out: no {roles.unit.name} in it is a {own.unit.name}.")
            return []
        self._use(roles, f"; knows {count(matched)} of the {count(units, 'unit')}")
        if link := self.typed.config.link(own.name, roles.name):
            self.draft.tables[()]["links"] = self.layout.links
            for each in self.layout.links:
                self.draft.tables["sources", each["source"]] = self.keys[each["source"]]
        if not link and not roles.id_named(own.unit.name):
            self.draft.doubts["sources", roles.name, "unit"].append(
                f"{roles.unit.name} is taken to be the same id as {own.unit.name} in {own.name}."
            )
        if not roles.event and any(roles.name == each["source"] for each in self.layout.links):
            return []
        extent = self.extents[roles.name]
        is_of_people = known.says(roles.name, known.PEOPLE) or matched > 0.95 * units
        if extent.units == extent.rows and is_of_people and not roles.event:
            self.keys[roles.name].pop("time", None)
            self.described.append(roles)
            return self._columns(roles, named_only=True)
        if roles.time and own.time:
            self.timed.add(roles.name)
        else:
            self.draft.doubts["sources", roles.name].append(
                f"Without times here and in {own.name}, all of a unit's rows count, also any from before the test."
            )
        return [*metrics.of_events(self.untyped, roles)] if roles.event else metrics.of_rows(roles)

    def _own_metrics(self, own: Roles, tests: list[Test], *, alone: bool) -> list[Candidate]:
        key, repeats = ("sources", own.name), sum(test.repeats for test in tests)
        if own.units:
            self.draft.doubts[*key, "units"].append(
                f"Each row is taken as a count of {own.units.name}. That must count what was randomised, once each: "
                "views or sessions of the same people make every result look surer than it is."
            )
            return metrics.of_counts(own)
        if not own.unit and (spread := best(own.rest, lambda column: known.says(column.name, known.SPREADS))):
            raise DataError(
                f"{own.profile.origin} has a column {spread.name}, so its rows sum up groups, not units. Export a row "
                "for each unit, or type the summaries in: abreport compare old=MEAN~SD/N new=MEAN~SD/N"
            )
        if not own.unit:
            self.draft.doubts[key].append(
                "No column looks like an id, so each row is taken as one unit. If someone can have several rows, "
                "results look surer than they are: run init again with --unit COLUMN."
            )
        elif len(own.ids) > 1 or known.says(own.unit.name, r"^(session ?)?id$"):
            others = f"; there is also {listing(column.name for column in own.ids[1:])}" if len(own.ids) > 1 else ""
            self.draft.doubts[*key, "unit"].append(f"{own.unit.name} must be the id that was randomised{others}.")
        if own.event and (events := [*metrics.of_events(self.untyped, own)]):
            self.timed.add(own.name)
            return events
        candidates = self._columns(own, named_only=not alone)
        # With many rows a unit, they are its visits; with about one, that row holds all that the unit did.
        has_visits = repeats > sum(sum(test.units.values()) for test in tests) / 10
        if own.time and has_visits:
            self.timed.add(own.name)
        if own.time or not (own.unit and repeats):
            return candidates
        # Without times, an id may repeat among exposures only under a key.
        rows, self.keys[own.name]["key"] = dict(self.keys[own.name]), own.unit.name
        if not (has_visits and candidates) or own.experiment:
            self.draft.doubts[*key, "key"].append(
                f"{own.unit.name} repeats in {count(repeats, 'row')}, and only one row of each unit counts."
            )
            return candidates
        name = new_name(f"{own.name}_rows", self.keys)
        self.draft.tables["sources", name] = rows
        self.draft.remarks[*key, "key"] = f"one exposure a unit; metrics read all rows, from {name}"
        return [replace(each, source=name) for each in candidates]

    def _columns(self, roles: Roles, *, named_only: bool) -> list[Candidate]:
        outcomes, attributes = metrics.of_columns(roles, named_only=named_only)
        if outcomes:
            left_out = f" Left out as such: {listing(column.name for column in attributes)}." if attributes else ""
            self.draft.doubts["sources", roles.name].append(
                f"Taken as outcomes: {listing(each.about for each in reversed(outcomes))}. Remove any metric that was "
                f"known before the test began, since a variant cannot change it.{left_out}"
            )
        return outcomes

    def _timing(self, candidate: Candidate, tests: list[Test]) -> dict[str, str]:
        starts = [test.first_day for test in tests if test.first_day]
        since = self.extents[candidate.source].first_day if candidate.source in self.timed else None
        if not (starts and since and self.last_day):
            return {}
        # So short a window on a young experiment that some units have had theirs.
        age, history = (self.last_day - min(starts)).days, (max(starts) - since).days
        timing = {"window": "7d" if age >= 10 else "3d" if age >= 4 else "1d"}
        looks_back = history >= 3 and "lookback" in KINDS[candidate.keys["kind"]].optional
        return timing | ({"lookback": f"{min(history, 14)}d"} if looks_back else {})

    def _segments(self, own: Roles) -> dict[str, Any]:
        """An experiment's `segments`. Adds an `exclude` for staff and robots on the way."""
        sources = [own, *(self.described if own is self.layout.exposures else ())]
        labels = {
            column.name if roles is own else f"{roles.name}.{column.name}": column
            for roles in sources
            for column in roles.rest
            if column.kind == "text" and len(column.values) > 1
        }
        firsts = (
            next((name for name in labels if known.says(labels[name].name, kind)), None) for kind in known.SEGMENTS
        )
        for roles in sources if not self.layout.apart else ():
            for column in roles.rest:
                if column.is_flag and known.says(column.name, known.OUTSIDERS):
                    self.draft.tables[()].setdefault("exclude", []).append({"source": roles.name, "where": column.sql})
                    self.draft.found.append(f"Excluded: units with {column.name} in {roles.name}")
        return {"segments": [name for name in firsts if name] or None}
