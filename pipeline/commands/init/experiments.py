"""Finds the experiments in a source of exposures, and drafts their tables with the control and the split."""

import re
from collections import defaultdict
from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np

from pipeline.aggregation.inspection import Inspector
from pipeline.commands.init import vocabulary as vocab
from pipeline.commands.init.answers import InitAnswers, OpenQuestion
from pipeline.commands.init.draft import Draft
from pipeline.commands.init.roles import Roles
from pipeline.config import limits
from pipeline.config.faults import Key
from pipeline.model.table import Needs
from pipeline.sql_rendering import literal
from pipeline.stats.split import sample_ratio
from pipeline.text import numbers


@dataclass(frozen=True)
class FoundExperiment:
    label: str
    conditions: list[str]
    """The SQL conditions that select its exposures, apart from the one on the experiment column."""
    units: dict[str, int]
    """The units in each variant, largest first, without variants that have under 1% of them."""
    repeats: int
    """The number of rows beyond one per unit."""
    first_day: date | None


def find_experiments(inspector: Inspector, roles: Roles) -> tuple[list[FoundExperiment], list[str]]:
    """Return the source's experiments, and the names of those left out for too few or too many variants."""
    assert roles.variant
    variant, tool, is_exposure = roles.variant, roles.profile.tool, roles.is_exposure
    columns = {"variant": variant.name, "experiment": roles.experiment.name if roles.experiment else None}
    needs = Needs(labels=frozenset(filter(None, columns.values())), conditions=frozenset(is_exposure))
    prefix = tool.prefixes.get(variant.name) if tool and not roles.experiment else None
    groups: dict[str, list[list[Any]]] = defaultdict(list)
    for label, *arm in inspector.ask("variants", table=inspector.engine.open(roles.name, needs), **columns):
        if prefix and (start := re.match(prefix, arm[0])):
            groups[start[0]].append(arm)
        elif label or not roles.experiment:
            groups[label].append(arm)
    # A column such as $feature/new-pricing, which is on every event, tells nothing of the other experiments.
    owners = [label for label in groups if label and re.search(rf"[\W_]{re.escape(label)}$", variant.name, re.I)]
    tests, unusable = [], []
    for label, arms in sorted(groups.items()):
        outside = [name for name, *_ in arms if tool and tool.unassigned and re.search(tool.unassigned, name, re.I)]
        outside = outside if len(arms) - len(outside) >= 2 else []
        variants, rows, units, firsts = zip(*(arm for arm in arms if arm[0] not in outside), strict=True)
        kept = {name: int(n) for name, n in zip(variants, units, strict=True) if n and n >= sum(units) / 100}
        if not 2 <= len(kept) <= limits.VARIANTS or (owners and label not in owners):
            unusable.append(label or variant.name)
            continue
        conditions = [*is_exposure, *(f"{variant.sql} <> {literal(name)}" for name in outside)]
        if label and not roles.experiment:
            conditions.append(f"starts_with({variant.sql}, {literal(label)})")
        # A row without a variant, such as a flag that was read before it had loaded, must not be the unit's entry.
        if roles.event and not prefix and variant.filled < roles.profile.rows:
            conditions.append(f"{variant.sql} <> ''" if variant.kind == "text" else f"{variant.sql} is not null")
        first_day = min(filter(None, firsts), default=None)
        name = label or ("test" if vocab.rank(roles.stem, vocab.PLAIN_FILES) else roles.stem)
        tests.append(FoundExperiment(name, conditions, kept, max(sum(rows) - int(sum(units)), 0), first_day))
    return tests, unusable


