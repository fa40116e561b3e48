"""Shorten a digest until a channel takes it."""

from collections.abc import Iterator


def shorter_and_shorter(entries: int) -> Iterator[tuple[int, int]]:
    """(How many entries are whole, how many are shown at all.)

    Entries come in the order of need. The last ones lose their detail, and only then are any left out.
    """
    full = shown = entries
    yield full, shown
    while shown:
        full, shown = (full * 4 // 5, shown) if full else (0, shown * 9 // 10)
        yield full, shown
