"""Fills a `Draft` with the sources, metrics and experiments of a layout, and with warnings about risky guesses."""

from dataclasses import dataclass, field, replace
from datetime import date
from functools import partial
from typing import Any

from pipeline.aggregation.inspection import Inspector
from pipeline.commands.init import metrics
from pipeline.commands.init import vocabulary as vocab
from pipeline.commands.init.answers import InitAnswers
from pipeline.commands.init.draft import Draft
from pipeline.commands.init.duplicates import are_copies, repeated_key
from pipeline.commands.init.experiments import FoundExperiment, draft_experiments, find_experiments
from pipeline.commands.init.joins import Join
from pipeline.commands.init.layout import ProjectLayout, has_failures
from pipeline.commands.init.metrics import Candidate
from pipeline.commands.init.ranking import draft_metrics
from pipeline.commands.init.roles import Roles, best, is_named_outcome
from pipeline.commands.init.sampling import on_all_rows
from pipeline.model.errors import DataError
from pipeline.model.table import Needs
from pipeline.text.numbers import count, listing, share


@dataclass
class Drafter:
    """In its methods, `own` is a source of exposures and `tests` are the experiments found in that source."""

    draft: Draft
    layout: ProjectLayout
    keys: dict[str, dict[str, Any]]
    typed: Inspector
    """An inspector whose sources are read with the guessed `keys`, such as `unit` and `time`."""
    answers: InitAnswers
    timed: set[str] = field(default_factory=set)
    """The sources whose rows are events, so that their metrics take a window."""
    unit_tables: list[Roles] = field(default_factory=list)
    """The joined sources with one row per unit, which can supply segments and exclusions."""

    def fill(self) -> date | None:
        """Fill in the draft, and return the last day of data."""
        for roles in self.layout.unjoined:
            reason = f"{roles.name} is left out, since no id joins it to {self.layout.exposures.name}."
            self.draft.doubts[()].append(" ".join([reason, *roles.doubts]))
        self.layout.exposures = self._on_all_rows(self.layout.exposures)
        self.layout.joins = [replace(join, source=self._on_all_rows(join.source)) for join in self.layout.joins]
        self._add_experiments(self.layout.exposures, self.layout.joins)
        for roles in self.layout.apart:
            try:
                self._add_experiments(self._on_all_rows(roles), [])
            except DataError as error:
                if roles.profile.is_sample:
                    raise
                self.draft.tables.pop(("sources", roles.name), None)
                self.draft.doubts[()].append(f"{roles.name} is left out: {error}")
        return self._last_day()

    def _on_all_rows(self, roles: Roles) -> Roles:
        if key := repeated_key(self.typed, roles := on_all_rows(self.typed, roles)):
            self.keys[roles.name]["key"] = key
        return roles

    def _last_day(self) -> date | None:
        used = [roles.name for roles in self.layout.sources if ("sources", roles.name) in self.draft.tables]
        return max(filter(None, (self.typed.extent(name).last_day for name in used)), default=None)

    def _add_experiments(self, own: Roles, joins: list[Join]) -> None:
        assert own.variant
        tests, unusable = find_experiments(self.typed, own)
        for test in [*tests] if own is self.layout.exposures else ():
            if unit := self.layout.other_units.get(test.label.strip().lower()):
                tests.remove(test)
                self.draft.doubts[()].append(
                    f"{test.label} is left out, since it randomised {unit} and the others did not. Take it from "
                    f"another config, written with --unit {unit} --config FILE."
                )
        if not tests:
            raise DataError(
                f"{own.profile.origin}: {own.variant.name} does not divide the units among 2 or more variants. "
                "Name the right column with --variant COLUMN."
            )
        if unusable:
            self.draft.doubts[()] += [f"Left out, with too few or too many variants: {listing(unusable)}."]
        self._add_source(own)
        candidates = [candidate for join in joins for candidate in self._add_joined_source(own, join)]
        candidates += self._own_metrics(own, tests)
        if not candidates:
            raise DataError(
                f"{own.profile.origin} has variants, but no outcome to compare them on. Add the file of events: "
                f"abreport init EXPOSURES EVENTS. {' '.join([*own.doubts, *self.draft.doubts.get((), ())])}".strip()
            )
        timed = [self._with_window(each, tests) for each in candidates]
        subject = own.name if self.layout.apart else ""
        chosen = draft_metrics(self.draft, timed, self.answers, partial(self._overall_level, own), subject)
        draft_experiments(self.draft, own, tests, self.answers, chosen | self._segments(own), is_alone=not subject)

    def _add_source(self, roles: Roles, matched: str = "") -> None:
        name, keys = roles.name, self.keys[roles.name]
        self.draft.tables |= {("sources", each): self.keys[each] for each in (*roles.inputs, name)}
        self.draft.doubts["sources", name] += roles.doubts
        columns = "".join(f", {key} {keys[key]}" for key in ("unit", "units", "time", "key") if key in keys)
        rows = count(self.typed.extent(name).rows, "row") + (
            f" from {tool.name}" if (tool := roles.profile.tool) else ""
        )
        self.draft.found.append(f"Source {name}: {rows}{columns}{matched}")
        if roles.currency and len(roles.currency.values) > 1:
            self.draft.doubts["sources", name].append(
                f"Its amounts are in several currencies, which are never added up. To sum them all, convert them in a "
                f"`value`, as in: amount * case {roles.currency.sql} when 'EUR' then 1 when 'USD' then 0.9 end"
            )
        for column in roles.rest:
            has_digits = not column.values or any(map(str.isdigit, "".join(column.values)))
            if column.kind == "text" and has_digits and vocab.matches(column.name, vocab.MONEY):
                try:
                    self.typed.engine.open(name, Needs(numbers=frozenset([column.sql])))
                except DataError as error:
                    self.draft.doubts["sources", name].append(f"{column.name} is not measured. {error}")

    def _add_joined_source(self, own: Roles, join: Join) -> list[Candidate]:
        """Add a source that joins the exposures, with its link if it needs one, and return its candidate metrics."""
        roles = join.source
        assert own.unit and roles.unit
        ((units, matched),) = self.typed.shared_ids(own.name, roles.name)
        if not matched:
            self.draft.doubts[()].append(f"{roles.name} is left out: no {roles.unit.name} in it is a {own.unit.name}.")
            return []
        self._add_source(roles, f"; knows {count(matched)} of the {count(units, 'unit')}")
        if join.table and (link := self.typed.config.link(own.name, roles.name)):
            names = (*join.table.inputs, join.table.name, link.source)
            self.draft.tables |= {("sources", name): self.keys[name] for name in names}
            links = self.draft.tables[()].setdefault("links", [])
            links += [each for each in self.layout.links if each["source"] == link.source and each not in links]
        if join.share:
            other, column = (join.table, join.paired) if join.table and join.paired else (own, own.unit)
            self.draft.doubts["sources", roles.name].append(
                f"{roles.unit.name} is taken to be the same id as {column.name} in {other.name}."
            )
        pairs_ids = any(each.table and each.table.name == roles.name for each in self.layout.joins)
        pairs_ids = pairs_ids or roles.stem in own.inputs
        is_of_people = vocab.matches(roles.stem, vocab.PEOPLE) or matched > 0.95 * units
        if is_of_people and not roles.event and self.typed.units(roles.name)[0] == self.typed.extent(roles.name).rows:
            self.keys[roles.name].pop("time", None)
            self.unit_tables.append(roles)
            return [*metrics.of_columns(roles)]
        is_of_outcomes = vocab.rank(roles.stem, vocab.GOALS) or any(map(is_named_outcome, roles.rest))
        if pairs_ids and not (roles.event or (roles.time and is_of_outcomes)):
            # A link table needs no time, since a pair of ids holds whenever it was recorded.
            self.keys[roles.name].pop("time", None)
            return []
        if roles.time and own.time:
            self.timed.add(roles.name)
        else:
            self.draft.doubts["sources", roles.name].append(
                f"Without times here and in {own.name}, all of a unit's rows count, also any from before the test."
            )
        if roles.event:
            return [*metrics.of_events(self.typed, roles)]
        per_unit = self.typed.extent(roles.name).rows / self.typed.units(roles.name)[0]
        return metrics.of_rows(roles, per_unit=per_unit if matched > 0.95 * units else None)

    def _own_metrics(self, own: Roles, tests: list[FoundExperiment]) -> list[Candidate]:
        """Return the candidate metrics in the exposure source itself, and warn where its rows may not be units."""
        key, repeats = ("sources", own.name), sum(test.repeats for test in tests)
        if own.units:
            self.draft.doubts[key].append(
                f"Each row is taken as a count of {own.units.name}. That must count what was randomised, once each: "
                "views or sessions of the same people make every result look surer than it is."
            )
            return [*metrics.of_counts(own)]
        if not own.unit and (spread := best(own.rest, lambda column: vocab.matches(column.name, vocab.SPREADS))):
            raise DataError(
                f"{own.profile.origin} has a column {spread.name}, so its rows sum up groups, not units. Export a row "
                "for each unit, or type the summaries in: abreport compare old=MEAN~SD/N new=MEAN~SD/N"
            )
        if not own.unit:
            self.draft.doubts[key].append(
                "No column looks like an id, so each row is taken as one unit. If someone can have several rows, "
                "results look surer than they are: run init again with --unit COLUMN."
            )
        elif (len(own.ids) > 1 and not own.profile.tool) or vocab.matches(own.unit.name, r"^(session ?)?id$"):
            self.draft.doubts[key].append(f"{own.unit.name} must be the id that was randomised. If not, use --unit.")
        if own.event and (events := [*metrics.of_events(self.typed, own)]):
            self.timed.add(own.name)
            return events
        paid = [
            c for c in own.rest if vocab.matches(c.name, vocab.MONEY) and c.low > 0 and c.filled == own.profile.rows
        ]
        if paid and not has_failures(own):
            self.draft.doubts[key].append(
                f"Every row has some {paid[0].name}. If only buyers have rows, a variant that gets more people to buy "
                "for less is shown as a loss: add the file of everyone who saw a variant."
            )
        is_copied = bool(
            own.unit and repeats and any(metrics.of_columns(own)) and are_copies(self.typed, own, own.unit)
        )
        # Many rows per unit are taken as visits. With about one, that row holds all that the unit did.
        units = sum(sum(test.units.values()) for test in tests)
        has_visits = not is_copied and repeats > units / 10
        candidates = [*metrics.of_columns(own, per_row=has_visits or own.is_grouped)]
        if own.time and has_visits and not own.is_grouped:
            self.timed.add(own.name)
        if not (own.unit and repeats) or (own.time and not (is_copied and not own.experiment)):
            return candidates
        if candidates and units > self.typed.units(own.name)[0] and tests[1:]:
            raise DataError(
                f"{own.profile.origin} has no times, and its ids repeat both within and across experiments, so its "
                "outcomes cannot be told apart. Export a file for each experiment."
            )
        # Without times, an id may repeat among exposures only under a key. Rows that differ must all be measured.
        rows, self.keys[own.name]["key"] = dict(self.keys[own.name]), own.unit.name
        if is_copied or not candidates:
            return candidates
        self.draft.tables["sources", name := vocab.new_name(f"{own.name}_rows", self.keys)] = rows
        return [replace(each, source=name) for each in candidates]

    def _overall_level(self, own: Roles, candidate: Candidate) -> str:
        """Describe a metric's level over all variants and days, by which a user can recognise it at the prompt."""
        if candidate.overall:
            return candidate.overall
        source = candidate.source if candidate.source in self.keys else own.name
        is_per_row = candidate.keys["kind"] == "mean"
        where = f"{candidate.keys['value']} = 1" if is_per_row else candidate.keys.get("where")
        if where and (is_per_row or not own.unit):
            return f"{share(self.typed.matching(source, [where])[where] / self.typed.extent(source).rows)} of rows"
        ((_, exposed),) = self.typed.shared_ids(source, own.name, [where])
        return f"{share(exposed / self.typed.units(own.name)[0])} of units"

    def _with_window(self, candidate: Candidate, tests: list[FoundExperiment]) -> Candidate:
        starts, last_day = [test.first_day for test in tests if test.first_day], self._last_day()
        if not (starts and last_day and candidate.source in self.timed):
            return replace(candidate, keys=candidate.keys | {"after": None})
        # A young experiment gets a shorter window, so that some of its units have completed it.
        age = (last_day - min(starts)).days
        return replace(candidate, keys=candidate.keys | {"window": "7d" if age >= 10 else "3d" if age >= 4 else "1d"})

    def _segments(self, own: Roles) -> dict[str, Any]:
        """Return an experiment's `segments` key. It also adds an `exclude` for each column that flags staff or bots."""
        sources = [own, *(self.unit_tables if own is self.layout.exposures else ())]
        texts = ((each, c) for each in sources for c in each.rest if c.kind == "text" and len(c.values) > 1)
        labels = {column.name if each is own else f"{each.name}.{column.name}": column for each, column in texts}
        firsts = (next((n for n in labels if vocab.matches(labels[n].name, kind)), None) for kind in vocab.SEGMENTS)
        from_tool = own.profile.columns_for(own.profile.tool.segments) if own.profile.tool else []
        segments = [column.name for column in from_tool if len(column.values) > 1] or [name for name in firsts if name]
        for roles, column in ((each, c) for each in sources for c in each.rest if not self.layout.apart):
            if column.is_flag and vocab.matches(column.name, vocab.OUTSIDERS):
                self.draft.tables[()].setdefault("exclude", []).append({"source": roles.name, "where": column.sql})
                self.draft.found.append(f"Excluded: units with {column.name} in {roles.name}")
        return {"segments": segments or None}
