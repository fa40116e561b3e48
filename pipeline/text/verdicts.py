"""The words for verdicts and the actions they call for, for strength of evidence, and for the count of decisions."""

from collections import Counter
from collections.abc import Iterable, Sequence

from pipeline.model.results import Closure, ExperimentResult, Row, Verdict
from pipeline.text import numbers

_TINY = 0.01
"""A lift is tiny when its whole interval lies this close to 0."""

_MOST_NAMED = 3

# Each verdict's name, its words in a count, and a sign that stands in for its colour, in the order of urgency.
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
    "holdout": "Holdout",
    **{str(key): name for key, name in NAMES.items()},
}
SIGNS = {verdict: words[2] for verdict, words in _WORDS.items()}

END_THE_TEST = "End the test"
NO_RESULT = "There is no result, because its data could not be read."


def variant(experiment: ExperimentResult, name: str | None) -> str:
    """Return a variant's title."""
    return experiment.titles.get(name or "", name or "the control")


def challengers(experiment: ExperimentResult) -> list[str]:
    """List the challengers that still get traffic or, once none does, all of them."""
    every = [name for name in experiment.units if name != experiment.control]
    return [name for name in every if name not in experiment.stopped] or every


def variants(experiment: ExperimentResult, names: Sequence[str]) -> str:
    """Name some challengers by their titles or, where they are many, by their number."""
    if len(names) > _MOST_NAMED:
        return f"{len(names)} new variants"
    return numbers.listing(variant(experiment, name) for name in names) or "the new variant"


def to_stop(experiment: ExperimentResult) -> list[str]:
    """List the challengers that are ruled out and still get traffic, while the rest runs on or awaits a repair."""
    if state(experiment) not in ("keep_running", "invalid", "error") or is_futile(experiment):
        return []
    return [name for name in experiment.out if name not in experiment.stopped]


def is_futile(experiment: ExperimentResult) -> bool:
    """Say whether the experiment is still running, and should be ended for futility."""
    return experiment.futile and state(experiment) == "keep_running"


def no_result(experiment: ExperimentResult) -> str:
    """Return the reason that readers get for the verdict `error`."""
    is_broken = experiment.registration and experiment.registration.is_broken
    if to_stop(experiment):
        why = experiment.reason if is_broken else NO_RESULT.replace("no result", "no newer result")
        return " ".join((*experiment.holds, why))
    return experiment.reason if is_broken else NO_RESULT


def headline(experiment: ExperimentResult) -> str:
    """Return the action, with the variants named: "Ship One page", "Stop Video, keep Photo"."""
    if experiment.verdict is None:
        return "No verdict"
    control, new = variant(experiment, experiment.control), variants(experiment, challengers(experiment))
    match state(experiment):
        case "ship":
            return f"Ship {variant(experiment, experiment.winner)}"
        case "keep_control":
            return f"Stop {new}, keep {control}"
        case "inconclusive" if experiment.interactions:
            # Two effects that cancel are each inconclusive, and keeping both controls would forgo both.
            others = numbers.listing(each.other_title for each in experiment.interactions[:_MOST_NAMED])
            return f"Decide on {new} together with {others}"
        case "inconclusive":
            return _unsettled(experiment) if experiment.shape == "typed" else f"{END_THE_TEST}, keep {control}"
        case "invalid" | "error" if out := to_stop(experiment):
            return f"Stop {variants(experiment, out)}, and fix the data"
        case "keep_running":
            return _running(experiment)
        case "invalid":
            return f"Fix the test before judging {new}"
        case "upcoming":
            return "Nothing to do until it starts"
        case "holdout":
            return "End the holdout" if experiment.finished else "Keep the holdout running"
        case "closed":
            return _closed(experiment)
    is_broken = experiment.registration and experiment.registration.is_broken
    return f"Fix the {'config' if is_broken else 'data'} to get a result"


def _running(experiment: ExperimentResult) -> str:
    control, out = variant(experiment, experiment.control), to_stop(experiment)
    rest = [name for name in challengers(experiment) if name not in experiment.out]
    if is_futile(experiment):
        return f"{END_THE_TEST}, keep {control}"
    if out:
        return f"Stop {variants(experiment, out)}, keep running {variants(experiment, rest)}"
    return f"Keep running {variants(experiment, rest)} against {control}" if rest else NAMES["keep_running"]


