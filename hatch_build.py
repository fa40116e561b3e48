"""Refuses to build from a clone in which git has written each link as a small text file."""

from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class LinksAreFolders(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        for name in ("sql", "templates"):
            if not Path(self.root, "pipeline", name).is_dir():
                raise SystemExit(
                    f"pipeline/{name} must be a link to the folder {name}, and this clone was made without links. "
                    "Run `git config --global core.symlinks true` (on Windows, with Developer Mode on) and clone or "
                    "install again; or replace pipeline/sql and pipeline/templates with copies of those two folders."
                )
