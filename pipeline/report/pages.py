"""Renders a night's pages, charts and CSV, and the archive. Files are returned by path, and history/ writes them."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import date
from typing import TYPE_CHECKING, Any

from pipeline.model.errors import Fault
from pipeline.model.page_names import page_name
from pipeline.model.results import ExperimentResult, Night
from pipeline.report.archive import Actions, archive
from pipeline.report.blocks import Figure, PageSection, PageTable, Paragraph, flattened
from pipeline.report.csv_file import csv_bytes
from pipeline.report.digest import Entry, digest, entry, reported
from pipeline.report.isolation import presentable
from pipeline.report.rendering.environment import Templates
from pipeline.report.rendering.styles import with_used_styles
from pipeline.report.sections import abridged_forms, decision, sections
from pipeline.report.surroundings import Links, Surroundings

if TYPE_CHECKING:
    from pipeline.config.project import Config

__all__ = ["archive_files", "archive_page", "experiment_files", "night_files", "page_name"]

_LARGEST_PAGE = 500_000
_CUT_SHORT = "A bug in abreport keeps the rest of this page from being shown. Its numbers are in results.json."

OnFault = Callable[[Fault], None]


def night_files(
    night: Night,
    formats: Collection[str],
    config: "Config | None" = None,
    *,
    surroundings: Surroundings | None = None,
    on_fault: OnFault | None = None,
) -> dict[str, bytes]:
    """Render the digest, each experiment's page and results.csv, in the `formats` asked for: csv, html or md.

    With `on_fault`, a broken template or a bug costs only the file that it touches. Without it, either is raised.
    """
    files = {}
    if "csv" in formats:
        with _isolating_faults("results.csv was not written.", on_fault):
            files["results.csv"] = csv_bytes(night.experiments)
    if not (extensions := _extensions(formats)):
        return files
    templates, shown = Templates(config, on_fault), presentable(night, on_fault) if on_fault else night
    links = {each: surroundings.links(each, formats) if surroundings else None for each in extensions}
    with _isolating_faults("The digest was not written.", on_fault):
        view = digest(shown, surroundings.earlier, gone=surroundings.gone) if surroundings else digest(shown)
        for extension, around in links.items():
            page = _file(templates, f"digest.{extension}", digest=view, linked=True, around=around)
            files[f"index.{extension}"] = page
    for experiment in reported(shown):
        files |= _guarded_page(templates, experiment, links, shown, on_fault)
    return files


def experiment_files(
    experiment: ExperimentResult,
    formats: Collection[str],
    config: "Config | None" = None,
    on_fault: OnFault | None = None,
) -> dict[str, bytes]:
    """Render one experiment's page to stand alone, and its results.csv."""
    files = {"results.csv": csv_bytes([experiment])} if "csv" in formats else {}
    links = dict.fromkeys(_extensions(formats))
    return files | _guarded_page(Templates(config, on_fault), experiment, links, None, on_fault)


def archive_page(
    nights: Iterable[Night],
    config: "Config | None" = None,
    formats: Mapping[date, str] | None = None,
    on_fault: OnFault | None = None,
) -> bytes:
    """Render reports/index.html. `formats` gives the extension to link to for a night without HTML."""
    return archive_files(nights, config, formats or {}, {}, on_fault)[0]


def archive_files(
    nights: Iterable[Night],
    config: "Config | None",
    formats: Mapping[date, str],
    actions: Actions,
    on_fault: OnFault | None,
) -> tuple[bytes, dict[str, bytes]]:
    """Render the archive and, by file name, the permanent addresses of the latest digest and of each experiment."""
    view = archive(nights, formats, config.experiments if config else None, actions)
    templates = Templates(config, on_fault)
    leads = {each.entry.page: (each.entry.title, each.page_href) for group in view.groups.values() for each in group}
    addresses = {
        f"{page}.html": templates.render("address.html", title=title, href=href).encode()
        for page, (title, href) in (leads | {"index": ("The latest digest", view.latest_page)}).items()
        if href
    }
    return _file(templates, "archive.html", archive=view), addresses


@contextmanager
def _isolating_faults(summary: str, on_fault: OnFault | None, experiment: str | None = None) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if on_fault is None:
            raise
        on_fault(Fault.of(error, "page", summary, experiment))


def _guarded_page(
    templates: Templates,
    experiment: ExperimentResult,
    links: Mapping[str, Links | None],
    night: Night | None,
    on_fault: OnFault | None,
) -> dict[str, bytes]:
    """Render the whole page or, after a bug, only its decision. `links` has a key for each file extension."""

    def page(parts: list[PageSection]) -> dict[str, bytes]:
        view = entry(experiment, night.experiments) if night else entry(experiment)
        return _page(templates, view, parts, links, night.as_of if night else None)

    with _isolating_faults(f"The page of {experiment.name} is cut short.", on_fault, experiment.name):
        return page(sections(experiment, stands_alone=not any(links.values())))
    with _isolating_faults(f"{experiment.name} has no page.", on_fault, experiment.name):
        return page(
            [decision.section(experiment), PageSection("fault", "Not shown", [Paragraph(_CUT_SHORT, "callout")])]
        )
    return {}


def _extensions(formats: Collection[str]) -> list[str]:
    return [extension for extension in ("html", "md") if extension in formats]


def _file(templates: Templates, name: str, /, **values: Any) -> bytes:
    text = templates.render(name, **values)
    # A project's own templates may hold any CSS, and scripts that set classes, so their CSS is not pruned.
    if not (name.endswith(".md") or templates.theme.templates):
        text = with_used_styles(text)
    return text.encode()


def _page(
    templates: Templates, view: Entry, whole: list[PageSection], links: Mapping[str, Links | None], night: date | None
) -> dict[str, bytes]:
    for parts in abridged_forms(whole):
        values = {"entry": view, "sections": parts, "night": night}
        files = {
            f"{view.page}.{each}": _file(templates, f"experiment.{each}", **values, around=around)
            for each, around in links.items()
        }
        if all(len(page) < _LARGEST_PAGE for page in files.values()):
            break
    return files | _drawings(templates, view, parts) if "md" in links else files


def _drawings(templates: Templates, view: Entry, parts: list[PageSection]) -> dict[str, bytes]:
    """Render the page's charts and bars as SVG files, since Markdown cannot hold them inline."""
    blocks = flattened([block for section in parts for block in section.blocks])
    cells = [cell for block in blocks if isinstance(block, PageTable) for row in block.rows for cell in row]
    bars = {cell.bar_name: cell.bar for cell in cells if cell.bar_name}
    bars |= {f"lead-{number}": effect.bar for number, effect in enumerate(view.effects, start=1)}
    drawings = {name: _file(templates, "bar.svg", bar=bar) for name, bar in bars.items() if bar}
    drawings |= {each.name: _file(templates, "chart.svg", figure=each) for each in blocks if isinstance(each, Figure)}
    return {f"charts/{view.page}/{name}.svg": drawing for name, drawing in drawings.items()}
