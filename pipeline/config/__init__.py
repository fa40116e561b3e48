"""abreport.toml: a module for each kind of table, and `load` to read it."""

from pipeline.config.experiment import Decision, Experiment, Phase
from pipeline.config.loading import load
from pipeline.config.metric import Cap, Metric
from pipeline.config.project import Config, EngineSettings, Exclusion, Link
from pipeline.config.source import Source

__all__ = [
    "Cap",
    "Config",
    "Decision",
    "EngineSettings",
    "Exclusion",
    "Experiment",
    "Link",
    "Metric",
    "Phase",
    "Source",
    "load",
]
