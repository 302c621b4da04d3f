"""The part of Python's marshal format that profile dumps use.

`marshal.loads` can crash the interpreter, or allocate gigabytes, on a damaged file.
"""

import struct
from typing import Any

from ...errors import ProfileError

_DEEPEST = 6
_REFERENCED = 0x80
_END = object()


class Pairs(list[tuple[Any, Any]]):
    """A dict's items. Its keys are not hashed, since hashing nested references can take for ever."""


def unmarshal(data: bytes) -> Any:
    try:
        return _Reader(data).value(0)
    except (IndexError, ValueError, struct.error):
        raise ProfileError("the cProfile dump is cut off or damaged") from None


class _Reader:
    def __init__(self, data: bytes) -> None:
        self._data, self._position = data, 0
        self._references: list[Any] = []
        self._interned: list[str] = []  # Python 2's references

    def _bytes(self, count: int) -> bytes:
        start, self._position = self._position, self._position + count
        if count < 0 or self._position > len(self._data):
            raise ValueError
        return self._data[start : self._position]

    def _int(self, size: int = 4) -> int:
        return int.from_bytes(self._bytes(size), "little", signed=size > 2)

    def value(self, depth: int) -> Any:
        code = self._int(1)
        if depth > _DEEPEST:
            raise ValueError
        if not code & _REFERENCED:
            return self._of_type(chr(code), depth)
        slot = len(self._references)
        self._references.append(None)
        self._references[slot] = self._of_type(chr(code ^ _REFERENCED), depth)
        return self._references[slot]

    def _of_type(self, code: str, depth: int) -> Any:
        if code in "rR":
            return (self._references if code == "r" else self._interned)[self._int()]
        if code in "iI":
            return self._int(4 if code == "i" else 8)
        if code in "gf":
            return struct.unpack("<d", self._bytes(8))[0] if code == "g" else float(self._bytes(self._int(1)))
        if code in "zZaAuts":
            text = self._bytes(self._int(1 if code in "zZ" else 4)).decode(errors="replace")
            if code == "t":
                self._interned.append(text)
            return text
        if code in "()" and (count := self._int(1 if code == ")" else 4)) <= 5:
            return tuple(self.value(depth + 1) for _ in range(count))
        if code == "l" and 0 <= (count := self._int()) <= 6:
            return sum(self._int(2) << (15 * digit) for digit in range(count))
        if code == "{":
            pairs = Pairs()
            while (key := self.value(depth + 1)) is not _END:
                pairs.append((key, self.value(depth + 1)))
            return pairs
        if code == "0":
            return _END
        raise ValueError
