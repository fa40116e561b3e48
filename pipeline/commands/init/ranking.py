"""Ranks the candidate metrics, chooses the primary, and writes them into the draft."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from pipeline.commands.init.answers import InitAnswers, OpenQuestion
from pipeline.commands.init.draft import Draft
from pipeline.commands.init.metrics import Candidate
from pipeline.commands.init.vocabulary import in_natural_order, new_name, words
from pipeline.text.numbers import listing

_MOST_METRICS = 30


def draft_metrics(
    draft: Draft, candidates: list[Candidate], answers: InitAnswers, overall: Callable[[Candidate], str], subject: str
) -> dict[str, Any]:
    """Add the metrics, and return an experiment's keys that name them."""
    named: dict[str, Candidate] = {}
    for each in sorted(candidates, key=lambda each: (each.is_spare, each.is_harm, -each.merit)):
        if all((each.source, each.keys) != (other.source, other.keys) for other in named.values()):
            named[new_name(words(each.about), named)] = each
    text = f"Which metric decides{subject and ' in '}{subject}? Take the one that was planned."
    question = OpenQuestion("primary", text, dict.fromkeys(named, ""), subject)
    primary = answers.stated(question)
    if not primary and (primary := _obvious_primary(named)):
        draft.doubts[()].append(
            f"{primary} is a guess at the metric that decides. Name the one that was planned, "
            "before you look at results: picking the one that looks best crowns false winners."
        )
    primary = primary or answers.asked(replace(question, choices={name: overall(named[name]) for name in named}))
    written = [primary, *(name for name in named if name != primary and not named[name].is_spare)][:_MOST_METRICS]
    names = []
    for each in map(named.__getitem__, written):
        names.append(name := new_name(words(each.about), draft.names("metrics")))
        draft.tables["metrics", name] = dict(source=each.source, **each.keys, better="lower" if each.is_harm else None)
    left_out = listing([name for name in named if name not in written][:_MOST_METRICS])
    draft.doubts["metrics", names[0]].append(
        'Each metric of which less is better needs better = "lower", or a harm will be shown as a win. Remove any '
        "that was known before the test began, and list under `guardrails` those that must not get worse."
        + (left_out and f" Left out: {left_out}.")
    )
    draft.found.append(f"Metrics: primary {names[0]}" + (f"; secondary {listing(names[1:])}" if names[1:] else ""))
    return {"primary": names[0], "secondary": names[1:] or None}


def _obvious_primary(named: Mapping[str, Candidate]) -> str | None:
    """Return the metric that is the only outcome, or whose name is a likelier goal than any other. Else return None."""
    rivals = {name: each for name, each in named.items() if each.merit >= 0}
    rivals = {name: each for name, each in rivals.items() if not each.is_harm} or rivals
    merit = max((each.merit for each in rivals.values()), default=0)
    tied = [name for name, each in rivals.items() if each.merit == merit]
    # Of retention_1 and retention_7, the later says more.
    is_one = len({re.sub(r"\d+", "", name) for name in tied}) == 1 and not any(rivals[name].is_spare for name in tied)
    return in_natural_order(tied)[-1] if is_one and (merit > 1 or (merit == 1 and len(rivals) == 1)) else None
