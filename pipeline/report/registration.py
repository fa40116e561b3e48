"""What readers are told about flags that nobody registered, and about recording a decision."""

import shlex

from pipeline.model.results import ExperimentResult, Night
from pipeline.text import numbers, verdicts

_MOST_NAMED = 20


def unregistered(night: Night) -> list[str]:
    """Return sentences for the foot of the digest, about the live flags that are not analysed."""
    lines = []
    for needs_split, sentence in (
        (False, "Live, but not registered and so not analysed: {}."),
        (True, "Not split evenly, so perhaps a rollout: {}. To get a call, register a flag with its split."),
    ):
        names = [flag.name for flag in night.unregistered if flag.needs_split == needs_split]
        if len(names) > _MOST_NAMED:
            names[_MOST_NAMED:] = [f"{numbers.count(len(names) - _MOST_NAMED)} more"]
        lines += [sentence.format(numbers.listing(names))] if names else []
    return lines


def discovered(experiment: ExperimentResult) -> str | None:
    if not experiment.is_discovered:
        return None
    return "Not registered: this flag was found in the data, and is judged by the default metrics."


def how_to_decide(experiment: ExperimentResult) -> str | None:
    """Return a note with the command that closes a finished experiment as its verdict advises."""
    if not experiment.finished or experiment.decision or verdicts.state(experiment) in ("error", "invalid"):
        return None
    names = [experiment.name, experiment.winner or experiment.control or ""]
    options_end = ["--"] if any(name.startswith("-") for name in names) else []
    command = shlex.join(["abreport", "decide", *options_end, *names])
    return f"To record the decision, name the variant that is kept: {command}"
