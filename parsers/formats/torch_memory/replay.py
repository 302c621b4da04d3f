"""One device's history. Its events are a ring buffer, so only the final state is known, and the rest follows."""

from array import array
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ....model.arrays import Ints, Mask, appended
from ....model.frames import Interned
from ....model.memory import Blocks, MemoryHistory, Refusal, Reservations, pair_up
from .settings import Pools, rounded_up, settings_of
from .stacks import Stacks

_ALLOC, _FREE, _RESERVE, _RELEASE, _MAP, _UNMAP, _OOM, _PASSED_OVER, _UNKNOWN = range(9)
# A block stays live until its free is completed: another stream may still use it after the request.
_ACTIONS = {
    "alloc": _ALLOC,
    "free_completed": _FREE,
    "free": _FREE,
    "segment_alloc": _RESERVE,
    "segment_free": _RELEASE,
    "segment_map": _MAP,
    "segment_unmap": _UNMAP,
    "oom": _OOM,
    "free_requested": _PASSED_OVER,
    "snapshot": _PASSED_OVER,
    "annotate": _PASSED_OVER,
}
_LARGEST_SIZE, _LARGEST_ADDRESS, _LATEST_MICROSECOND = 1 << 56, 1 << 62, 1 << 53
_COMPARED_FREES = 200


class _Block(NamedTuple):
    address: int
    size: int
    rounded: int
    frames: Any


def _numbers(values: list[Any], limit: int) -> Ints:
    column = np.frombuffer(array("q", values), np.int64)  # Unlike numpy, it refuses what is no integer.
    if column.min(initial=0) < 0 or column.max(initial=0) > limit:
        raise ValueError
    return column


def _final_blocks(segments: list[Any]) -> Iterator[_Block]:
    """Before PyTorch 2.1 a block has no address, and its stack is in a `history`."""
    for segment in segments:
        address = segment["address"]
        for block in segment["blocks"]:
            if block["state"] != "inactive":
                latest = (block.get("history") or [block])[0]
                size = latest.get("real_size", block.get("requested_size", block["size"]))
                yield _Block(block.get("address", address), size, block["size"], latest.get("frames"))
            address += int(block["size"])


def _running(states: Ints, changes: Ints, count: int) -> Ints:
    if np.abs(changes).sum(dtype=np.float64) > _LARGEST_ADDRESS:
        raise ValueError
    steps = np.zeros(count + 1, np.int64)
    np.add.at(steps, states, changes)
    return np.cumsum(steps[:count])


