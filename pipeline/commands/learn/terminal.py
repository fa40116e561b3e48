"""What `abreport learn` prints. Its words are TOML comments, so that all of it can be added to a config."""

import textwrap
from typing import TYPE_CHECKING

from pipeline.stats.evidence import DEFAULT_PRIOR, LiftPrior
from pipeline.text import numbers

if TYPE_CHECKING:
    from pipeline.commands.learn import Learned


def lesson(result: "Learned") -> str:
    skipped = f" {numbers.count(result.skipped)} more had no usable result." if result.skipped else ""
    basis = (
        f"Learned from {numbers.count(result.experiments, 'experiment')}, with a typical standard error of "
        f"{numbers.lift(result.typical_error, signed=False)}.{skipped} The default prior makes up "
        f"{numbers.chance(result.default_share)} of the fit."
    )
    sizes = ["none", *(f"about {numbers.percent(scale)}" for scale in result.scales)]
    learned = LiftPrior(weights=result.weights, no_effect=result.no_effect).shares
    table = [
        f"{size:<12}{ours:>8.1%}{default:>9.1%}"
        for size, ours, default in zip(sizes, learned, DEFAULT_PRIOR.shares, strict=True)
    ]
    use = (
        f"Add these lines at the end of the config. They apply to experiments that start on "
        f"{numbers.day(result.start)} or later, and to any that names them in `lift_prior`. "
        "No other experiment changes."
    )
    lines = [*textwrap.wrap(basis, 98), "", "true lift    learned  default", *table, "", *textwrap.wrap(use, 98)]
    return "\n" + "".join(f"# {line}".rstrip() + "\n" for line in lines) + result.config
