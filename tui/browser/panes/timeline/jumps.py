"""Places that a key goes straight to: a function's calls, a launch's kernel, and the longest idle gaps."""

from typing import NamedTuple

import numpy as np

from .....analysis.errors import NotAvailableError
from .....analysis.trace.calls import spans_of, top_level
from .....analysis.trace.timeline.calls import launched_by
from .....analysis.trace.timeline.gaps import Gaps
from .....model.arrays import Ints, no_ints
from .....model.frames import Frame
from .....model.window import Window
from . import paint
from .device_lane import DeviceLane
from .lane import Lane
from .scene import LanePosition, Scene
from .thread_lane import ThreadLane
from .track import Track


class Jump(NamedTuple):
    place: LanePosition
    message: str = ""


def calls(scene: Scene, frame: Frame, during: Window | None = None) -> Ints:
    """The slowest first, numbered for `call`. Those in the chosen stretch, if it has any."""
    count = len(scene.tracks)
    for everywhere in (False, True):
        numbers, lengths = [no_ints()], [no_ints()]
        for number, track in enumerate(scene.tracks):
            window = Window(during.start - track.shift, during.end - track.shift) if during else track.window
            events, length = track.calls(frame, None if everywhere else window)
            numbers.append(events * count + number)
            lengths.append(length)
        if len(found := np.concatenate(numbers)) or during:
            break
    return found[np.argsort(-np.concatenate(lengths), kind="stable")]


def call(scene: Scene, number: int) -> tuple[Track, int]:
    event, track = divmod(number, len(scene.tracks))
    return scene.tracks[track], event


def linked(scene: Scene, place: LanePosition) -> Jump:
    """From a kernel to its launch, from host code to its first kernel, and from a gap to its cause."""
    track, event = place.lane.track, place.lane.event(place.spot)
    if not track or track.events.host_count == len(track.events):
        raise NotAvailableError("This recording has no kernels to go to")
    if event is None:
        raise NotAvailableError("No host call accounts for this")
    if isinstance(place.lane, DeviceLane):
        return Jump(scene.place_of(track, event))
    if event >= track.events.host_count:
        if (launch := int(track.events.launcher[event])) < 0:
            raise NotAvailableError("Its launch was not recorded")
        return Jump(scene.place_of(track, launch))
    if not len(kernels := launched_by(track.events, event)):
        raise NotAvailableError("It launched nothing")
    message = f"The first of {len(kernels):,} that it launched" if len(kernels) > 1 else ""
    return Jump(scene.place_of(track, int(kernels[0])), message)


class GapWalk:
    """A device's idle gaps, the longest first. Without a device, a thread's."""

    def __init__(self, lane: DeviceLane | ThreadLane) -> None:
        self.lane, track = lane, lane.track
        self.window = track.window
        if isinstance(lane, DeviceLane):
            busy, whole = lane.device.busy, track.trace.whole
        else:
            busy = spans_of(track.events, top_level(track.events, lane.thread))
            whole = Window(int(busy.start.min(initial=track.events.span.end)), int(busy.end.max(initial=0)))
        self._gaps, self._rank = Gaps(busy, track.window or whole), -1

    @staticmethod
    def lane_for(scene: Scene, lane: Lane) -> DeviceLane | ThreadLane:
        found = scene.device_near(lane) or lane
        if not isinstance(found, DeviceLane | ThreadLane):
            raise NotAvailableError("This lane has no idle gaps")
        return found

    def step(self, by: int) -> tuple[Jump, Window]:
        """Also gives the gap, on the shared axis."""
        lane, count = self.lane, len(self._gaps)
        if not count:
            raise NotAvailableError(f"{lane.label} is never idle here")
        self._rank = max(0, min(self._rank + by, count - 1))
        start, end = self._gaps.ranked(self._rank)
        gap, rank = Window(start + lane.track.shift, end + lane.track.shift), f"gap {self._rank + 1} of {count:,}"
        if isinstance(lane, DeviceLane):
            return Jump(LanePosition(lane, lane.gap_at(start, end)), rank), gap
        place = LanePosition(lane, lane.spot_of(lane.rows[0].nearest(end)))
        return Jump(place, f"{rank}: idle for {paint.duration(end - start)}"), gap
