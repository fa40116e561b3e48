"""Detects the text encoding of config files and data files."""

import chardet

EVIDENCE_BYTES = 4_000_000

_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
"""A short file does not hold enough to tell one code page from another, so only the commonest is considered."""


def encoding_of(data: bytes) -> str | None:
    """Return the encoding, or None if the bytes are not text. ASCII is reported as UTF-8, which later bytes may be."""
    encoding = chardet.detect(data, max_bytes=EVIDENCE_BYTES, include_encodings=_ENCODINGS)["encoding"]
    return "utf-8" if encoding == "ascii" else encoding
