"""One call tree for all steps, in which the times of any two can be compared."""

from collections.abc import Iterable

import numpy as np

from ...model.arrays import Floats, Ints, add_up
from ...model.clipping import Selection, device_events, host_events, lengths
from ...model.events import Events, Steps
from ...model.frames import Frame, Interned
from ...model.tree import depths_of, merge_paths
from ...model.window import Window
from ..frames.names import Grouper


class StepTree:
    """Paths by function. The step is a root of its own, wherever it was called from. Times are nanoseconds."""

    def __init__(self, events: Events, steps: Steps) -> None:
        self._events, paths, plain = events, events.paths, events.paths.plain
        frames: Interned[Frame] = Interned()
        group = Grouper(events.is_sampled, False).group
        frame = np.array([frames[group(each, "function")] for each in plain.frames], np.int32)[plain.frame]
        step_frames = frame[paths.plain_node[paths.node[steps.event]]]
        is_step = np.isin(frame, step_frames)
        parent = np.where(is_step & (plain.covering(is_step) == 1), -1, plain.parent)
        self.tree, node = merge_paths(list(frames), parent, frame, depths_of(parent))
        self._node = node[paths.plain_node]  # by node of `paths.shaped`
        self.is_step = np.isin(self.tree.frame, step_frames) & (self.tree.parent < 0)

    def host_time(self, window: Window) -> Floats:
        """By node, with its callees."""
        total = self._sums(host_events(self._events, window), window)
        return self._with_callees(np.where(total > 0, total - self._events.paths.shaped.child_sums(total), 0))

    def device_time(self, window: Window) -> Floats:
        """By node, with its callees."""
        return self._with_callees(
            self._sums(device_events(self._events, window), None if window.by_launch else window)
        )

    def _sums(self, batches: Iterable[Selection], clipped_to: Window | None) -> Floats:
        sums = np.zeros(len(self._node))
        for batch in batches:
            np.add.at(sums, self._events.paths.node[batch], lengths(self._events, batch, clipped_to).astype(float))
        return sums

    def _with_callees(self, own: Floats) -> Floats:
        return self.tree.subtree_sums(add_up(self._node, own, len(self.tree)))

    def longest_event(self, nodes: Ints, window: Window, on_device: bool) -> int:
        """Of the events at or under these nodes, the one that runs longest in the window, or -1."""
        events, window = self._events, window._replace(by_launch=False)
        is_wanted = (self.tree.covering(np.isin(np.arange(len(self.tree)), nodes)) > 0)[self._node]
        found, longest = -1, -1
        for batch in (device_events if on_device else host_events)(events, window):
            length = np.where(is_wanted[events.paths.node[batch]], lengths(events, batch, window), -1)
            if length.max(initial=-1) > longest:
                place, longest = int(length.argmax()), int(length.max())
                found = batch.start + place if isinstance(batch, slice) else int(batch[place])
        return found
