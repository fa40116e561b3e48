"""Summaries for the terminal. Everything is printed as `Text`, so that no name is read as markup."""

from collections.abc import Iterable, Iterator

from rich.cells import cell_len
from rich.console import Console
from rich.padding import Padding
from rich.text import Text

from pipeline.model.results import ExperimentResult, Night
from pipeline.report import effects
from pipeline.report.digest import Entry, digest, entry
from pipeline.report.rendering.escaping import printable
from pipeline.report.wording import findings, methods
from pipeline.text import numbers

_COLOURS = {"ship": "green", "keep_control": "red", "invalid": "yellow", "error": "yellow", "keep_running": "blue"}
# For outputs that cannot carry these characters, such as a pipe on Windows.
_ASCII = str.maketrans(dict(zip("−—·“”’✓✕≈→•", '---""\'+x~>*', strict=True)))

Line = tuple[int, Text]
"""An indent in columns, and the text that follows it."""


def print_night(night: Night) -> None:
    """Print the digest. Unlike the mailed digest, it says why an experiment has no result."""
    print_lines(_night(night))


def print_experiment(experiment: ExperimentResult) -> None:
    """Print the verdict, then each challenger's Bayesian and classical results."""
    print_lines(_experiment(experiment))


def _night(night: Night) -> Iterator[Line]:
    view = digest(night)
    changes = {change.entry.page: change.text for change in view.changes}
    yield 0, Text.assemble((view.tally, "bold"), (f" · {view.dateline}", "dim"))
    for each in view.entries:
        facts = " · ".join(filter(None, (each.status, each.owner, each.progress)))
        yield 0, Text()
        yield 0, Text.assemble((each.title, "bold"), ": ", _verdict(each), (f" · {facts}" if facts else "", "dim"))
        yield 2, Text(each.experiment.reason if each.verdict == "error" else each.sentence)
        for effect in each.effects:
            yield 2, Text(effect.summary + (f"; {effect.evidence}" if effect.extent else ""))
        if each.outlook:
            yield 2, Text(str(each.outlook))
        yield from ((2, Text(failure, "yellow")) for failure in each.failures)
        yield from ((2, Text(f"Warning: {warning}", "yellow")) for warning in each.detailed.warnings)
        yield from ((2, Text(note, "dim")) for note in each.detailed.notes)
        if each.page in changes:
            yield 2, Text(f"Changed: {changes[each.page]}", "dim")


def _experiment(experiment: ExperimentResult) -> Iterator[Line]:
    view = entry(experiment)
    if experiment.verdict:
        yield 0, _verdict(view)
    yield 0, Text(experiment.reason)
    if experiment.verdict == "inconclusive" and (choice := findings.pick(experiment)):
        yield 0, Text(f"If you must choose: {choice}")
    if view.outlook:
        yield 0, Text(str(view.outlook))
    yield from ((0, Text(note, "yellow")) for note in (*view.failures, *view.detailed.warnings, *view.notes))
    for effect in effects.overall(experiment):
        yield 0, Text()
        yield 0, Text(f"{effect.variant} against {effect.control}: {effect.metric.title}", "bold")
        yield from _facts(effect)
        for sentence in methods.reconcile(experiment, effect.row, effect.variant, effect.control):
            yield 0, Text()
            yield 2, Text(sentence)


def _facts(effect: effects.ShownEffect) -> Iterator[Line]:
    experiment, row = effect.experiment, effect.row
    facts = [
        (arm.title, f"{arm.observed.summary}, {numbers.count(arm.units, 'unit')}")
        for arm in effect.arms
        if arm.observed.value is not None
    ]
    if row.missing:
        facts.append(("Note", row.missing))
    if effect.extent:
        facts.append(("Difference" if row.lift is None else "Lift", f"{effect.lift} ({effect.interval})"))
        facts.append(("Ruled out", findings.ruled_out(row, effect.metric, effect.mark)))
    groups = {
        "": facts,
        "Bayesian": methods.bayesian(experiment, row, effect.metric),
        "Classical": methods.classical(experiment, row),
    }
    width = min(max((cell_len(name) for group in groups.values() for name, _ in group), default=0), 40)
    for title, group in groups.items():
        if title and group:
            yield from ((0, Text()), (2, Text(title, "bold")))
        for name, value in group:
            yield 2, Text.assemble((name + " " * (width - cell_len(name)), "dim"), "  ", value)


def _verdict(view: Entry) -> Text:
    return Text(f"{view.sign} {view.headline}", f"bold {_COLOURS.get(view.tone, '')}")


def print_lines(lines: Iterable[Line]) -> None:
    """Print lines, wrapped for a terminal and unwrapped for a log."""
    console = Console(highlight=False)
    for indent, text in lines:
        plain = printable(text.plain)
        if not console.encoding.startswith("utf"):
            plain = plain.translate(_ASCII).encode(console.encoding, "replace").decode(console.encoding)
        text.plain = plain
        if console.is_terminal:
            console.print(Padding.indent(text, indent), width=min(console.width, 100))
        else:
            # A log is searched by line, and a path broken in two cannot be copied.
            console.print(Text(" " * indent) + text, soft_wrap=True)
