"""A recording's events in time order. Times are whole nanoseconds from `origin`, since floats blur the edges."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from .arrays import Ints, Mask
from .frames import Frame


class Role:
    """What an event is. Plain integers: numpy compares an array with an enum member ten times more slowly."""

    OPERATOR = 0  # also any call of a format that has no operators
    PYTHON = 1
    LAUNCH = 2  # a call into the device's runtime or driver
    ANNOTATION = 3  # a range that the program named, such as a step
    KERNEL = 4  # from here on, the event runs on a device
    COPY = 5  # or a memset


class Thread(NamedTuple):
    """A host thread, or one stream of a device."""

    frame: Frame  # its label, and its root in a tree of several threads
    process: str
    device: str | None = None  # None on the host


class Window(NamedTuple):
    """A stretch of time. Host events are clipped to it."""

    start: int
    end: int
    # As in a step: a device event belongs, whole, to the window of its launch. Otherwise it is clipped too.
    by_launch: bool = False


@dataclass(frozen=True, eq=False)
class Steps:
    """The repeated unit of work, in time order. Steps do not overlap."""

    number: Ints
    start: Ints
    end: Ints
    event: Ints  # the host event that is the step
    is_cut: Mask  # the recording ended inside it

    def __len__(self) -> int:
        return len(self.number)


@dataclass(frozen=True, eq=False)
class Events:
    """Columns with an entry for each event.

    Events are ordered by thread, then by start, with a parent before its children. Host threads come before
    device streams. A child lies inside its parent, and siblings on the host do not overlap.
    """

    frames: Sequence[Frame]  # with input shapes in `detail`, where they were recorded
    threads: Sequence[Thread]
    thread: Ints
    start: Ints
    end: Ints
    parent: Ints  # -1 at the top of a thread, and for every device event
    frame: Ints
    role: Ints
    launcher: Ints  # for a device event, the host event that launched it (the runtime call, if recorded), or -1
    steps: Steps
    origin: int  # the recording's own clock at time 0, in nanoseconds
    is_sampled: bool = False  # an event is then a run of samples, not a call

    def __len__(self) -> int:
        return len(self.start)
