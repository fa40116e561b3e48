"""Decompresses files to their very end. Damaged or truncated data is an error, and is never skipped."""

import bz2
import gzip
import io
import lzma
import re
import sys
import zlib
from collections.abc import Callable, Iterator
from typing import IO, Any, Literal, cast

from pipeline.sources.extras import import_extra

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

Compression = Literal["gzip", "zstd", "bzip2", "xz", "brotli"]

_SIGNATURES: dict[bytes, Compression] = {
    rb"\x1f\x8b": "gzip",
    rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18": "zstd",
    rb"BZh\d(1AY&SY|\x17rE8P)": "bzip2",
    rb"\xfd7zXZ": "xz",
}
_BLOCK = 2**16
_CUT_SHORT = "it ends within its compressed data"


class Damaged(Exception):
    """Compressed data does not decode."""


DAMAGED = (Damaged, EOFError, zlib.error, gzip.BadGzipFile, lzma.LZMAError, zstd.ZstdError)


def compression_of(start: bytes, name: str) -> Compression | None:
    """Detect compression by signature. Brotli has none and goes by .br, which PostHog also gives to Parquet files."""
    if name.lower().endswith(".br") and start and not start.startswith(b"PAR1"):
        return "brotli"
    return next((compression for sign, compression in _SIGNATURES.items() if re.match(sign, start)), None)


def decompressed(stream: IO[bytes], compression: Compression, shown: str) -> IO[bytes]:
    if compression == "gzip":
        return cast(IO[bytes], gzip.open(stream))
    if compression == "zstd":
        return cast(IO[bytes], zstd.open(stream))
    if compression == "brotli":
        blocks = _brotli(stream, import_extra("brotli", "brotli", shown))
    else:
        blocks = _every_stream(stream, lzma.LZMADecompressor if compression == "xz" else bz2.BZ2Decompressor)
    return io.BufferedReader(_BlockReader(blocks), _BLOCK)


def _every_stream(file: IO[bytes], new_decompressor: Callable[[], Any]) -> Iterator[bytes]:
    """Decompress all concatenated streams. `lzma.open` and `bz2.open` stop silently at padding or later damage."""
    data = b""
    while data or (data := file.read(_BLOCK)):
        if not (data := data.lstrip(b"\0")):
            continue
        decompressor = new_decompressor()
        while not decompressor.eof:
            if decompressor.needs_input and not (data or (data := file.read(_BLOCK))):
                raise Damaged(_CUT_SHORT)
            try:
                block, data = decompressor.decompress(data, _BLOCK), b""
            except OSError as error:
                raise Damaged(error) from None
            yield block
        data = decompressor.unused_data


def _brotli(file: IO[bytes], brotli: Any) -> Iterator[bytes]:
    decompressor = brotli.Decompressor()
    while not decompressor.is_finished():
        data = file.read(_BLOCK) if decompressor.can_accept_more_data() else b""
        try:
            block = decompressor.process(data, output_buffer_limit=_BLOCK)
        except brotli.error as error:
            raise Damaged(error) from None
        if not (data or block or decompressor.is_finished()):
            raise Damaged(_CUT_SHORT)
        yield block
    if file.read(1):
        raise Damaged("more follows the end of its compressed data")


class _BlockReader(io.RawIOBase):
    def __init__(self, blocks: Iterator[bytes]) -> None:
        self._blocks, self._left = filter(None, blocks), memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._left = self._left or memoryview(next(self._blocks, b""))
        size = min(len(buffer), len(self._left))
        buffer[:size], self._left = self._left[:size], self._left[size:]
        return size
