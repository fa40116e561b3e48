"""The experiments in a source of exposures: their variants, control and split."""

import re
from collections import defaultdict
from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np

from pipeline.aggregation.inspection import Inspector
from pipeline.commands.init import vocabulary as known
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
    where: str | None
    units: dict[str, int]
    """By variant, the largest first, without strays."""
    repeats: int
    """Rows beyond one a unit."""
    first_day: date | None
    last_day: date | None


def tests_in(inspector: Inspector, roles: Roles) -> tuple[list[FoundExperiment], list[str]]:
    """The experiments, and the names of those that have too few or too many variants to be one."""
    assert roles.variant
    variant, tool = roles.variant, roles.profile.tool
    is_exposure = [roles.event.equals(roles.exposure)] if roles.event and roles.exposure else []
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
        variants, rows, units, firsts, lasts = zip(*(arm for arm in arms if arm[0] not in outside), strict=True)
        kept = {name: int(n) for name, n in zip(variants, units, strict=True) if n and n >= sum(units) / 100}
        if not 2 <= len(kept) <= limits.VARIANTS or (owners and label not in owners):
            unusable.append(label or variant.name)
            continue
        conditions = [*is_exposure, *(f"{variant.sql} <> {literal(name)}" for name in outside)]
        if roles.experiment:
            conditions.insert(len(is_exposure), roles.experiment.equals(label))
        elif label:
            conditions.append(f"starts_with({variant.sql}, {literal(label)})")
        elif roles.event and not is_exposure and variant.filled < roles.profile.rows:
            conditions.append(f"{variant.sql} <> ''" if variant.kind == "text" else f"{variant.sql} is not null")
        span = min(filter(None, firsts), default=None), max(filter(None, lasts), default=None)
        name = label or ("test" if known.rank(roles.stem, known.PLAIN_FILES) else roles.stem)
        tests.append(
            FoundExperiment(name, " and ".join(conditions) or None, kept, max(sum(rows) - int(sum(units)), 0), *span)
        )
    return tests, unusable


def draft_design(draft: Draft, key: Key, test: FoundExperiment, column: str) -> None:
    """Add an experiment's `control`, `split` and `end`."""
    table = draft.tables[key]
    table["control"], reason = _control(test.units, column)
    if reason:
        draft.doubts[*key, "control"].append(
            f"The control is a guess, made only because {reason}. "
            "If it is not what people had before, every gain is shown as a loss, and every loss as a gain."
        )
    _draft_split(draft, key, test.units)
    # An `end` read off the data would finish the experiment whenever someone looks, and lower the bar for a win.
    table["end"], draft.suggestions[*key, "end"] = None, test.last_day or "YYYY-MM-DD"
    draft.doubts[*key, "end"].append(
        "Add the planned last day of entry. Without it the experiment never finishes, and a call needs more evidence."
        if test.last_day
        else "Add the experiment's last day. The data has no times, so nothing can win until that day has passed."
    )


def _control(units: dict[str, int], column: str) -> tuple[str, str | None]:
    """The control, and the reason for the guess unless it is sure."""
    ranks = {name: known.rank(name, known.CONTROLS) for name in units}
    if known.says(column, "^is control$"):
        return min(ranks, key=ranks.__getitem__), None
    in_order = sorted(units, key=lambda name: re.sub(r"\d+", lambda digits: digits[0].zfill(20), name.casefold()))
    named = max(in_order, key=ranks.__getitem__)
    if ranks[named] == len(known.CONTROLS) and list(ranks.values()).count(ranks[named]) == 1:
        return named, None
    if ranks[named]:
        return named, "its name sounds like one"
    if len(others := [name for name in in_order if not known.rank(name, known.CHALLENGERS)]) == 1:
        return others[0], "the other names sound like challengers"
    (largest, most), (_, second), *_ = units.items()
    return (largest, "it is the largest") if most > 2 * second else (in_order[0], "it sorts first")


def _draft_split(draft: Draft, key: Key, units: dict[str, int]) -> None:
    entered = np.array([*units.values()], float)

    def fits(weights: np.ndarray[Any, Any]) -> bool:
        return bool(weights.all() and sample_ratio(entered[:, None], weights[:, None] / weights.sum()).p_value > 0.001)

    if fits(np.ones(len(units))):
        return
    shares = 100 * entered / entered.sum()
    rounded = 5 * np.round(shares / 5)
    seen = numbers.listing(f"{name} {numbers.share(share / 100)}" for name, share in zip(units, shares, strict=True))
    # A split copied from the data would hide the very loss of units that it is there to catch. So only a round split
    # is taken, and one too far from even to be a fault.
    if entered.max() > 1.4 * entered.min() and fits(rounded):
        draft.tables[key]["split"] = dict(zip(units, map(int, rounded), strict=True))
        doubt = f"The units divide as {seen}, so this split is assumed. If another was planned, write that one."
    else:
        draft.tables[key]["split"] = None
        draft.suggestions[*key, "split"] = dict.fromkeys(units, 1)
        doubt = (
            f"The units divide as {seen}, which is not even. If that was planned, add `split`, and `phases` for a "
            "ramp. If not, units were lost, and the result cannot be trusted."
        )
    draft.doubts[*key, "split"].append(doubt)
