"""What a row or a node is about: a function, an operator, a kernel or a source line."""

import re
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from .arrays import Mask

# Frame.kind
DEVICE = "device"  # a kernel or copy; its launcher's row repeats its time
OVERLAY = "overlay"  # an annotation's span on the device, which covers kernels and adds no time
THREAD = "thread"
HIDDEN = "hidden"  # frames that the profiler left out
GROUP = "group"  # a package, file or namespace


class Frame(NamedTuple):
    name: str
    file: str | None = None
    line: int | None = None
    kind: str = ""
    detail: str = ""  # input shapes, a recorded stack, or the text of a source line


def has_kind(frames: Sequence[Frame], kind: str) -> Mask:
    return np.array([frame.kind == kind for frame in frames], bool)


Key = TypeVar("Key", bound=Hashable)


class Interned(dict[Key, int]):
    """Numbers keys in order of first use. `list(interned)` is the table."""

    def __missing__(self, key: Key) -> int:
        self[key] = len(self)
        return len(self) - 1


class FrameIds(dict[Key, int]):
    """Frame numbers by a format's own spelling, so that each spelling is parsed once."""

    def __init__(self, frames: Interned[Frame], parse: Callable[[Key], Frame]) -> None:
        self._frames, self._parse = frames, parse

    def __missing__(self, key: Key) -> int:
        number = self[key] = self._frames[self._parse(key)]
        return number


_FILE_LIKE = re.compile(r"<[^<>]*>|[^ ()]*[/\\][^()]*|[^()]*\.(?:py\w?|so[.\d]*|c|cc|cpp|go|rs|[cm]?js|rb)")
_TORCH_LOCATION = re.compile(r"\((\d{1,9})\): ")
_AUSTIN_FRAME = re.compile(r"(.*(?:\.py\w?|>)):([^:]+):(\d{1,9})")
_LONGEST_LOCATED_NAME = 2000


def split_location(text: str) -> Frame:
    """Read `f (a.py:3)`, `f (a.py)`, `a.py(3): f` or `a.py:f:3`. Anything else is only a name."""
    if len(text) > _LONGEST_LOCATED_NAME:
        return Frame(text)
    if text.endswith(")") and (opening := _last_bracket(text)) > 0:
        name, place = text[: opening - 1], text[opening + 1 : -1]
        file, colon, line = place.rpartition(":")
        if colon and line.isdecimal() and len(line) < 10:
            return Frame(name, file or None, int(line))
        if _FILE_LIKE.fullmatch(place):
            return Frame(name, place)
    if found := _TORCH_LOCATION.search(text):
        return Frame(text[found.end() :], text[: found.start()], int(found[1]))
    if text[-1:].isdecimal() and (found := _AUSTIN_FRAME.fullmatch(text)):
        return Frame(found[2], found[1], int(found[3]))
    return Frame(text)


def _last_bracket(text: str) -> int:
    """Where the ` (` that matches the final `)` is, or -1. Paths can hold brackets of their own."""
    opening = text.rfind(" (")
    while opening >= 0 and text.count("(", opening) < text.count(")", opening):
        opening = text.rfind(" (", 0, opening)
    return opening + 1 if opening >= 0 else -1
