"""The lane of a host thread, with nested calls, or of a device's stream."""

from collections.abc import Sequence

import numpy as np

from .....analysis.frames.names import location
from .....analysis.trace.timeline.axis import Axis
from .....analysis.trace.timeline.calls import call_extent
from .....analysis.trace.timeline.rows import Bar, Row
from .....model.events import Role
from .....model.text import printable
from ....text.labels import fit
from ....text.lines import Line, text_width
from ....text.styles import BOLD, DIM, FLAME_MATCH, PLAIN
from . import paint
from .lane import Lane, Spot
from .levels import telling_levels
from .track import COMMUNICATION, COMPUTE, Track

HOST_DENSITY = "dim cyan"
_LEVELS_BEFORE_FADING = 2


def event_patches(track: Track, axis: Axis, bars: list[Bar]) -> list[paint.Patch]:
    """Of bars whose items are events."""
    styles, patches = track.bar_styles(np.array([bar.item for bar in bars], np.int32)), []
    for (event, columns), style in zip(bars, styles, strict=True):
        if event in track.marked or (track.state.matches and track.frame(event) in track.state.matches):
            patches.append(paint.bar(columns, track.label(event), FLAME_MATCH, "*"))
        else:
            edge = "▏" if track.events.start[event] + track.shift >= axis.time(-1) else "‹"
            patches.append(paint.bar(columns, track.label(event), style, edge))
    return patches


