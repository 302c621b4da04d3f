"""A snapshot's stacks. Of the dozens of C++ frames in each, only those that name the work are kept."""

import re
from enum import Enum
from typing import Any

from ....model.arrays import Ints
from ....model.frames import Frame
from ....model.memory import BACKWARD_PASS, EARLIER
from ....model.stacks import EMPTY_STACK, StackBuilder
from ....model.tree import Tree

_NATIVE_FILE = re.compile(r"(?:^|^\?\?|\.(?:[ch](?:c|pp|xx)?|cuh?|o|so[.\d]*|S|inc|tcc))$")
_OPERATOR = re.compile(r"at::_ops::(\w{1,200}?)(?:_[A-Z]\w*)?::call\b")
_BACKWARD_NODE = re.compile(r"torch::autograd::(?:generated::)?(\w{1,200}Backward\w*|AccumulateGrad)::apply\b")
_ENGINE = "torch::autograd::Engine::"
_RUNTIME = re.compile(r"\b(?:at|c10|torch|std)::|^_|^$|^\?\?|Py|pthread|^clone3?$|start_thread|thread_routine")


class _Sort(Enum):
    PYTHON = "python"
    OPERATOR = "operator"
    BACKWARD_NODE = "backward node"
    ENGINE = "engine"
    RUNTIME = "runtime"  # the allocator, the dispatcher, the interpreter and the C library
    NATIVE = "native"


def _sorted(entry: Any) -> tuple[_Sort, Frame]:
    name, file, line = entry["name"], entry["filename"], entry["line"]
    if not (isinstance(name, str) and isinstance(file, str) and isinstance(line, int)):
        raise TypeError
    frame = Frame(name, None if file in ("", "??") else file, line if 0 < line < 1 << 31 else None)
    start = name[:500]
    if "::" not in start and not _NATIVE_FILE.search(file[-500:]) and (line or file.endswith((".py", ">"))):
        return _Sort.PYTHON, frame
    if found := _OPERATOR.match(start):
        return _Sort.OPERATOR, Frame(f"aten::{found[1]}")
    if found := _BACKWARD_NODE.match(start):
        return _Sort.BACKWARD_NODE, Frame(found[1])
    if start.startswith(_ENGINE):
        return _Sort.ENGINE, frame
    return _Sort.RUNTIME if _RUNTIME.search(start) else _Sort.NATIVE, frame


def _shown(stack: list[tuple[_Sort, Frame]]) -> list[Frame]:
    """Python's frames, the nodes of the backward pass, and the operator that the last of them called.

    The pass runs on a thread of its own, so it gets a root. A C++ program has its own frames instead.
    """
    sorts = {sort for sort, _ in stack}
    is_backward = _Sort.ENGINE in sorts or _Sort.BACKWARD_NODE in sorts
    callers = (_Sort.PYTHON, _Sort.BACKWARD_NODE) if is_backward or _Sort.PYTHON in sorts else (_Sort.NATIVE,)
    frames, operator = [BACKWARD_PASS] if is_backward else [], None
    for sort, frame in stack:
        if sort in callers:
            frames.append(frame)
            operator = None
        elif sort is _Sort.OPERATOR:
            operator = operator or frame
    return [*frames, operator] if operator else frames


class Stacks:
    """Numbers the stacks. A pickle shares its frames and some of its lists, so they are known by identity."""

    def __init__(self) -> None:
        self._builder = StackBuilder(keys=())
        self._frames: dict[int, tuple[_Sort, Frame]] = {}
        self._by_list: dict[int, int] = {}
        self._by_frames: dict[tuple[int, ...], int] = {}
        self._following: dict[int, tuple[Any, int]] = {}  # by number, the stack that last came next
        self._last = -1
        self.earlier, self.unrecorded = self._add([EARLIER]), self._add([EMPTY_STACK])

    def _add(self, frames: list[Frame]) -> int:
        self._builder.add(self._builder.frames[frame] for frame in frames)
        return len(self._builder) - 1

    def number(self, entries: Any, default: int) -> int:
        """`entries` are the file's frames, the innermost first. They must outlive this object."""
        if not entries:
            return default
        number = self._by_list.get(id(entries))
        if number is None:
            # A loop repeats its stacks in order, and to compare two lists is far quicker than to hash one.
            expected, number = self._following.get(self._last, (None, -1))
            if entries != expected:
                number = self._looked_up(entries)
                self._following[self._last] = entries, number
            self._last = self._by_list[id(entries)] = number
        return number

    def _looked_up(self, entries: Any) -> int:
        key = tuple(map(id, entries))
        if key not in self._by_frames:
            self._by_frames[key] = self._add(_shown([*map(self._frame, reversed(entries))]))
        return self._by_frames[key]

    def _frame(self, entry: Any) -> tuple[_Sort, Frame]:
        if id(entry) not in self._frames:
            self._frames[id(entry)] = _sorted(entry)
        return self._frames[id(entry)]

    def build(self) -> tuple[Tree, Ints]:
        """The tree of all stacks, and the node of each number."""
        return self._builder.samples()[:2]
