"""What went wrong on a night, in full: for the log and the alert, and never for a page or results.json."""

import traceback
from dataclasses import dataclass
from typing import Literal, Self

from pipeline.model.errors import AbreportError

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
