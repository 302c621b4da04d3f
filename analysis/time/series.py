"""What each row and each node cost in each step, from one pass over the events."""

from dataclasses import replace

import numpy as np

from ...parsers.model.aggregate import NANOSECONDS
from ...parsers.model.arrays import Floats, Ints, add_up, ranges
from ...parsers.model.details import Links
from ...parsers.model.events import Events, Steps
from ...parsers.model.frames import DEVICE, has_kind
from ...parsers.model.keys import is_total, self_key_of
from ...parsers.model.tree import Tree
from ...parsers.model.windows import Selection, device_events, host_events

KEYS = ("self", "total", "calls", "self_device", "total_device")
_CELLS = 1 << 20  # worked on at once
_Entries = tuple[Ints, Floats, Floats]  # a key that joins a step and a node; nanoseconds; calls


class StepSeries:
    """The values for KEYS that each step's own profile has, as matrices with a line for each step.

    What a step does not hold is 0. Only the pairs of a step and a node that occur are kept. `tree` is that of
    the whole recording, and a step's nodes have the same paths.
    """

    def __init__(self, events: Events, steps: Steps, by_shape: bool = False) -> None:
        self._events, self._steps, paths = events, steps, events.paths
        self.tree: Tree = paths.shaped if by_shape else paths.plain
        self._node_of = np.arange(len(paths.shaped)) if by_shape else paths.plain_node
        self._is_call = np.ones(len(events), bool)
        self._is_call[events.pieces.event] = False
        parts = [self._on_host(batch) for batch in host_events(events, None)]
        parts += [self._on_device(batch) for batch in device_events(events, None)]
        self._key, self._time, self._calls = _merged(*map(np.concatenate, zip(*parts, strict=True)))
        self._sums: dict[str, Floats] = {}
        self._is_device = has_kind(self.tree.frames, DEVICE)[self.tree.frame]

    def _on_host(self, batch: Selection) -> _Entries:
        start, end, steps = self._events.start[batch], self._events.end[batch], self._steps
        low, high = (
            np.searchsorted(steps.end, start, "right"),
            np.searchsorted(steps.start, np.maximum(end, start + 1)),
        )
        event, step = ranges(low, high)
        length = np.minimum(end[event], steps.end[step]) - np.maximum(start[event], steps.start[step])
        return self._entries(batch, event, step, length)

    def _on_device(self, batch: Selection) -> _Entries:
        events, steps = self._events, self._steps
        assert isinstance(batch, slice)
        launched = events.launch_time[batch.start - events.host_count : batch.stop - events.host_count]
        event, step = ranges(
            np.searchsorted(steps.end, launched, "right"), np.searchsorted(steps.start, launched, "right")
        )
        return self._entries(batch, event, step, (events.end[batch] - events.start[batch])[event])

    def _entries(self, batch: Selection, event: Ints, step: Ints, length: Ints) -> _Entries:
        key = step * len(self.tree) + self._node_of[self._events.paths.node[batch]][event]
        return _merged(key, length.astype(np.float64), self._is_call[batch][event].astype(np.float64))

    def of_nodes(self, key: str, nodes: Ints) -> Floats:
        """With a column for each of these nodes of `tree`."""
        first = np.arange(len(self._steps))[:, None] * len(self.tree)
        stop = self.tree.end[nodes] if is_total(key) else nodes + 1
        sums = self._running_sums(self_key_of(key))
        values: Floats = (
            sums[np.searchsorted(self._key, first + stop)] - sums[np.searchsorted(self._key, first + nodes)]
        )
        return values if key == "calls" else values / NANOSECONDS

    def of_rows(self, key: str, row_of_frame: Ints, rows: int) -> Floats:
        """With a column for each row. `row_of_frame` is by `tree.frames`, and -1 leaves a frame out."""
        row = row_of_frame[self.tree.frame]
        nodes = np.flatnonzero(row >= 0)
        if is_total(key):  # Recursion counts once.
            nodes = replace(self.tree, frame=row).outermost_by_frame(nodes)
        row = row[nodes]
        if key == "self_device":  # As in a profile's rows, a kernel's time also stands on its operator.
            kernels = np.flatnonzero(self._is_device & (self.tree.parent >= 0))
            operator = row_of_frame[self.tree.frame[self.tree.parent[kernels]]]
            nodes, row = np.append(nodes, kernels[operator >= 0]), np.append(row, operator[operator >= 0])
        matrix, batch = np.zeros((rows, len(self._steps))), max(_CELLS // len(self._steps), 1)
        order = np.argsort(nodes)
        for first in range(0, len(nodes), batch):
            chosen = order[first : first + batch]
            np.add.at(matrix, row[chosen], self.of_nodes(key, nodes[chosen]).T)
        return matrix.T

    def _running_sums(self, key: str) -> Floats:
        """Of the entries' own values, so that a subtree's sum in a step is the difference of two."""
        if key not in self._sums:
            on_device = self._is_device[self._key % len(self.tree)]
            if key == "self":
                own = np.where(on_device, 0, self._time)
                node = self._key % len(self.tree)
                parent = Links(self._key, np.arange(len(node))).at(self._key - node + self.tree.parent[node])
                own -= add_up(np.where(self.tree.parent[node] < 0, -1, parent) + 1, own, len(own) + 1)[1:]
            else:
                own = self._calls if key == "calls" else np.where(on_device, self._time, 0)
            self._sums[key] = np.append(0, np.cumsum(own))
        return self._sums[key]


def _merged(key: Ints, time: Floats, calls: Floats) -> _Entries:
    keys, slot = np.unique(key, return_inverse=True)
    return keys, add_up(slot, time, len(keys)), add_up(slot, calls, len(keys))
