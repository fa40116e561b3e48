"""Prints the result of `abreport audit` for a terminal."""

import sys
from collections.abc import Iterator
from itertools import groupby

from rich.text import Text

from pipeline.audit import Audit, MetricAudit
from pipeline.report.terminal import Line, print_lines
from pipeline.text import numbers
from pipeline.text.numbers import count, listing, share

_METHOD = (
    "Each control was split at random and read every night. Nothing differs between the parts, so every winner is "
    "false. The rule is meant to crown at most 2.5%."
)

# A remedy is shown only if it saves at least this share of the units.
_WORTH_SAVING = 0.1


def print_audit(audit: Audit) -> None:
    print_lines(_audit(audit))


def _audit(audit: Audit) -> Iterator[Line]:
    yield 0, Text(_conclusion(audit), "bold red" if any(each.flagged for each in audit.metrics) else "bold")
    if any(each.runs for each in audit.metrics):
        yield 0, Text(_METHOD)
    for name, metrics in groupby(audit.metrics, lambda each: each.experiment):
        yield from ((0, Text()), (0, Text(name, "bold")))
        for each in metrics:
            yield from _metric(each)
    for name, error in audit.errors.items():
        yield from ((0, Text()), (0, Text(name, "bold")), (2, Text(f"Not audited: {error}", "yellow")))


def _metric(audited: MetricAudit) -> Iterator[Line]:
    if audited.missing:
        yield 2, Text.assemble((audited.metric, "bold"), f": not audited. {audited.missing}")
        return
    yield 2, Text.assemble((audited.metric, "bold"), ": ", (_false_winners(audited), "red" if audited.flagged else ""))
    if audited.flagged:
        yield 4, Text(_advice(audited), "red")
    yield from ((4, Text(sentence)) for sentence in _details(audited))
    yield 4, Text(f"p-values from 0 to 1: {_bars(audited.p_value_histogram)} · {_extent(audited)}", "dim")


def _bars(counts: tuple[int, ...]) -> str:
    """Draw the histogram as a sparkline. A uniform one is at half height, so that both peaks and dips show."""
    bars = "▁▂▃▄▅▆▇█" if (sys.stdout.encoding or "").lower().startswith("utf") else "12345678"
    return "".join(bars[min(round(3 * each * len(counts) / max(sum(counts), 1)), 7)] for each in counts)


def _conclusion(audit: Audit) -> str:
    tried = [each for each in audit.metrics if each.runs]
    if flagged := [f"{each.metric} in {each.experiment}" for each in tried if each.flagged]:
        return f"Too many false winners: do not trust a win on {listing(flagged, 'or')}."
    if not tried:
        return "No metric could be audited."
    rest = len(audit.metrics) - len(tried)
    untried = f" {count(rest, 'more metric')} could not be audited." if rest else ""
    return f"No sign of too many false winners in {count(len(tried), 'metric')} on your own data.{untried}"


def _false_winners(audited: MetricAudit) -> str:
    extent = f"{share(audited.false_winner_rate_low)} to {share(audited.false_winner_rate_high)}"
    return (
        f"{count(audited.false_winners, 'false winner')} in {count(audited.runs, 'split')}, or "
        f"{share(audited.false_winner_rate)} ({extent}){', which is too many' * audited.flagged}."
    )


def _details(audited: MetricAudit) -> Iterator[str]:
    nightly = " every night" if audited.nights > 1 else ""
    yield f"Reading p < 0.05{nightly} would have crowned {share((audited.nightly_p_winners or 0) / audited.runs)}."
    if audited.smallest_lift is None:
        yield "With these units, no lift would be found 4 times in 5."
    else:
        yield f"With these units, a lift of {numbers.lift(audited.smallest_lift)} would be found 4 times in 5."
    for each in audited.remedies:
        if each.units_saved >= _WORTH_SAVING:
            finds = f", or find {numbers.lift(each.smallest_lift)}" if each.smallest_lift else ""
            yield f"With {each.setting} it would need {min(each.units_saved, 0.99):.0%} fewer units{finds}."


def _advice(audited: MetricAudit) -> str:
    if audited.nights == 1:
        return "Try a cap or a more even split, and audit again."
    return "Try a window, a cap, a larger min_days or a more even split, and audit again."


def _extent(audited: MetricAudit) -> str:
    return f"{audited.role}, {count(audited.units, 'control unit')}, {count(audited.nights, 'night')}"
