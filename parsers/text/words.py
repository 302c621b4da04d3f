"""Tells which words a large block of text holds, without a pass over it for each."""

from functools import cache

import numpy as np

from ...model.arrays import Ints

_LARGE = 1 << 16
_HASH_BITS = 18
_PIECE = 1 << 15  # Arrays for this many bytes stay in the processor's cache.
_MULTIPLIER = np.uint32(2654435761)


def _hashes(data: bytes) -> Ints:
    """One for each four bytes."""
    quads = np.frombuffer(data, np.uint32, len(data) // 4)
    return ((quads * _MULTIPLIER) >> np.uint32(32 - _HASH_BITS)).astype(np.intp)


@cache
def _alignments(word: str) -> list[list[int]]:
    return [_hashes(word.encode()[shift:]).tolist() for shift in range(4)]


class Words:
    """`word in words` is `word in text`. A word of seven bytes or more is mostly ruled out without a search.

    Wherever such a word stands, it covers some of the text's aligned groups of four bytes, and those are marked
    in a table once.
    """

    def __init__(self, text: str) -> None:
        self._text = text
        self._marks = b""
        if len(text) >= _LARGE:
            data, marks = text.encode(errors="replace"), np.zeros(1 << _HASH_BITS, bool)
            for start in range(0, len(data), _PIECE):
                marks[_hashes(data[start : start + _PIECE])] = True
            self._marks = marks.tobytes()

    def __contains__(self, word: str) -> bool:
        if self._marks and not any(all(self._marks[each] for each in group) for group in _alignments(word)):
            return False
        # A single character is found many times faster than a word.
        return all(letter in self._text for letter in word) and word in self._text
