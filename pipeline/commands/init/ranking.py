"""Which metrics go into the config, and in which role."""

from typing import Any

from pipeline.commands.init import vocabulary as known
from pipeline.commands.init.draft import Draft
from pipeline.commands.init.files import new_name
from pipeline.commands.init.metrics import Candidate
from pipeline.text.numbers import listing

_MOST_METRICS = 6
_MOST_GUARDRAILS = 3


def draft_metrics(draft: Draft, candidates: list[Candidate]) -> dict[str, Any]:
    """Add the likeliest metrics, and return an experiment's keys that name them."""
    ranked = sorted(candidates, key=lambda each: each.merit, reverse=True)
    goals = [each for each in ranked if not each.is_harm][:_MOST_METRICS]
    harms = [each for each in ranked if each.is_harm][:_MOST_GUARDRAILS]
    names = []
    for each in goals + harms:
        names.append(name := new_name(known.words(each.about), draft.names("metrics")))
        key = ("metrics", name)
        draft.tables[key] = {"source": each.source, **each.keys}
        draft.remarks[*key, "window"] = "from each unit's entry"
        if each.is_harm:
            draft.tables[key]["better"] = "lower"
            draft.doubts[*key, "better"].append(f"Less {name} is taken to be better, going by its name.")
    if goals:
        draft.doubts["metrics", names[0]].append(
            f"More is taken to be better for {listing(names[: len(goals)])}. "
            'Where less is, add better = "lower", or a harm will be shown as a win.'
        )
    guardrails = names[max(len(goals), 1) :]
    roles = {"primary": names[0], "guardrails": guardrails, "secondary": names[1 : len(goals)]}
    shown = (f"{role} {names[0] if role == 'primary' else listing(named)}" for role, named in roles.items() if named)
    draft.found.append(f"Metrics: {'; '.join(shown)}")
    return {role: named for role, named in roles.items() if named}
