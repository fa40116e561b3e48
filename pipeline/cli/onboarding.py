"""The commands that set up a project: `init`, `check`, `demo` and `schema`."""

import shlex
import sys
from contextlib import ExitStack
from datetime import timedelta
from pathlib import Path
from typing import Annotated

import typer

from pipeline.cli.options import DEFAULT_CONFIG, AsOf, ConfigFile, option, source_keys
from pipeline.cli.progress import progress
from pipeline.model.errors import DataError

_SETTINGS = ("time_format", "timezone", "decimal", "delimiter", "encoding")

Files = Annotated[list[str], typer.Argument(metavar="FILE...", help="Data files, folders, quoted globs or URLs.")]
Target = Annotated[Path, typer.Option("--config", metavar="FILE", help="The config to write.")]
Unit = Annotated[str | None, option("COLUMN", "The id that was randomised.")]
Variant = Annotated[str | None, option("COLUMN", "The column of variants.")]
Control = Annotated[list[str] | None, option("VARIANT", "The control, or EXPERIMENT=VARIANT. It can be repeated.")]
Primary = Annotated[list[str] | None, option("METRIC", "The metric that decides.")]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help=f"For every source, one of {', '.join(_SETTINGS)}."),
]


def init(
    files: Files,
    config: Target = DEFAULT_CONFIG,
    unit: Unit = None,
    variant: Variant = None,
    control: Control = None,
    primary: Primary = None,
    settings: Settings = None,
) -> None:
    """Look at data files and write a first abreport.toml. It asks where the data does not say."""
    from pipeline.commands import init as command
    from pipeline.commands.init.answers import InitAnswers, OpenQuestion
    from pipeline.commands.init.terminal import print_draft, prompt

    keys, spinner = source_keys(settings, _SETTINGS), ExitStack()

    def ask(question: OpenQuestion) -> str:
        spinner.close()
        return prompt(question)

    has_terminal = sys.stdin and sys.stdin.isatty() and sys.stdout.isatty()
    answers = InitAnswers(unit, variant, control or [], primary or [], ask if has_terminal else None)
    try:
        with spinner:
            draft, last_day = command.init(files, config, answers, keys, spinner.enter_context(progress()))
    except DataError as error:
        # There is no config yet in which to put the key that the message asks for.
        asked = [key for key in _SETTINGS if f"{key} =" in str(error) or f"set {key}" in str(error)]
        raise DataError(f"{error} For init, write that as --set {asked[0]}=VALUE.") if asked else error from None
    options = f" --config {shlex.quote(str(config))}" if config != DEFAULT_CONFIG else ""
    if last_day:
        options += f" --as-of {last_day}"
    print_draft(draft, f"Wrote {config}. Next:", f"abreport check{options}", f"abreport run{options}")


def check(config: ConfigFile = DEFAULT_CONFIG, as_of: AsOf = None) -> None:
    """Hold the config against the data, and say what was found."""
    from pipeline.commands import check as command

    with progress() as step:
        sections = command.check(config, as_of, step)
    command.print_findings(sections)
    raise typer.Exit(any(finding.level == "error" for findings in sections.values() for finding in findings))


Folder = Annotated[Path, typer.Argument(metavar="[DIR]", help="A new or empty folder, or an earlier demo's.")]

_EARLIER_WEEKS = (3, 2, 1)
"""The demo also runs the nights this many weeks before its last day, so that its archive shows a history."""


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


def schema() -> None:
    """Print the config's JSON Schema, for editors."""
    from pipeline.commands.schema import schema_text

    print(schema_text())
