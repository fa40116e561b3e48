"""Progress, logging and signal handling for long commands: a spinner in a terminal, and timestamped lines without."""

import logging
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext

import typer

from pipeline.model.errors import AbreportError

log = logging.getLogger("abreport")

signals: list[int] = []
"""The numbers of the SIGINT and SIGTERM signals received so far."""


@contextmanager
def progress() -> Iterator[Callable[[str], None]]:
    """Yield a function that shows the current step beside the elapsed time. Without a terminal it shows nothing."""
    with _spinner() if sys.stderr.isatty() else nullcontext(lambda step: None) as show:

        def start(step: str) -> None:
            # A library may have reported the interrupt as a data error. Raise it again before that is stored.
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
    """Logs warnings and errors to stderr and the rest to stdout, so that `>/dev/null` in a crontab keeps only them."""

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
    """Log to the console, turn an AbreportError into its exit status, and exit cleanly on Ctrl-C or SIGTERM."""
    handler = _Lines()
    before = {number: signal.signal(number, _stop) for number in (signal.SIGINT, signal.SIGTERM)}
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        yield
    except BaseException as error:
        # DuckDB replaces KeyboardInterrupt with its own error, so only `signals` shows that there was a signal.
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
    # DuckDB must be told to stop its query. The module is looked up, since a signal handler should not import.
    if interrupt := getattr(sys.modules.get("pipeline.engines.duck"), "interrupt", None):
        interrupt()
    raise KeyboardInterrupt
