"""What may be said of a statement of engine.setup that failed, any word of which may be a key."""

import re

from pipeline.model.errors import DataError

_LITERAL = re.compile(r"'((?:[^']|'')*)'|\"([^\"]*)\"")
_HARMLESS = re.compile(
    r"create|replace|temp(orary)?|secret|type|attach|install|load|set|macro|view|table|function|select|from|where"
    r"|not|exists|with|the|and|error",
    re.IGNORECASE,
)


def setup_failure(setup: tuple[str, ...], statement: str, said: str, engine: str = "") -> DataError:
    """Build the error for a failed `engine.setup` statement, any word of which may be a secret.

    `said` is the engine's message. Of the statement's words, only the first and a few keywords are left unmasked.
    """
    first, *words = re.findall(r"\w+", statement) or [""]
    if not (first.isalpha() and words and len(first) <= len("checkpoint")):
        first, words = "***", [first, *words]
    literals = [text for pair in _LITERAL.findall(statement) for text in pair if text]
    long = {text for text in (*literals, *words) if len(text) > 5 and not _HARMLESS.fullmatch(text)}
    short = {text for text in (*literals, *words) if text and not _HARMLESS.fullmatch(text)} - long
    patterns = [*map(re.escape, sorted(long, key=len, reverse=True)), *(rf"\b{re.escape(text)}\b" for text in short)]
    if patterns:
        said = re.sub("|".join(patterns), "***", said, flags=re.IGNORECASE)
    return DataError.quoting(
        f"engine.setup failed{engine}, at statement {setup.index(statement) + 1} ({first} …)", said
    )