def draft_experiments(
    draft: Draft,
    own: Roles,
    tests: list[FoundExperiment],
    answers: InitAnswers,
    shared: dict[str, Any],
    *,
    is_alone: bool,
) -> None:
    """Add a source's experiments, each with the `shared` keys. `is_alone` says that no other source has any."""
    assert own.variant
    has_defaults = is_alone and len(tests) > 1
    if has_defaults:
        where = min((" and ".join(test.conditions) for test in tests), key=len) if own.experiment else None
        keys = {"flag": own.experiment and own.experiment.name, "where": where or None, "variant": own.variant.name}
        draft.tables["defaults",] = {"source": own.name, **keys, **shared}
    for test in tests:
        picks = [own.experiment.equals(test.label)] if own.experiment else []
        # `flag` picks the rows that spell the experiment's name exactly. Any other needs a `where` of its own.
        is_name = test.label.isprintable() and test.label == test.label.strip() not in draft.names("experiments")
        is_flag = has_defaults and is_name and picks and not picks[0].startswith("lower(")
        name = test.label if is_flag else vocab.new_name(test.label, draft.names("experiments"))
        where = " and ".join([*([] if is_flag else picks), *test.conditions]) or None
        table = draft.tables["experiments", name] = {"source": own.name, "where": where, "variant": own.variant.name}
        _draft_control(draft, name, test, own.variant.name, answers, name * (has_defaults or not is_alone))
        _draft_split(draft, ("experiments", name), test.units)
        arms = (f"{arm}{' (control)' * (arm == table['control'])} {numbers.count(n)}" for arm, n in test.units.items())
        draft.found.append(f"Experiment {name}, by {own.variant.name}: {', '.join(arms)}")
        defaults = draft.tables.get(("defaults",), {})
        if has_defaults and vocab.matches(str(table["control"]), vocab.CONTROLS[0]):
            defaults.setdefault("control", table["control"])
        table |= shared
        table |= {key: None for key in table if table[key] == defaults.get(key)}
    # An `end` read off the data would finish the experiment whenever someone looks, and lower the bar for a win.
    draft.doubts[("defaults",) if has_defaults else ("experiments", name)].append(
        'Add the planned last day of entry as `end`, or the planned days as `length = "28d"`. Without either, an '
        "experiment never finishes, and a call needs more evidence."
        if own.time
        else "Add the last day as `end`. The data has no times, so nothing can win until that day has passed."
    )


def _draft_control(
    draft: Draft, name: str, test: FoundExperiment, column: str, answers: InitAnswers, subject: str
) -> None:
    key, sizes = ("experiments", name), {arm: numbers.count(test.units[arm], "unit") for arm in sorted(test.units)}
    text = f"Which variant is the control{subject and ' of '}{subject}: the one that people had before?"
    question = OpenQuestion("control", text, sizes, subject)
    stated, plain = answers.stated(question), _obvious_control([*test.units], column)
    draft.tables[key]["control"] = stated or plain or answers.asked(question)
    if plain and not stated and not vocab.matches(plain, vocab.CONTROLS[0]):
        draft.doubts[key].append(
            "The control is a guess, made from the variants' names. "
            "If it is not what people had before, every gain is shown as a loss, and every loss as a gain."
        )


def _obvious_control(names: list[str], column: str) -> str | None:
    """Return the control if the names show it: by its name, as the only non-challenger, or as first of a series."""
    ranks = {name: vocab.rank(name, vocab.CONTROLS) for name in names}
    best = (min if vocab.matches(column, "^is control$") else max)(ranks.values())
    others = [name for name in names if not vocab.matches(name, vocab.CHALLENGERS)]
    named = [name for name in names if ranks[name] == best] if any(ranks.values()) else others or names
    return vocab.in_natural_order(named)[0] if len({re.sub(r"\d+", "", name) for name in named}) == 1 else None


def _draft_split(draft: Draft, key: Key, units: dict[str, int]) -> None:
    """Warn if the variants' sizes are uneven, and write a `split` if they fit a clearly uneven, round one."""
    entered = np.array([*units.values()], float)

    def fits(weights: np.ndarray[Any, Any]) -> bool:
        return bool(weights.all() and sample_ratio(entered[:, None], weights[:, None] / weights.sum()).p_value > 0.001)

    if fits(np.ones(len(units))):
        return
    shares = 100 * entered / entered.sum()
    rounded = 5 * np.round(shares / 5)
    seen = numbers.listing(f"{name} {numbers.share(share / 100)}" for name, share in zip(units, shares, strict=True))
    doubt = "which is not even. If that was planned, add `split`, and `phases` for a ramp. If not, units were lost."
    # A split copied from the data would hide the very loss of units that it is there to catch. So only a round split
    # is taken, and one too far from even to be a fault.
    if entered.max() > 1.4 * entered.min() and fits(rounded):
        draft.tables[key]["split"] = dict(zip(units, map(int, rounded), strict=True))
        doubt = "so this split is assumed. If another was planned, write that one."
    draft.doubts[key].append(f"The units divide as {seen}, {doubt}")
