"""The errors that a user can mend, which are shown without a traceback, and the record of a night's faults."""

import re
import traceback
from dataclasses import dataclass
from typing import Literal, Self

_ABSOLUTE_FOLDERS = re.compile(r"""(?<![^\s'"(\[=])(?:/|[A-Z]:\\)(?:[^\s/\\'"]+(?: [^\s/\\'".]+){0,2}[/\\])+""")


class AbreportError(Exception):
    """A fault whose message names the cause and the fix."""

    exit_status = 1

    def __init__(self, message: str, *, public: str | None = None) -> None:
        super().__init__(message)
        self.public = _ABSOLUTE_FOLDERS.sub("…/", message if public is None else public)
        """The message for pages and results.json: without raw cells, ids or absolute paths. Neither holds a secret."""

    @classmethod
    def hiding(cls, message: str, *private: str) -> Self:
        """Make an error whose public message has "…" in place of each private text."""
        public = message
        for text in filter(None, private):
            public = public.replace(text, "…")
        return cls(message, public=public)

    @classmethod
    def quoting(cls, what: str, said: str) -> Self:
        """Make an error that quotes another program's message. That may hold anything, so it is not made public."""
        return cls(f"{what}: {said}", public=f"{what}. The log of the run says why.")

    def within(self, place: str) -> Self:
        """Return the same error, with the name of where it happened before its messages."""
        return type(self)(f"{place}: {self}", public=f"{place}: {self.public}")


class ConfigError(AbreportError):
    """The config or the call is wrong, and no data had to be read to see it."""

    exit_status = 2


class DataError(AbreportError):
    """Data could not be read, or does not fit the config."""


class StageError(Exception):
    """The cached stage is damaged or cannot be written. The work is then done again without the cache."""


class TooLargeError(DataError):
    """The work does not fit in memory, even by spilling."""


Cost = Literal["result", "rerun", "metric", "page", "template", "config"]


@dataclass(frozen=True, kw_only=True)
class Fault:
    """A failure during a night, in full. It goes to the log and the alert, and never to a page or results.json."""

    cost: Cost
    """What was lost. result: the experiment has the verdict `error`. rerun: its stored numbers stay in place of new
    ones. metric: a secondary metric or a segment. page: all or part of one. template: the project's own look.
    config: a part of the config that no open experiment needs, or the search for new flags."""
    experiment: str | None = None
    summary: str
    """One sentence that says what was lost. It holds nothing private."""
    detail: str
    """The cause and the fix, or a bug's traceback. It may hold raw cells, ids and paths."""

    @classmethod
    def of(cls, error: Exception, cost: Cost, summary: str, experiment: str | None = None) -> Self:
        detail = str(error if isinstance(error, AbreportError) else bug(error))
        return cls(cost=cost, experiment=experiment, summary=summary, detail=detail)

    def __str__(self) -> str:
        return f"{self.summary} {self.detail}"


def bug(error: Exception, *, with_message: bool = True) -> AbreportError:
    """Wrap an unexpected exception in an error whose private message is the traceback."""
    if with_message:
        lines = traceback.format_exception(error)
    else:
        lines = [*traceback.format_tb(error.__traceback__), type(error).__name__]
    return AbreportError(
        f"This is a bug in abreport.\n{''.join(lines).rstrip()}",
        public="A bug in abreport stopped its analysis. The log and the alert have the detail.",
    )
