"""Shorten a digest until a channel takes it."""

from collections.abc import Iterator


def shorter_and_shorter(entries: int) -> Iterator[tuple[int, int]]:
    """Yield ever smaller pairs of (entries shown in full, entries shown at all).

    Entries are ordered by urgency. The last ones lose their detail first, and only then are any left out.
    """
    full = shown = entries
    yield full, shown
    while shown:
        full, shown = (full * 4 // 5, shown) if full else (0, shown * 9 // 10)
        yield full, shown
