"""Sentences about what an interval shows: where it stands, what it rules out, and what to pick."""

from pipeline.model.results import ExperimentResult, MetricFacts, Row
from pipeline.text import numbers, verdicts

# By role and by whether there is a break-even or margin: the words for clearing it, missing it, and neither.
_STANDINGS = {
    ("primary", True): ("Beats break-even", "Short of break-even", "Not settled"),
    ("guardrail", True): ("Within its margin", "Beyond its margin", "May be beyond its margin"),
    ("guardrail", False): ("Better", "Harmed", "No harm shown"),
}


def standing(row: Row, mark: float) -> str:
    clear, short, unsettled = _STANDINGS.get((row.role, bool(mark)), ("Better", "Worse", "Not settled"))
    return unsettled if row.clears is None else clear if row.clears else short


def ruled_out(row: Row, metric: MetricFacts, mark: float) -> str:
    """Describe the changes outside the interval, such as "a fall of more than 1.2%, and any rise"."""
    low, high = (row.difference_low, row.difference_high) if row.lift is None else (row.lift_low, row.lift_high)

    def size(end: float) -> str:
        if row.lift is None:
            return numbers.value(abs(end), metric, low, high, change=True)
        return numbers.lift(end, low, high, bar=mark, signed=False)

    # An interval that stops at −100% does so because nothing can fall further, which is no finding.
    floor = None if row.lift is not None and low == -1 else low
    for near, far, way, other_way, sign in ((floor, high, "rise", "fall", 1), (high, floor, "fall", "rise", -1)):
        if near is not None and near * sign > 0:
            beyond = "" if far is None else f" or more than {size(far)}"
            return f"any {other_way}, and a {way} of less than {size(near)}{beyond}"
    ends = [(end, way) for end, way in ((floor, "fall"), (high, "rise")) if end is not None]
    parts = [f"a {way} of more than {size(end)}" if end else f"any {way}" for end, way in ends]
    return ", and ".join(parts) or "nothing yet"


def pick(experiment: ExperimentResult) -> str | None:
    """Describe which variant to choose, with the chance and the expected loss of being wrong."""
    choice = experiment.pick
    if choice is None or choice.chance_wrong is None:
        return None
    metric = next(metric for metric in experiment.metrics if metric.role == "primary")
    name = verdicts.variant(experiment, choice.variant)
    said = (
        f"{name}. The chance that another variant is better on {metric.title} is {numbers.chance(choice.chance_wrong)}"
    )
    if choice.chance_wrong > 0.5 and experiment.verdict == "inconclusive" and choice.variant == experiment.control:
        said += ", but no challenger is likely to be worth shipping"
    caveats = _guardrail_caveat(experiment, choice.variant) + _health_caveat(experiment)
    if choice.expected_loss is None:
        return f"{said}.{caveats}"
    loss = numbers.loss(choice.expected_loss, metric)
    baseline = next(row.control_mean for row in experiment.results if row.metric == metric.name)
    if baseline and (part := choice.expected_loss / abs(baseline)) >= 0.0001:
        loss += f", or {numbers.lift(part, signed=False)} of the control’s value"
    said += f". The expected loss, which weighs each possible shortfall by its chance, is {loss}"
    return f"{said}.{caveats}"


def _health_caveat(experiment: ExperimentResult) -> str:
    """Return a caveat if a held win or an interaction undermines the measured primary, on which the pick rests."""
    if experiment.interactions or any(check.holds_win for check in experiment.health):
        return " This takes the numbers at face value, and does not allow for the warning above."
    return ""


def _guardrail_caveat(experiment: ExperimentResult, variant: str) -> str:
    """Return a caveat if a guardrail's margin is in doubt, since the pick's risk covers only the primary."""
    doubtful = {
        row.metric for row in experiment.results if (row.variant, row.segment, row.clears) == (variant, None, None)
    }
    titles = [each.title for each in experiment.metrics if each.name in doubtful and each.margin is not None]
    if not titles or experiment.verdict != "inconclusive":
        return ""
    return f" This leaves out the risk to {numbers.listing(titles)}, which may be harmed beyond the margin."


def left_off(number: int, noun: str) -> str:
    return f"Not shown: {numbers.count(number, noun)}. All are in results.csv."


def rows_in(source: str | None, where: str | None) -> str:
    return f"in {source}" + (f" where “{where}”" if where else "")
