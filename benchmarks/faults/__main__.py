"""make faults: print the table "Traps and faults" of docs/evidence.md, and then each fault and each false alarm."""

import argparse
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from numpy.random import Generator

from benchmarks.calibration import holds
from benchmarks.faults import sound
from benchmarks.faults.injecting import FAULTS, LOOKS_LIKE_AN_EFFECT
from benchmarks.faults.rates import count_alarms, count_caught
from benchmarks.faults.reading import Project
from benchmarks.outlook import novelty
from benchmarks.tables import SEED, MarkdownTable, print_tables, with_progress
from benchmarks.traps import trials
from benchmarks.traps.rates import SOUND_WINS, TRAPS, count_held, count_shipped
from benchmarks.traps.restart import restarted

_QUICK_RUNS = 10_000
"""The runs of the cases that need only the decision rule, and no rows."""

Rows = list[list[object]]


def _row(case: str, error: str, wrong: int, runs: int) -> list[object]:
    return [case, error, f"{wrong:,} of {runs:,} ({wrong / max(runs, 1):.0%})"]


def _names(checks: Counter[str]) -> str:
    return ", ".join(f"`{check}` {count}" for check, count in checks.most_common())


def _traps(runs: int, seed: int) -> Rows:
    rows = [_row(name, "ships", count_shipped(TRAPS[name], runs, seed), runs) for name in with_progress(TRAPS)]
    _, (_, lifts, harms), *_ = holds.cases(_QUICK_RUNS, seed)
    shipped = int(holds.decide(lifts, harms, {}, seed).ships.sum())
    rows.insert(1, _row("A 15% gain harms one guardrail of five", "ships", shipped, _QUICK_RUNS))
    shipped = sum(nights[-1].verdict == "ship" for nights in restarted(np.random.default_rng(seed), runs))
    return [*rows, _row("A restart after a bug in the challenger", "ships", shipped, runs)]


def _faults(shops: int, seed: int) -> tuple[Rows, MarkdownTable]:
    changed, caught = count_caught(shops, seed)
    cases = {
        f"{len(FAULTS)} kinds of broken export": FAULTS,
        "One variant loses 20% to 80% of its rows, throughout or in part": (LOOKS_LIKE_AN_EFFECT,),
    }
    rows = [
        _row(
            name,
            "is missed",
            sum(changed[each] - caught[each] for each in faults),
            sum(map(changed.__getitem__, faults)),
        )
        for name, faults in cases.items()
    ]
    detail = [
        [fault.__name__.replace("_", " "), shops, changed[fault], caught[fault]]
        for fault in (*FAULTS, LOOKS_LIKE_AN_EFFECT)
    ]
    return rows, MarkdownTable("Each fault", ("fault", "injected", "changed the verdict", "caught"), detail)


def _sound_data(options: argparse.Namespace) -> tuple[Rows, MarkdownTable]:
    kinds: dict[str, Callable[[Generator], Project]] = {"small": sound.small, "lopsided": sound.lopsided}
    kinds["demo"] = sound.demo_shop
    kinds |= {"baskets": partial(sound.baskets, options.baskets)} if options.baskets else {}
    kinds |= {"globox": partial(sound.globox, options.globox)} if options.globox else {}
    found = {name: count_alarms(kinds[name], options.experiments, options.seed) for name in with_progress(kinds)}
    total = len(found) * options.experiments
    rows = [
        _row("Sound data, read every night", "is ever voided", sum(each.voided for each in found.values()), total),
        _row("The same", "is ever warned", sum(each.warned for each in found.values()), total),
    ]
    # These two checks run only on data of a special shape, so each has sound data of its own.
    for check, case, make in (
        ("other_rows", "A real gain, with page views in the same source", sound.with_page_views),
        ("uneven_exclusion", "A 90/10 split, with up to 1% of units in both variants", sound.with_units_in_both),
    ):
        alarms = found[case] = count_alarms(make, options.runs, options.seed)
        rows.append(_row(case, f"raises `{check}`", alarms.raised_by[check], alarms.tested_by[check]))
    detail = [
        [name, each.experiments, each.voided, each.warned, _names(each.raised_by)] for name, each in found.items()
    ]
    return rows, MarkdownTable("Each kind of sound data", ("data", "experiments", "voided", "warned", "by"), detail)


def _sound_wins(options: argparse.Namespace) -> tuple[Rows, MarkdownTable]:
    kinds, runs = dict(SOUND_WINS), options.runs // 2
    kinds |= {"baskets": partial(trials.baskets, options.baskets)} if options.baskets else {}
    kinds |= {"globox": partial(trials.globox, options.globox)} if options.globox else {}
    found = {name: count_held(kinds[name], runs, options.seed) for name in with_progress(kinds)}
    row = _row(
        "A real, lasting gain", "is ever held as a fault", sum(each[0] for each in found.values()), runs * len(found)
    )
    detail = [[name, runs, held, _names(checks), f"{wait:.1f}"] for name, (held, checks, wait) in found.items()]
    header = "data", "runs", "ever held", "by", "nights that a win waits for `novelty`"
    return [row], MarkdownTable("Each kind of real gain", header, detail)


def _wearing_off(runs: int, seed: int) -> MarkdownTable:
    held = {name: novelty.holds(course, runs, seed)[0] for name, course in novelty.COURSES.items()}
    rows = [[name, runs, f"{nights.any(0).mean():.0%}", f"{nights[-1].mean():.0%}"] for name, nights in held.items()]
    return MarkdownTable("The check `wearing_off`", ("effect", "runs", "ever held", "held at the end"), rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=120, help="of each trap; half as many of each kind of real gain")
    parser.add_argument("--shops", type=int, default=60, help="into each of which every fault is injected")
    parser.add_argument("--experiments", type=int, default=30, help="on each kind of sound data")
    parser.add_argument("--baskets", type=Path, help="a Parquet file of grocery baskets: household, ts, amount")
    parser.add_argument("--globox", type=Path, help="the folder of GloBox's three tables")
    parser.add_argument("--seed", type=int, default=SEED)
    options = parser.parse_args()
    if min(options.runs, options.shops, options.experiments) < 1:
        parser.error("--runs, --shops and --experiments must each be at least 1")
    if missing := [str(path) for path in (options.baskets, options.globox) if path and not path.exists()]:
        parser.error(f"not found: {', '.join(missing)}")
    rows = _traps(options.runs, options.seed)
    parts = _faults(options.shops, options.seed), _sound_wins(options), _sound_data(options)
    rows += [row for own_rows, _ in parts for row in own_rows]
    summary = MarkdownTable("Traps and faults", ("case", "the error", "how often"), rows)
    print_tables([summary, *(detail for _, detail in parts), _wearing_off(2 * options.runs, options.seed)])


if __name__ == "__main__":
    main()
