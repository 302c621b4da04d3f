"""The stretches in which a device or a thread has nothing to do."""

from functools import cached_property

import numpy as np

from ....model.arrays import Ints
from ....model.events import Events
from ....model.window import Window
from ..device.partition import Device
from ..spans import Spans


class Gaps:
    """Those of one window. A gap is a place in `spans`, and its rank counts from the longest, which has 0."""

    def __init__(self, busy: Spans, window: Window) -> None:
        self.spans = Spans.between(window.start, window.end) - busy

    def __len__(self) -> int:
        return len(self.spans)

    @cached_property
    def _order(self) -> Ints:
        return np.argsort(-self.spans.lengths, kind="stable").astype(np.int32)

    def ranked(self, rank: int) -> tuple[int, int]:
        gap = self._order[rank]
        return int(self.spans.start[gap]), int(self.spans.end[gap])


def awaited_launch(events: Events, device: Device, end: int) -> int:
    """The launch of the work that ends a gap, or -1."""
    following = int(np.searchsorted(device.busy.start, end))
    return int(events.launcher[device.opener[following]]) if following < len(device.busy) else -1
