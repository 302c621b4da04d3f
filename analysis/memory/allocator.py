"""What the allocator had reserved but could not use, and why an allocation failed."""

from collections.abc import Sequence
from enum import Enum
from typing import NamedTuple

import numpy as np

from ...model.arrays import Floats, Ints, Mask, add_up, run_starts
from ...model.memory import MemoryHistory, Refusal
from .growth import Growth

_LEAKED_SHARE = 0.1  # of what is live
_UNUSED_SHARE = 0.1  # of what is reserved; to win less would only put off the failure
_LARGEST_ROUNDING = 20 << 20  # of a request, to the segment that is asked of the device


class AllocatorState(NamedTuple):
    """The allocator in one state, in bytes."""

    live: int
    reserved: int
    largest_free: int | None = None  # in the request's pool and stream; a trace does not tell
    stranded: int = 0  # free, but beside a live block, so that it cannot go back to the device
    in_other_pools: int = 0  # free, as is the next
    on_other_streams: int = 0
    rounding: int = 0  # inside live blocks, beyond what was asked for

    @property
    def unused(self) -> int:
        return self.reserved - self.live

    @property
    def free(self) -> int:
        """In the request's pool, on any stream."""
        return self.unused - self.in_other_pools - self.rounding


def room_in(history: MemoryHistory, state: int, request: Refusal | None = None) -> AllocatorState:
    """Goes along the addresses. Where a range is reserved and no block lies, memory is free.

    Without a request, it is seen from the default pool and from all streams. A trace has only the totals.
    """
    live = int(history.live[state])
    reserved = live if history.reserved is None else int(history.reserved[state])
    if not history.reservations:
        return AllocatorState(live, max(reserved, live))
    ranges, blocks = history.reservations, history.blocks
    made, is_live = ranges.state <= state, blocks.live_in(state)
    start, size, sign = ranges.address[made], np.abs(ranges.size[made]), np.sign(ranges.size[made])
    block_start = blocks.address[is_live]
    block_end = block_start + blocks.rounded[is_live]
    edges = np.unique(np.concatenate([start, start + size, block_start, block_end]))

    def marks(addresses: Ints, weights: Ints) -> Floats:
        return add_up(np.searchsorted(edges, addresses), weights, len(edges))

    def covered(weights: Ints) -> Mask:
        return np.cumsum(marks(start, weights) - marks(start + size, weights))[:-1] > 0

    ones, is_reserved = np.ones_like(block_start), covered(sign)
    is_own_pool = covered(sign * (ranges.pool[made] == (request.pool if request else 0)))
    is_own = is_own_pool & covered(sign * (ranges.stream[made] == request.stream)) if request else is_own_pool
    is_used = np.cumsum(marks(block_start, ones) - marks(block_end, ones))[:-1] > 0
    starts_segment = marks(start, sign * ~ranges.is_expandable[made])[:-1] > 0
    starts_segment |= run_starts(is_reserved) | run_starts(is_own)
    free = np.diff(edges) * (is_reserved & ~is_used)
    gaps = np.bincount(np.cumsum(starts_segment | run_starts(is_used)), free * is_own, 1)
    segment = np.cumsum(starts_segment)
    stranded = free[is_own_pool & (np.bincount(segment, is_used, 1)[segment] > 0)].sum()
    elsewhere = int(free[~is_own_pool].sum()), int(free[is_own_pool & ~is_own].sum())
    rounding = int((blocks.rounded - blocks.size)[is_live].sum())
    return AllocatorState(live, reserved, int(gaps.max()), int(stranded), *elsewhere, rounding)


class Reason(Enum):
    LEAK = "leak"
    FRAGMENTATION = "fragmentation"
    POOL = "pool"
    STREAM = "stream"
    ROUNDING = "rounding"
    UNUSED = "unused"  # one of the four above, which a trace cannot tell apart
    NO_ROOM = "room"


def is_limited(refusal: Refusal) -> bool:
    """The device had the room, so a limit on the process refused it."""
    return (refusal.device_free or 0) >= refusal.size + _LARGEST_ROUNDING


def _waste(needed: int, room: AllocatorState) -> tuple[Reason, int] | None:
    """The largest kind of unused memory that is much, and that would have been enough with the free blocks."""
    free = room.free
    in_pieces = Reason.STREAM if 2 * room.on_other_streams > free else Reason.FRAGMENTATION
    # Each kind, its size, and what there would be without it.
    kinds = [
        (in_pieces, free, free),
        (Reason.POOL, room.in_other_pools, free + room.in_other_pools),
        (Reason.ROUNDING, room.rounding, free + room.rounding),
    ]
    least = _UNUSED_SHARE * room.reserved
    enough = [(reason, size) for reason, size, won in kinds if won >= needed and size >= least > 0]
    return max(enough, key=lambda kind: kind[1], default=None)


def reason_for(history: MemoryHistory, room: AllocatorState, growths: Sequence[Growth]) -> Reason:
    """Of the last failure."""
    refusal = history.refusals[-1]
    needed = refusal.size - (0 if is_limited(refusal) else refusal.device_free or 0)
    waste, leaked = _waste(needed, room), sum(growth.size for growth in growths)
    # Without the leak, the request must have fitted.
    is_leak = leaked >= _LEAKED_SHARE * room.live > 0 and leaked + room.unused - room.in_other_pools >= needed
    if is_leak and not (waste and waste[1] > leaked):
        return Reason.LEAK
    if not waste:
        return Reason.NO_ROOM
    return waste[0] if history.reservations else Reason.UNUSED
