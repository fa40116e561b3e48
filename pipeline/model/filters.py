"""Reasons about users' SQL filters from their text alone."""

import re
from collections.abc import Sequence

_EQUALS_TEXT = re.compile(r"\s*(\w+)\s*=\s*'([^']*[^\W\d][^']*)'\s*")


def are_disjoint(filters: Sequence[str]) -> bool:
    """Return True if no row can match two filters: each is column = 'word', on one column, with its own word."""
    matches = [match for each in filters if (match := _EQUALS_TEXT.fullmatch(each))]
    return len({match[1] for match in matches}) <= 1 and len({match[2].lower() for match in matches}) == len(filters)
