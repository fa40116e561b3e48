"""Kill a run at each step that touches the output folder, and check the folder after each death.

Run as a program, in the project's folder, so that each run is a fork of a process that has imported everything.
"""

import os
import shutil
import signal
import sys
from itertools import count
from pathlib import Path

from pipeline.aggregation import Aggregator
from pipeline.commands import run as nightly
from pipeline.config import load
from pipeline.history import disk
from tests.nights.shop import contents

DAY, OUT, START = "2026-03-05", Path("reports").absolute(), Path("start")
STEPS = {"os.rename", "os.mkdir", "os.remove", "os.rmdir", "os.chmod", "open"}


def finishes(config, fatal_step):
    """Run the night in a process that dies at that step, and say whether it got through."""
    if child := os.fork():
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert status in (0, -signal.SIGKILL)
        return status == 0
    steps = count()

    def watch(event, arguments):
        ours = event in ("os.remove", "os.rmdir") or (event in STEPS and str(arguments[0]).startswith(str(OUT)))
        if ours and next(steps) == fatal_step:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(watch)
    nightly.run(config, DAY, formats="csv")
    os._exit(0)


def aggregate_only_once():
    """The queries touch nothing in the output folder, so the forks can reuse their results."""
    aggregate, results = Aggregator.aggregate, []

    def remembered(*arguments):
        if not results:
            results.append(aggregate(*arguments))
        return results[0]

    Aggregator.aggregate = remembered


def main(swap):
    aggregate_only_once()
    if swap == "two renames":
        disk._exchange = lambda one, other: False
    config = load("abreport.toml")
    shutil.copytree(OUT, START)
    old = contents(OUT / DAY)
    nightly.run(config, DAY, formats="csv")
    new = contents(OUT / DAY)
    assert new != old
    for step in count():
        shutil.rmtree(OUT)
        shutil.copytree(START, OUT)
        if finishes(config, step):
            break
        assert contents(OUT / DAY) in (old, new) or (swap == "two renames" and not (OUT / DAY).exists())
        with disk.hold(OUT):
            assert contents(OUT / DAY) in (old, new)
        assert contents(OUT / "2026-03-04") == contents(START / "2026-03-04")
        assert list(contents(OUT / ".abreport")) in ([], ["lock"])
    print(step)


if __name__ == "__main__":
    main(sys.argv[1])
