"""Undoes compression, and turns UTF-16 and UTF-32 into UTF-8."""

import codecs
import json
import math
import re
from collections.abc import Callable, Iterator
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from itertools import count
from typing import Any, NamedTuple

from ...model import limits
from ...model.errors import ProfileError
from .stream import CHUNK, Stream

_WINDOW_BYTES = 512 * limits.MIB


class _Zstd:
    """zstandard's decompressor with zlib's bound on what one call returns, which it lacks."""

    _STEP = 512  # unpacks to 16 MiB at most

    def __init__(self, zstandard: Any) -> None:
        self._frame = zstandard.ZstdDecompressor(max_window_size=_WINDOW_BYTES).decompressobj()
        self.eof, self.unconsumed_tail, self.unused_data = False, b"", b""

    def decompress(self, data: bytes, most: int) -> bytes:
        unpacked, used = bytearray(), 0
        while used < len(data) and len(unpacked) < most and not self._frame.eof:
            unpacked += self._frame.decompress(data[used : used + self._STEP])
            used += self._STEP
        self.eof, self.unconsumed_tail = self._frame.eof, data[used:]
        self.unused_data = self._frame.unused_data + self.unconsumed_tail
        return bytes(unpacked)


_Unpacking = tuple[Any, type[Exception]]  # a new decompressor, and what it raises on damaged data


@cache
def zlib_library() -> Any:
    # ISA-L takes a third of zlib's time, but is not built for every processor.
    return import_module("isal.isal_zlib" if find_spec("isal") else "zlib")


def _gzip() -> _Unpacking:
    return zlib_library().decompressobj(31), zlib_library().error


def _bz2() -> _Unpacking:
    import bz2

    return bz2.BZ2Decompressor(), OSError


def _xz() -> _Unpacking:
    import lzma

    return lzma.LZMADecompressor(memlimit=_WINDOW_BYTES), lzma.LZMAError


def _zstd() -> _Unpacking:
    import zstandard

    return _Zstd(zstandard), zstandard.ZstdError


class Packing(NamedTuple):
    name: str
    magic: re.Pattern[bytes]
    start: Callable[[], _Unpacking]


_PACKINGS = [
    Packing("gzip", re.compile(rb"\x1f\x8b"), _gzip),
    Packing("bz2", re.compile(rb"BZh[1-9](?:1AY|\x17rE)"), _bz2),
    Packing("xz", re.compile(rb"\xfd7zXZ\0"), _xz),
    Packing("zstd", re.compile(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18"), _zstd),
]


def packing_of(head: bytes) -> Packing | None:
    return next((packing for packing in _PACKINGS if packing.magic.match(head)), None)


def unpack(stream: Stream, packing: Packing, warnings: list[str]) -> Iterator[bytes]:
    """Goes on through joined files of the same packing, and leaves anything else in the stream."""
    produced = 0
    for parts in count(1):
        limits.check_density(parts, produced, limits.PACKED_PARTS, f"{packing.name} parts")
        unpacker, damage = packing.start()
        try:
            for chunk in _one_file(stream, unpacker):
                produced += len(chunk)
                yield chunk
        except damage as error:
            # A failed checksum means that what came out is not what went in.
            raise ProfileError(f"the {packing.name} data is damaged ({error})") from None
        if not unpacker.eof:
            if not produced:
                raise ProfileError(f"the {packing.name} data is cut off before its first block ends")
            warnings.append(f"The {packing.name} data is cut off; only its start was read.")
            return
        stream.put_back(unpacker.unused_data)
        if not stream.next_document() or not packing.magic.match(stream.head):
            stream.put_back(b"")
            return


def _one_file(stream: Stream, unpacker: Any) -> Iterator[bytes]:
    for data in stream:
        while True:
            if chunk := unpacker.decompress(data, CHUNK):
                yield chunk
            if unpacker.eof:
                return
            data = getattr(unpacker, "unconsumed_tail", b"")
            if not data and len(chunk) < CHUNK:
                break


def wide_encoding(head: bytes) -> str | None:
    # The library is slow to import, and wide text shows itself in its first letter.
    if not head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) and head[:4].count(0) not in (2, 3):
        return None
    from charset_normalizer import from_bytes

    # The first letter gives the width and the byte order. What is left to judge is whether this is text.
    sample = head[: min(len(head) // 4 * 4, 4096)]
    guess = from_bytes(sample, cp_isolation=[json.detect_encoding(head)], threshold=math.inf).best()
    return guess.encoding if guess else None


def as_utf8(stream: Stream, encoding: str) -> Iterator[bytes]:
    return (piece.encode() for piece in codecs.iterdecode(stream, encoding, errors="replace"))
