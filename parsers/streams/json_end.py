"""Finds where a JSON document ends, without decoding it, and whatever its depth or its values."""

import re

import numpy as np

_START = re.compile(rb'\s*(?:\{\s*"|\[\s*\{)')
_SLICE = 65536
_QUOTE, _OPEN, _CLOSE = 2, 1, 255  # the last is -1 as a signed byte
_MARKS = {ord('"'): _QUOTE, ord("{"): _OPEN, ord("["): _OPEN, ord("}"): _CLOSE, ord("]"): _CLOSE}
_MARK_OF_BYTE = bytes(_MARKS.get(byte, 0) for byte in range(256))


def starts_json(head: bytes) -> bool:
    return bool(_START.match(head))


class JsonEnd:
    """Takes a document's bytes in pieces. `depth` is how many brackets are open before the first."""

    def __init__(self, depth: int = 0) -> None:
        self.depth = depth
        self._in_string = False
        self._is_escaped = False

    def find(self, data: bytes) -> int | None:
        """The offset just past the last bracket, if that is in this piece."""
        for start in range(0, len(data), _SLICE):
            if (end := self._find(data[start : start + _SLICE])) is not None:
                return start + end
        return None

    def _find(self, data: bytes) -> int | None:
        if self._is_escaped:
            data = b"_" + data[1:]
        if b"\\" in data:
            data = data.replace(b"\\\\", b"__").replace(b'\\"', b"__")
        self._is_escaped = data.endswith(b"\\")
        marks = np.frombuffer(data.translate(_MARK_OF_BYTE), np.int8)
        places = np.flatnonzero(marks != 0)
        if not len(places):
            return None
        is_quote = marks[places] == _QUOTE
        in_string = np.logical_xor.accumulate(is_quote) ^ self._in_string
        brackets = places[~(is_quote | in_string)]
        depths = self.depth + np.cumsum(marks[brackets])
        self._in_string = bool(in_string[-1])
        if len(closed := np.flatnonzero(depths <= 0)):
            self.depth = 0
            return int(brackets[closed[0]]) + 1
        if len(depths):
            self.depth = int(depths[-1])
        return None