class Replay:
    """Event `i` leads to state `i + 1`. One more state, the last, is that of the segments."""

    def __init__(self, segments: list[Any], events: list[Any], settings: dict[str, Any]) -> None:
        self._segments, self._events, self._stacks = segments, events, Stacks()
        self._settings, self._pools = settings, Pools(segments)
        self._streams: Interned[int] = Interned()
        self._states = len(events) + 2
        self._action = np.array([_ACTIONS.get(event["action"], _UNKNOWN) for event in events], np.int8)
        self._size = _numbers([event.get("size", 0) for event in events], _LARGEST_SIZE)
        self._address = _numbers([event.get("addr", 0) for event in events], _LARGEST_ADDRESS)
        self.unknown_events = int((self._action == _UNKNOWN).sum())
        self.lost_frees = 0

    def history(self, device: int, origin: int) -> MemoryHistory:
        """Times count from `origin`, in microseconds on the file's clock."""
        blocks, reservations, refusals, time = (
            self._blocks(),
            self._reservations(),
            self._refusals(),
            self._time(origin),
        )
        stacks, node = self._stacks.build()
        changes = appended(blocks.born, blocks.freed), appended(blocks.size, -blocks.size)
        return MemoryHistory(
            device,
            np.arange(self._states) * 1000 if time is None else time,
            _running(*changes, self._states),
            _running(reservations.state, reservations.size, self._states),
            stacks,
            blocks._replace(node=node[blocks.node]),
            reservations,
            [refusal._replace(node=int(node[refusal.node])) for refusal in refusals],
            is_timed=time is not None,
            settings=settings_of(self._settings, bool(reservations.is_expandable.any())),
        )

    def _time(self, origin: int) -> Ints | None:
        time = _numbers([event.get("time_us", 0) for event in self._events], _LATEST_MICROSECOND)
        if not time.any():
            return None
        time = np.maximum.accumulate(np.maximum(time - origin, 0)) * 1000
        # The state before the first event needs an instant of its own, for a time to choose it.
        return np.concatenate([[0], time + 1, time[-1:] + 1])

    def _blocks(self) -> Blocks:
        """A block of the final state stands after the events, as a free that never comes."""
        final, stacks = list(_final_blocks(self._segments)), self._stacks
        chosen = np.flatnonzero(self._action <= _FREE)
        address = appended(self._address[chosen], _numbers([each.address for each in final], _LARGEST_ADDRESS))
        size = appended(self._size[chosen], _numbers([each.size for each in final], _LARGEST_SIZE))
        state = appended(chosen + 1, np.full(len(final), self._states))
        is_taken = appended(self._action[chosen] == _ALLOC, np.zeros(len(final), bool))
        frames = [self._events[event].get("frames") for event in chosen.tolist()] + [each.frames for each in final]
        successor, is_paired = pair_up(address, is_taken)

        taken, older = np.flatnonzero(is_taken), np.flatnonzero(~is_taken & ~is_paired)
        self.lost_frees = len(taken) - int(is_paired.sum())
        freed = np.where(successor[taken] >= 0, state[successor[taken]], self._states - 1)
        # Only a block that is still there tells its real size, and with `context="state"` its stack.
        rounded = rounded_up(size, self._settings)
        rounded[len(chosen) :] = _numbers([each.rounded for each in final], _LARGEST_SIZE)
        kept = np.flatnonzero(is_taken & (successor >= len(chosen)))
        rounded[kept] = rounded[successor[kept]]
        for each, block in zip(kept.tolist(), successor[kept].tolist(), strict=True):
            frames[each] = frames[each] or frames[block]
        nodes = [stacks.number(frames[each], stacks.unrecorded) for each in taken.tolist()]
        is_free = ~is_taken & (state < self._states)
        tells_origin = self._frees_tell_origin(frames, taken, successor, is_free)
        unknown = stacks.earlier if self._events else stacks.unrecorded
        for each in older.tolist():
            nodes.append(stacks.number(frames[each] if tells_origin or not is_free[each] else None, unknown))
        both = appended(taken, older)
        born = appended(state[taken], np.zeros(len(older), np.int64))
        freed = appended(freed, state[older])
        return Blocks(np.array(nodes, np.int32), size[both], rounded[both], address[both], born, freed)

    def _frees_tell_origin(self, frames: list[Any], taken: Ints, successor: Ints, is_free: Mask) -> bool:
        """With `context="alloc"` a free repeats the allocation's stack. By default it has its own."""
        taken = taken[appended(is_free, False)[successor[taken]]]
        sample, number = taken[:: len(taken) // _COMPARED_FREES + 1].tolist(), self._stacks.number
        return bool(sample) and all(number(frames[n], -1) == number(frames[successor[n]], -1) for n in sample)

    def _reservations(self) -> Reservations:
        """The first state is the final one with every event undone."""
        chosen = np.flatnonzero((self._action >= _RESERVE) & (self._action <= _UNMAP))
        action, address, segments = self._action[chosen], self._address[chosen], self._segments
        size = np.where((action == _RESERVE) | (action == _MAP), 1, -1) * self._size[chosen]
        is_expandable = np.array([bool(each.get("is_expandable")) for each in segments], bool)
        events = [self._events[index] for index in chosen.tolist()]
        return Reservations(
            appended(np.zeros(len(segments) + len(chosen), np.int64), chosen + 1),
            np.concatenate([_numbers([each["address"] for each in segments], _LARGEST_ADDRESS), address, address]),
            np.concatenate([_numbers([each["total_size"] for each in segments], _LARGEST_SIZE), -size, size]),
            np.concatenate([is_expandable, action >= _MAP, action >= _MAP]),
            np.array(
                [*map(self._pools.of_segment, segments), *[*map(self._pools.of_event, events)] * 2], np.int64
            ),
            np.array([*map(self._stream, segments + events * 2)], np.int64),
        )

    def _stream(self, event_or_segment: Any) -> int:
        return self._streams[int(event_or_segment.get("stream", 0))]

    def _refusals(self) -> list[Refusal]:
        refusals: list[Refusal] = []
        last = np.flatnonzero(self._action == _OOM).max(initial=-1)
        latest: dict[int, Any] = {}  # allocation, by stream
        for index in np.flatnonzero(np.isin(self._action[: last + 1], (_ALLOC, _OOM))).tolist():
            event = self._events[index]
            stream = self._stream(event)
            if event["action"] == "alloc":
                latest[stream] = event
                continue
            stack = self._stacks.number(event.get("frames"), self._stacks.unrecorded)
            free = None if event.get("device_free") is None else int(event["device_free"])
            # A request that names no pool may be part of a graph's capture, which is never on the default stream.
            may_be_captured = "pool_id" not in event and event.get("stream")
            pool = self._pools.of_event(latest.get(stream, event) if may_be_captured else event)
            refusals.append(Refusal(index + 1, stack, event.get("size", 0), free, pool, stream))
        return refusals
