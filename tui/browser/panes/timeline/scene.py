"""The lanes of the runs on show, on one axis of time."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from .....analysis.errors import NotAvailableError
from .....analysis.trace.device.causes import earlier_work
from .....analysis.trace.device.partition import devices
from .....analysis.trace.ranks.jobs import jobs
from .....analysis.trace.timeline.threads import busiest_first, short_names
from .....analysis.trace.trace import Trace
from .....model.frames import Frame
from .....model.window import Window
from ...state import State
from .device_lane import DeviceLane
from .device_parts import FamilyLane, cause_lanes, family_lanes
from .group_lane import GroupLane
from .lane import Lane, Spot
from .memory_lane import snapshot_lanes, trace_lanes
from .thread_lane import ThreadLane
from .track import Track

_OPEN_THREADS, _OPEN_DEVICES = 3, 2
_LITTLE_WORK, _NO_WORK = 0.05, 0.001  # of the busiest thread


class LanePosition(NamedTuple):
    lane: Lane
    spot: Spot


def _tracks(state: State) -> list[Track]:
    """Ranks are aligned by the ends of their collectives, and other runs by their starts."""
    traces = state.traces()
    if len(traces) == 1:
        return [Track(state, traces[0], 0, "")]
    Trace.fetch(traces)
    shifts = [traces[0].whole.start - trace.whole.start for trace in traces]
    found = jobs([trace.digest(trace.whole) for trace in traces])
    for job in found:
        for member, offset in zip(job.members, job.offsets, strict=True):
            if offset is not None:
                shifts[member] = shifts[job.members[0]] + offset
    tracks = [Track(state, each, shift, _name(each)) for each, shift in zip(traces, shifts, strict=True)]
    for job in found:
        collectives = {tracks[member]: events for member, events in zip(job.members, job.collectives, strict=True)}
        for track in collectives:
            track.collectives = collectives
    return tracks


def _name(trace: Trace) -> str:
    rank = trace.events.details.rank
    return f"#{trace.run + 1}" if rank is None else f"r{rank}"


def _event_lanes(state: State) -> list[Lane]:
    return [lane for track in _tracks(state) for lane in (*_lanes_of(track), *trace_lanes(state, track))]


def _lanes_of(track: Track) -> list[Lane]:
    """The host's threads, then each device over its streams."""
    events = track.events
    names = short_names(events)
    work = {ThreadLane(track, thread, names[thread]): seconds for thread, seconds in busiest_first(events).items()}
    lanes = _host_lanes(track, {lane: seconds for lane, seconds in work.items() if lane.is_host})
    for device in devices(events):
        if len(device.work):
            own = events.threads[events.thread[device.work[0]]].device
            streams = {
                lane: seconds for lane, seconds in work.items() if events.threads[lane.thread].device == own
            }
            lanes += _device_lanes(DeviceLane(track, device), streams)
    # A device whose events all have no length has no gaps to head them.
    return lanes + [lane for lane in work if not lane.is_host and not lane.under]


def _busy_ones(work: Mapping[ThreadLane, float]) -> list[ThreadLane]:
    """The first always counts, and so do those with collectives, which are short on a straggler."""
    least = _LITTLE_WORK * max(work.values(), default=0)
    return [lane for n, lane in enumerate(work) if not n or work[lane] > least or lane.collective_share]


def _host_lanes(track: Track, work: Mapping[ThreadLane, float]) -> list[Lane]:
    busy = _busy_ones(work)
    for lane in work:
        lane.is_open = lane in busy[: 1 if track.name else _OPEN_THREADS]
    rest = [lane for lane in work if lane not in busy]
    only_sleeps = sum(map(work.__getitem__, rest)) <= _NO_WORK * max(work.values(), default=0)
    return [*busy, GroupLane(track, rest, only_sleeps), *rest] if rest else list(busy)


def _device_lanes(head: DeviceLane, work: Mapping[ThreadLane, float]) -> list[Lane]:
    """The streams stay closed. Several runs or many devices leave room only for those with collectives."""
    is_crowded = bool(head.track.name) or len(devices(head.track.events)) > _OPEN_DEVICES
    head.is_open = False
    for lane in work:
        lane.under, lane.is_pinned = head, is_crowded and lane.collective_share > 0
    if is_crowded:
        return [head, *work]
    families = family_lanes(head, {lane.thread: lane for lane in work})
    return [head, *families, *cause_lanes(head, _opening(head.track.trace)[0]), *work]


