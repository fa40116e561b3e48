"""Infers the format in which a column writes its values, or names the value that fits no format."""

from dataclasses import dataclass, replace
from functools import cache

from pipeline.model.errors import DataError
from pipeline.sources.session import Rows, Session
from pipeline.sources.typing.fields import Field
from pipeline.sources.typing.mentions import Use
from pipeline.sources.typing.value_formats import CandidateFormats, FormatCatalog, ValueFormat


class AmbiguousFormat(Exception):
    """A sample fits several formats, so only later values can decide between them."""

    def __init__(self, candidates: CandidateFormats) -> None:
        self.candidates = candidates


class MisfitError(DataError):
    """A value fits no format, so more rows cannot make the column readable."""


@dataclass(frozen=True)
class FormatInference:
    session: Session
    rows: Rows
    field: Field
    relation: str
    column: str
    """The table and column that hold the field's values."""
    has_all_values: bool
    """Whether that table holds all of the field's values, and not a sample."""

    def infer(self, formats: FormatCatalog, use: Use) -> ValueFormat | None:
        """Return the first format that fits, or None if the column is to stay as it is."""
        examples = cache(lambda: [row[0] for row in self.session.fetch("examples", inference=self)])
        misfits: list[tuple[int, str, ValueFormat]] = []
        is_in_doubt = False
        for candidates in formats.to_try(self.field, use, examples):
            first_misfits = {value_format: self._first_misfit(value_format) for value_format in candidates}
            misfits += [(*misfit, value_format) for value_format, misfit in first_misfits.items() if misfit]
            fitting = tuple(value_format for value_format, misfit in first_misfits.items() if not misfit)
            if fitting and not (doubt := self._ambiguity(fitting)):
                return replace(fitting[0], is_provisional=is_in_doubt or len(fitting) > 1)
            is_in_doubt |= bool(fitting)
            if fitting and doubt and use != "any":
                raise doubt
        if use == "any":
            return None
        # The format that read furthest is the one that the column was meant to have.
        place, value, value_format = max(misfits, key=lambda misfit: misfit[0])
        if place and any(self._reads(other, value) for *_, other in misfits):
            raise self._fault(value, "is not written like the values before it. Write them all one way.")
        stated = formats.source.time_format
        fixes = {"id": "", "time": f' Its time_format is "{stated}".' if stated else " If it is one, set time_format."}
        fix = fixes.get(use, " Mend it, or leave the cell empty.")
        raise self._fault(value, f"is not {value_format.means}.{fix}", kind=MisfitError)

    def _first_misfit(self, value_format: ValueFormat) -> tuple[int, str] | None:
        misfit = (
            self.session.fetch("first_misfit", inference=self, value_format=value_format) if value_format.means else []
        )
        return (misfit[0][0], misfit[0][1]) if misfit else None

    def _reads(self, value_format: ValueFormat, value: str) -> bool:
        return not self.session.fetch("misread", value_format=value_format, text=value)[0][0]

    def _ambiguity(self, fitting: CandidateFormats) -> DataError | None:
        """Return an error if formats that fit every value disagree on one, or if the times need a `timezone`."""
        if len(fitting) > 1 and not self.has_all_values:
            raise AmbiguousFormat(fitting)
        for candidate in fitting[1:]:
            for value, one, other in self.session.fetch(
                "first_difference", inference=self, candidates=(fitting[0], candidate)
            ):
                settings = fitting[0].setting, candidate.setting
                return self._fault(
                    value,
                    f"could be {one.removesuffix('.0')} or {other.removesuffix('.0')}, and no other value tells which. "
                    f"Give the source {settings[0]} for the first, or {settings[1]}.",
                    public=f"can be read in two ways. Give the source {settings[0]} or {settings[1]}.",
                )
        if fitting[0].needs_zone:
            return DataError(
                f"{self.rows.origin}: column {self.field.name!r} mixes times with and without an offset. "
                'Give the source the zone of the latter, such as timezone = "UTC".'
            )
        return None

    def _fault(self, value: str, which: str, public: str | None = None, kind: type[DataError] = DataError) -> DataError:
        place = f"{self.rows.place(self.field.path, value)}: column {self.field.name!r}"
        shown = value if len(value) <= 80 else value[:80] + "…"
        return kind(f"{place} has {shown!r}, which {which}", public=f"{place} has a value that {public or which}")
