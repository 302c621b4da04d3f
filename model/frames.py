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


STEP = Frame("ProfilerStep*")  # all of a trace's steps
# Where a format knows what a thread is for, it says so in the label, as in `thread 7 (pt_autograd_0)`.
MAIN_THREAD_LABEL, AUTOGRAD_THREAD = "main", "pt_autograd"


def has_kind(frames: Sequence[Frame], kind: str) -> Mask:
    return np.array([frame.kind == kind for frame in frames], bool)


def is_thread_called(frame: Frame, name: str) -> bool:
    return frame.kind == THREAD and bool(re.fullmatch(rf"thread \d+ \({name}(?:_\d+)?\)", frame.name))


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


_FILE_LIKE = re.compile(
    r"<[^<>]*>|\[[\w.-]+\]|(?:\.{0,2}/|\\\\|[A-Za-z]:[/\\]|node:|file:/).*"
    r"|.*\.(?:py\w?|px[di]|ipynb|so[.\d]*|dylib|dll|exe|[ch](?:c|pp|xx)?|cuh?|[sS]|f\d*|go|rs|[cm]?[jt]sx?"
    r"|e?rb|php|java|kt|scala|cs|swift|jl|lua|p[lm]|exs?|erl|[rR])"
)
_TORCH_LOCATION = re.compile(r"\((\d{1,9})\): ")
_AUSTIN_FRAME = re.compile(r"(.+):([^:]+):(\d{1,9})")
_LONGEST_LOCATED_NAME = 2000
DETAIL_SEPARATOR = " < "
_PRINTED_CALLER = re.compile(r"<built-in |\.\.\.|nn\.Module: |.*\(\d{1,9}\): ")


def split_location(text: str, is_code: bool = False) -> Frame:
    """Read `f (a.py:3)`, `f (a.py)`, `a.py(3): f` or `a.py:f:3`. Anything else is only a name.

    A label such as `copy (cuda:0)` has the same form, so the place must look like a file. With `is_code`
    the text is known to name a function, and a place with a line may be any file, such as a console script.
    """
    if len(text) > _LONGEST_LOCATED_NAME:
        return Frame(text)

    def is_file(place: str) -> bool:
        return is_code or bool(_FILE_LIKE.fullmatch(place))

    if text.endswith(")") and (opening := _last_bracket(text)) > 0:
        name, place = text[: opening - 1], text[opening + 1 : -1]
        file, colon, line = place.rpartition(":")
        if colon and line.isdecimal() and len(line) < 10:
            if is_file(file):
                return Frame(name, file or None, int(line))
        elif _FILE_LIKE.fullmatch(place):
            return Frame(name, place)
    if (found := _TORCH_LOCATION.search(text)) and is_file(text[: found.start()]):
        return Frame(text[found.end() :], text[: found.start()], int(found[1]))
    if text[-1:].isdecimal() and (found := _AUSTIN_FRAME.fullmatch(text)) and is_file(found[1]):
        return Frame(found[2], found[1], int(found[3]))
    return Frame(text)


def printed_stack(frame: Frame) -> list[Frame]:
    """The callers that a table grouped by stack gives for a row, the nearest first. Other rows have none."""
    if frame.file or not frame.detail:
        return []
    entries = frame.detail.split(DETAIL_SEPARATOR)
    return [split_location(entry, is_code=True) for entry in entries if _PRINTED_CALLER.match(entry)]


def _last_bracket(text: str) -> int:
    """Where the ` (` that matches the final `)` is, or -1. Paths can hold brackets of their own."""
    opening = text.rfind(" (")
    while opening >= 0 and text.count("(", opening) < text.count(")", opening):
        opening = text.rfind(" (", 0, opening)
    return opening + 1 if opening >= 0 else -1
