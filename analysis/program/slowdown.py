"""A cause of slowness, as data. The fronts word it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ...model.frames import Frame
from ...model.thread_states import ThreadState
from ..frames.entries import EntryKind


class Limit:
    """What holds a program back, as the JSON's `bound` spells it."""

    CPU = "cpu"
    WAITING = "waiting"
    GIL = "gil"
    EVENT_LOOP = "event-loop"
    IMPORTS = "imports"
    STUCK = "stuck"
    LEAK = "leak"


class Stand(NamedTuple):
    """Where some threads have stopped."""

    line: Frame
    state: int
    call: Frame | None
    threads: int


@dataclass(frozen=True)
class Slowdown:
    bound: str  # a `Limit`
    line: Frame | None  # the user's, or a library's where none of theirs ran; None for a server that is idle
    cost: float  # what the cure would gain at most, in seconds, or for a leak in bytes
    whole: float
    state: int = ThreadState.COMPUTING  # the commonest one on that line
    call: Frame | None = None  # the library function in which most of it is spent; for an import, the module
    libraries: Sequence[Frame] = ()  # the commonest stack under the line
    caller: Frame | None = None  # the user's function under which most of it lies
    entry: tuple[EntryKind, Frame] | None = None  # the endpoint, test or fixture under which most of it lies
    is_in_server: bool = False
    workers: float = 0.0  # how many threads or processes do such work side by side
    held_up: Frame | None = None  # the line that waits meanwhile, for the GIL or for a lock
    blocks_for: float = 0.0  # the seconds for which it typically blocks the event loop
    stands: Sequence[Stand] = ()
    split: Mapping[str, float] = field(default_factory=dict)  # the whole by bound, the largest part first
