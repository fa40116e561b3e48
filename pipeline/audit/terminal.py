"""What `audit` prints."""

import sys
from collections.abc import Iterator
from itertools import groupby

from rich.text import Text

from pipeline.audit import Audit, MetricAudit
from pipeline.report.terminal import Line, print_lines
from pipeline.wording import audits


def print_audit(audit: Audit) -> None:
    print_lines(_audit(audit))


def _audit(audit: Audit) -> Iterator[Line]:
    yield 0, Text(audits.conclusion(audit), "bold red" if any(each.flagged for each in audit.metrics) else "bold")
    if any(each.runs for each in audit.metrics):
        yield 0, Text(audits.METHOD)
    for name, metrics in groupby(audit.metrics, lambda each: each.experiment):
        yield from ((0, Text()), (0, Text(name, "bold")))
        for each in metrics:
            yield from _metric(each)
    for name, error in audit.errors.items():
        yield from ((0, Text()), (0, Text(name, "bold")), (2, Text(f"Not audited: {error}", "yellow")))


def _metric(found: MetricAudit) -> Iterator[Line]:
    if found.missing:
        yield 2, Text.assemble((found.metric, "bold"), f": not audited. {found.missing}")
        return
    yield 2, Text.assemble((found.metric, "bold"), ": ", (audits.false_winners(found), "red" if found.flagged else ""))
    if found.flagged:
        yield 4, Text(audits.advice(found), "red")
    yield from ((4, Text(sentence)) for sentence in audits.details(found))
    yield 4, Text(f"p-values from 0 to 1: {_bars(found.p_value_histogram)} · {audits.extent(found)}", "dim")


def _bars(counts: tuple[int, ...]) -> str:
    """An even histogram stands at half height, so that both an excess and a lack show."""
    bars = "▁▂▃▄▅▆▇█" if (sys.stdout.encoding or "").lower().startswith("utf") else "12345678"
    return "".join(bars[min(round(3 * each * len(counts) / max(sum(counts), 1)), 7)] for each in counts)
