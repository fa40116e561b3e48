"""Names an experiment's files, safely and without collisions, whatever the experiment is called."""

import hashlib
import re

from pipeline.model.results import ExperimentResult

ADDRESSES = "experiments"
"""The folder, beside the nights, with a page for each experiment that leads to its latest."""

# Reserved names: the night's own files, names that GitHub treats specially, and Windows device names.
_TAKEN = re.compile(r"index|results|readme|con|prn|aux|nul|com\d|lpt\d")
_PLAIN = re.compile(r"[a-z0-9][a-z0-9_-]{0,79}")


def page_name(experiment: ExperimentResult) -> str:
    """Return an experiment's file name without extension. It depends on the name alone, so links work every night."""
    name = experiment.name
    if _PLAIN.fullmatch(name) and not _TAKEN.fullmatch(name):
        return name
    readable = "-".join(re.findall(r"[a-z0-9_]+", name.lower()))[:60] or "experiment"
    # No plain name holds a "~", so this cannot collide with one.
    return f"{readable}~{hashlib.sha256(name.encode(errors='backslashreplace')).hexdigest()[:10]}"


def sql_file(experiment: ExperimentResult) -> str:
    """Return the path of an experiment's SQL within a night's folder."""
    return f"sql/{page_name(experiment)}.sql"
