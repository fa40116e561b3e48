"""What `init` and `check` print."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from rich.text import Text

from pipeline.config.faults import toml_key
from pipeline.report.terminal import Line, print_lines

if TYPE_CHECKING:
    from pipeline.commands.init.draft import Draft


def print_draft(draft: "Draft", outcome: str, *commands: str) -> None:
    def lines() -> Iterator[Line]:
        yield from ((0, Text(line)) for line in draft.found)
        yield 0, Text()
        yield 0, Text("A wrong guess can crown a false winner. Check these, marked CHECK in the config:", "bold yellow")
        # What holds for many experiments is said once.
        places: dict[str, list[str]] = {}
        for key, doubts in draft.doubts.items():
            for doubt in doubts:
                places.setdefault(doubt, []).append(toml_key(key))
        for doubt, (place, *others) in places.items():
            where = place + (f" and {len(others)} more" if others else "")
            yield 2, Text.assemble("- ", (where and f"{where}: ", "bold"), doubt)
        yield 0, Text()
        yield 0, Text(outcome, "bold")
        yield from ((2, Text(command)) for command in commands)

    print_lines(lines())
