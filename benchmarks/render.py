"""What it costs to render the demo's experiments as HTML and Markdown: python -m benchmarks.render"""

import sys
import time
from dataclasses import replace
from datetime import date
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import pipeline
from pipeline.commands import demo
from pipeline.model.results import Night

LIMIT = 0.4
"""Seconds an experiment."""


def render(night: Night) -> tuple[float, dict[str, bytes]]:
    """CPU seconds and files. Each call compiles the templates afresh, and the first also pays for the imports."""
    start = time.process_time()
    from pipeline.report.pages import night_files

    files = night_files(night, ("html", "md", "csv"))
    return time.process_time() - start, files


def main() -> int:
    with TemporaryDirectory() as folder:
        as_of = demo.write(Path(folder), date(2026, 3, 28))
        night = pipeline.run(Path(folder, "abreport.toml"), as_of, formats="json")
    fullest = max(night.experiments, key=lambda experiment: len(experiment.results))
    worst = 0.0
    print("experiments  CPU s  s each  largest page")
    for count in (1, 30, 100):
        copies = tuple(replace(fullest, name=f"copy_{number}") for number in range(count))
        runs = [render(replace(night, experiments=copies)) for _ in range(1 if count == 1 else 3)]
        seconds = median(seconds for seconds, _ in runs)
        largest = max(len(content) for name, content in runs[0][1].items() if name.endswith(".html"))
        print(f"{count:11}  {seconds:5.2f}  {seconds / count:6.3f}  {largest / 1000:9.0f} KB")
        worst = max(worst, seconds / count)
    return worst > LIMIT


if __name__ == "__main__":
    sys.exit(main())