def _unsettled(experiment: ExperimentResult) -> str:
    """Word an inconclusive comparison of typed numbers, which has no test to end, as the best bet."""
    if experiment.pick is None:
        return NAMES["inconclusive"]
    name = variant(experiment, experiment.pick.variant)
    if experiment.pick.variant == experiment.control:
        return f"{NAMES['inconclusive']}: keep {name}"
    return f"{NAMES['inconclusive']}: {name} is the best bet, but is not proven"


def _closed(experiment: ExperimentResult) -> str:
    if experiment.holdout:
        return "The holdout is closed"
    if name := shipped(experiment):
        return f"Closed, with {variant(experiment, name)} shipped"
    return f"Closed, with {variant(experiment, experiment.control)} kept"


def closure(experiment: ExperimentResult) -> Closure | None:
    """Return the decision that closed the experiment. After a closing night without a result, it is still open."""
    return None if experiment.verdict == "error" else experiment.decision


def shipped(experiment: ExperimentResult) -> str | None:
    """Return the challenger with which the experiment was closed, if any. A holdout ships nothing."""
    decision = closure(experiment)
    if decision is None or experiment.holdout or decision.variant.casefold() == (experiment.control or "").casefold():
        return None
    return next((name for name in experiment.units if name.casefold() == decision.variant.casefold()), decision.variant)


def state(experiment: ExperimentResult) -> str:
    """Return the verdict, or else "closed", "upcoming" or, for a holdout that has sound numbers, "holdout"."""
    start, as_of = experiment.start, experiment.as_of
    if experiment.verdict == "keep_running" and start and as_of and as_of < start:
        return "upcoming"
    if closure(experiment):
        return "closed"
    if experiment.holdout and experiment.verdict not in ("invalid", "error", None):
        return "holdout"
    return experiment.verdict or "error"


def sign(experiment: ExperimentResult) -> str:
    """Return the symbol that stands in for the verdict's colour."""
    if experiment.verdict is None:
        return ""
    if to_stop(experiment):
        return SIGNS["keep_control"]
    if is_futile(experiment):
        return SIGNS["inconclusive"]
    return "•" if state(experiment) in ("closed", "holdout", "upcoming") else SIGNS[experiment.verdict]


def tally(experiments: Iterable[ExperimentResult]) -> str:
    """Count the decisions: "2 to ship, 1 to stop, 6 running". A closed experiment asks for none."""
    counts = Counter("part" if to_stop(each) else "futile" if is_futile(each) else state(each) for each in experiments)
    places = {"ship": "", "keep_control": "", "part": "with a variant to stop", "futile": "to end early"}
    places |= {verdict: words[1] for verdict, words in _WORDS.items()}
    places |= {"holdout": "holdouts" if counts["holdout"] > 1 else "holdout"}
    places |= {"upcoming": "not started", "closed": "closed"}
    return ", ".join(f"{counts[key]} {place}" for key, place in places.items() if counts[key]) or "No experiments"


def units(experiment: ExperimentResult, number: float | None) -> str:
    """Write a number of units by the name that readers know, which is given only in the plural: "5,012 visitors"."""
    return f"1 of the {experiment.unit_name}" if number == 1 else f"{numbers.count(number)} {experiment.unit_name}"


def evidence(row: Row) -> str:
    """Return the headline Bayes factor's label with the side it favours: "strong evidence of a gain"."""
    if row.label is None:
        return "no evidence yet"
    if row.label == "indecisive":
        return "indecisive evidence"
    gain = "of an improvement" if (row.difference or 0) < 0 else "of a gain"
    # The factor weighs "no difference" against lifts of many sizes. It cannot exclude a small one.
    side = {"better": gain, "worse": "of harm"}.get(row.favours or "", "of little or no difference")
    return f"{row.label} evidence {side}"


def tiny(row: Row) -> str | None:
    """Return a warning where the evidence is strong but the effect is too small to notice."""
    low, high = row.lift_low, row.lift_high
    strong = row.label in ("strong", "decisive") and row.favours != "no_difference"
    if not strong or low is None or high is None or max(-low, high) >= _TINY:
        return None
    most = numbers.lift(max(low, high, key=abs), low, high, signed=False)
    return f"The evidence is {row.label}, but the effect is tiny: at most {most}."
