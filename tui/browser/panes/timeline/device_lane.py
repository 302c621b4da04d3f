"""The lane that heads a device's streams. It measures the idle gaps, and stands in for the streams when closed."""

from functools import cached_property

import numpy as np

from .....analysis.trace.calls import main_thread
from .....analysis.trace.device.partition import Device, devices
from .....analysis.trace.timeline.axis import Axis
from .....analysis.trace.timeline.gaps import awaited_launch
from .....analysis.trace.timeline.rows import Row, shares_of
from .....model.arrays import zeroed
from .....model.text import printable
from ....text.lines import Line
from ....text.styles import BOLD, DIM, PLAIN
from . import paint
from .lane import Lane, Overview, Spot
from .track import COMMUNICATION, COMPUTE, COPY, Track

_MOST_OF_A_GAP = 0.5


class DeviceLane(Lane):
    """A spot's item is a gap. A device that is never idle has only instants."""

    track: Track

    def __init__(self, track: Track, device: Device) -> None:
        super().__init__(device.name, track.extent, track)
        self.device, self.can_close = device, True

    @property
    def title(self) -> str:
        """Open, it draws only gaps, which must not be taken for work."""
        return f"{self.label} idle" if self.is_open else self.label

    def next_state(self, axis: Axis) -> str:
        return "hide streams" if self.is_open else "streams"

    @cached_property
    def _gaps(self) -> Row | None:
        gaps = self.device.gaps(self.track.events.span)
        return Row.of(gaps) if len(gaps) else None

    def _colours(self, own: Axis) -> list[str]:
        """Of the part that takes the most of each column."""
        parts = self.device.compute, self.device.communication, self.device.copies
        largest = np.argmax([zeroed(shares_of(spans, own)) for spans in parts], axis=0)
        return [(COMPUTE, COMMUNICATION, COPY)[part] for part in largest.tolist()]

    def overview(self, axis: Axis) -> Overview | None:
        whole = self.device.partition(self.track.trace.whole)
        busy = 1 - whole.idle / whole.window if whole.window else 0
        name = self.device.name if len(devices(self.track.events)) > 1 else self.device.name.partition(" ")[0]
        return Overview(
            f"{self.track.name or name} {busy:.0%} busy", shares_of(self.device.busy, self.track.own(axis))
        )

    def draw(self, axis: Axis, lines: int, selected: Spot | None) -> list[Line]:
        own, patches = self.track.own(axis), []
        glyphs, styles = " " * axis.columns, [PLAIN] * axis.columns
        if not self.is_open:
            glyphs, styles = paint.shaded(shares_of(self.device.busy, own)), self._colours(own)
        if gaps := self._gaps:
            patches += [paint.gap(own, *gaps.extent(gap)) for gap, _ in gaps.bars(own)]
        if selected and axis.shows(selected.start, selected.end):
            patches.append(paint.gap(axis, selected.start, selected.end, is_selected=True))
        return [paint.painted(glyphs, styles, patches)]

    def _spot(self, gaps: Row, gap: int) -> Spot:
        start, end = gaps.extent(gap)
        return Spot(start + self.track.shift, end + self.track.shift, item=gap)

    def spot_at(self, axis: Axis, time: int, level: int = 0) -> Spot:
        if gaps := self._gaps:
            spot = self._spot(gaps, gaps.at(self.track.own(axis), time - self.track.shift))
            if axis.shows(spot.start, spot.end):
                return spot
        return super().spot_at(axis, time)

    def gap_at(self, start: int, end: int) -> Spot:
        """The spot of a stretch, on the recording's own clock, in which the device is idle."""
        assert self._gaps
        return Spot(start + self.track.shift, end + self.track.shift, item=self._gaps.nearest(start))

    def beside(self, axis: Axis, spot: Spot, by: int) -> Spot:
        if not self._gaps or spot.item < 0:
            return super().beside(axis, spot, by)
        return self._spot(self._gaps, self._gaps.drawn_beside(spot.item, self.track.own(axis), by))

    def neighbour(self, axis: Axis, spot: Spot, by: int) -> Spot:
        if not self._gaps:
            return spot
        gap = spot.item if spot.item >= 0 else self._gaps.nearest(spot.start - self.track.shift)
        return self._spot(self._gaps, self._gaps.neighbour(gap, by))

    @cached_property
    def _main_thread(self) -> int | None:
        return main_thread(self.track.events)

    def _launch(self, spot: Spot) -> int:
        return awaited_launch(self.track.events, self.device, spot.end - self.track.shift)

    def _was_queued(self, spot: Spot) -> bool:
        launch = self._launch(spot)
        return launch >= 0 and bool(self.track.events.end[launch] <= spot.start - self.track.shift)

    def event(self, spot: Spot) -> int | None:
        """The host call that takes most of a gap, on the threads that idle time is charged to."""
        if spot.item < 0 or self._was_queued(spot):
            return None
        track, launch = self.track, self._launch(spot)
        stretch = spot.start - track.shift, spot.end - track.shift
        for thread in (int(track.events.thread[launch]) if launch >= 0 else None, self._main_thread):
            event = None if thread is None else track.layout.holder(thread, *stretch, _MOST_OF_A_GAP)
            if event is not None:
                return event
        return None

    def describe(self, spot: Spot, zero: int, width: int) -> list[Line]:
        name = printable(self.device.name)
        if spot.item < 0:
            return [[(f"{name} busy", BOLD), (f"  at {paint.instant(spot.start - zero, 1000)}", PLAIN)]]
        first = [(f"{name} idle", BOLD), (f"  {paint.timing(spot.start - zero, spot.end - spot.start)}", PLAIN)]
        if (event := self.event(spot)) is not None:
            return [
                first,
                [("host in ", DIM), (self.track.crumbs(self.track.layout.path(event), width - 8), PLAIN)],
            ]
        if self._was_queued(spot):
            return [first, [("the next kernel was already queued, so the host is not at fault", DIM)]]
        return [first, [("no one recorded call takes most of it", DIM)]]
