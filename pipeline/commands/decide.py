"""`abreport decide`: writes a `decision` into the experiment's config file, keeping its comments and layout."""

import codecs
import shutil
from datetime import date, timedelta
from pathlib import Path

import tomlkit
from tomlkit.exceptions import TOMLKitError

from pipeline.config import Config, Experiment, load
from pipeline.config.days import day
from pipeline.config.encoding import encoding_of
from pipeline.config.faults import require, toml_key, toml_value, unknown
from pipeline.config.files import parse, read_text
from pipeline.config.project import ANY_FLAG
from pipeline.config.values import fold
from pipeline.history.store import read_store
from pipeline.model.errors import ConfigError
from pipeline.model.results import ExperimentResult
from pipeline.programme import with_roster


def decide(
    name: str,
    variant: str,
    *,
    on: date | str | None = None,
    note: str | None = None,
    config: str | Path = "abreport.toml",
    out: str | Path | None = None,
) -> str:
    """Write the decision, and return a message that says where. A discovered flag gets a table in the main config."""
    project = load(config, tolerant=True)
    assert project.origin
    project.origin.refuse_if_set_aside(name)
    stored = read_store(project, out).earlier(name, date.max, errors=False)
    last = stored[1] if stored else None
    experiment = _experiment(project, name, last)
    decided_on = day(on, project, "--on") if on else day(None, project) + timedelta(days=1)
    if (start := experiment.start or (last and last.start)) and decided_on <= start:
        raise ConfigError(f"--on {decided_on}: only data before this day is used. Give a day after its start, {start}.")
    decision: dict[str, object] = {"on": decided_on, "variant": _spelling(variant, experiment, last)}
    decision |= {"note": note} if note else {}
    written = project.origin.written[name] if name in project.experiments else None
    path = project.folder / written.file if written and written.file else project.origin.path
    _write(path, name, decision)
    replaced = f", in place of the one of {experiment.decision.on}" if experiment.decision else ""
    closing = f"The night of {decided_on} closes {name} with {decision['variant']} kept."
    return f"Wrote the decision to {path}{replaced}. {closing}"


def _experiment(project: Config, name: str, last: ExperimentResult | None) -> Experiment:
    assert project.origin
    if name not in project.experiments and project.discover:
        if last and last.is_discovered:
            return project.origin.written[ANY_FLAG].experiment(name)
        project = with_roster(project, None)
    require("experiment", name, project.experiments)
    return project.experiments[name]


def _spelling(variant: str, experiment: Experiment, last: ExperimentResult | None) -> str:
    """Return the name of the variant given by name or title. Challengers are known from `split` or a stored night."""
    names = list(dict.fromkeys([experiment.control, *(experiment.weighted or (last.units if last else ()))]))
    spellings = {fold(title): name for name, title in experiment.titles.items() if name in names}
    spellings |= {fold(name): name for name in names}
    if fold(variant) in spellings:
        return spellings[fold(variant)]
    hint = "" if len(names) > 1 else ". No night has seen its challengers yet: run one, or add its `split`"
    raise ConfigError(f"{variant!r}: {unknown('variant', variant, names)}{hint}")


def _write(path: Path, name: str, decision: dict[str, object]) -> None:
    """Rewrite the file atomically in its own encoding and line endings, unless more than the decision would change."""
    before, text = path.read_bytes(), read_text(path)
    expected = parse(path, text)
    is_new = name not in expected.setdefault("experiments", {})
    expected["experiments"].setdefault(name, {})["decision"] = decision
    line = f"decision = {toml_value(decision)}"
    encoding = "utf-8-sig" if before.startswith(codecs.BOM_UTF8) else encoding_of(before) or "utf-8"
    try:
        if is_new:
            text = f"{text.rstrip()}\n\n[{toml_key(('experiments', name))}]\n{line}\n"
        else:
            text = _with_decision(text, name, toml_value(decision))
        is_sound = parse(path, text) == expected
        content = (text.replace("\n", "\r\n") if "\r\n" in before.decode(encoding) else text).encode(encoding)
    except (TOMLKitError, ConfigError, UnicodeError):
        is_sound = False
    if not is_sound:
        table = toml_key(("experiments", name))
        raise ConfigError(f"{path} cannot be edited safely, and is unchanged. Add this under [{table}]:\n    {line}")
    target = path.resolve()
    temporary = target.with_name(f".{target.name}.new")
    try:
        temporary.write_bytes(content)
        shutil.copymode(target, temporary)
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)


def _with_decision(text: str, name: str, value: str) -> str:
    document = tomlkit.parse(text if text.endswith("\n") else text + "\n")
    document["experiments"][name]["decision"] = tomlkit.value(value)
    return tomlkit.dumps(document)
