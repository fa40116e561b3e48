"""The files of a report, by their paths within its folder."""

from collections.abc import Collection, Iterable, Mapping
from datetime import date
from typing import TYPE_CHECKING, Any

from pipeline.model.results import ExperimentResult, Night
from pipeline.report import abridging
from pipeline.report.archive import archive
from pipeline.report.blocks import Figure, Table, flattened
from pipeline.report.csv_file import csv_bytes
from pipeline.report.digest import Entry, digest, entry
from pipeline.report.environment import Templates
from pipeline.report.names import page_name
from pipeline.report.sections import sections

if TYPE_CHECKING:
    from pipeline.config.project import Config

__all__ = ["archive_page", "experiment_files", "night_files", "page_name"]

_LARGEST_PAGE = 500_000


def night_files(night: Night, formats: Collection[str], config: "Config | None" = None) -> dict[str, bytes]:
    """The digest, each experiment's page and results.csv, in those of csv, html and md that are asked for."""
    files = {"results.csv": csv_bytes(night.experiments)} if "csv" in formats else {}
    if extensions := _extensions(formats):
        templates, view = Templates(config), digest(night)
        for extension in extensions:
            files[f"index.{extension}"] = _file(templates, f"digest.{extension}", digest=view, linked=True)
        for each in view.entries:
            files |= _page(templates, each, extensions, night.as_of)
    return files


def experiment_files(
    experiment: ExperimentResult, formats: Collection[str], config: "Config | None" = None
) -> dict[str, bytes]:
    """A page that stands alone, and its results.csv."""
    files = {"results.csv": csv_bytes([experiment])} if "csv" in formats else {}
    return files | _page(Templates(config), entry(experiment), _extensions(formats), None)


def archive_page(
    nights: Iterable[Night], config: "Config | None" = None, formats: Mapping[date, str] | None = None
) -> bytes:
    """reports/index.html. `formats` gives the extension to link to for a night without HTML."""
    return _file(Templates(config), "archive.html", archive=archive(nights, formats or {}))


def _extensions(formats: Collection[str]) -> list[str]:
    return [extension for extension in ("html", "md") if extension in formats]


def _file(templates: Templates, name: str, /, **values: Any) -> bytes:
    return templates.render(name, **values).encode()


def _page(templates: Templates, view: Entry, extensions: list[str], night: date | None) -> dict[str, bytes]:
    for parts in abridging.forms(sections(view.experiment)):
        values = {"entry": view, "sections": parts, "night": night}
        files = {f"{view.page}.{each}": _file(templates, f"experiment.{each}", **values) for each in extensions}
        if all(len(page) < _LARGEST_PAGE for page in files.values()):
            break
    if "md" in extensions:
        blocks = flattened([block for section in parts for block in section.blocks])
        cells = [cell for block in blocks if isinstance(block, Table) for row in block.rows for cell in row]
        bars = {cell.bar_name: cell.bar for cell in cells if cell.bar_name}
        bars |= {f"lead-{number}": effect.bar for number, effect in enumerate(view.effects, start=1)}
        drawings = {name: _file(templates, "bar.svg", bar=bar) for name, bar in bars.items() if bar}
        drawings |= {
            each.name: _file(templates, "chart.svg", figure=each) for each in blocks if isinstance(each, Figure)
        }
        files |= {f"charts/{view.page}/{name}.svg": drawing for name, drawing in drawings.items()}
    return files
