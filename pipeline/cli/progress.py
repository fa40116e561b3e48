"""What a long command shows while it works: a spinner in a terminal, and timestamped lines without one."""

import logging
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext

import typer

from pipeline.model.errors import AbreportError

log = logging.getLogger("abreport")

signals: list[int] = []
"""Those that have asked the command to stop."""


@contextmanager
def progress() -> Iterator[Callable[[str], None]]:
    """Give a function that shows the step it is told, with the time spent so far. Without a terminal it is silent."""
    with _spinner() if sys.stderr.isatty() else nullcontext(lambda step: None) as show:

        def start(step: str) -> None:
            # Where a library took the interrupt for a fault of the data, that must not be stored as the night's result.
            if signals:
                raise KeyboardInterrupt
            show(step)

        yield start


@contextmanager
def _spinner() -> Iterator[Callable[[str], None]]:
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = SpinnerColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
        task = bar.add_task("Starting", total=None)
        yield lambda step: bar.update(task, description=step)


class _Lines(logging.Handler):
    """Trouble goes to stderr and the rest to stdout, so that `>/dev/null` in a crontab leaves only trouble."""

    def emit(self, record: logging.LogRecord) -> None:
        trouble = record.levelno >= logging.WARNING
        stream = sys.stderr if trouble else sys.stdout
        stamp = "" if stream.isatty() else logging.Formatter().formatTime(record, "%Y-%m-%dT%H:%M:%S%z ")
        level = f"{record.levelname.lower()}: " if trouble else ""
        try:
            print(f"{stamp}{level}{record.getMessage()}", file=stream, flush=True)
        except (OSError, UnicodeError):
            # A full log disk or a closed pipe must not cost the night or its mail.
            return


@contextmanager
def unattended() -> Iterator[None]:
    """Log what happens, end on a fault with its status, and on Ctrl-C or SIGTERM clean up before ending."""
    handler = _Lines()
    before = {number: signal.signal(number, _stop) for number in (signal.SIGINT, signal.SIGTERM)}
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        yield
    except BaseException as error:
        # DuckDB swaps the KeyboardInterrupt for an error of its own, so the error does not tell of the signal.
        if signals:
            log.error("Stopped before the end. Every stored night is whole; run again to finish.")
            raise typer.Exit(128 + signals[0]) from None
        if not isinstance(error, AbreportError):
            raise
        log.error("%s", error)
        raise typer.Exit(error.exit_status) from None
    finally:
        signals.clear()
        log.removeHandler(handler)
        for number, earlier in before.items():
            signal.signal(number, earlier)


def _stop(number: int, _: object) -> None:
    signals.append(number)
    # DuckDB would finish a query that is under way. It is looked up, as a handler is no place to start an import.
    if interrupt := getattr(sys.modules.get("pipeline.engines.duck"), "interrupt", None):
        interrupt()
    raise KeyboardInterrupt
