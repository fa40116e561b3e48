"""Attaches data frames from Python callers to a config's sources."""

from collections.abc import Mapping
from typing import Any

from pipeline.config.faults import require
from pipeline.config.project import Config
from pipeline.model.errors import ConfigError


def with_frames(config: Config, frames: Mapping[str, Any]) -> Config:
    """Return a copy of the config in which each named source reads a pandas, polars or Arrow frame."""
    sources = dict(config.sources)
    for name, frame in frames.items():
        require("source", name, config.sources, "frames")
        if not hasattr(frame, "columns" if hasattr(frame, "__arrow_c_stream__") else "collect_schema"):
            raise ConfigError(f"frames {name!r} is a {type(frame).__name__}. Give a pandas or polars DataFrame.")
        sources[name] = sources[name].holding(frame)
    return config.model_copy(update={"sources": sources})
