"""What can be told about the users' filters from their text alone."""

import re
from collections.abc import Sequence

_EQUALS_TEXT = re.compile(r"\s*(\w+)\s*=\s*'([^']*[^\W\d][^']*)'\s*")


def are_disjoint(filters: Sequence[str]) -> bool:
    """Whether no row can match two filters, because each holds one and the same column equal to a word of its own."""
    matches = [match for each in filters if (match := _EQUALS_TEXT.fullmatch(each))]
    return len({match[1] for match in matches}) <= 1 and len({match[2].lower() for match in matches}) == len(filters)
