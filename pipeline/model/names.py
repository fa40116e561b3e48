"""File names that are safe and distinct, whatever an experiment is called."""

import hashlib
import re

from pipeline.model.results import ExperimentResult

ADDRESSES = "experiments"
"""The folder, beside the nights, with a page for each experiment that leads to its latest."""

# The night's own files, names that GitHub gives a meaning, and Windows's devices.
_TAKEN = re.compile(r"index|results|readme|con|prn|aux|nul|com\d|lpt\d")
_PLAIN = re.compile(r"[a-z0-9][a-z0-9_-]{0,79}")


def page_name(experiment: ExperimentResult) -> str:
    """An experiment's file name without its extension. It depends on the name alone, so links hold every night."""
    name = experiment.name
    if _PLAIN.fullmatch(name) and not _TAKEN.fullmatch(name):
        return name
    readable = "-".join(re.findall(r"[a-z0-9_]+", name.lower()))[:60] or "experiment"
    # No plain name holds a "~", so none can meet one of these.
    return f"{readable}~{hashlib.sha256(name.encode(errors='backslashreplace')).hexdigest()[:10]}"


def sql_file(experiment: ExperimentResult) -> str:
    """Where a night's folder has an experiment's SQL."""
    return f"sql/{page_name(experiment)}.sql"
