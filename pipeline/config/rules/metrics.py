"""Rules that a metric has the keys that its kind needs, with valid values, and no key that it would ignore."""

from collections.abc import Iterator
from datetime import timedelta

from pipeline.config.faults import ConfigFault
from pipeline.config.metric import Metric
from pipeline.config.project import Config
from pipeline.config.schema import descriptions
from pipeline.model.kinds import KINDS, ROW_KEYS


def faults(config: Config) -> Iterator[ConfigFault]:
    for name, metric in config.metrics.items():
        problems = [*_keys(metric)] or [
            *_values(metric),
            *_prior(metric),
            *_parts(config, metric),
            *_hits(config, metric),
        ]
        yield from (ConfigFault(("metrics", name, key), fix) for key, fix in problems)


def _keys(metric: Metric) -> Iterator[tuple[str, str]]:
    for key in Metric.model_fields:
        kinds = [kind.name for kind in KINDS.values() if key in kind.required + kind.optional]
        if getattr(metric, key) in (None, ()) or getattr(metric, key) is False:
            if key in KINDS[metric.kind].required:
                yield key, f"a {metric.kind} needs this key; add it. {descriptions(Metric)[key]}"
        elif kinds and metric.kind not in kinds:
            if "numerator" in KINDS[metric.kind].required and key in ("source", "cap", *ROW_KEYS):
                yield key, "a ratio reads no rows itself; set this on its numerator and denominator"
            else:
                yield key, f"a {metric.kind} has no such key; remove it, or change `kind` to {' or '.join(kinds)}"


def _values(metric: Metric) -> Iterator[tuple[str, str]]:
    for key in ("window", "lookback"):
        if getattr(metric, key) == timedelta():
            yield key, 'no row would count; write a length above 0, such as "7d"'
    if metric.lookback_length and not _has_one_covariate(metric):
        yield "lookback", f"a {metric.kind} takes no length; write true or false"
    if metric.after is not None and metric.window is None:
        yield "after", '`after` says when the window opens; add how long it stays open, such as window = "7d"'
    if metric.q is not None and not 0 < metric.q < 1:
        yield "q", "write a share between 0 and 1, such as 0.9 for the 90th percentile"
    if len(metric.steps) == 1:
        yield "steps", 'a funnel has at least two steps; for one, use kind = "proportion" and `where`'
    if metric.margin is not None and metric.margin < 0:
        yield "margin", "a margin is the size of the loss that can be borne; write it without the minus sign"


def _has_one_covariate(metric: Metric) -> bool:
    """Return whether the metric itself can be measured over a span before entry, as a `lookback` length needs."""
    return not (metric.steps or "window" in KINDS[metric.kind].required)


def _prior(metric: Metric) -> Iterator[tuple[str, str]]:
    if metric.prior is None:
        return
    if metric.lookback:
        yield "prior", "with `lookback` the posterior is normal and takes no prior; remove one of the two"
    elif KINDS[metric.kind].is_rate:
        if len(metric.prior) != 2 or min(metric.prior) < 0:
            yield "prior", f"a {metric.kind} takes a Beta prior; write [a, b], neither below 0"
    elif len(metric.prior) != 4 or min(metric.prior[1:]) < 0:
        yield "prior", f"a {metric.kind} takes a Normal-Gamma prior; write [m, p, a, b], with only m below 0 if any"


def _parts(config: Config, metric: Metric) -> Iterator[tuple[str, str]]:
    for key, name in (("numerator", metric.numerator), ("denominator", metric.denominator)):
        part = config.metrics.get(name or "")
        if part and KINDS[part.kind].estimand != "mean":
            means = ", ".join(kind.name for kind in KINDS.values() if kind.estimand == "mean")
            yield key, f"that is a {part.kind}; a ratio's parts are of these kinds: {means}"
        elif part and metric.lookback_length and not _has_one_covariate(part):
            yield "lookback", f"its {key} is a {part.kind}, which takes no length; write true, or remove this key"
    if metric.numerator and metric.numerator == metric.denominator:
        yield "denominator", "that is the numerator too, so the ratio would always be 1; name another metric"


def _hits(config: Config, metric: Metric) -> Iterator[tuple[str, str]]:
    source = config.sources.get(metric.source or "")
    if not source:
        return
    if source.units and not KINDS[metric.kind].takes_counts:
        yield "kind", f"{metric.source} holds counts, which support only proportions; a {metric.kind} needs units' rows"
    elif source.units and not metric.value:
        yield "value", f'{metric.source} holds counts; name the column of hits, such as value = "clicks"'
    elif not source.units and KINDS[metric.kind].takes_counts and metric.value:
        yield "value", "only with counts does a proportion take `value`; use `where` to say which rows are hits"
