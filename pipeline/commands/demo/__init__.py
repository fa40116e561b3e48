"""`abreport demo`: writes a sample project, a simulated shop whose experiments have known true effects."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, timedelta
from importlib.resources import files
from pathlib import Path

import duckdb
from jinja2 import Environment, StrictUndefined

from pipeline.commands.demo.experiments import EXPERIMENTS
from pipeline.commands.demo.shop import FIRST_DAY, simulate
from pipeline.config import Config
from pipeline.config.days import day
from pipeline.config.faults import toml_value
from pipeline.model.errors import ConfigError

_MARKER = ".abreport-demo"
"""The file that marks a folder as a demo, so that a user's own is never written to. It holds the data's last day."""


def write(folder: Path, as_of: date | str | None) -> date:
    """Write whatever files of the demo a folder lacks, and return the last day of its data."""
    last_day = day(as_of, Config())
    try:
        last_day = _claim(folder, last_day)
        (folder / "data").mkdir(exist_ok=True)
        with duckdb.connect() as connection:
            for name, table in simulate(last_day).items():
                if not (path := folder / "data" / name).exists():
                    rows = connection.from_df(table)
                    with _atomic_write(path) as draft:
                        (rows.write_csv if path.suffix == ".csv" else rows.write_parquet)(str(draft))
        if not (path := folder / "abreport.toml").exists():
            with _atomic_write(path) as draft:
                draft.write_text(_config(last_day), encoding="utf-8")
    except (OSError, duckdb.IOException) as error:
        raise ConfigError(f"{folder}: the demo cannot be written there ({error}); name another folder") from None
    return last_day


def _claim(folder: Path, last_day: date) -> date:
    """Mark an empty folder as a demo, and return the last day that its marker holds. Refuse any other folder."""
    folder.mkdir(parents=True, exist_ok=True)
    if not any(folder.iterdir()):
        (folder / _MARKER).write_text(f"{last_day}\n", encoding="utf-8")
    try:
        return date.fromisoformat((folder / _MARKER).read_text(encoding="utf-8").strip())
    except (FileNotFoundError, ValueError):
        raise ConfigError(f"{folder} holds other files; name a new or empty folder: abreport demo DIR") from None


@contextmanager
def _atomic_write(path: Path) -> Iterator[Path]:
    """Yield a temporary path and then rename it, since the next run would keep a half-written file."""
    draft = path.with_name(f".{path.name}")
    yield draft
    draft.replace(path)


def _config(last_day: date) -> str:
    templates = Environment(undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True)
    templates.filters["toml"] = toml_value
    template = templates.from_string(files(__name__).joinpath("abreport.toml.jinja").read_text(encoding="utf-8"))
    return template.render(trials=EXPERIMENTS, first_day=FIRST_DAY, day=lambda offset: last_day + timedelta(offset))
