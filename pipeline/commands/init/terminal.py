"""The prompt and the printed summary of `abreport init`."""

from rich.text import Text

from pipeline.commands.init.answers import OpenQuestion
from pipeline.commands.init.draft import Draft
from pipeline.config.faults import toml_key
from pipeline.report.terminal import print_lines


def prompt(question: OpenQuestion) -> str:
    """Ask until the answer is a choice or its number. There is no default, so that Enter alone decides nothing."""
    numbered = {str(number): name for number, name in enumerate(question.choices, 1)}
    lines = [(2, Text(f"{number}. {name}  ({question.choices[name]})")) for number, name in numbered.items()]
    print_lines([(0, Text(question.text, "bold")), *lines])
    choices = {name: name for name in question.choices} | numbered
    while (answer := input(f"Number, 1 to {len(numbered)}: ").strip()) not in choices:
        print_lines([(0, Text("That is not on the list."))])
    return choices[answer]


def print_draft(draft: Draft, outcome: str, *commands: str) -> None:
    warning = Text("A wrong guess can crown a false winner. Check these, marked CHECK in the config:", "bold yellow")
    print_lines((0, line) for line in (*map(Text, draft.found), Text(), warning))
    for table, doubts in draft.doubts.items():
        print_lines((2, Text.assemble("- ", (f"{toml_key(table)}: " * bool(table), "bold"), each)) for each in doubts)
    print_lines([(0, Text()), (0, Text(outcome, "bold")), *((2, Text(command)) for command in commands)])
