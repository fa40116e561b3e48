"""What a long command shows while it works: a spinner in a terminal, and timestamped lines without one."""

import logging
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import typer

from pipeline.errors import AbreportError

log = logging.getLogger("abreport")


@contextmanager
def progress() -> Iterator[Callable[[str], None]]:
    """Give a function that shows the step it is told, with the time spent so far. Without a terminal it is silent."""
    if not sys.stderr.isatty():
        yield lambda step: None
        return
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
    """Log what happens, end on a fault with its status, and on SIGTERM clean up as on Ctrl-C."""
    stopped = False

    def stop(*_: object) -> None:
        nonlocal stopped
        stopped = True
        raise KeyboardInterrupt

    handler, before = _Lines(), signal.signal(signal.SIGTERM, stop)
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        yield
    except AbreportError as error:
        log.error("%s", error)
        raise typer.Exit(error.exit_status) from None
    except BaseException as error:
        if not was_interrupted(error):
            raise
        log.error("Stopped before the end. Every stored night is whole; run again to finish.")
        raise typer.Exit(128 + (signal.SIGTERM if stopped else signal.SIGINT)) from None
    finally:
        log.removeHandler(handler)
        signal.signal(signal.SIGTERM, before)


def was_interrupted(error: BaseException | None) -> bool:
    """DuckDB answers an interrupt during a query with an error of its own, which has the interrupt as its cause."""
    return error is not None and (isinstance(error, KeyboardInterrupt) or was_interrupted(error.__context__))