def _opening(trace: Trace) -> tuple[Window, str]:
    """The odd step or a typical one, and which it is. Else all that the verdict is about."""
    if len(trace.steps) > 1:
        listed = trace.step_list
        if listed.outliers:
            return listed.window(listed.outliers[0]), "the slowest step"
        return listed.cycle(listed.typical), "a typical step"
    # A wait for work from before the recording is left out where it would fill most of the screen.
    start, end, _ = trace.whole
    waited = int(earlier_work(trace.events).end.max(initial=start))
    return Window(waited if (start + end) // 2 < waited < end else start, end), ""


# Each gives its lanes, or raises NotAvailableError.
LANE_SOURCES: list[Callable[[State], list[Lane]]] = [snapshot_lanes, _event_lanes]


class Scene:
    """There is at least one lane. The shared axis is the first recording's clock, and times count from `zero`."""

    def __init__(self, state: State) -> None:
        self.lanes: list[Lane] = []
        refusals = []
        for source in LANE_SOURCES:
            try:
                self.lanes += source(state)
            except NotAvailableError as refusal:
                refusals.append(refusal)
        if not self.lanes:
            raise refusals[0]
        self.tracks = list(dict.fromkeys(lane.track for lane in self.lanes if lane.track))
        extents = [lane.extent for lane in self.lanes]
        self.extent = Window(min(each.start for each in extents), max(each.end for each in extents))
        self.zero = self.tracks[0].trace.whole.start if self.tracks else self.extent.start
        self.opening, self.opening_note = _opening(self.tracks[0].trace) if self.tracks else (self.extent, "")
        if len(self.tracks) > 1 and not self.opening_note:
            self.opening = self.extent
        self._threads = {(lane.track, lane.thread): lane for lane in self.lanes if isinstance(lane, ThreadLane)}

    @property
    def shown(self) -> list[Lane]:
        return [lane for lane in self.lanes if lane.is_shown]

    @property
    def chosen(self) -> Window | None:
        """The stretch that the other panes count, in all the runs."""
        windows = [(track.window, track.shift) for track in self.tracks if track.window]
        if not windows:
            return None
        return Window(min(w.start + shift for w, shift in windows), max(w.end + shift for w, shift in windows))

    def place_of(self, track: Track, event: int) -> LanePosition:
        """A kernel is on its stream where that is shown, and else in its family."""
        lane = self._threads[track, int(track.events.thread[event])]
        for each in () if lane.is_shown else self.lanes:
            if isinstance(each, FamilyLane) and each.under is lane.under and (spot := each.spot_of(event)):
                return LanePosition(each, spot)
        return LanePosition(lane, lane.spot_of(event))

    def peers(self, place: LanePosition) -> list[LanePosition]:
        """The same collective on each rank that takes part, or nothing."""
        track = place.lane.track
        if not track or not track.collectives or not isinstance(place.lane, ThreadLane):
            return []
        found = np.flatnonzero(track.collectives[track] == place.spot.item)
        events = {peer: int(own[found[0]]) for peer, own in track.collectives.items() if len(found)}
        return [self.place_of(peer, event) for peer, event in events.items() if event >= 0]

    def extent_of(self, place: LanePosition) -> tuple[int, int]:
        """A collective lasts from its first start to its last end, on any rank."""
        spots = [peer.spot for peer in self.peers(place) or [place]]
        return min(spot.start for spot in spots), max(spot.end for spot in spots)

    def lane_of(self, root: Frame) -> Lane | None:
        """That of a thread, given as the tree has it."""
        lanes = self._threads.items()
        return next(
            (lane for (track, n), lane in lanes if track.shared(track.events.threads[n].frame) == root), None
        )

    def device_near(self, lane: Lane) -> DeviceLane | None:
        """The lane's own device, else the busiest of its recording."""
        near = [lane, lane.under, *(each for each in self.lanes if each.track is lane.track)]
        return next((each for each in near if isinstance(each, DeviceLane) and not each.under), None)
