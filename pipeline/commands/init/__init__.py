"""`abreport init`: look at data files, and write a first config that runs as it is."""

from collections.abc import Callable, Mapping, Sequence
from datetime import date
from pathlib import Path
from typing import Any

from pipeline.aggregation.inspection import inspecting
from pipeline.commands.init.draft import Draft
from pipeline.commands.init.drafting import Drafter
from pipeline.commands.init.files import places
from pipeline.commands.init.layout import arrange, repeated_key
from pipeline.commands.init.metrics import of_events
from pipeline.commands.init.profile import profile
from pipeline.commands.init.roles import Roles, roles
from pipeline.config import load
from pipeline.config.days import day
from pipeline.config.loading import from_options
from pipeline.model.errors import ConfigError, DataError


def init(
    paths: Sequence[Path | str],
    target: Path,
    *,
    unit: str | None = None,
    variant: str | None = None,
    settings: Mapping[str, str] = {},
    progress: Callable[[str], None] = lambda step: None,
) -> tuple[Draft, date | None]:
    """Write the config, and return it with the last day of its data. `settings` are keys for every source."""
    if target.exists():
        raise ConfigError(f"{target} exists, and init overwrites nothing. Name another file with --config FILE.")
    folder, draft = target.absolute().parent.resolve(), Draft()
    located = places(paths, folder)
    keys: dict[str, dict[str, Any]] = {name: {**place.keys, **settings} for name, place in located.items()}
    with inspecting(from_options({"sources": keys}).at(folder)) as untyped:
        sources = []
        for name, place in located.items():
            progress(f"Reading {place.keys['path']}")
            if place.is_loose:
                draft.doubts["sources", name, "path"].append(
                    f"All files that match {place.keys['path']} are read as one table. "
                    "If they hold different experiments, give each a source of its own."
                )
            try:
                columns = profile(untyped, name, [named for named in (unit, variant) if named])
                sources.append(roles(columns, keys[name], unit=unit, variant=variant))
            except DataError as error:
                if place.named or (name == [*located][-1] and not sources):
                    raise
                draft.doubts[()].append(f"{name} is left out: {error}")
        if unit and not any(each.id_named(unit) for each in sources):
            raise DataError(f"--unit {unit!r}: no file has such a column.")
        progress("Looking for experiments and metrics")
        layout = arrange(untyped, sources, unit=unit, variant=variant)
        keys = {name: dict(inner) for each in layout.sources for name, inner in each.inputs.items()}
        keys |= {each.name: _keys(each, repeated_key(untyped, each)) for each in layout.sources} | layout.renamings
        events = {each.name: [*of_events(untyped, each)] for each in layout.sources if each.event}
    # Read once more as a night would, so that what is written runs. The first engine has given its memory back.
    with inspecting(from_options({"sources": keys, "links": layout.links}).at(folder)) as typed:
        last_day = Drafter(draft, layout, keys, events, typed).fill()
    try:
        with target.open("x", encoding="utf-8") as file:
            file.write(draft.text())
    except OSError as error:
        raise ConfigError(f"{target} cannot be written: {error.strerror}. Name another with --config FILE.") from None
    return draft, last_day


def _keys(roles: Roles, key: str | None) -> dict[str, str]:
    # Without an id, each row is a unit, and such a source has no `time`.
    columns = {"unit": roles.unit, "units": roles.units, "time": (roles.unit or roles.units) and roles.time}
    named = {name: column.name for name, column in columns.items() if column}
    return {**roles.location, **named} | ({"key": key} if key else {})


def yesterday(config: Path) -> date:
    """The night that `run` would take by default, with the config that was just written."""
    return day(None, load(config))
