"""Renders templates and stored pages for messages. A fault in either is recorded, and never holds a message back."""

import logging
from datetime import date
from functools import cache
from typing import Any
from urllib.parse import quote

from pipeline.config import Config
from pipeline.history.store import Store
from pipeline.model.errors import ConfigError, Fault
from pipeline.report.rendering.environment import Templates
from pipeline.text import numbers

log = logging.getLogger("abreport")


class MessageRenderer:
    def __init__(self, config: Config, store: Store) -> None:
        self._config: Config | None = config
        self._store = store
        self.faults: list[Fault] = []
        """The faults that arose in rendering, each once."""
        self.page = cache(self._page)
        try:
            self._templates = Templates(config, self.note)
        except ConfigError as error:
            self.note(Fault.of(error, "template", "[report] cannot be used, so the built-in look was."))
            self._config, self._templates = None, Templates()

    def note(self, fault: Fault) -> None:
        if fault not in self.faults:
            self.faults.append(fault)
            log.error("%s", fault)

    def render(self, name: str, /, **values: Any) -> str:
        return self._templates.render(name, **values)

    def link(self, base_url: str | None, day: date, page: str) -> str | None:
        """Return a page's address, if the pages are served and that night wrote this one."""
        served = base_url and (self._store.folder(day) / f"{page}.html").exists()
        return f"{base_url}/{day}/{quote(page)}.html" if served else None

    def _page(self, name: str, day: date) -> bytes | None:
        """Render an experiment's page to stand alone, since the stored page links to files that a reader lacks."""
        from pipeline.report.pages import experiment_files

        result = self._store.result(day, name)
        files = experiment_files(result, ("html",), self._config, self.note) if result else {}
        return next(iter(files.values()), None)


def dated(subject: str, day: date) -> str:
    # Without the date, Gmail would fold nights with the same count into one thread and hide their text as quoted.
    return f"{subject} ({numbers.day(day, short=True)})"
