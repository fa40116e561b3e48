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
        draft.tables[key] = _per_row(draft, name, each) if each.is_per_row else {"source": each.source, **each.keys}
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


def _per_row(draft: Draft, name: str, candidate: Candidate) -> dict[str, Any]:
    """The keys of a ratio, whose parts are added to the draft."""
    keys = {"source": candidate.source, **candidate.keys}
    rows = {"source": candidate.source, "kind": "count"} | ({"window": keys["window"]} if "window" in keys else {})
    is_rate = keys["kind"] == "proportion"
    ratio = {"kind": "ratio"}
    for part, suffix, table in (
        ("numerator", "total", keys | (rows if is_rate else {})),
        ("denominator", "rows", rows),
    ):
        ratio[part] = new_name(f"{name}_{suffix}", draft.names("metrics"))
        draft.tables["metrics", ratio[part]] = table
    return ratio | ({"format": "percent"} if is_rate else {})
