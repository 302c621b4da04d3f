"""The lanes of the runs on show, on one axis of time."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .....analysis.device.partition import devices
from .....analysis.device.ranks import Job, jobs
from .....analysis.errors import NotAvailableError
from .....analysis.periods import Recording
from .....analysis.timeline.threads import busiest_first, short_names
from .....parsers.model.events import Window
from ...state import State
from .device_lane import DeviceLane
from .lane import Lane, Spot
from .thread_lane import ThreadLane
from .track import Track

_OPEN_THREADS, _OPEN_DEVICES = 3, 2
_LITTLE_WORK = 0.02  # of the busiest thread's


class Place(NamedTuple):
    lane: Lane
    spot: Spot


def _tracks(state: State) -> list[Track]:
    recordings = state.recordings()
    if len(recordings) == 1:
        return [Track(state, recordings[0], 0, "")]
    shifts = [recordings[0].whole.start - recording.whole.start for recording in recordings]
    for job in jobs([recording.events for recording in recordings]):
        for member, offset in zip(job.members, job.offsets, strict=True):
            if offset is not None:
                shifts[member] = shifts[job.members[0]] + offset
    return [Track(state, each, shift, _name(each)) for each, shift in zip(recordings, shifts, strict=True)]


def _name(recording: Recording) -> str:
    rank = recording.events.details.rank
    return f"#{recording.run + 1}" if rank is None else f"r{rank}"


def _event_lanes(state: State) -> list[Lane]:
    return [lane for track in _tracks(state) for lane in _lanes_of(track)]


def _lanes_of(track: Track) -> list[Lane]:
    """The host's threads, then each device over its streams. Among several runs, less is open."""
    events, lanes = track.events, list[Lane]()
    names, work = short_names(events), busiest_first(events)
    threads = [ThreadLane(track, thread, names[thread]) for thread in work]
    for lane in threads:
        if lane.is_host:
            matters = not lanes or work[lane.thread] > _LITTLE_WORK * max(work.values())
            lane.is_open = matters and len(lanes) < (1 if track.name else _OPEN_THREADS)
            lanes.append(lane)
    for device in devices(events):
        head = DeviceLane(track, device)
        own = events.threads[events.thread[device.work[0]]].device if len(device.work) else None
        streams = [lane for lane in threads if own is not None and events.threads[lane.thread].device == own]
        for stream in streams:
            stream.under, stream.is_pinned = head, bool(track.name) and stream.collective_share > 0
        head.is_open = not track.name and len(devices(events)) <= _OPEN_DEVICES
        lanes += [head, *streams]
    # A device whose events all have no length has no head.
    return lanes + [lane for lane in threads if not lane.is_host and not lane.under]


# Each gives its lanes, or raises NotAvailableError.
LANE_SOURCES: list[Callable[[State], list[Lane]]] = [_event_lanes]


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
        self.zero = self.tracks[0].recording.whole.start if self.tracks else self.extent.start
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

    def place_of(self, track: Track, event: int) -> Place:
        lane = self._threads[track, int(track.events.thread[event])]
        return Place(lane, lane.spot_of(event))

    @cached_property
    def _jobs(self) -> list[Job]:
        return jobs([track.events for track in self.tracks]) if len(self.tracks) > 1 else []

    def peers(self, place: Place) -> list[Place]:
        """The same collective on each rank that takes part, or nothing."""
        track = place.lane.track
        if not track or not isinstance(place.lane, ThreadLane):
            return []
        number = self.tracks.index(track)
        for job in self._jobs:
            if number in job.members:
                found = np.flatnonzero(job.collectives[job.members.index(number)] == place.spot.item)
                pairs = zip(job.members, job.collectives[:, found[0]].tolist(), strict=True) if len(found) else ()
                return [self.place_of(self.tracks[member], event) for member, event in pairs if event >= 0]
        return []

    def extent_of(self, place: Place) -> tuple[int, int]:
        """A collective lasts from its first start to its last end, on any rank."""
        spots = [peer.spot for peer in self.peers(place) or [place]]
        return min(spot.start for spot in spots), max(spot.end for spot in spots)

    def device_near(self, lane: Lane) -> DeviceLane | None:
        """The lane's own device, else the busiest of its recording."""
        near = [lane, lane.under, *(each for each in self.lanes if each.track is lane.track)]
        return next((each for each in near if isinstance(each, DeviceLane)), None)