class ThreadLane(Lane):
    """A spot's item is an event."""

    track: Track

    def __init__(self, track: Track, thread: int, label: str) -> None:
        super().__init__(label, track.extent, track)
        self.thread = thread
        self.is_host = track.events.threads[thread].device is None
        self.can_close = bool(track.events.parent[slice(*track.events.bounds[thread : thread + 2])].max() >= 0)
        self.collective_share = track.collective_share(thread)
        self.shows_all = False
        self._telling: tuple[object, list[int]] = None, []  # for an axis and a layout
        self._density_style = HOST_DENSITY if self.is_host else f"dim {COMPUTE}"
        if self.collective_share > 0.5:
            self._density_style = f"dim {COMMUNICATION}"

    @property
    def rows(self) -> list[Row]:
        return self.track.layout.rows(self.thread)

    @property
    def depth(self) -> int:
        return len(self.rows)

    def levels(self, axis: Axis) -> Sequence[int]:
        if self.shows_all or not self.is_open or self.depth == 1:
            return super().levels(axis)
        if self._telling[0] != (wanted := (axis, self.track.layout)):
            self._telling = wanted, telling_levels(self.track, self.rows, self.track.own(axis))
        return self._telling[1]

    def set_open(self, is_open: bool) -> None:
        self.is_open = self.shows_all = is_open

    def _holds_back(self, axis: Axis) -> bool:
        return self.is_open and len(self.levels(axis)) < self.depth

    def next_state(self, axis: Axis) -> str:
        return "all levels" if self._holds_back(axis) else super().next_state(axis)

    def toggle(self, axis: Axis) -> None:
        self.shows_all = self._holds_back(axis)
        self.is_open = self.shows_all or not self.is_open

    def side_labels(self, lines: int) -> dict[int, str]:
        held_back = 0 if self.shows_all else self.depth - lines
        return {lines - 1: f"+{held_back} (Space)"} if held_back and lines > 1 else {}

    def draw(self, axis: Axis, lines: int, selected: Spot | None) -> list[Line]:
        """Density under density says little that is new, so it fades. That is calmer, and a third of the bytes."""
        drawn, crowded_above = [], np.zeros(axis.columns, int)
        for level in self.on_screen:
            bars, density = self.rows[level].cells(self.track.own(axis))
            glyphs = paint.shaded(density, is_faint=crowded_above >= _LEVELS_BEFORE_FADING)
            drawn.append(
                self._line(axis, glyphs, bars, selected if selected and selected.level == level else None)
            )
            crowded_above += ~np.isnan(density)
            for _, columns in bars:
                crowded_above[columns.start : columns.stop] = 0
        return drawn

    def _line(self, axis: Axis, glyphs: str, bars: list[Bar], selected: Spot | None) -> Line:
        track, patches = self.track, event_patches(self.track, axis, bars)
        if selected and (columns := axis.visible(selected.start, selected.end)):
            patches.append(paint.cursor(columns, track.label(selected.item)))
        return paint.painted(glyphs, [self._density_style] * axis.columns, patches)

    def has_any(self, axis: Axis, level: int) -> bool:
        own = self.track.own(axis)
        return level < self.depth and self.rows[level].has_any(own.start, own.end)

    def spot_of(self, event: int) -> Spot:
        """A folded event gives that of its nearest caller."""
        track = self.track
        event = track.layout.shown(event)
        start, end = self.rows[0].extent(event)
        return Spot(start + track.shift, end + track.shift, track.layout.level(event), event)

    def spot_at(self, axis: Axis, time: int, level: int = 0) -> Spot:
        while level and not self.has_any(axis, level):
            level -= 1
        return self.spot_of(self.rows[level].at(self.track.own(axis), time - self.track.shift))

    def first_spot(self, axis: Axis, zero: int) -> Spot:
        """The longest call on the first level that has a line."""
        own = self.track.own(axis)
        event = self.rows[self.levels(axis)[0]].longest(own.start, own.end)
        return self.spot_at(axis, zero) if event is None else self.spot_of(event)

    def lowest_at(self, axis: Axis, time: int) -> Spot:
        own = self.track.own(axis)
        column = axis.column(time)
        event = self.track.layout.holder(self.thread, own.time(column), own.time(column + 1), 0.5)
        spot = self.spot_of(event) if event is not None and self.is_open else self.spot_at(axis, time)
        while spot.level not in self.levels(axis) and (caller := self.above(spot)):
            spot = caller
        return spot

    def beside(self, axis: Axis, spot: Spot, by: int) -> Spot:
        return self.spot_of(self.rows[spot.level].drawn_beside(spot.item, self.track.own(axis), by))

    def neighbour(self, axis: Axis, spot: Spot, by: int) -> Spot:
        return self.spot_of(self.rows[spot.level].neighbour(spot.item, by))

    def above(self, spot: Spot) -> Spot | None:
        return self.spot_of(self.track.layout.caller(spot.item)) if spot.level else None

    def below(self, axis: Axis, spot: Spot, time: int | None) -> Spot | None:
        own, time = self.track.own(axis), None if time is None else time - self.track.shift
        child = self.track.layout.child(spot.item, own.start, own.end, time)
        return None if child is None else self.spot_of(child)

    def event(self, spot: Spot) -> int:
        return spot.item

    def link_label(self, spot: Spot) -> str:
        if not self.is_host:
            return "launch"
        return "kernel" if self.track.events.role[spot.item] == Role.LAUNCH else ""

    def refreshed(self, spot: Spot) -> Spot:
        return self.spot_of(spot.item)

    def describe(self, spot: Spot, zero: int, width: int) -> list[Line]:
        track, event = self.track, spot.item
        start, end = call_extent(track.events, event)
        about = "~" if track.events.is_sampled else ""
        times = f"  {about}{paint.timing(start + track.shift - zero, end - start)}"
        name = fit(track.label(event), max(width - len(times), width // 3))
        frame = track.recorded_frame(event)
        place = printable("  ".join(filter(None, (self._shapes(event), location(frame, short=True)))))
        if not self.is_host:
            return [[(name, BOLD), (times, PLAIN)], [(printable(self._launch(event)), DIM)]]
        callers = track.crumbs(track.layout.path(event)[:-1], width - text_width(place) - 5)
        second = [(f"{place}  " if place else "", PLAIN), (f"in {callers}" if callers else "", DIM)]
        if not place and not callers:
            second = [(printable(f"on {track.events.threads[self.thread].frame.name}"), DIM)]
        return [[(name, BOLD), (times, PLAIN)], second]

    def _shapes(self, event: int) -> str:
        return self.track.recorded_frame(event).detail[:300]

    def _launch(self, event: int) -> str:
        events = self.track.events
        launch, owner = int(events.launcher[event]), int(events.owner[event - events.host_count])
        if launch < 0:
            return "its launch was not recorded"
        wait = paint.duration(max(int(events.start[event] - events.start[launch]), 0))
        return f"launched {wait} earlier by {self.track.label(owner)[:200]}  {self._shapes(owner)}".rstrip()
