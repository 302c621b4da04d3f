"""Bytes in: unpacked, turned into UTF-8 where they were UTF-16 or UTF-32, and read in chunks."""

import bz2
import codecs
import lzma
import math
import re
import zlib
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from .. import limits
from ..errors import ProfileError

CHUNK = limits.MIB
_PACKING_LAYERS = 3
_PACKERS: list[tuple[re.Pattern[bytes], str, Callable[[], Any]]] = [
    (re.compile(rb"\x1f\x8b"), "gzip", lambda: zlib.decompressobj(31)),
    (re.compile(rb"BZh[1-9](?:1AY|\x17rE)"), "bz2", bz2.BZ2Decompressor),
    (re.compile(rb"\xfd7zXZ\0"), "xz", lambda: lzma.LZMADecompressor(memlimit=512 * limits.MIB)),
]
_WIDE = ["utf_16", "utf_16_le", "utf_16_be", "utf_32", "utf_32_le", "utf_32_be"]


class PlainFile(NamedTuple):
    """A file on disk whose bytes are the stream's, so that its parts can be read side by side."""

    path: str
    processes: int  # how many may read it
    progress: Callable[[int], None] | None


class Stream:
    """Chunks of bytes, read once, whose start can be looked at first."""

    def __init__(self, chunks: Iterator[bytes], warnings: list[str] | None = None) -> None:
        self.warnings = [] if warnings is None else warnings
        self.file: PlainFile | None = None
        self.keeps_events = False  # whether a reader should fill `Profile.events`
        self._chunks = chunks
        self._ahead: deque[bytes] = deque()
        first, size = [], 0
        for chunk in chunks:
            first.append(chunk)
            size += len(chunk)
            if size >= CHUNK:
                break
        self.head = b"".join(first)

    def __iter__(self) -> Iterator[bytes]:
        yield self.head
        while self._ahead:
            yield self._ahead.popleft()
        yield from self._chunks

    def look_ahead(self) -> Iterator[bytes]:
        """The chunks after the head, which are kept to be read again. It stops at the size of a document."""
        size = 0
        for chunk in self._chunks:
            self._ahead.append(chunk)
            yield chunk
            if (size := size + len(chunk)) > limits.DOCUMENT_BYTES:
                return

    def whole(self) -> bytes:
        """All of it, for formats that cannot be read piece by piece."""
        data = bytearray()
        for chunk in self:
            data += chunk
            limits.check(len(data), limits.DOCUMENT_BYTES, "bytes for a file of this format")
        return bytes(data)

    def line_blocks(self) -> Iterator[bytes]:
        """Chunks that end where a line ends."""
        pending: list[bytes] = []
        size = 0
        for chunk in self:
            cut = chunk.rfind(b"\n") + 1
            if not cut and size > CHUNK:
                cut = chunk.rfind(b"\r", 0, -1) + 1
            if cut:
                yield b"".join([*pending, chunk[:cut]])
                pending, size = [], 0
            pending.append(chunk[cut:])
            size += len(chunk) - cut
            limits.check(size, limits.LINE_BYTES, "bytes in one line")
        if size:
            yield b"".join(pending)


def is_packed(path: str) -> bool:
    with suppress(OSError), open(path, "rb") as file:
        head = file.read(16)
        return any(magic.match(head) for magic, _, _ in _PACKERS)
    return False


def open_stream(chunks: Iterator[bytes], file: PlainFile | None = None) -> Stream:
    packed_bytes = 0

    def counted() -> Iterator[bytes]:
        nonlocal packed_bytes
        for chunk in chunks:
            packed_bytes += len(chunk)
            yield chunk

    def bounded(unpacked: Iterator[bytes]) -> Iterator[bytes]:
        size = 0
        for chunk in unpacked:
            size += len(chunk)
            limits.check(size, limits.UNPACKED_BYTES, "unpacked bytes")
            if size > limits.PACKING_GRACE_BYTES:
                limits.check(size // packed_bytes, limits.PACKING_RATIO, "unpacked bytes for each packed byte")
            yield chunk

    stream = Stream(bounded(counted()))
    stream.file = file
    for _ in range(_PACKING_LAYERS):
        for magic, name, unpacker in _PACKERS:
            if magic.match(stream.head):
                stream = Stream(bounded(_unpack(stream, name, unpacker)), stream.warnings)
                break
    stream.head = stream.head.removeprefix(codecs.BOM_UTF8)
    if encoding := wide_encoding(stream.head):
        text = codecs.iterdecode(stream, encoding, errors="replace")
        stream = Stream((piece.encode() for piece in text), stream.warnings)
    return stream


def _unpack(stream: Stream, name: str, new_unpacker: Callable[[], Any]) -> Iterator[bytes]:
    unpacker, produced = new_unpacker(), False
    try:
        for data in stream:
            more = bool(data)
            while more:
                if unpacker.eof:  # Files can be joined, or padded with zeros.
                    if not (data := data.lstrip(b"\0")):
                        break
                    unpacker = new_unpacker()
                if chunk := unpacker.decompress(data, CHUNK):
                    produced = True
                    yield chunk
                data = unpacker.unused_data if unpacker.eof else getattr(unpacker, "unconsumed_tail", b"")
                more = bool(data) or (len(chunk) == CHUNK and not unpacker.eof)
    except (zlib.error, lzma.LZMAError, OSError) as error:
        # A failed checksum means that what came out is not what went in.
        raise ProfileError(f"the {name} data is damaged ({error})") from None
    if not unpacker.eof:
        if not produced:
            raise ProfileError(f"the {name} data is cut off before its first block ends")
        stream.warnings.append(f"The {name} data is cut off; only its start was read.")


def wide_encoding(head: bytes) -> str | None:
    if not head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) and head[:4].count(0) not in (2, 3):
        return None
    from charset_normalizer import from_bytes

    guess = from_bytes(head[: min(len(head) // 4 * 4, 4096)], cp_isolation=_WIDE, threshold=math.inf).best()
    return guess.encoding if guess else None
