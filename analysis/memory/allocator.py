"""What the allocator had reserved but could not use, and why an allocation failed."""

from collections.abc import Sequence
from enum import Enum
from typing import NamedTuple

import numpy as np

from ...model.arrays import Floats, Ints, add_up, run_starts
from ...model.memory import MemoryHistory, Refusal
from .growth import Growth

_BLOCK_BYTES = 512  # The allocator rounds every size up to a multiple.
_LEAKED_SHARE = 0.1  # of what is live
_UNUSED_SHARE = 0.1  # of what is reserved; to win less would only put off the failure
_LARGEST_ROUNDING = 20 << 20  # of a request, to the segment that is asked of the device


class AllocatorState(NamedTuple):
    """The allocator in one state, in bytes."""

    live: int
    reserved: int
    largest_free: int
    stranded: int  # free, but beside a live block, so that it cannot go back to the device

    @property
    def unused(self) -> int:
        return self.reserved - self.live


def room_in(history: MemoryHistory, state: int) -> AllocatorState:
    """Goes along the addresses. Where a range is reserved and no block lies, memory is free."""
    assert history.reserved is not None
    ranges, blocks = history.reservations, history.blocks
    made, is_live = ranges.state <= state, blocks.live_in(state)
    start, size, sign = ranges.address[made], np.abs(ranges.size[made]), np.sign(ranges.size[made])
    block_start = blocks.address[is_live]
    block_end = block_start + -(-blocks.size[is_live] // _BLOCK_BYTES) * _BLOCK_BYTES
    edges = np.unique(np.concatenate([start, start + size, block_start, block_end]))

    def marks(addresses: Ints, weights: Ints) -> Floats:
        return add_up(np.searchsorted(edges, addresses), weights, len(edges))

    ones = np.ones_like(block_start)
    is_reserved = np.cumsum(marks(start, sign) - marks(start + size, sign))[:-1] > 0
    is_used = np.cumsum(marks(block_start, ones) - marks(block_end, ones))[:-1] > 0
    starts_segment = marks(start, sign * ~ranges.is_expandable[made])[:-1] > 0
    starts_segment |= run_starts(is_reserved)
    free = np.diff(edges) * (is_reserved & ~is_used)
    gaps = np.bincount(np.cumsum(starts_segment | run_starts(is_used)), free, 1)
    segment = np.cumsum(starts_segment)
    stranded = free[np.bincount(segment, is_used, 1)[segment] > 0].sum()
    return AllocatorState(int(history.live[state]), int(history.reserved[state]), int(gaps.max()), int(stranded))


class Reason(Enum):
    LEAK = "leak"
    FRAGMENTATION = "fragmentation"
    NO_ROOM = "room"


def is_limited(refusal: Refusal) -> bool:
    """The device had the room, so a limit on the process refused it."""
    return (refusal.device_free or 0) >= refusal.size + _LARGEST_ROUNDING


def reason_for(refusal: Refusal, room: AllocatorState, growths: Sequence[Growth]) -> Reason:
    spare = 0 if is_limited(refusal) else refusal.device_free or 0
    is_split = room.unused + spare >= refusal.size and room.unused >= _UNUSED_SHARE * room.reserved > 0
    leaked = sum(growth.size for growth in growths)
    # Without the leak, the request must have fitted.
    is_leak = leaked >= _LEAKED_SHARE * room.live > 0 and leaked + room.unused + spare >= refusal.size
    if is_leak and not (is_split and room.unused > leaked):
        return Reason.LEAK
    return Reason.FRAGMENTATION if is_split else Reason.NO_ROOM
