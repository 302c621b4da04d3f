"""The lanes that explain a device: what it runs, by family of kernels, and what it waits for."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from .....analysis.trace.device.causes import STALLED, Bound, causes, earlier_work
from .....analysis.trace.device.kernels import families_of
from .....analysis.trace.device.partition import devices
from .....analysis.trace.spans import Spans
from .....analysis.trace.timeline.axis import Axis
from .....analysis.trace.timeline.rows import Bar, Row
from .....model import kernels
from .....model.arrays import Ints, add_up
from .....model.window import Window
from ....text.lines import Line
from . import paint
from .device_lane import DeviceLane
from .lane import Lane, Spot
from .thread_lane import ThreadLane, event_patches
from .track import COMMUNICATION, COMPUTE, COPY, Track

_WORTH_A_LANE = 0.03  # of the clock
_MOST_FAMILIES, _MOST_CAUSES = 4, 3
_COLOURS = {kernels.COMMUNICATION: COMMUNICATION, kernels.COPY: COPY}
_IDLE, _IDLE_BAR = "red", "black on bright_red"
_CAUSE_WORDS = {Bound.INPUT: "data", Bound.ALLOCATOR: "alloc", Bound.COMMUNICATION: "comm", STALLED: "queued"}


class FamilyLane(Lane):
    """The kernels of a family, on whichever streams. A spot's item is a place in `work`."""

    track: Track

    def __init__(self, head: DeviceLane, name: str, work: Ints, streams: Mapping[int, ThreadLane]) -> None:
        super().__init__(name, head.extent, head.track)
        self.under, self.is_pinned, self.work, self._streams = head, True, work, streams

    @cached_property
    def _row(self) -> Row:
        events = self.track.events
        return Row(events.start[self.work], events.end[self.work], np.arange(len(self.work), dtype=np.int32))

    def draw(self, axis: Axis, lines: int, selected: Spot | None) -> list[Line]:
        bars, density = self._row.cells(self.track.own(axis))
        patches = event_patches(self.track, axis, [Bar(int(self.work[item]), columns) for item, columns in bars])
        if selected and (columns := axis.visible(selected.start, selected.end)):
            patches.append(paint.cursor(columns, self.track.label(self.event(selected))))
        return [paint.painted(paint.shaded(density), [_COLOURS.get(self.label, COMPUTE)] * axis.columns, patches)]

    def _spot(self, item: int) -> Spot:
        start, end = self._row.extent(item)
        return Spot(start + self.track.shift, end + self.track.shift, item=item)

    def spot_of(self, event: int) -> Spot | None:
        return next(map(self._spot, np.flatnonzero(self.work == event).tolist()), None)

    def spot_at(self, axis: Axis, time: int, level: int = 0) -> Spot:
        return self._spot(self._row.at(self.track.own(axis), time - self.track.shift))

    def beside(self, axis: Axis, spot: Spot, by: int) -> Spot:
        return self._spot(self._row.drawn_beside(spot.item, self.track.own(axis), by))

    def neighbour(self, axis: Axis, spot: Spot, by: int) -> Spot:
        return self._spot(self._row.neighbour(spot.item, by))

    def event(self, spot: Spot) -> int:
        return int(self.work[spot.item])

    def link_label(self, spot: Spot) -> str:
        return "launch"

    def describe(self, spot: Spot, zero: int, width: int) -> list[Line]:
        stream = self._streams[int(self.track.events.thread[self.event(spot)])]
        return stream.describe(stream.spot_of(self.event(spot)), zero, width)


class CauseLane(DeviceLane):
    """The idle time that has one cause. A stretch that is wide enough bears the name of the host's call."""

    def __init__(self, head: DeviceLane, bound: str, spans: Spans) -> None:
        super().__init__(head.track, head.device)
        self.label, self._bound, self._spans = f"idle: {_CAUSE_WORDS.get(bound, bound)}", bound, spans
        self.under, self.is_pinned, self.can_close, self.is_open = head, True, False, False

    @cached_property
    def _gaps(self) -> Row:
        return Row.of(self._spans)

    def _was_queued(self, spot: Spot) -> bool:
        """A sync is the host's doing, whatever is queued behind it."""
        return self._bound != Bound.SYNC and super()._was_queued(spot)

    def overview(self, axis: Axis) -> None:
        return None

    def _call(self, spot: Spot) -> str:
        event = self.event(spot)
        return paint.duration(spot.end - spot.start) if event is None else self.track.label(event)

    def draw(self, axis: Axis, lines: int, selected: Spot | None) -> list[Line]:
        bars, density = self._gaps.cells(self.track.own(axis))
        patches = [
            paint.bar(columns, self._call(self._spot(self._gaps, gap)), _IDLE_BAR, "▏") for gap, columns in bars
        ]
        if selected and (columns := axis.visible(selected.start, selected.end)):
            patches.append(paint.cursor(columns, self._call(selected) if selected.item >= 0 else ""))
        return [paint.painted(paint.shaded(density), [_IDLE] * axis.columns, patches)]


def family_lanes(head: DeviceLane, streams: Mapping[int, ThreadLane]) -> list[Lane]:
    """The costliest families, and one lane for the rest, if that is worth it."""
    events, work, whole = head.track.events, head.device.work, head.track.trace.whole
    family, lengths = families_of(events, work), events.end[work] - events.start[work]
    sums = add_up(family, lengths, len(kernels.FAMILIES))
    least = _WORTH_A_LANE * 1e9 * (Spans.between(whole.start, whole.end) - earlier_work(events)).seconds
    first, *further = np.argsort(-sums, kind="stable")[:_MOST_FAMILIES].tolist()
    named = [first, *(each for each in further if sums[each] >= least)]
    parts = {kernels.FAMILIES[each]: family == each for each in named}
    is_left = ~np.isin(family, named)
    if kernels.OTHER in parts or lengths[is_left].sum() >= least:
        parts[kernels.OTHER] = parts.pop(kernels.OTHER, False) | is_left
    return [FamilyLane(head, name, work[is_its], streams) for name, is_its in parts.items() if is_its.any()]


def cause_lanes(head: DeviceLane, first_shown: Window) -> list[Lane]:
    """Those that matter in the whole recording, or in the stretch on which the timeline opens."""
    events = head.track.events
    idle = causes(events)[devices(events).index(head.device)].idle
    start, end = np.array([window[:2] for window in (head.track.trace.whole, first_shown)]).T
    share = {bound: (spans.within(start, end) / np.maximum(end - start, 1)).max() for bound, spans in idle.items()}
    largest = sorted(share, key=lambda bound: -share[bound])[:_MOST_CAUSES]
    return [CauseLane(head, bound, idle[bound]) for bound in largest if share[bound] >= _WORTH_A_LANE]
