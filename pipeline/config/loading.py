"""Read abreport.toml."""

import tomllib
from pathlib import Path

from pipeline.config.project import Config


def load(path: str | Path) -> Config:
    config = Config.model_validate(tomllib.loads(Path(path).read_text(encoding="utf-8-sig")))
    config._folder = Path(path).resolve().parent
    return config
