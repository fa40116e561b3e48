"""`Draft`, the config that `init` is building, with its summary and warnings, and its rendering as TOML."""

import textwrap
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from pipeline.config.faults import Key, toml_key, toml_value

_HEADING = "Written by `abreport init`. Read each CHECK before you act on a result, then delete it."
_TABLES = ("sources", "metrics", "defaults", "experiments")


@dataclass
class Draft:
    tables: dict[Key, dict[str, Any]] = field(default_factory=lambda: {(): {}})
    """Each table's keys, by the table's key path. The top of the file is (). A value of None is not written."""
    found: list[str] = field(default_factory=list)
    """The lines of the printed summary, one for each guess."""
    doubts: dict[Key, list[str]] = field(default_factory=lambda: defaultdict(list))
    """By table, warnings about guesses that could make a result wrong. They are written as CHECK comments."""

    def names(self, kind: str) -> list[str]:
        return [str(key[1]) for key in self.tables if key[:1] == (kind,)]

    def text(self) -> str:
        lines = _comment(_HEADING)
        for table in sorted(self.tables, key=lambda key: _TABLES.index(str(key[0])) if key else -1):
            lines += ["", f"[{toml_key(table)}]"] if table else []
            lines += [line for doubt in self.doubts.get(table, ()) for line in _comment(f"CHECK: {doubt}")]
            for key, value in self.tables[table].items():
                if key == "sql" and "'''" not in value and value.replace("\n", "").isprintable():
                    lines.append(f"sql = '''\n{value}\n'''")
                elif value is not None:
                    lines.append(f"{key} = {toml_value(value)}")
        return "\n".join(lines) + "\n"


def _comment(text: str) -> list[str]:
    """Wrap text as TOML comments, blanking any control characters from the data, which would end a comment."""
    plain = "".join(character if character.isprintable() else " " for character in text)
    return textwrap.wrap(plain, 100, initial_indent="# ", subsequent_indent="#   ", break_on_hyphens=False)
