"""Write a night's folder, and the archive page over all nights."""

from collections.abc import Iterable
from pathlib import Path

from pipeline.config import Config
from pipeline.errors import ConfigError
from pipeline.history.store import Store
from pipeline.results import Night

FORMATS = ("json", "csv", "html", "md")


def parse_formats(given: str | Iterable[str]) -> tuple[str, ...]:
    words = [word.strip().lower() for word in (given.split(",") if isinstance(given, str) else given)]
    for word in words:
        if word and word not in FORMATS:
            raise ConfigError(f"--format {word!r} is not a format. Choose from {','.join(FORMATS)}.")
    return tuple(name for name in FORMATS if name in words)


def check_look(formats: tuple[str, ...], config: Config) -> None:
    """Refuse a missing logo or template folder before the work, not after it."""
    if {"html", "md"} & set(formats):
        from pipeline.report.theme import theme

        theme(config)


def publish_night(store: Store, night: Night, formats: tuple[str, ...], config: Config) -> None:
    pages: dict[str, bytes] = {}
    if set(formats) - {"json"}:
        from pipeline.report.pages import night_files

        pages = night_files(night, formats, config)
    store.save(night, pages)


def publish_archive(store: Store, formats: tuple[str, ...], config: Config) -> None:
    if "html" in formats:
        from pipeline.report.pages import archive_page

        best = {day: _best_format(store.folder(day)) for day in store.days}
        store.disk.put_file(store.disk.root / "index.html", archive_page(store.overview(), config, best))


def _best_format(folder: Path) -> str:
    return next((name for name in ("html", "md") if any(folder.glob(f"index.{name}"))), "json")
