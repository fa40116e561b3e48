"""make calibration: print the table "False winners" of docs/evidence.md, and then the detail behind it.

The exit status is 1 if a setting has over 2.5% false winners, or the reference setting finds under 72% of its effects,
by more than three standard errors of the simulation.
"""

import argparse
import math
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from benchmarks import asos, planning
from benchmarks.calibration import holds
from benchmarks.calibration.settings import REFERENCE, SETTINGS, Setting
from benchmarks.calibration.simulation import RULES, Outcome, simulate
from benchmarks.outlook.checks import BETS, betting_on
from benchmarks.tables import SEED, MarkdownTable, print_tables, span, with_progress

MOST_FALSE = 0.025
LEAST_FOUND = 0.72

_GROUPS = _REFERENCE, _PLANS, _EVEN, _UNEVEN, _SMALL = (
    "The reference: a 10% rate, 200,000 units, 50/50, 28 days",
    "Plans of 14 to 364 days: kept, extended, cut short or open-ended",
    "Even splits, with every kind of metric and up to four arms",
    "Uneven splits and ramps, from 20,000 units",
    "Uneven splits and ramps, up to 10,000 units",
)
_LATE_END_FACTORS = 0.5, 0.9, 1.5, 3


def too_many_false(outcome: Outcome) -> bool:
    error = math.sqrt(MOST_FALSE * (1 - MOST_FALSE) / outcome.runs)
    return outcome.false_winners["abreport"] > MOST_FALSE + 3 * error


def too_few_found(outcome: Outcome) -> bool:
    error = math.sqrt(LEAST_FOUND * (1 - LEAST_FOUND) / (outcome.runs // 4))
    return outcome.setting == REFERENCE and (outcome.found or {})["abreport"] < LEAST_FOUND - 3 * error


def _group(setting: Setting) -> str:
    if setting == REFERENCE:
        return _REFERENCE
    if setting.plan != REFERENCE.plan:
        return _PLANS
    return _EVEN if setting.split in ("50/50", "4 arms") else _UNEVEN if setting.units > 10_000 else _SMALL


def _summary_row(name: str, outcomes: Sequence[Outcome]) -> list[object]:
    """Return a group's highest rates of false winners, and the range of its shares of effects found."""
    false = (max(each.false_winners[rule] for each in outcomes) for rule in ("abreport", "p < 0.05 nightly"))
    found = ([each.found[rule] for each in outcomes if each.found] for rule in ("abreport", "GrowthBook"))
    return [name, len(outcomes), *(f"{rate:.1%}" for rate in false), *(span(shares, ".0%") for shares in found)]


def _by_rule(values: Mapping[str, float] | None, form: str, scale: float = 100) -> list[str]:
    if values is None:
        return ["", ""]
    ours, *rivals = (format(values[rule] * scale, form) for rule in RULES)
    return [ours, " / ".join(rivals)]


def _each_setting(title: str, outcomes: Sequence[Outcome]) -> MarkdownTable:
    def row(outcome: Outcome) -> list[str]:
        coverages = outcome.coverage, outcome.coverage_throughout
        return [
            outcome.setting.name,
            *_by_rule(outcome.false_winners, ".1f"),
            "" if outcome.lift is None else f"{outcome.lift:.1%}",
            *_by_rule(outcome.found, ".0f"),
            *_by_rule(outcome.days, ".0f", 1),
            " / ".join(f"{100 * share:.0f}" for share in coverages if share is not None),
        ]

    header = "setting", "false winners, %", "rivals", "lift", "found, %", "rivals", "night of the win", "rivals"
    return MarkdownTable(
        f"{title}. The rivals are {' / '.join(RULES[1:])}",
        (*header, "coverage on the last night / on all, %"),
        [row(outcome) for outcome in outcomes],
    )


def _holds(runs: int, seed: int) -> MarkdownTable:
    rows = []
    for name, lifts, harms in holds.cases(runs, seed):
        both = [holds.decide(lifts, harms, overruled, seed) for overruled in ({}, holds.WITHOUT)]
        shipped, nights = (f"{each.ships.mean():.1%}" for each in both), (f"{each.night.mean():.1f}" for each in both)
        rows.append([name, *shipped, *nights])
    title = "The reference with guardrails and futility, and without `guardrail_pending` and futility"
    return MarkdownTable(title, ("case", "shipped", "without", "days to a decision", "without"), rows)


def _tables(outcomes: Sequence[Outcome], runs: int, seed: int) -> Iterator[MarkdownTable]:
    """Yield the page's table, and then the detail."""
    bets = [simulate(setting, runs, seed, betting_on(scale)) for setting, scale in BETS]
    late_ends = {
        factor: [holds.late_end(runs, seed, factor, is_penalised=each) for each in (True, False)]
        for factor in _LATE_END_FACTORS
    }
    false, found = holds.following_futility(runs, seed)
    rows = [_summary_row(name, [each for each in outcomes if _group(each.setting) == name]) for name in _GROUPS]
    rows.insert(1, ["The same, always ended when futile", 1, f"{false:.1%}", "", f"{found:.0%}", ""])
    rows.append(_summary_row("The most lopsided learned prior", bets))
    worst = max(ours for ours, _ in late_ends.values())
    rows.append(["An `end` first set after a good night", len(late_ends), f"{worst:.1%}", "", "", ""])
    header = "experiments", "settings", "false winners, at most", "with p < 0.05 nightly", "found", "GrowthBook finds"
    yield MarkdownTable("False winners", header, rows)

    yield _each_setting("Each setting", outcomes)
    yield _each_setting("A prior that bets on the size which the setting can just detect", bets)
    yield MarkdownTable(
        "A late first `end`",
        ("set at a Bayes factor of", "false winners", "without the multiplier"),
        [[factor, *(f"{rate:.1%}" for rate in rates)] for factor, rates in late_ends.items()],
    )
    yield _holds(runs, seed)
    yield planning.power_table(runs, seed)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=10_000, help="with no effect; a fifth where every row is drawn")
    parser.add_argument("--seed", type=int, default=SEED)
    parser.add_argument("--only", default="", help="print only the settings whose name holds this text")
    parser.add_argument("--asos", type=Path, help="also replay the CSV of the ASOS Digital Experiments Dataset")
    options = parser.parse_args()
    if options.runs < 20:
        parser.error("--runs must be at least 20")
    settings = {setting.name: setting for setting in SETTINGS if options.only in setting.name}
    if not settings:
        parser.error(f"no setting's name holds {options.only!r}; one is {REFERENCE.name!r}")

    replays = [asos.replay_table(options.asos)] if options.asos else []
    outcomes = []
    for setting in (settings[name] for name in with_progress(settings)):
        runs = options.runs * 10 if setting == REFERENCE else options.runs // (5 if setting.draws_rows else 1)
        outcomes.append(simulate(setting, runs, options.seed))
    tables = [_each_setting("Settings", outcomes)] if options.only else _tables(outcomes, options.runs, options.seed)
    print_tables([*tables, *replays])
    failed = [each.setting.name for each in outcomes if too_many_false(each) or too_few_found(each)]
    if failed:
        print(f"Too many false winners, or too few effects found: {'; '.join(failed)}.")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
