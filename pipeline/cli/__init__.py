"""The command line, a thin layer of options and exit statuses over `pipeline.commands`.

Each command imports the library inside its function, so that `--help` and completion stay quick.
"""

import atexit
import gc
import os
import sys
from typing import Annotated

import typer

from pipeline import __version__
from pipeline.cli import design, exploration, nightly, onboarding
from pipeline.model.errors import AbreportError

COMMANDS = (
    *(nightly.run, nightly.send, nightly.decide, nightly.export, exploration.ask, exploration.compare),
    *(onboarding.init, onboarding.check, exploration.sql, design.plan, design.audit, design.learn),
    *(onboarding.demo, onboarding.schema),
)

app = typer.Typer(
    help="Turn raw events into A/B test decisions.",
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        print(f"abreport {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version and exit.")
    ] = False,
) -> None:
    pass


for _command in COMMANDS:
    app.command()(_command)


def main() -> None:
    # A command is short and makes few reference cycles, and garbage collection would take a fifth of a small run.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    # The matrices are tiny, and the idle threads of numpy's and scipy's BLAS would spin on the cores that SQL needs.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        app(prog_name="abreport")
    except (AbreportError, OSError) as error:
        print(f"abreport: {error}", file=sys.stderr)
        sys.exit(error.exit_status if isinstance(error, AbreportError) else 1)
