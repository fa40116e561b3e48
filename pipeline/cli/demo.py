"""abreport demo"""

import shlex
from datetime import timedelta
from pathlib import Path
from typing import Annotated

import typer

from pipeline.cli.options import AsOf
from pipeline.cli.progress import progress

Folder = Annotated[Path, typer.Argument(metavar="[DIR]", help="A new or empty folder, or an earlier demo's.")]

_EARLIER_WEEKS = (3, 2, 1)
"""A night is run in each of these weeks, so that the archive has stories to tell."""


def demo(folder: Folder = Path("demo"), as_of: AsOf = None) -> None:
    """Write a sample project, a simulated shop, and run it."""
    from pipeline.commands import run
    from pipeline.commands.demo import write

    with progress() as step:
        step("Simulating a shop")
        last_day = write(folder, as_of)
        if not (folder / "reports").exists():
            for weeks in _EARLIER_WEEKS:
                run.run(folder / "abreport.toml", last_day - timedelta(weeks=weeks), formats="html", progress=step)
        night = run.run(folder / "abreport.toml", as_of or last_day, progress=step)
    run.print_digest(night)
    print(
        f"\nOpen the digest:  {(folder.resolve() / 'reports' / str(night.as_of) / 'index.html').as_uri()}\n"
        f"And the archive:  {(folder.resolve() / 'reports' / 'index.html').as_uri()}\n"
        f"The true effects are stated in {folder / 'abreport.toml'}. Then try:\n\n"
        f"  cd {shlex.quote(str(folder))}\n"
        f"  abreport check --as-of {last_day}                   # what the data holds\n"
        f"  abreport send --as-of {last_day} --dry-run          # the mail, as a file\n"
        f"  abreport run --as-of {last_day} --since {last_day - timedelta(6)}  # how the verdicts came about\n\n"
        "To start on your own data:  abreport init FILE..."
    )
    raise typer.Exit(any(experiment.verdict == "error" for experiment in night.experiments))
