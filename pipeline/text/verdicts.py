"""The words for verdicts, for strength of evidence, and for the count of decisions."""

from collections import Counter
from collections.abc import Iterable
from datetime import date

from pipeline.model.results import Closure, ExperimentResult, Row, Verdict
from pipeline.text import numbers

_TINY = 0.01
"""A lift is tiny when its whole interval lies this close to 0."""


# In the order in which a reader needs them: (its name, its place in a count, a sign that stands in for its colour).
_WORDS: dict[Verdict, tuple[str, str, str]] = {
    "ship": ("Ship", "to ship", "✓"),
    "keep_control": ("Keep control", "to stop", "✕"),
    "inconclusive": ("Inconclusive", "inconclusive", "≈"),
    "invalid": ("Invalid", "invalid", "!"),
    "keep_running": ("Keep running", "running", "→"),
    "error": ("No result", "with no result", "?"),
}
ORDER = tuple(_WORDS)
NAMES = {verdict: words[0] for verdict, words in _WORDS.items()}
STATES: dict[str, str] = {
    "upcoming": "Not started",
    "closed": "Closed",
    **{str(key): name for key, name in NAMES.items()},
}
SIGNS = {verdict: words[2] for verdict, words in _WORDS.items()}

NO_RESULT = "There is no result, because its data could not be read."


def variant(experiment: ExperimentResult, name: str | None) -> str:
    """A variant's title."""
    return experiment.titles.get(name or "", name or "the control")


def headline(experiment: ExperimentResult) -> str:
    """The verdict as an instruction: "Ship One-page checkout", "Keep control"."""
    if experiment.verdict == "ship":
        return f"Ship {variant(experiment, experiment.winner)}"
    if state(experiment) == "upcoming":
        return STATES["upcoming"]
    return NAMES[experiment.verdict] if experiment.verdict else "No verdict"


def closure(experiment: ExperimentResult) -> Closure | None:
    """The decision that closed it. After a closing night without a result it is still open, and is tried again."""
    return None if experiment.verdict == "error" else experiment.decision


def state(experiment: ExperimentResult) -> str:
    """Its verdict, or else "closed" or "upcoming"."""
    start, as_of = experiment.start, experiment.as_of
    if experiment.verdict == "keep_running" and start and as_of and as_of < start:
        return "upcoming"
    return "closed" if closure(experiment) else experiment.verdict or "error"


def tally(experiments: Iterable[ExperimentResult]) -> str:
    """The count of decisions: "2 to ship, 1 to stop, 6 running". A closed experiment asks for none."""
    counts = Counter(map(state, experiments))
    places = {verdict: words[1] for verdict, words in _WORDS.items()} | {"upcoming": "not started", "closed": "closed"}
    return ", ".join(f"{counts[key]} {place}" for key, place in places.items() if counts[key]) or "No experiments"


def change(experiment: ExperimentResult, before: Verdict | None, night: date) -> str:
    """What is new to a reader who last saw the verdict `before`. Empty when nothing is."""
    if decision := closure(experiment):
        return f"Closed, with {variant(experiment, decision.variant)} kept"
    if before is None:
        return "New" if experiment.verdict == "keep_running" else f"{headline(experiment)} (new)"
    if before != experiment.verdict:
        redefined = ", and its definition changed" if experiment.definition_changed else ""
        return f"{headline(experiment)} (was “{NAMES[before]}”{redefined})"
    if before == "ship" and experiment.verdict_since == night:
        return f"{headline(experiment)} (another variant led before)"
    return "Its definition changed" if experiment.definition_changed else ""


def evidence(row: Row) -> str:
    """The headline Bayes factor's label with the side it favours: "strong evidence of a gain"."""
    if row.label is None:
        return "no evidence yet"
    if row.label == "indecisive":
        return "indecisive evidence"
    gain = "of an improvement" if (row.difference or 0) < 0 else "of a gain"
    # The factor weighs "no difference" against lifts of many sizes. It cannot exclude a small one.
    side = {"better": gain, "worse": "of harm"}.get(row.favours or "", "of little or no difference")
    return f"{row.label} evidence {side}"


def tiny(row: Row) -> str | None:
    """A warning for strong evidence of an effect that is too small to notice."""
    low, high = row.lift_low, row.lift_high
    strong = row.label in ("strong", "decisive") and row.favours != "no_difference"
    if not strong or low is None or high is None or max(-low, high) >= _TINY:
        return None
    most = numbers.lift(max(low, high, key=abs), low, high, signed=False)
    return f"The evidence is {row.label}, but the effect is tiny: at most {most}."
