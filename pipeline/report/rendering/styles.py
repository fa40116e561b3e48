"""Prunes unused CSS, since every page and drawing carries its own copy of the styles.

The parser handles only the CSS of templates/styles/, which has no calc() and no punctuation within a string.
"""

import re
from functools import lru_cache

_CLASS_ATTRIBUTE = re.compile(r' class="([^"]*)"')
_RULE = re.compile(r"(?<![^{}])([^{}@]+)(\{[^{}]*\})")
_OUTER_COMMA = re.compile(r",(?![^(]*\))")


def with_used_styles(page: str) -> str:
    """Return a page or drawing from the built-in templates with only the CSS rules that it uses."""
    head, _, rest = page.partition("<style>")
    css, _, body = rest.partition("</style>")
    classes = frozenset(" ".join(set(_CLASS_ATTRIBUTE.findall(head + body))).split())
    css = _for_classes(css, classes)
    if head.startswith("<svg"):
        css = css.replace(".drawing ", "")
    return f"{head}<style>{css}</style>{body}"


@lru_cache(maxsize=256)
def _for_classes(css: str, classes: frozenset[str]) -> str:
    def used_part(rule: re.Match[str]) -> str:
        selectors = [each for each in _OUTER_COMMA.split(rule[1]) if _needed_classes(each) <= classes]
        return ",".join(selectors) + rule[2] if selectors else ""

    css = _RULE.sub(used_part, _without_spaces(css))
    variables = set(re.findall(r"var\((--\w+)", css))
    css = re.sub(r"(--\w+):[^;}]*;?", lambda setting: setting[0] if setting[1] in variables else "", css)
    return css.replace(";}", "}")


def _needed_classes(selector: str) -> set[str]:
    """Return the classes that a selector needs. One within brackets, as in :not(.wide), is not needed."""
    return set(re.findall(r"\.([\w-]+)", re.sub(r"\(.*\)", "", selector)))


@lru_cache(maxsize=8)
def _without_spaces(css: str) -> str:
    css = " ".join(re.sub(r"/\*.*?\*/", "", css, flags=re.DOTALL).split())
    # A space before a colon is a combinator, as in `.listing :first-child`.
    return re.sub(r" ?([{};,>+]) ?", r"\1", css).replace(": ", ":")
