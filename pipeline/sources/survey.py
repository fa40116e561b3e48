"""Find how a column of text spells its values, or say which value fits no spelling."""

from dataclasses import dataclass
from functools import cache

from pipeline.model.errors import DataError
from pipeline.sources.fields import Field
from pipeline.sources.rows import Rows
from pipeline.sources.session import Session
from pipeline.sources.spellings import Rivals, Spelling, Spellings
from pipeline.sources.syntax import Use
from pipeline.sql_rendering import render


class Unsettled(Exception):
    """A sample fits several spellings, so only later values can tell."""

    def __init__(self, rivals: Rivals) -> None:
        self.rivals = rivals


@dataclass(frozen=True)
class Survey:
    session: Session
    rows: Rows
    field: Field
    relation: str
    column: str
    """The table and column that hold the field's values."""
    whole: bool
    """They are all of its values, not a sample."""

    def spelling(self, spellings: Spellings, use: Use) -> Spelling | None:
        """The first spelling that fits. None where typed text is to stay as it is."""
        examples = cache(lambda: [row[0] for row in self.session.fetch("examples", survey=self)])
        misfits: list[tuple[int, str, Spelling]] = []
        for rivals in spellings.to_try(self.field, use, examples):
            found = {spelling: self._first_misfit(spelling) for spelling in rivals}
            misfits += [(*misfit, spelling) for spelling, misfit in found.items() if misfit]
            fitting = tuple(spelling for spelling, misfit in found.items() if not misfit)
            if fitting and not (doubt := self._doubt(fitting)):
                return fitting[0]
            if fitting and use != "any":
                raise DataError(doubt)
        if use == "any":
            return None
        # The spelling that read furthest is the one that the column was meant to have.
        place, value, spelling = max(misfits, key=lambda misfit: misfit[0])
        if place and any(not self._misread(other, value) for *_, other in misfits):
            raise DataError(
                f"{self._at(value)}, which is not written like the values before it. Write them all one way."
            )
        stated = spellings.source.time_format
        fixes = {"id": "", "time": f' Its time_format is "{stated}".' if stated else " If it is one, set time_format."}
        fix = fixes.get(use, " Mend it, or leave the cell empty.")
        raise DataError(f"{self._at(value)}, which is not {spelling.means}.{fix}")

    def _first_misfit(self, spelling: Spelling) -> tuple[int, str] | None:
        found = self.session.fetch("first_misfit", survey=self, spelling=spelling) if spelling.means else []
        return (found[0][0], found[0][1]) if found else None

    def _misread(self, spelling: Spelling, value: str) -> bool:
        query = render("sources/misread", spelling=spelling, text=value)
        return bool(self.session.connection.execute(query).fetchall()[0][0])

    def _doubt(self, fitting: Rivals) -> str | None:
        """Why spellings that fit every value still leave the meaning open."""
        if len(fitting) > 1 and not self.whole:
            raise Unsettled(fitting)
        for rival in fitting[1:]:
            for value, one, other in self.session.fetch("first_difference", survey=self, rivals=(fitting[0], rival)):
                return (
                    f"{self._at(value)}, which could be {one.removesuffix('.0')} or {other.removesuffix('.0')}, and no "
                    f"other value tells which. Give the source {fitting[0].setting} for the first, or {rival.setting}."
                )
        if fitting[0].needs_zone:
            return (
                f"{self.rows.origin}: column {self.field.name!r} mixes times with and without an offset. "
                'Give the source the zone of the latter, such as timezone = "UTC".'
            )
        return None

    def _at(self, value: str) -> str:
        shown = value if len(value) <= 80 else value[:80] + "…"
        return f"{self.rows.place(self.field.path, value)}: column {self.field.name!r} has {shown!r}"
