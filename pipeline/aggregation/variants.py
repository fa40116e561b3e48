"""Maps the variant names in the data to codes, and chooses the arms to compare with their planned weights."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from pipeline.config import Experiment, limits
from pipeline.config.values import fold, nearest
from pipeline.model.aggregates import Floats
from pipeline.model.errors import DataError

# A variant's code is also its bit in the 64-bit set of variants that a unit saw. These two codes are reserved.
RARE, EMPTY = 61, 62
MOST_SPELLINGS = 1000
LEAST_SHARE = 0.01


@dataclass(frozen=True)
class VariantCodes:
    """The variant names in an experiment's rows. The control has code 0."""

    shown: tuple[str, ...]
    """Each code's name, as it is displayed."""
    codes: Mapping[str, int]
    """The code of each spelling in the data."""
    possible_variants: int
    """Only codes below this can be arms. A higher one at entry does not count as seeing a second variant."""

    def name(self, code: int) -> str:
        return {RARE: "(rarer names)", EMPTY: ""}[code] if code >= RARE else self.shown[code]


@dataclass(frozen=True)
class Arms:
    """The variants that are compared."""

    codes: tuple[int, ...]
    weights: Floats
    """[variant, phase]"""


def name_variants(experiment: Experiment, origin: str, spellings: Iterable[tuple[str, int]]) -> VariantCodes:
    """Assign codes to (spelling, row count) pairs. Spellings that differ only in case or spaces are one variant."""
    weights = dict(sorted(spellings))
    column = f"{origin}: the column {experiment.variant!r}"
    if len(weights) > MOST_SPELLINGS:
        raise DataError(f"{column} has over {MOST_SPELLINGS:,} values. Set `variant` to the column of variant names.")
    rows: dict[str, Counter[str]] = defaultdict(Counter)
    for spelling, count in weights.items():
        if fold(spelling):
            rows[fold(spelling)][spelling.strip()] += count
    planned = {fold(name): name for name in (experiment.control, *experiment.weighted)}
    others = sorted(rows.keys() - planned.keys(), key=lambda name: (-rows[name].total(), name))
    titled = {fold(name): name for name in experiment.titles}
    shown = planned | {name: titled.get(name, rows[name].most_common(1)[0][0]) for name in others}
    if fold(experiment.control) not in rows and len(others) > 1:
        seen = [shown[name] for name in shown if name in rows][:8]
        raise DataError(
            f"{column} never holds the control {experiment.control!r}; it has {', '.join(map(repr, seen))}. "
            f'Set `control` to one of them, such as control = "{nearest(experiment.control, seen) or seen[0]}".'
        )
    code = {name: min(number, RARE) for number, name in enumerate(shown)} | {"": EMPTY}
    possible_variants = len(planned) if experiment.split else RARE
    return VariantCodes(
        tuple(shown.values())[:RARE], {spelling: code[fold(spelling)] for spelling in weights}, possible_variants
    )


def choose_arms(experiment: Experiment, origin: str, names: VariantCodes, units: Counter[int]) -> Arms:
    """Return the variants that have a weight. Without a `split`, those with 1% of the units get equal weights."""
    common = {code for code, count in units.items() if count >= LEAST_SHARE * units.total() > 0 and code < RARE}
    first = experiment.split or {names.shown[code]: 1.0 for code in sorted({0} | common, key=names.name)}
    splits = [first, *(phase.split for phase in experiment.phases)]
    weighted = (name for split in splits for name, weight in split.items() if weight)
    variants = list(dict.fromkeys([experiment.control, *weighted]))
    if len(variants) > limits.VARIANTS or (not experiment.split and units[RARE] * 2 > units.total()):
        raise DataError(
            f"{origin}: the column {experiment.variant!r} has more than {limits.VARIANTS} variants. "
            "Set `variant` to the column of variant names, or list those to compare in `split`."
        )
    weights = np.array([[split.get(name, 0.0) for split in splits] for name in variants])
    return Arms(tuple(names.shown.index(name) for name in variants), weights / weights.sum(axis=0))
