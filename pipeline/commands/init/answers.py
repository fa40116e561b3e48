"""The choices that the data does not settle: they come from an option, or from asking, or `init` stops."""

import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from pipeline.commands.init.vocabulary import new_name, words
from pipeline.config.values import fold
from pipeline.model.errors import ConfigError


@dataclass
class OpenQuestion(Exception):
    """One about a column's role is raised, since its answer makes `init` start again."""

    option: str
    text: str
    choices: Mapping[str, str]
    """Each possible answer, with a figure to recognise it by. No figure compares the variants' outcomes."""
    subject: str = ""
    """The experiment or source that it is about, where there are several."""

    def argument(self, choice: str) -> str:
        return f"{self.subject}={choice}" if self.subject else choice

    def __str__(self) -> str:
        lines = (
            f"  --{self.option} {shlex.quote(self.argument(name))}  ({said})" for name, said in self.choices.items()
        )
        return "\n".join([self.text, *lines])


@dataclass
class Answers:
    unit: str | None = None
    variant: str | None = None
    control: list[str] = field(default_factory=list)
    primary: list[str] = field(default_factory=list)
    ask: Callable[[OpenQuestion], str] | None = None
    """None without a terminal."""
    _met: list[OpenQuestion] = field(default_factory=list)
    _open: list[OpenQuestion] = field(default_factory=list)

    def stated(self, question: OpenQuestion) -> str | None:
        """The choice that an option names. A value with the question's subject wins over a bare one."""
        self._met.append(question)
        values = sorted(getattr(self, question.option), key=lambda value: "=" not in value)
        return next((choice for value in values if (choice := _named(question, value))), None)

    def asked(self, question: OpenQuestion) -> str:
        """Without a terminal the first choice stands in, so that `finish` can list all open questions at once."""
        self._open += [] if self.ask else [question]
        return self.ask(question) if self.ask else next(iter(question.choices))

    def finish(self, *options: str) -> None:
        """Stop if a value of one of these options fits nothing, or if a question is still open."""
        for option, value in ((each, value) for each in options for value in getattr(self, each)):
            questions = [each for each in self._met if each.option == option]
            if not any(_named(each, value) for each in questions):
                choices = dict.fromkeys(each.argument(name) for each in questions for name in each.choices)
                raise ConfigError(f"--{option} {value!r} is none of {', '.join(choices)}.")
        if self._open:
            heading = "The data leaves this open. Run init in a terminal, or add one option for each question."
            raise ConfigError("\n\n".join([heading, *dict.fromkeys(map(str, self._open))]))


def _named(question: OpenQuestion, value: str) -> str | None:
    """A metric may also be given as its column or event is spelt."""
    spellings = (fold(value), new_name(words(value), ()) if question.option == "primary" else "")
    return next((c for c in question.choices if fold(c) in spellings or fold(question.argument(c)) in spellings), None)
