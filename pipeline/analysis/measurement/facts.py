"""What the config says of an experiment and its metrics, copied into the result so that it stands alone."""

from collections.abc import Iterable
from datetime import date, timedelta

from pipeline.config import Config, Experiment, Metric, Source
from pipeline.config.values import fold
from pipeline.model.kinds import KINDS
from pipeline.model.results import ExperimentResult, MetricFacts, Role, shown_values

_UNIT_WORDS = (
    "visitor customer account session device household player member subscriber recipient team workspace visit view"
)


def experiment(config: Config, name: str, as_of: date) -> ExperimentResult:
    defined = config.experiments[name]
    return ExperimentResult(
        name=name,
        title=defined.title or name,
        verdict=None,
        reason="",
        owner=defined.owner,
        **shown_values(defined),
        as_of=as_of,
        start=defined.start,
        end=defined.end,
        decision=defined.closure,
        shape=config.shape(name),
        stopped=tuple(defined.stopped(as_of)),
        holdout=defined.holdout,
        unit_name=unit_name(config.sources[defined.source]),
        control=defined.control,
        titles=dict(defined.titles),
        break_even=defined.break_even,
    )


def unit_name(source: Source) -> str:
    """Return the configured name, or guess it from the column of ids or counts: visitor_id gives "visitors"."""
    column = (source.unit or source.units or "").lower()
    return source.unit_name or next((f"{word}s" for word in _UNIT_WORDS.split() if word in column), "users")


def titles(experiment: Experiment, variants: Iterable[str]) -> dict[str, str]:
    given = {fold(name): title for name, title in experiment.titles.items()}
    return dict(experiment.titles) | {name: given.get(fold(name), name) for name in variants}


def metric(config: Config, name: str, role: Role) -> MetricFacts:
    own = config.metrics[name]
    names = filter(None, (own.numerator, own.denominator))
    parts = tuple(_facts(part, defined, None) for part, defined in zip(names, config.parts(name), strict=False))
    return _facts(name, own, role, parts)


def _facts(name: str, metric: Metric, role: Role | None, parts: tuple[MetricFacts, ...] = ()) -> MetricFacts:
    return MetricFacts(
        name=name,
        title=metric.title or name,
        role=role,
        kind=metric.kind,
        better=metric.better,
        format=metric.format or ("percent" if KINDS[metric.kind].is_rate else "number"),
        currency=metric.currency,
        suffix=metric.suffix,
        source=metric.source,
        where=metric.where,
        value=metric.value,
        steps=metric.steps,
        parts=parts,
        q=metric.q,
        window=_days(metric.window),
        after=_days(metric.after),
        lookback=_days(metric.lookback_length),
        cap=metric.cap.limit if metric.cap else None,
        cap_percentile=metric.cap.percentile if metric.cap else None,
        margin=metric.margin if role == "guardrail" else None,
    )


def _days(span: timedelta | None) -> float | None:
    return None if span is None else span / timedelta(days=1)
