"""What went wrong on a night, in full: for the log and the alert, and never for a page or results.json."""

import traceback
from dataclasses import dataclass
from typing import Literal, Self

from pipeline.model.errors import AbreportError

Cost = Literal["result", "rerun", "metric", "page", "template"]


@dataclass(frozen=True, kw_only=True)
class Fault:
    cost: Cost
    """What was lost. result: the experiment has the verdict `error`. rerun: its stored numbers stay in place of new
    ones. metric: one secondary metric. page: a page, or part of one. template: the project's own look."""
    experiment: str | None = None
    summary: str
    """One sentence that says what was lost. It holds nothing private."""
    detail: str
    """The cause and the fix, or a bug's traceback. It may hold raw cells, ids and paths."""

    @classmethod
    def of(cls, error: Exception, cost: Cost, summary: str, experiment: str | None = None) -> Self:
        if isinstance(error, AbreportError):
            detail = str(error)
        else:
            detail = f"This is a bug in abreport.\n{''.join(traceback.format_exception(error)).rstrip()}"
        return cls(cost=cost, experiment=experiment, summary=summary, detail=detail)

    def __str__(self) -> str:
        return f"{self.summary} {self.detail}"
