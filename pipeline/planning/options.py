"""The options of `plan`, parsed and validated as people type them or pass them from Python."""

import math
import re
from collections.abc import Sequence

from pipeline.analysis.measurement.baseline import Baseline
from pipeline.config import limits
from pipeline.config.values import parse_duration
from pipeline.model.errors import ConfigError
from pipeline.planning.design import Design
from pipeline.stats.power import largest_gain
from pipeline.text import parsing
from pipeline.text.numbers import percent

Typed = str | float


def baseline(mean: Typed, sd: Typed | None, better: str) -> Baseline:
    lower = parsing.better(better) == "lower"
    if sd is None:
        if not 0 < (rate := parsing.read_share(mean, "--baseline")) < 1:
            raise ConfigError(
                f"--baseline is “{mean}”. Write a rate between 0% and 100%, such as 10%; for a mean, add its --sd."
            )
        return Baseline(mean=rate, variance=rate * (1 - rate), is_rate=True, lower_is_better=lower)
    centre, spread = parsing.read_share(mean, "--baseline"), parsing.read_share(sd, "--sd")
    if not centre:
        raise ConfigError(f"--baseline is “{mean}”, and a mean of 0 has no lift. Write the control's usual mean.")
    if not 1e-9 <= spread / abs(centre) <= 1e9:
        raise ConfigError(f"--sd is “{sd}”. Write the standard deviation of one unit's value, above 0, such as 45.")
    return Baseline(mean=centre, variance=spread**2, lower_is_better=lower, has_negatives=centre < 0)


def gain(given: Typed, design: Design) -> float:
    """Parse `--lift` as a gain. Where lower is better, a fall may be typed with or without its sign."""
    wanted, primary = parsing.read_gain(given, "--lift"), design.primary
    wanted = abs(wanted) if primary.lower_is_better else wanted
    if wanted - design.break_even < 1e-9:
        fall = " For a metric that should fall, add --better lower." if wanted < 0 else ""
        raise ConfigError(
            f"--lift is “{given}”, and only a gain above the break-even of {percent(design.break_even)} can win. "
            f"Plan for a larger one.{fall}"
        )
    if wanted > (most := largest_gain(primary.mean, is_rate=primary.is_rate, lower_is_better=primary.lower_is_better)):
        raise ConfigError(f"--lift is “{given}”. From this baseline, write at most {percent(most)}.")
    return wanted


def power(given: Typed) -> float:
    if not 0.5 <= (chance := parsing.read_share(given, "--power")) <= 0.99:
        raise ConfigError(f"--power is “{given}”. Write a chance from 50% to 99%, such as 80%.")
    return chance


def daily(given: Typed) -> float:
    fix = "Write how many new units enter a day in all variants, such as 2000."
    units = parsing.read_count(given, "--daily", "the units a day", fix) if isinstance(given, str) else given
    if not 0 < units <= parsing.MOST_UNITS:
        raise ConfigError(f"--daily is “{given}”. {fix}")
    return units


def split(given: str | Sequence[float] | None, challengers: Typed | None) -> tuple[float, ...] | None:
    """Return the variants' shares, the control's first, or None if neither option is given."""
    variants = None if challengers is None else 1 + parsing.whole(challengers, "--challengers", 1, limits.VARIANTS - 1)
    if given is None:
        return None if variants is None else (1 / variants,) * variants
    weights = [
        parsing.read_share(part, "--split") for part in (re.split("[/:]", given) if isinstance(given, str) else given)
    ]
    if not 2 <= len(weights) <= limits.VARIANTS or min(weights) <= 0:
        raise ConfigError(f"--split is “{given}”. Write each variant's weight, the control's first, such as 90/10.")
    if variants not in (None, len(weights)):
        raise ConfigError(f"--split “{given}” does not have {challengers} --challengers. Give --split alone.")
    return tuple(weight / sum(weights) for weight in weights)


def wait(window: str) -> int:
    try:
        return math.ceil(parse_duration(window).total_seconds() / 86400)
    except ValueError as error:
        raise ConfigError(f"--window is “{window}”: {error}.") from None
