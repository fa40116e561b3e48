"""`abreport init`: inspects data files, and writes a first config that runs as it is.

The steps are `files` (paths to sources), `profile` (column statistics), `roles` (unit, time and variant columns),
`layout` (exposures and joins) and `drafter` (metrics and experiments). `answers` asks what the data leaves open.
"""

from collections.abc import Callable, Mapping, Sequence
from datetime import date
from pathlib import Path

from pipeline.aggregation.inspection import inspecting
from pipeline.commands.init.answers import InitAnswers, OpenQuestion
from pipeline.commands.init.draft import Draft
from pipeline.commands.init.drafter import Drafter
from pipeline.commands.init.files import InputPath, input_paths
from pipeline.commands.init.layout import arrange
from pipeline.commands.init.profile import NeedsAllRows, profile
from pipeline.commands.init.roles import roles
from pipeline.commands.init.sampling import sample_of
from pipeline.config.days import day
from pipeline.config.loading import from_options, load
from pipeline.model.errors import ConfigError, DataError
from pipeline.sources.locations.stored_file import File


def init(
    paths: Sequence[Path | str],
    target: Path,
    answers: InitAnswers,
    settings: Mapping[str, str] = {},
    progress: Callable[[str], None] = lambda step: None,
) -> tuple[Draft, date | None]:
    """Write the config. Return its draft, and the data's last day if before yesterday. `settings` go to all sources."""
    if target.exists():
        raise ConfigError(f"{target} exists, and init overwrites nothing. Name another file with --config FILE.")
    folder = target.absolute().parent.resolve()
    located = input_paths(paths, folder)
    keys = {name: {**place.keys, **settings} for name, place in located.items()}
    samples = {name: sample for name, place in located.items() if (sample := sample_of(place.files))}
    while True:
        try:
            draft, last_day = _guess(folder, located, keys, samples, answers, progress)
            break
        except (NeedsAllRows, DataError, OpenQuestion) as error:
            # The sample may be the cause, so retry on all files. A real error is then raised again.
            if samples:
                samples = {}
            elif isinstance(error, OpenQuestion):
                setattr(answers, error.option, answers.asked(error))
                answers.finish()
            else:
                raise
    answers.finish("control", "primary")
    try:
        with target.open("x", encoding="utf-8") as file:
            file.write(draft.text())
    except OSError as error:
        raise ConfigError(f"{target} cannot be written: {error.strerror}. Name another with --config FILE.") from None
    # As of yesterday, an old export would look like a feed that has stopped.
    return draft, last_day if last_day and last_day < day(None, load(target)) else None


def _guess(
    folder: Path,
    located: Mapping[str, InputPath],
    given: Mapping[str, dict[str, str]],
    samples: Mapping[str, list[File]],
    answers: InitAnswers,
    progress: Callable[[str], None],
) -> tuple[Draft, date | None]:
    """Draft a config from the sources' `given` keys. A source in `samples` is profiled on those files only."""
    draft, config = Draft(), from_options({"sources": given}).at(folder)
    unit, variant = answers.unit, answers.variant
    sampled = {name: config.sources[name].sampled(file.shown for file in files) for name, files in samples.items()}
    with inspecting(config.model_copy(update={"sources": config.sources | sampled})) as untyped:
        sources = []
        for name, place in located.items():
            progress(f"Reading {place.keys['path']}")
            if place.is_loose:
                draft.doubts["sources", name].append(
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
    keys = layout.source_keys()
    # The sources are read again as a night would read them, which proves that the config runs.
    with inspecting(from_options({"sources": keys, "links": layout.links}).at(folder)) as typed:
        return draft, Drafter(draft, layout, keys, typed, answers).fill()
