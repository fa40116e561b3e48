"""What a reader was last told about an experiment, and what counts as news or needs a correction since then."""

from dataclasses import dataclass

from pipeline.model.records import Recount
from pipeline.model.results import ExperimentResult, Verdict
from pipeline.text import verdicts

_UNQUOTED: dict[Verdict | None, str] = {
    "ship": "to be shipped",
    "keep_control": "to be stopped",
    "inconclusive": "inconclusive",
    "invalid": "not to be trusted",
    "keep_running": "still running",
    "error": "without a result",
    None: "without a result",
}


@dataclass(frozen=True, kw_only=True)
class Announcement:
    verdict: Verdict | None
    winner: str | None = None
    out: tuple[str, ...] | None = None
    """The challengers that were ruled out, or None if that was not recorded."""
    headline: str | None = None
    """The action exactly as it was worded. If it is None, the earlier advice is paraphrased and not quoted."""
    title: str = ""

    @property
    def was(self) -> str:
        return f"was “{self.headline}”" if self.headline else f"was {_UNQUOTED[self.verdict]}"


def announcement(experiment: ExperimentResult) -> Announcement:
    """Return what a reader knows after reading the experiment's entry."""
    return Announcement(
        verdict=experiment.verdict,
        winner=experiment.winner,
        out=experiment.out,
        headline=verdicts.headline(experiment),
        title=experiment.title,
    )


def change(experiment: ExperimentResult, before: Announcement | None) -> str:
    """Describe what is new to a reader who was last told `before`. The text is empty if nothing is."""
    headline, state = verdicts.headline(experiment), verdicts.state(experiment)
    if state == "closed":
        return f"{headline} (recounted, as its data has changed)" if recount(experiment) else headline
    if before is None:
        is_quiet = state in ("keep_running", "upcoming", "holdout") and not verdicts.to_stop(experiment)
        return "New" if is_quiet and not verdicts.is_futile(experiment) else f"{headline} (new)"
    if _differs(experiment, before):
        is_new_winner = before.verdict == experiment.verdict == "ship"
        was = "another variant led before" if is_new_winner and not before.headline else before.was
        redefined = ", and its definition changed" if experiment.definition_changed else ""
        return f"{headline} ({was}{redefined})"
    newly_out = [name for name in experiment.out if before.out is not None and name not in before.out]
    if state == "ship" and newly_out:
        return f"{verdicts.variants(experiment, newly_out)} {'is' if len(newly_out) == 1 else 'are'} now ruled out"
    return "Its definition changed" if experiment.definition_changed else ""


def _differs(experiment: ExperimentResult, before: Announcement) -> bool:
    if verdicts.state(experiment) == "holdout":
        # A holdout's verdict asks for no action, so only its end or its repair is news.
        return before.verdict in ("invalid", "error") or before.headline not in (None, verdicts.headline(experiment))
    was_futile = before.verdict == "keep_running" and (before.headline or "").startswith(verdicts.END_THE_TEST)
    if was_futile or (verdicts.is_futile(experiment) and before.headline):
        # A futile experiment that reaches its finish asks for the same action, which is no news.
        return before.headline != verdicts.headline(experiment)
    if before.verdict != experiment.verdict:
        return True
    if experiment.verdict == "ship":
        return before.winner is not None and before.winner != experiment.winner
    names_arms = experiment.verdict in ("keep_running", "invalid")
    return names_arms and before.out is not None and set(before.out) != set(experiment.out)


def correction(experiment: ExperimentResult, sent: Announcement) -> str:
    """Return the correction for a reader who was `sent` a call that a rerun has withdrawn, or an empty text."""
    if experiment.holdout or verdicts.closure(experiment):
        return ""
    if sent.verdict in ("ship", "keep_control"):
        still_stopped = sent.verdict == "keep_control" and sent.out and set(sent.out) <= set(experiment.out)
        withdrawn = _differs(experiment, sent) and not still_stopped
    else:
        back_in = set(sent.out or ()) - set(experiment.out)
        withdrawn = sent.verdict == "keep_running" and experiment.verdict != "keep_control" and bool(back_in)
    if not withdrawn:
        return ""
    advice = f"“{sent.headline}”" if sent.headline else "the earlier advice"
    return f"Do not act on {advice}. The advice is now: {verdicts.headline(experiment)}."


def recount(experiment: ExperimentResult) -> Recount | None:
    """Return the latest material change in a closed experiment's call or worth."""
    return experiment.record.recount if experiment.record and experiment.decision else None
