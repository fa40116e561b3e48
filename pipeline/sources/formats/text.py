"""Decodes a file into lines of text, with errors that name the line."""

import codecs
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pipeline.config.encoding import EVIDENCE_BYTES, encoding_of
from pipeline.model.errors import DataError
from pipeline.sources.locations.stored_file import File
from pipeline.sources.session import Session

LONGEST_LINE = 2_000_000
"""DuckDB's limit on the length of a line, here counted in characters."""

_UNDECODED = re.compile("[\udc80-\udcff]")


@dataclass(frozen=True)
class Text:
    file: File
    encoding: str

    @classmethod
    def of(cls, file: File, encoding: str | None) -> "Text":
        if not encoding:
            with file.open() as stream:
                encoding = encoding_of(stream.read(EVIDENCE_BYTES))
        if not encoding:
            raise DataError(f"{file.shown} is not text, Parquet or a workbook. If it is text, set its `encoding`.")
        return cls(file, codecs.lookup(encoding).name)

    @property
    def gzipped(self) -> bool:
        """Return whether the file is gzipped. Any other compression was already undone by `File.for_duckdb`."""
        return bool(self.file.compression)

    @property
    def is_utf8(self) -> bool:
        return self.encoding in ("utf-8", "utf-8-sig")

    def lines(self) -> Iterator[str]:
        """Yield the decoded lines, with every kind of line ending turned into \\n."""
        with self.file.open() as raw:
            stream = io.TextIOWrapper(raw, self.encoding, errors="surrogateescape")
            for number, line in enumerate(iter(lambda: stream.readline(LONGEST_LINE + 1), ""), 1):
                if len(line) > LONGEST_LINE:
                    raise DataError(
                        f"{self.file.shown}, line {number} is longer than the limit of {LONGEST_LINE:,} characters."
                    )
                if not line.isascii() and (stray := _UNDECODED.search(line)):
                    raise DataError(
                        f"{self.file.shown}, line {number}: the byte {ord(stray[0]) - 0xDC00:#x} is not "
                        f'{self.encoding} text. Give the source its encoding, such as encoding = "cp1252".'
                    )
                yield line.removeprefix("\ufeff")

    def copy(self, session: Session, suffix: str) -> Path:
        """Write a UTF-8 copy, under the same key=value folders as the original, and return its path."""
        path = session.copy_path(suffix, self.file.partitions)
        with path.open("w", encoding="utf-8", newline="") as stream:
            stream.writelines(self.lines())
        return path
