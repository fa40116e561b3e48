"""python -m benchmarks.calibration [--runs N] [--seed N] [--only TEXT]: print the tables of docs/calibration.md."""

import argparse
import math
import sys
import time
from collections.abc import Iterable, Iterator, Mapping

from benchmarks.calibration import holds
from benchmarks.calibration.settings import REFERENCE, SETTINGS
from benchmarks.calibration.simulation import RULES, Outcome, simulate

MOST_FALSE = 0.025
LEAST_FOUND = 0.72


def _most_false(runs: int) -> float:
    """2.5%, and three standard errors of the simulation."""
    return MOST_FALSE + 3 * math.sqrt(MOST_FALSE * (1 - MOST_FALSE) / runs)


def too_many_false(outcome: Outcome) -> bool:
    return outcome.false_winners["abreport"] > _most_false(outcome.runs)


def too_few_found(outcome: Outcome) -> bool:
    """Under 72% in the reference setting, by as much."""
    error = math.sqrt(LEAST_FOUND * (1 - LEAST_FOUND) / (outcome.runs // 4))
    return outcome.setting == REFERENCE and (outcome.found or {})["abreport"] < LEAST_FOUND - 3 * error


def _line(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _by_rule(values: Mapping[str, float] | None, form: str, scale: float = 100) -> list[str]:
    if values is None:
        return ["", ""]
    ours, *rivals = (format(values[rule] * scale, form) for rule in RULES)
    return [f"**{ours}**", " / ".join(rivals)]


def _row(outcome: Outcome) -> str:
    setting = outcome.setting
    cells = [setting.metric, setting.plan, setting.split, f"{setting.units:,}", *_by_rule(outcome.false_winners, ".1f")]
    cells += ["" if outcome.lift is None else f"{outcome.lift:.1%}"]
    cells += [*_by_rule(outcome.found, ".0f"), *_by_rule(outcome.days, ".0f", 1)]
    shares = outcome.coverage, outcome.coverage_throughout
    return _line([*cells, " / ".join(f"{100 * share:.0f}" for share in shares if share is not None)])


def _holds(runs: int, seed: int) -> Iterator[str]:
    """Print the table of holds and futility, and yield the targets that are missed."""
    print("", _line(["case", "shipped, %", "without", "days to a decision", "without"]), sep="\n")
    print(_line(["---"] + ["--:"] * 4))
    for number, (name, lifts, harms) in enumerate(holds.cases(runs, seed)):
        ours, without = (holds.decide(lifts, harms, overruled, seed) for overruled in ({}, holds.WITHOUT))
        shipped = [f"**{100 * ours.ships.mean():.1f}**", f"{100 * without.ships.mean():.1f}"]
        print(_line([name, *shipped, f"**{ours.night.mean():.1f}**", f"{without.night.mean():.1f}"]), flush=True)
        if number == 0 and ours.ships.mean() > holds.MOST_OUTRUN:
            yield "the outrun guardrail"


def _late_ends(runs: int, seed: int) -> Iterator[str]:
    """Print the table of late first ends, and yield the targets that are missed."""
    print("", _line(["`end` is set at a Bayes factor of", "false winners, %", "without the multiplier"]), sep="\n")
    print(_line(["--:"] * 3))
    for factor in (0.5, 0.9, 1.5, 3):
        ours, without = (holds.late_end(runs, seed, factor, is_penalised=each) for each in (True, False))
        print(_line([f"{factor:g}", f"**{100 * ours:.1f}**", f"{100 * without:.1f}"]), flush=True)
        if ours > _most_false(runs):
            yield f"a late end at {factor:g}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=10_000, help="with no effect; fewer in slow settings")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--only",
        default="",
        help="the settings whose metric, split, units and plan hold this text; or 'holds', or 'late end'",
    )
    options = parser.parse_args()
    if options.runs < 20:
        parser.error("--runs must be at least 20")

    print(f"Rivals, in order: {' / '.join(RULES[1:])}\n")
    heads = ["metric", "plan", "split", "units", "false winners, %", "rivals", "lift", "found, %", "rivals", "days"]
    print(_line([*heads, "rivals", "coverage, %"]), _line(["---"] * 3 + ["--:"] * 9), sep="\n")
    missed = []
    for setting in SETTINGS:
        name = f"{setting.metric} {setting.split} {setting.units} {setting.plan}"
        if options.only in name:
            runs = options.runs * 10 if setting == REFERENCE else options.runs // (5 if setting.draws_rows else 1)
            outcome = simulate(setting, runs, options.seed)
            print(_row(outcome), flush=True)
            if too_many_false(outcome) or too_few_found(outcome):
                missed.append(name)
    if options.only in "holds":
        missed += _holds(options.runs, options.seed)
    if options.only in "late end":
        missed += _late_ends(options.runs, options.seed)
    print(f"\n{time.process_time():.0f} s of CPU time.")
    print(f"Missed a target: {'; '.join(missed) or 'none'}.")
    return bool(missed)


if __name__ == "__main__":
    sys.exit(main())
