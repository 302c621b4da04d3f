"""One line for the threads that do little, which would otherwise push the busy ones off the screen."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from .....analysis.trace.calls import spans_of, top_level
from .....analysis.trace.spans import Spans
from .....analysis.trace.timeline.axis import Axis
from .....analysis.trace.timeline.rows import shares_of
from ....text.facts import counted
from ....text.lines import Line
from ....text.styles import BOLD, DIM
from . import paint
from .lane import Lane, Spot
from .thread_lane import HOST_DENSITY, ThreadLane
from .track import Track


class GroupLane(Lane):
    """Closed, it shows when any of its threads is busy. Open, it is their heading."""

    track: Track

    def __init__(self, track: Track, members: Sequence[ThreadLane], only_sleeps: bool) -> None:
        super().__init__(counted(len(members), "thread"), track.extent, track)
        self.can_close, self.is_open, self._only_sleeps = True, False, only_sleeps
        self._threads = [lane.thread for lane in members]
        for lane in members:
            lane.under = self

    @property
    def is_shown(self) -> bool:
        """Threads that only sleep get a line once a search or a key has opened them."""
        return self.is_open or not self._only_sleeps

    @cached_property
    def _busy(self) -> Spans:
        events = self.track.events
        return spans_of(events, np.concatenate([top_level(events, thread) for thread in self._threads]))

    def draw(self, axis: Axis, lines: int, selected: Spot | None) -> list[Line]:
        glyphs = " " * axis.columns
        if not self.is_open:
            glyphs = paint.shaded(shares_of(self._busy, self.track.own(axis)))
        columns = axis.visible(selected.start, selected.end) if selected else None
        patches = [paint.cursor(columns, "")] if columns else []
        return [paint.painted(glyphs, [HOST_DENSITY] * axis.columns, patches)]

    def describe(self, spot: Spot, zero: int, width: int) -> list[Line]:
        verb = "hides" if self.is_open else "shows"
        return [[(f"{self.label} with little work", BOLD)], [(f"Space {verb} them", DIM)]]
