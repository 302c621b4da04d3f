"""Which row each event is in, and the ways from one event to another."""

from collections.abc import Iterator

import numpy as np

from ....model.arrays import Ints, Mask, levels
from ....model.events import Events
from ....model.frames import THREAD, has_kind
from .rows import Row


class Layout:
    """A row for each level of calls on a thread, and one for a stream. A folded call's callees move up.

    An outermost call is never folded, or the thread would look idle in it.
    """

    def __init__(self, events: Events, is_plumbing: Mask) -> None:
        """`is_plumbing` is by frame of the recording's tree with shapes."""
        self.events, tree = events, events.paths.shaped
        is_call = ~(has_kind(tree.frames, THREAD)[tree.frame] & (tree.parent < 0))
        is_shown = is_call & (~is_plumbing[tree.frame] | (tree.covering(is_call) == 1))
        self._level_of_node = np.where(is_shown, tree.covering(is_shown) - 1, -1).astype(np.int32)
        self._rows: dict[int, list[Row]] = {}

    def level(self, event: int) -> int:
        """-1 if the event is folded."""
        return int(self._level_of_node[self.events.paths.node[event]]) if event < self.events.host_count else 0

    def rows(self, thread: int) -> list[Row]:
        """From the top down. The thread has events."""
        if thread not in self._rows:
            self._rows[thread] = [Row(self.events.start, self.events.end, each) for each in self._levels(thread)]
        return self._rows[thread]

    def _levels(self, thread: int) -> Iterator[Ints]:
        low, high = self.events.bounds[thread : thread + 2].tolist()
        if low >= self.events.host_count:
            yield np.arange(low, high, dtype=np.int32)
            return
        by_level = levels(self._level_of_node[self.events.paths.node[low:high]] + 1)
        next(by_level)  # the folded ones
        yield from ((members + low).astype(np.int32) for members in by_level)

    def shown(self, event: int) -> int:
        """The event itself, or if it is folded, its nearest caller that is not."""
        while event >= 0 and self.level(event) < 0:
            event = int(self.events.parent[event])
        return event

    def caller(self, event: int) -> int:
        """The call that is drawn above an event, or -1."""
        return self.shown(int(self.events.parent[event]))

    def path(self, event: int) -> list[int]:
        """The event and the calls around it, the outermost first, without those that are folded."""
        found, event = [], self.shown(event)
        while event >= 0:
            found.append(event)
            event = self.caller(event)
        return found[::-1]

    def child(self, event: int, start: int, end: int, time: int | None = None) -> int | None:
        """The callee that runs at `time`, or else the one that takes the most of a stretch."""
        rows, below = self.rows(int(self.events.thread[event])), self.level(event) + 1
        if below >= len(rows):
            return None
        first, last = rows[below].extent(event)
        stretches = [(max(first, start), min(last, end)), (first, last)]
        if time is not None:
            stretches.insert(0, (time, time + 1))
        for stretch in stretches:
            found = rows[below].longest(*stretch)
            if found is not None and self.caller(found) == event:
                return found
        return None

    def holder(self, thread: int, start: int, end: int, share: float) -> int | None:
        """The innermost call of a thread that takes at least a share of a stretch."""
        found = None
        for row in self.rows(thread):
            event = row.longest(start, end)
            if event is None or min(row.end[event], end) - max(row.start[event], start) < share * (end - start):
                break
            found = event
        return found
