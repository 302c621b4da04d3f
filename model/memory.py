"""How the memory of one device changed, and who held it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from .arrays import Floats, Ints, Mask, add_up, no_ints
from .details import HOST_MEMORY
from .frames import Frame
from .tree import Tree, from_preorder, with_totals

EARLIER = Frame("[allocated before the history]")
BACKWARD_PASS = Frame("[backward pass]")
_NOTHING = Frame("[nothing is live]")
LIVE_KEY = "self_device_memory"  # of a snapshot's tree


class Blocks(NamedTuple):
    """A block is live in the states from `born` up to, but not including, `freed`."""

    node: Ints  # of the stack that allocated it
    size: Ints  # as requested
    rounded: Ints  # the room that it takes
    address: Ints
    born: Ints
    freed: Ints

    def take(self, chosen: Ints) -> "Blocks":
        return Blocks(*(column[chosen] for column in self))

    def live_in(self, state: int) -> Mask:
        return (self.born <= state) & (self.freed > state)


@dataclass(frozen=True, eq=False)
class Reservations:
    """Address ranges that the allocator took from the device. In any state, those up to it add up to its own."""

    state: Ints
    address: Ints
    size: Ints  # negative where it was given back
    is_expandable: Mask  # so it joins its neighbours
    pool: Ints  # 0, or the number of a private pool, such as a CUDA graph's
    stream: Ints  # A free block serves only requests of its pool and stream.


class AllocatorSettings(NamedTuple):
    """Those that are in use, so that no advice names them again."""

    is_expandable: bool = False  # expandable_segments
    rounds_up: bool = False  # roundup_power2_divisions or max_split_size_mb


class Refusal(NamedTuple):
    """An allocation that failed for lack of memory."""

    state: int
    node: int
    size: int
    device_free: int | None  # what the driver still had
    pool: int = 0
    stream: int = 0


@dataclass(frozen=True, eq=False)
class MemoryHistory:
    """A sequence of states. State 0 is what was there before, and each event leads to the next.

    `live` can exceed the blocks of a state, by memory that is older than the recording.
    """

    device: int  # its number, or HOST_MEMORY
    time: Ints  # of each state, in nanoseconds, in order
    live: Ints
    reserved: Ints | None
    stacks: Tree  # without values
    blocks: Blocks
    reservations: Reservations | None = None  # A trace has only their sum.
    refusals: Sequence[Refusal] = ()
    is_timed: bool = True  # if not, `time` only spaces the events evenly
    settings: AllocatorSettings = field(default_factory=AllocatorSettings)
    live_key: str = LIVE_KEY  # of its trees

    @property
    def name(self) -> str:
        return "host" if self.device == HOST_MEMORY else f"GPU {self.device}"

    @property
    def end(self) -> int:
        return len(self.time) - 1

    @property
    def peak(self) -> int:
        """The first state in which the most is live."""
        return int(np.argmax(self.live))

    def state_at(self, time: int) -> int:
        return max(int(np.searchsorted(self.time, time, "right")) - 1, 0)

    def held(self, state: int) -> Floats:
        """The bytes that each node of `stacks` has itself allocated, and that are live."""
        is_live = self.blocks.live_in(state)
        return add_up(self.blocks.node[is_live], self.blocks.size[is_live], len(self.stacks))

    def tree(self, state: int) -> Tree:
        """The stacks that hold something. It is never empty."""
        held = self.held(state)
        if not held.any():
            return with_totals(from_preorder([_NOTHING], [-1], [0], {}), no_ints(), {self.live_key: np.zeros(0)})
        tree = with_totals(self.stacks, np.arange(len(held)), {self.live_key: held})
        return tree.keeping(tree.subtree_sums(held) > 0)


def pair_up(address: Ints, is_taken: Mask) -> tuple[Ints, Mask]:
    """Of events in time order, each one's successor at its address or -1, and whether it frees an earlier one."""
    order = np.argsort(address, kind="stable")
    is_followed = address[order[:-1]] == address[order[1:]]
    earlier, later = order[:-1][is_followed], order[1:][is_followed]
    successor, is_paired = np.full(len(address), -1), np.zeros(len(address), bool)
    successor[earlier] = later
    is_paired[later] = is_taken[earlier] & ~is_taken[later]
    return successor, is_paired
