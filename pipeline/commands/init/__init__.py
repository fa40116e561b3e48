"""`abreport init`: look at data files, and write a first config that runs as it is."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any

from pipeline.aggregation.inspection import inspecting
from pipeline.commands.init.draft import Draft
from pipeline.commands.init.drafting import Drafter
from pipeline.commands.init.files import InputPath, places
from pipeline.commands.init.layout import arrange
from pipeline.commands.init.profile import NeedsAllRows, profile
from pipeline.commands.init.roles import Roles, roles
from pipeline.commands.init.sampling import sample_of
from pipeline.config import load
from pipeline.config.days import day
from pipeline.config.loading import from_options
from pipeline.model.errors import ConfigError, DataError
from pipeline.sources.locations.stored_file import File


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
    folder = target.absolute().parent.resolve()
    located = places(paths, folder)
    keys = {name: {**place.keys, **settings} for name, place in located.items()}
    guess = partial(_guess, folder, located, keys, unit=unit, variant=variant, progress=progress)
    guessed = None
    if samples := {name: sample for name, place in located.items() if (sample := sample_of(place.files))}:
        # What goes wrong with some files may be their being too few. If it is not, it goes wrong again.
        with suppress(NeedsAllRows, DataError):
            guessed = guess(samples)
    draft, last_day = guessed or guess({})
    try:
        with target.open("x", encoding="utf-8") as file:
            file.write(draft.text())
    except OSError as error:
        raise ConfigError(f"{target} cannot be written: {error.strerror}. Name another with --config FILE.") from None
    return draft, last_day


def _guess(
    folder: Path,
    located: Mapping[str, InputPath],
    given: Mapping[str, dict[str, str]],
    samples: Mapping[str, list[File]],
    *,
    unit: str | None,
    variant: str | None,
    progress: Callable[[str], None],
) -> tuple[Draft, date | None]:
    """`given` has each source's keys. Those with `samples` have their columns' roles guessed from these files."""
    draft, config = Draft(), from_options({"sources": given}).at(folder)
    sampled = {name: config.sources[name].sampled(file.shown for file in files) for name, files in samples.items()}
    with inspecting(config.model_copy(update={"sources": config.sources | sampled})) as untyped:
        sources = []
        for name, place in located.items():
            progress(f"Reading {place.keys['path']}")
            if place.is_loose:
                draft.doubts["sources", name, "path"].append(
                    f"All files that match {place.keys['path']} are read as one table. "
                    "If they hold different experiments, give each a source of its own."
                )
            if name in samples:
                share = f"{len(samples[name]):,} of its {len(place.files):,} files"
                draft.found.append(f"The columns of {name} were guessed from {share}.")
            try:
                columns = profile(untyped, name, [named for named in (unit, variant) if named])
                sources.append(roles(columns, given[name], unit=unit, variant=variant))
            except DataError as error:
                if place.named or name in samples or (name == [*located][-1] and not sources):
                    raise
                draft.doubts[()].append(f"{name} is left out: {error}")
        if unit and not any(each.id_named(unit) for each in sources):
            raise DataError(f"--unit {unit!r}: no file has such a column.")
        progress("Looking for experiments and metrics")
        layout = arrange(untyped, sources, unit=unit, variant=variant)
    keys: dict[str, dict[str, Any]] = {
        name: dict(inner) for each in layout.sources for name, inner in each.inputs.items()
    }
    keys |= {each.name: _keys(each) for each in layout.sources} | layout.renamings
    # Read once more as a night would, so that what is written runs. The first engine has given its memory back.
    with inspecting(from_options({"sources": keys, "links": layout.links}).at(folder)) as typed:
        return draft, Drafter(draft, layout, keys, typed).fill()


def _keys(roles: Roles) -> dict[str, str]:
    # Without an id, each row is a unit, and such a source has no `time`.
    columns = {"unit": roles.unit, "units": roles.units, "time": (roles.unit or roles.units) and roles.time}
    named = {name: column.name for name, column in columns.items() if column}
    return {**roles.location, **named}


def yesterday(config: Path) -> date:
    """The night that `run` would take by default, with the config that was just written."""
    return day(None, load(config))
