"""A night's context: the files that its pages can link to, and what the night before said."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path

from pipeline.model.page_names import page_name
from pipeline.model.results import ExperimentResult
from pipeline.report.announcements import Announcement, announcement


@dataclass(frozen=True, kw_only=True)
class Links:
    """Paths relative to the night's folder. A path is given only where its file exists."""

    archive: str | None = None
    previous: str | None = None
    """The digest of the night before."""
    previous_pages: Mapping[str, str] = field(default_factory=dict)
    """Each experiment's latest earlier page, by the experiment's name."""
    csv: str | None = None


@dataclass(frozen=True, kw_only=True)
class Surroundings:
    root: Path
    """The output folder."""
    previous: date | None
    latest: Mapping[str, tuple[date, ExperimentResult]]
    """Each experiment's latest earlier night, and its result there."""
    left: Sequence[ExperimentResult]
    """The experiments that were open on the night before, and are no longer in the config."""

    def links(self, extension: str, formats: Collection[str]) -> Links:
        """Return the links for pages with this extension. They lead to the same format where it exists."""

        def href(day: date, page: str) -> str | None:
            paths = (f"{day}/{page}.{each}" for each in (extension, "html", "md"))
            return next((f"../{path}" for path in paths if (self.root / path).is_file()), None)

        pages = {name: href(day, page_name(result)) for name, (day, result) in self.latest.items()}
        return Links(
            archive="../index.html" if "html" in formats or (self.root / "index.html").is_file() else None,
            previous=href(self.previous, "index") if self.previous else None,
            previous_pages={name: page for name, page in pages.items() if page},
            csv="results.csv" if "csv" in formats else None,
        )

    @property
    def earlier(self) -> dict[str, Announcement]:
        return {name: _announced(result) for name, (_, result) in self.latest.items()}

    @property
    def gone(self) -> list[Announcement]:
        return [_announced(result) for result in self.left]


def _announced(result: ExperimentResult) -> Announcement:
    # An earlier release worded its results differently, so today's headline for its night would be a false quote.
    is_reworded = result.record and result.record.is_rebuilt
    return replace(announcement(result), headline=None, out=None) if is_reworded else announcement(result)
