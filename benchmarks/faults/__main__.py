"""python -m benchmarks.faults: how often do the health checks catch a broken export, and how often cry wolf?"""

import argparse
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from numpy.random import Generator

from benchmarks.faults import shops, sound
from benchmarks.faults.injecting import FAULTS, LOOKS_LIKE_AN_EFFECT
from benchmarks.faults.reading import DATA_CHECKS, Project, print_row, read, with_and_without_checks
from pipeline.model.results import Check, ExperimentResult


def _findings(result: ExperimentResult) -> list[Check]:
    return [check for check in result.health if check.status != "ok" and check.check in DATA_CHECKS]


def _print_injected(runs: int, seed: int, verbose: bool) -> None:
    faults = (*FAULTS, LOOKS_LIKE_AN_EFFECT)
    changed, caught = np.zeros((2, len(faults)), int)
    for run in range(runs):
        random = np.random.default_rng([seed, run])
        shop = shops.Shop(
            visitors=int(random.integers(8_000, 30_000)),
            days=14,
            lifts=(random.choice([0, 0.2]),) * 3,
            harm=random.choice([0, 0.35]),
            primary=str(random.choice(["bought", "orders", "revenue", "revenue"])),
            **shops.any_calendar(random),
        )
        project = shops.simulate(shop, random)
        _, right = with_and_without_checks(project)
        for number, fault in enumerate(faults):
            checked, unchecked = with_and_without_checks(fault(project, random))
            if unchecked.verdict != right.verdict:
                is_named = _findings(checked) or any(each.check == "stale_source" for each in _raised(checked))
                is_caught = checked.verdict not in ("ship", "keep_control") and bool(is_named)
                changed[number] += 1
                caught[number] += is_caught
                if verbose and not is_caught and fault in FAULTS:
                    names = [check.check for check in _raised(checked)]
                    print(f"run {run}, {fault.__name__}: {checked.verdict}, not {right.verdict}; {names}", flush=True)
    print_row("fault", "injected", "changed the verdict", "no call, and named")
    for fault, *counts in zip(faults, changed, caught, strict=True):
        if fault is LOOKS_LIKE_AN_EFFECT:
            share = caught[:-1].sum() / max(changed[:-1].sum(), 1)
            print_row("all of these", runs * len(FAULTS), changed[:-1].sum(), f"{caught[:-1].sum()} ({share:.1%})")
        print_row(fault.__name__.replace("_", " "), runs, *counts)


def _raised(result: ExperimentResult) -> list[Check]:
    return [check for check in result.health if check.status != "ok"]


def _print_sound(name: str, make: Callable[[Generator], Project], experiments: int, seed: int, verbose: bool) -> None:
    """An experiment counts once if any of its nights has a finding."""
    done, run, worst, checks = 0, 0, Counter[str](), Counter[str]()
    while done < experiments:
        for test, nights in read(make(np.random.default_rng([seed, run]))).items():
            findings = {(each.status, each.check): (night, each) for night in nights for each in _findings(night)}
            worst.update({status for status, _ in findings})
            checks.update({check for _, check in findings})
            done += 1
            for night, finding in findings.values() if verbose else ():
                print(
                    f"run {run}, {test}, {night.as_of}: {finding.status} {finding.check}: {finding.message}", flush=True
                )
        run += 1
    print_row(
        name, done, worst["fail"], worst["warn"], ", ".join(f"`{check}` {n}" for check, n in checks.most_common())
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shops", type=int, default=60, help="into each of which every fault is injected")
    parser.add_argument("--experiments", type=int, default=60, help="on each kind of sound data")
    parser.add_argument("--only", nargs="*", help="kinds of sound data")
    parser.add_argument("--baskets", type=Path, help="a Parquet file of grocery baskets: household, ts, amount")
    parser.add_argument("--globox", type=Path, help="the folder of GloBox's three tables")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--verbose", action="store_true", help="print each miss and each false alarm")
    options = parser.parse_args()
    if options.shops:
        _print_injected(options.shops, options.seed, options.verbose)
    kinds: dict[str, Callable[[Generator], Project]] = {"small": sound.small, "lopsided": sound.lopsided}
    kinds["demo"] = sound.demo_shop
    kinds |= {"baskets": partial(sound.baskets, options.baskets)} if options.baskets else {}
    kinds |= {"globox": partial(sound.globox, options.globox)} if options.globox else {}
    if options.experiments:
        print_row("sound data", "experiments", "failed", "warned", "by")
        for name in options.only or kinds:
            _print_sound(name, kinds[name], options.experiments, options.seed, options.verbose)


if __name__ == "__main__":
    main()
