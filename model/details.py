"""What only some events have, as side tables that cost the other events nothing."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from .arrays import Columns, Ints, no_ints, run_starts
from .batch import Batch

Note = TypeVar("Note")
HOST_MEMORY = -1  # in `Allocations.device`


@dataclass(frozen=True, eq=False)
class Links:
    """A number for each of some events, which are in order."""

    event: Ints = field(default_factory=no_ints)
    value: Ints = field(default_factory=no_ints)

    @staticmethod
    def of(event: Ints, value: Ints) -> "Links":
        """From pairs in any order. A negative side means no pair, and an event's first pair counts."""
        known = (event >= 0) & (value >= 0)
        if not known.all():
            event, value = event[known], value[known]
        order = np.argsort(event, kind="stable")
        first = order[run_starts(event[order])]
        return Links(event[first].astype(np.int32, copy=False), value[first])

    def __len__(self) -> int:
        return len(self.event)

    def at(self, events: Ints) -> Ints:
        """The number of each of these events, or -1."""
        if not len(self):
            return np.full(len(events), -1)
        slot = np.minimum(np.searchsorted(self.event, events), len(self) - 1)
        return np.where(self.event[slot] == events, self.value[slot], -1)


@dataclass(frozen=True, eq=False)
class Notes(Links, Generic[Note]):
    """Links whose numbers are places in `table`, so that equal notes are kept once."""

    table: Sequence[Note] = ()

    def get(self, event: int) -> Note | None:
        slot = int(self.at(np.array([event], self.event.dtype))[0])
        return self.table[slot] if slot >= 0 else None


class Inputs(NamedTuple):
    """An entry for each argument of an operator, as the file spells it. A list is empty if not recorded."""

    dims: list[Any]  # such as [[32, 64], [64, 8], []]
    types: list[Any]  # such as ["float", "float", "Scalar"]
    concrete: list[Any]  # the values that are not tensors, such as ["", "", "[1, 1]"]


class Collective(NamedTuple):
    name: str  # such as "allreduce"
    group: str  # the process group's name, or ""
    seq: int  # its place among the group's collectives, or -1


class LaunchConfig(NamedTuple):
    """How a kernel was launched. What the trace does not record is None."""

    grid: tuple[int, ...] | None
    block: tuple[int, ...] | None
    registers: float | None  # of each thread
    shared_memory: float | None  # bytes of each block
    occupancy: float | None  # the profiler's estimate, in percent


@dataclass(frozen=True, eq=False)
class Details:
    """What a trace says beside times. It is read only when the events are kept."""

    inputs: Notes[Inputs] = field(default_factory=Notes)
    collectives: Notes[Collective] = field(
        default_factory=Notes
    )  # on kernels, or on the operator around the launch
    copied_bytes: Links = field(default_factory=Links)
    # From the outermost event of a backward operator (`evaluate_function`, if recorded) to its forward operator.
    forward: Links = field(default_factory=Links)
    rank: int | None = None
    launch_configs: Notes[LaunchConfig] = field(default_factory=Notes)  # on kernels
    batches: Notes[Batch] = field(default_factory=Notes)  # on the forward passes of an inference engine
    is_marked_by_nvtx: bool = False  # Its ranges are NVTX ranges, and the program may use any framework or none.


class Weights(NamedTuple):
    """Samples in time order, where they weigh something other than the time that they cover, such as cycles."""

    time: Ints
    event: Ints  # the innermost one
    values: Columns  # by self key


@dataclass(frozen=True, eq=False)
class Allocations:
    """Memory that was taken or given back, in time order. A number that was not recorded is -1."""

    time: Ints = field(default_factory=no_ints)
    thread: Ints = field(default_factory=no_ints)
    holder: Ints = field(default_factory=no_ints)  # the innermost host event at that time, or -1
    size: Ints = field(default_factory=no_ints)  # in bytes; negative for a free
    device: Ints = field(default_factory=no_ints)  # its number, or HOST_MEMORY
    address: Ints = field(default_factory=no_ints)
    allocated: Ints = field(default_factory=no_ints)  # the allocator's totals on that device, after this
    reserved: Ints = field(default_factory=no_ints)
    refused: Links = field(default_factory=Links)  # the bytes asked for by those that failed, whose size is 0

    def __len__(self) -> int:
        return len(self.time)
