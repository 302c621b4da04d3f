"""A recording's events in time order. Times are whole nanoseconds from `origin`, since floats blur the edges."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .arrays import Ints, Mask, appended, nearest, no_ints
from .details import Allocations, Details, Links, Weights
from .frames import Frame
from .intervals import Nest
from .paths import Paths, paths_of
from .samples import SamplesBesideCalls
from .window import Window

BLOCK = 4096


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


@dataclass(frozen=True, eq=False)
class Steps:
    """The repeated unit of work, in time order. Steps do not overlap."""

    number: Ints
    start: Ints
    end: Ints
    event: Ints  # the host event that is the step
    is_cut: Mask  # the recording ended inside it
    concurrent: int = 0  # how many further calls began during a step, on other threads, and so are no steps

    def __len__(self) -> int:
        return len(self.number)

    def window(self, index: int) -> Window:
        return Window(int(self.start[index]), int(self.end[index]), by_launch=True)


NO_STEPS = Steps(no_ints(), no_ints(), no_ints(), no_ints(), np.zeros(0, bool))


@dataclass(frozen=True, eq=False)
class Events:
    """Columns with an entry for each event.

    Events are ordered by thread, then by start, with a parent before its children. Host threads come before
    device streams. A child lies inside its parent, and siblings on the host do not overlap, unless
    the file records concurrent work on one thread. A call that crosses the edge of a longer one is several
    events: see `pieces`.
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
    # From each further piece of a call to its longest piece, which stands for the call.
    pieces: Links = field(default_factory=Links)
    # From a device event to the operator that the file names for it, where no operator is around its launch.
    named_operators: Links = field(default_factory=Links)
    allocations: Allocations = field(default_factory=Allocations)
    details: Details = field(default_factory=Details)
    weights: Weights | None = None  # if given, a tree has these values in place of time
    samples: SamplesBesideCalls | None = None
    # The program's steady work, where the recording also holds its set-up or its exit.
    judged: Window | None = None

    def __len__(self) -> int:
        return len(self.start)

    @cached_property
    def bounds(self) -> Ints:
        """The events of thread `n` are those from `bounds[n]` up to `bounds[n + 1]`."""
        return np.searchsorted(self.thread, np.arange(len(self.threads) + 1, dtype=self.thread.dtype))

    @cached_property
    def host_count(self) -> int:
        """The device's events are those from this index on."""
        return int(self.bounds[sum(thread.device is None for thread in self.threads)])

    @property
    def host(self) -> Nest:
        return Nest(*(column[: self.host_count] for column in (self.thread, self.start, self.end, self.parent)))

    @cached_property
    def span(self) -> Window:
        """From the first start to the last end."""
        return Window(int(self.start.min()), int(self.end.max()))

    @cached_property
    def block_end(self) -> Ints:
        """The last end in each BLOCK of events, with which a search passes over what has ended."""
        return np.maximum.reduceat(self.end, np.arange(0, len(self), BLOCK))

    @cached_property
    def launch_time(self) -> Ints:
        """For each device event, when its launch began, or else when it began itself."""
        launcher = self.launcher[self.host_count :]
        return np.where(launcher >= 0, self.start[launcher], self.start[self.host_count :])

    @cached_property
    def owner(self) -> Ints:
        """For each device event, the host event that it hangs under in a tree, or -1.

        That is the operator around its launch, else the code that made the launch, else the launch.
        """
        launcher = self.launcher[self.host_count :]
        if not (launcher >= 0).any():
            return launcher
        parent, role = self.parent[: self.host_count], self.role[: self.host_count]
        around, caller = (
            appended(nearest(parent, wanted), -1)[launcher]
            for wanted in ((role == Role.OPERATOR) | (role == Role.ANNOTATION), role != Role.LAUNCH)
        )
        owner = np.where((around >= 0) & (role[around] == Role.OPERATOR), around, caller)
        owner[self.named_operators.event - self.host_count] = self.named_operators.value
        owner = np.where(owner >= 0, owner, launcher)
        return owner.astype(np.int32)

    @cached_property
    def paths(self) -> Paths:
        """The tree of the whole recording, without values, and each event's node in it."""
        parent = np.concatenate([self.parent[: self.host_count], self.owner], dtype=np.int32)
        roots = [thread.frame for thread in self.threads]
        return paths_of(self.frames, roots, self.thread, parent, self.frame, self.allocations)

    def call_extents(self, calls: Ints) -> tuple[Ints, Ints]:
        """The starts and ends of whole calls, given in order, with all their pieces."""
        start, end = self.start[calls], self.end[calls]
        slot = Links(calls, np.arange(len(calls))).at(self.pieces.value)
        piece, slot = self.pieces.event[slot >= 0], slot[slot >= 0]
        np.minimum.at(start, slot, self.start[piece])
        np.maximum.at(end, slot, self.end[piece])
        return start, end
