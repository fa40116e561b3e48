"""The choices that the data leaves open. Each is answered by an option or at a prompt, or else `init` stops."""

import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from pipeline.commands.init.vocabulary import new_name, words
from pipeline.config.values import fold
from pipeline.model.errors import ConfigError


@dataclass
class OpenQuestion(Exception):
    """A question for the user. One about a column's role is raised, since `init` must start again with its answer."""

    option: str
    text: str
    choices: Mapping[str, str]
    """Each possible answer, with a figure to recognise it by. No figure compares the variants' outcomes."""
    subject: str = ""
    """The experiment or source that the question is about, where there are several."""

    def argument(self, choice: str) -> str:
        return f"{self.subject}={choice}" if self.subject else choice

    def __str__(self) -> str:
        lines = (
            f"  --{self.option} {shlex.quote(self.argument(name))}  ({said})" for name, said in self.choices.items()
        )
        return "\n".join([self.text, *lines])


@dataclass
class InitAnswers:
    """The answers from the command's options, and the questions that have come up so far."""

    unit: str | None = None
    variant: str | None = None
    control: list[str] = field(default_factory=list)
    primary: list[str] = field(default_factory=list)
    ask: Callable[[OpenQuestion], str] | None = None
    """The function that prompts the user, or None without a terminal."""
    _seen: list[OpenQuestion] = field(default_factory=list)
    _open: list[OpenQuestion] = field(default_factory=list)

    def stated(self, question: OpenQuestion) -> str | None:
        """Return the choice that an option names, if any. SUBJECT=VALUE wins over a bare value."""
        self._seen.append(question)
        values = sorted(getattr(self, question.option), key=lambda value: "=" not in value)
        return next((choice for value in values if (choice := _choice_named(question, value))), None)

    def asked(self, question: OpenQuestion) -> str:
        """Prompt the user. Without a terminal, return the first choice for now, and let `finish` list the question."""
        self._open += [] if self.ask else [question]
        return self.ask(question) if self.ask else next(iter(question.choices))

    def finish(self, *options: str) -> None:
        """Raise ConfigError if a value of one of these options matches no choice, or if a question is still open."""
        for option, value in ((each, value) for each in options for value in getattr(self, each)):
            questions = [each for each in self._seen if each.option == option]
            if not any(_choice_named(each, value) for each in questions):
                choices = dict.fromkeys(each.argument(name) for each in questions for name in each.choices)
                raise ConfigError(f"--{option} {value!r} is none of {', '.join(choices)}.")
        if self._open:
            heading = "The data leaves this open. Run init in a terminal, or add one option for each question."
            raise ConfigError("\n\n".join([heading, *dict.fromkeys(map(str, self._open))]))


def _choice_named(question: OpenQuestion, value: str) -> str | None:
    """Return the choice that an option's value names. A metric may also be spelt as its column or event is."""
    spellings = (fold(value), new_name(words(value), ()) if question.option == "primary" else "")
    return next((c for c in question.choices if fold(c) in spellings or fold(question.argument(c)) in spellings), None)
