"""The part of Python's marshal format that profile dumps use.

`marshal.loads` can crash the interpreter, or allocate gigabytes, on a damaged file.
"""

import struct
from typing import Any

from ....model import limits
from ....model.errors import ProfileError

_DEEPEST = 100
_REFERENCED = 0x80
_END = object()
_CONSTANTS = {"N": None, "T": True, "F": False, ".": None, "S": None, "0": _END}


class Pairs(list[tuple[Any, Any]]):
    """A dict's items. Its keys are not hashed, since hashing nested references can take for ever."""


def unmarshal(data: bytes) -> tuple[Any, int]:
    """The first value in `data`, and where it ends. A code object becomes a text that names it."""
    reader = _Reader(data)
    try:
        return reader.value(0), reader.position
    except (IndexError, ValueError, struct.error):
        raise ProfileError("the cProfile dump is cut off or damaged") from None


class _Reader:
    def __init__(self, data: bytes) -> None:
        self._data, self.position = data, 0
        self._references: list[Any] = []
        self._interned: list[str] = []  # Python 2's references
        self._code_header: int | None = None
        self._values = 0

    def _expect(self, count: int) -> None:
        self._values += max(count, 0)
        limits.check(self._values, limits.MARSHALLED_VALUES, "values in a cProfile dump")

    def _bytes(self, count: int) -> bytes:
        start, self.position = self.position, self.position + count
        if count < 0 or self.position > len(self._data):
            raise ValueError
        return self._data[start : self.position]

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
        if code in "()[<>:":
            count = 3 if code == ":" else self._int(1 if code == ")" else 4)
            if count > len(self._data) - self.position:
                raise ValueError
            self._expect(count)
            return tuple([self.value(depth + 1) for _ in range(count)])
        if code == "l":
            count = self._int()
            digits = struct.unpack(f"<{abs(count)}H", self._bytes(2 * abs(count)))
            # Seven digits are already more than any measurement.
            return sum(digit << (15 * place) for place, digit in enumerate(digits[-7:])) * (-1 if count < 0 else 1)
        if code == "y":
            return self._bytes(16)
        if code == "c":
            return self._code(depth + 1)
        if code == "{":
            pairs = Pairs()
            while (key := self.value(depth + 1)) is not _END:
                self._expect(2)
                pairs.append((key, self.value(depth + 1)))
            return pairs
        if code in _CONSTANTS:
            return _CONSTANTS[code]
        raise ValueError

    def _code(self, depth: int) -> str:
        """`python -m profile` has the script's code object in a key. Its layout depends on Python's version."""
        if self._code_header is None:
            self._code_header = next(filter(self._has_bytecode_at, (16, 20, 24)), -1)
        self._bytes(self._code_header)
        self._expect(10)
        parts = [self.value(depth) for _ in range(8)]
        self._int()
        self.value(depth)
        has_exception_table = isinstance(parts[4], str)  # from 3.11, where this part is no longer a tuple
        if has_exception_table:
            self.value(depth)
        name = parts[6 if has_exception_table else 7]
        if not isinstance(name, str):
            raise ValueError
        return f"<code object {name[:200]}>"

    def _has_bytecode_at(self, offset: int) -> bool:
        """Whether bytes stand there, and then the tuple of constants."""
        kind, size = struct.unpack_from("<BI", self._data, self.position + offset)
        after = self._data[self.position + offset + 5 + size :][:1]
        return chr(kind & ~_REFERENCED) == "s" and after in (b"(", b")", b"\xa8", b"\xa9")
