"""Escapes users' text for HTML, Markdown and the terminal, so that it is never read as markup."""

import re

from markupsafe import Markup, escape

# Control characters break XML and steer terminals, and the direction overrides reverse the words after a name.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
# An underscore between letters is no emphasis, and "#" matters only where it opens or closes a heading.
_INLINE = re.compile(r"[\\`*\[\]<|~&$]|(?<![^\W_])_|_(?![^\W_])|(?<!\S)#|!$")
_OPENS_BLOCK = re.compile(r"^(?=[>=-]|\+(?!\d))|^\d+(?=[.)](?: |$))")
# Without a left-to-right mark, a number after a name in Hebrew or Arabic jumps to the name's other side.
_AFTER_RIGHT_TO_LEFT = re.compile("(?<=[\u0590-\u08ff])(?=[:,] [^\u0590-\u08ff])")


def left_to_right(text: str) -> str:
    """Return printable text that keeps its left-to-right order around names in right-to-left scripts."""
    if text.isascii() and text.isprintable():
        return text
    return _AFTER_RIGHT_TO_LEFT.sub("\u200e", printable(text))


def printable(text: str) -> str:
    """Replace each character that cannot be shown with a space."""
    return _UNPRINTABLE.sub(" ", text)


def one_line(text: str) -> str:
    return " ".join(left_to_right(text).split())


def markdown(text: str) -> str:
    """Escape text as one line of Markdown, for use in a paragraph, heading, link or table cell."""
    line = _INLINE.sub(r"\\\g<0>", one_line(text))
    line = _OPENS_BLOCK.sub(r"\g<0>\\", line)
    # GitHub finds math after it has read the backslashes. A "$" before a digit cannot close any.
    return re.sub(r"\\\$(?!\d)", "<span>$</span>", line)


def unbroken(text: str) -> Markup:
    """Escape text as Markdown with non-breaking spaces, so that a narrow column cannot wrap it."""
    return Markup(markdown(text).replace(" ", "\N{NO-BREAK SPACE}"))


def fenced(code: str, language: str) -> Markup:
    """Return a Markdown code block, in a fence that no run of backticks inside it can close."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
    return Markup(f"{fence}{language}\n{printable(code).strip()}\n{fence}")


def whole_amounts(text: str) -> Markup:
    """Escape text as HTML, and keep each sign with its amount. A line break there would make a loss read as a gain."""
    escaped = str(escape(left_to_right(text)))
    return Markup(re.sub(r"[+−][$€£¥₹₩][\d,.]+", r'<span style="white-space:nowrap">\g<0></span>', escaped))
