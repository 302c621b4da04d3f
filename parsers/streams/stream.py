"""Bytes in chunks, read once, one document after another."""

import codecs
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from ...model import limits
from ...model.errors import ProfileError
from .json_end import JsonEnd, starts_json
from .json_size import JsonSize

CHUNK = limits.MIB
_BLANK = b"\0\t\n\r "

# Like `map`, but other processes may share the work, so the function and the items must pickle.
Spread = Callable[[Callable[[Any], Any], Iterable[Any]], Iterator[Any]]


class Stream:
    """What a format reads. `head` is the document's first MiB or so, and iterating gives all its bytes, once.

    Files can be joined. A reader that finds its document's end calls `put_back` with what it took beyond
    that, and the rest is then read as further documents.
    """

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self.keeps_events = False  # whether a reader should fill `Profile.events`
        self.spread: Spread | None = None  # None where no other process may be used
        self.path: str | None = None  # of a file that holds just these bytes, for a reader that needs one
        self._chunks = chunks
        self._ahead: deque[bytes] = deque()
        self._pulled = 0
        self._failure: ProfileError | None = None
        self._has_rest = False
        self._start_document()

    def _start_document(self) -> None:
        self.warnings: list[str] = []
        self._start = self._pulled - sum(map(len, self._ahead))
        first, size = [], 0
        for chunk in self:
            first.append(chunk)
            if (size := size + len(chunk)) >= CHUNK:
                break
        self.head = b"".join(first).removeprefix(codecs.BOM_UTF8)
        self._ahead.appendleft(self.head)

    def check(self) -> None:
        """Raise again if the bytes themselves failed, as with a wrong checksum. Nothing in them holds then."""
        if self._failure:
            raise self._failure

    def _pull(self) -> bytes | None:
        self.check()
        try:
            chunk = next(self._chunks, None)
        except ProfileError as error:
            self._failure = error
            raise
        self._pulled += len(chunk or b"")
        return chunk

    def __iter__(self) -> Iterator[bytes]:
        while (chunk := self._ahead.popleft() if self._ahead else self._pull()) is not None:
            if chunk:
                yield chunk

    def look_ahead(self) -> Iterator[bytes]:
        """The chunks after the head, which are kept to be read again. It stops at the size of a document."""
        yield from list(self._ahead)[1:]
        json_size = JsonSize() if starts_json(self.head) else None
        while self._pulled - self._start <= limits.DOCUMENT_BYTES and (chunk := self._pull()) is not None:
            self._ahead.append(chunk)
            if json_size:
                json_size.add(chunk)
            yield chunk

    def put_back(self, data: bytes) -> None:
        """The document ended before `data`, which may be empty."""
        self._ahead.extendleft(data[start : start + CHUNK] for start in reversed(range(0, len(data), CHUNK)))
        self._has_rest = True

    def next_document(self) -> bool:
        """Move on to what follows the document that was read, if anything but padding does."""
        if not self._has_rest:
            self.skip_all()  # A packed file has its checksum at the end.
            return False
        rest = next(filter(None, (chunk.lstrip(_BLANK) for chunk in self)), b"")
        self._ahead.appendleft(rest)
        self._has_rest = False
        self._start_document()
        return bool(self.head)

    def skip_all(self) -> int:
        """Returns how many bytes there were from this document's start on. Raises if any could not be had."""
        deque(self, maxlen=0)
        return self._pulled - self._start

    def whole(self) -> bytes:
        """The document, for formats that cannot be read piece by piece. JSON ends where its brackets close."""
        data, json_size = bytearray(), JsonSize() if starts_json(self.head) else None
        for chunk in self.until(JsonEnd()) if json_size else self:
            if json_size:
                json_size.add(chunk)
            data += chunk
            limits.check(len(data), limits.DOCUMENT_BYTES, "bytes for a file of this format")
        return bytes(data)

    def until(self, end: JsonEnd) -> Iterator[bytes]:
        for chunk in self:
            if (cut := end.find(chunk)) is not None:
                self.put_back(chunk[cut:])
                yield chunk[:cut]
                return
            yield chunk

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
