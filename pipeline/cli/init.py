"""abreport init"""

import shlex
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from pipeline.cli.options import DEFAULT_CONFIG, source_keys
from pipeline.cli.progress import progress
from pipeline.model.errors import DataError

_SETTINGS = ("time_format", "timezone", "decimal", "delimiter", "encoding")

Files = Annotated[list[str], typer.Argument(metavar="FILE...", help="Data files, folders, quoted globs or URLs.")]
Target = Annotated[Path, typer.Option("--config", metavar="FILE", help="The config to write.")]
Unit = Annotated[str | None, typer.Option(metavar="COLUMN", help="The id that was randomised.")]
Variant = Annotated[str | None, typer.Option(metavar="COLUMN", help="The column of variants.")]
Control = Annotated[
    list[str] | None, typer.Option(metavar="VARIANT", help="The control, or EXPERIMENT=VARIANT. It can be repeated.")
]
Primary = Annotated[list[str] | None, typer.Option(metavar="METRIC", help="The metric that decides.")]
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
    from pipeline.commands.init.answers import Answers, OpenQuestion
    from pipeline.commands.init.terminal import print_draft, prompt

    keys, spinner = source_keys(settings, _SETTINGS), ExitStack()

    def ask(question: OpenQuestion) -> str:
        spinner.close()
        return prompt(question)

    has_terminal = sys.stdin and sys.stdin.isatty() and sys.stdout.isatty()
    answers = Answers(unit, variant, control or [], primary or [], ask if has_terminal else None)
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
