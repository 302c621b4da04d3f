"""The pane: an overview, a ruler and lanes, with one selection."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .....analysis.errors import NotAvailableError
from .....analysis.frames.names import describe
from .....analysis.trace.periods import Period
from .....model.arrays import Ints, no_ints
from .....model.frames import Frame
from .....model.window import Window
from ....text.facts import counted
from ....text.lines import Line, clip, spread, wrap
from ....text.styles import DIM, PLAIN
from ...action import Hint
from ...state import State
from ..base import FAR, Destination
from . import jumps, paint, rulers
from .camera import Camera
from .device_lane import DeviceLane
from .keys import TimelineKeys
from .lane import Lane
from .scene import LanePosition, Scene
from .stack import Stack
from .thread_lane import ThreadLane

_ROOMY_FOOTER = 110
_FEWEST_FOR_RULER, _FEWEST_FOR_OVERVIEW = 4, 9  # lines


class TimelinePane(TimelineKeys):
    """Without a recording it only says what to record."""

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._camera: Camera | None = None
        self._refusal = ""
        self._built_for: tuple[Any, ...] = ()
        self._stack = Stack()
        self._chosen: Window | None = None  # as the camera last saw it
        self._mark: Window | None = None  # one end of a range that is being chosen
        self._gaps: jumps.GapWalk | None = None
        self._note: tuple[LanePosition | None, str] = (
            None,
            "",
        )  # said beside the detail while that place is selected
        self._calls: tuple[Frame | None, Ints] = None, no_ints()

    @property
    def camera(self) -> Camera:
        if not self._camera:
            raise NotAvailableError("There is no timeline to move in")
        self._camera.resize(self._columns)
        return self._camera

    @property
    def _columns(self) -> int:
        return max(self.width - self._stack.gutter(self.width), 1)

    def rebuild(self) -> None:
        state = self.state
        self._calls = None, no_ints()
        memory = state.metric.name if state.metric.unit == "bytes" else ""
        if (built_for := (state.study, state.query.runs, state.query.group == "line", memory)) != self._built_for:
            self._built_for = built_for
            self._build()
        if not self._camera:
            return
        camera = self.camera
        for track in camera.scene.tracks:
            track.refresh()
        camera.restore(camera.axis, camera.place)
        if (chosen := camera.scene.chosen) != self._chosen:
            self._chosen = chosen
            camera.look_at(*(chosen or camera.scene.extent)[:2])

    def _build(self) -> None:
        """Another run is shown at the same time from its start, so that `[` and `]` compare like with like."""
        before, self._camera = self._camera, None
        self._chosen = self._gaps = None
        self._drop_mark()
        try:
            scene = Scene(self.state)
        except NotAvailableError as refusal:
            self._refusal = str(refusal)
            return
        self._stack = Stack(scene.lanes)
        self._camera = Camera(scene, self._columns)
        self._note = self._camera.place, "" if before else scene.opening_note
        if before and before.axis == before.whole:
            self._camera.show_whole()
        elif before:
            axis = before.axis.moved(scene.zero - before.scene.zero)
            self._camera.look_at(axis.start, axis.end, exactly=True)

    # Drawing

    def _head(self) -> list[Line]:
        camera, lines = self.camera, []
        scene, gutter = camera.scene, self.width - camera.axis.columns
        if self.height >= _FEWEST_FOR_OVERVIEW:
            lines += rulers.overview(scene, camera.whole, camera.axis, gutter)
        if self.height >= _FEWEST_FOR_RULER:
            lines.append(rulers.ruler(camera.axis, scene.zero, self._marked() or scene.chosen, gutter))
        return lines

    def render(self) -> list[Line]:
        if not self._camera:
            return [[], *([(text, PLAIN)] for text in wrap(self._refusal, self.width))]
        camera, head = self.camera, self._head()
        peers = camera.scene.peers(camera.place)
        for track in camera.scene.tracks:
            track.marked = [spot.item for lane, spot in peers if lane.track is track]
        stressed = [camera.place]
        if isinstance(lane := camera.lane, DeviceLane) and (cause := lane.event(camera.spot)) is not None:
            stressed.append(camera.scene.place_of(lane.track, cause))
        self._stack.arrange(camera.scene.shown, self.height - len(head), camera.axis, stressed)
        lanes = self._stack.draw(camera.axis, self.width - camera.axis.columns, camera.place)
        return [clip(line, self.width) for line in (*head, *lanes)]

    def detail(self) -> list[Line]:
        if not self._camera:
            return []
        camera = self.camera
        first, *rest = camera.lane.describe(camera.spot, camera.scene.zero, self.width)
        if marked := self._marked():
            rest = [
                [(f"range of {paint.timing(marked.start - camera.scene.zero, marked.end - marked.start)}", PLAIN)]
            ]
        elif peers := camera.scene.peers(camera.place):
            rest = [[(_arrivals(camera.place, peers), PLAIN)]]
        place, note = self._note
        if place != camera.place or not note:
            note = _hidden_lanes(*self._stack.hidden)
        return [spread(first, [(note, DIM)] if note else [], self.width), *rest]

    def hints(self) -> list[Hint]:
        if not self._camera:
            return []
        camera, zoom, move = self.camera, Hint("zoom_in", "zoom", "+ -"), Hint("right", "move", "←↓↑→")
        if self._mark:
            return [Hint("enter", "count this range"), move, zoom]
        leads_to, has_device = camera.lane.link_label(camera.spot), camera.scene.device_near(camera.lane)
        closable = self._closable
        is_wide = self.width >= _ROOMY_FOOTER  # Then the footer need not change as the selection moves.
        offers = [
            (True, zoom),
            (has_device, Hint("next_gap", "idle gap")),
            (camera.axis != camera.whole, Hint("show_whole", "whole")),
            (leads_to and not is_wide, Hint("link", leads_to)),
            (closable, Hint("toggle", closable.next_state(camera.axis) if closable else "")),
            (True, Hint("enter", camera.lane.enter_label)),
            (is_wide and has_device, Hint("link", "launch or kernel")),
            (camera.axis != camera.whole, Hint("pan_left", "pan", "< >")),
            (True, Hint("fit", "fit")),
            (True, move),
            (len(camera.scene.lanes) > 1, Hint("next_lane", "lane", "J K")),
            (camera.scene.tracks, Hint("mark", "range")),
        ]
        return [hint for applies, hint in offers if applies]

    # What is selected

    def call_path(self) -> list[Frame]:
        return self._camera.lane.call_path(self._camera.spot) if self._camera else []

    def selection(self) -> Frame | None:
        return next(reversed(self.call_path()), None)

    def values(self) -> dict[str, float]:
        return self._camera.lane.values(self._camera.spot) if self._camera else {}

    def _selected_step(self) -> int | None:
        """Its place among the steps of the selection's recording."""
        if not self._camera or not isinstance(lane := self._camera.lane, ThreadLane):
            return None
        return lane.track.step_of(self._camera.spot.item)

    def selected_step(self) -> int | None:
        index = self._selected_step()
        track = self._camera.lane.track if self._camera else None
        return int(track.trace.steps.number[index]) if track and index is not None else super().selected_step()

    def select(self, frame: Frame) -> bool:
        """Coming by a tab keeps the zoom."""
        if frame != self.selection() and len(places := self.places(frame)):
            track, event = jumps.call(self.camera.scene, int(places[0]))
            self.camera.select(self.camera.scene.place_of(track, event))
        return frame == self.selection()

    def places(self, frame: Frame) -> Ints:
        if self._camera and self._calls[0] != frame:
            self._calls = frame, jumps.calls(self._camera.scene, frame)
        return self._calls[1]

    def go_to(self, place: int) -> None:
        self.camera.visit(self._place_of_call(place))

    def _place_of_call(self, number: int) -> LanePosition:
        track, event = jumps.call(self.camera.scene, number)
        if track.layout.level(event) < 0:
            self.state.unfold_to_show()
            self.sync()
        return self.camera.scene.place_of(track, event)

    def arrive(self, destination: Destination) -> None:
        if not self._camera:
            return
        camera, frame, window = self.camera, destination.frame, destination.window
        if destination.moment:
            camera.select(LanePosition(camera.lane, camera.lane.first_spot(camera.axis, camera.scene.zero)))
        elif window:
            camera.look_at(window.start, window.end)
            camera.show(window.start, window.end, with_context=True)
            if frame and len(calls := jumps.calls(camera.scene, frame, window)):
                camera.select(self._place_of_call(int(calls[0])))
        elif frame and len(calls := self.places(frame)):
            self.go_to(int(calls[0]))
            self._note = camera.place, f"slowest of {counted(len(calls), 'call')}" if len(calls) > 1 else ""
        elif frame and (lane := camera.scene.lane_of(frame)):
            camera.select(LanePosition(lane, lane.spot_at(camera.axis, camera.axis.start)))
        elif frame:
            self.state.message = f"No call of {describe(frame)} is on the timeline"

    def bookmark(self) -> Callable[[], object]:
        camera = self._camera
        if not camera:
            return super().bookmark()
        axis, place = camera.axis, camera.place
        return lambda: camera.restore(axis, place)

    # Ranges

    def _marked(self) -> Window | None:
        if not self._mark:
            return None
        spot = self.camera.spot
        return Window(min(self._mark.start, spot.start), max(self._mark.end, spot.end))

    def mark(self) -> None:
        if self._mark:
            self._drop_mark()
        else:
            self._check_ranges()
            self._mark = Window(*self.camera.spot[:2])
            self.state.trail.append(self._drop_mark)

    def _drop_mark(self) -> None:
        self._mark = None
        self.state.trail[:] = [way_back for way_back in self.state.trail if way_back != self._drop_mark]

    def enter(self) -> Destination | None:
        camera, marked = self.camera, self._marked()
        if not marked and (destination := camera.lane.enter(camera.spot)):
            return destination
        if not marked and self._selected_step() is not None:
            self.state.show_period(Period(step=self.selected_step()))
        else:
            self._narrow(marked or Window(*camera.scene.extent_of(camera.place)))
        self._drop_mark()
        self._say_counted()
        return None

    def count_screen(self) -> None:
        axis = self.camera.axis
        self._narrow(Window(axis.start, axis.end))
        self.sync()
        self.camera.restore(axis, self.camera.place)
        self._say_counted()

    def _check_ranges(self) -> None:
        if not self.camera.scene.tracks:
            raise NotAvailableError("Live memory is counted at an instant, not over a range: Enter chooses it")

    def _narrow(self, window: Window) -> None:
        self._check_ranges()
        if window.end <= window.start:
            raise NotAvailableError("That takes no time: begin a range with V")
        self.state.narrow(window)

    def _say_counted(self) -> None:
        self.state.message = "The other views now count only this: 1 shows its tree, u undoes it"

    # Keys

    def fit(self) -> None:
        self.camera.show(*(self._marked() or self.camera.scene.extent_of(self.camera.place))[:2])

    def link(self) -> None:
        place, note = jumps.linked(self.camera.scene, self.camera.place)
        self.camera.select(place)
        self._note = place, note

    def next_gap(self, by: int) -> None:
        camera = self.camera
        lane = jumps.GapWalk.lane_for(camera.scene, camera.lane)
        if not self._gaps or (self._gaps.lane, self._gaps.window) != (lane, lane.track.window):
            self._gaps = jumps.GapWalk(lane)
        (place, note), gap = self._gaps.step(by)
        camera.select(place)
        camera.show(gap.start, gap.end, with_context=True)
        self._note = place, note

    def move(self, by: int, with_page: bool = False) -> None:
        if not self._camera:
            return
        if abs(by) == FAR:
            self.camera.to_neighbour(by)
        elif with_page:
            self.camera.to_lane(int(np.sign(by)) * max(len(self._stack.slots) * abs(by) // self.room, 1))
        else:
            for _ in range(abs(by)):
                (self.camera.down if by > 0 else self.camera.up)()

    def left(self) -> None:
        self.camera.sideways(-1)

    def right(self) -> None:
        self.camera.sideways(1)

    def hot_path(self) -> bool:
        if self._camera:
            self.camera.to_innermost()
        return bool(self._camera)

    def toggle(self) -> None:
        self._toggle(self._closable)

    @property
    def _closable(self) -> Lane | None:
        """A lane that cannot close stands for its heading."""
        lane = self.camera.lane
        return lane if lane.can_close else lane.under

    def _toggle(self, lane: Lane | None) -> None:
        if lane and lane.can_close:
            lane.toggle(self.camera.axis)
            self.camera.keep_shown()

    def open_subtree(self) -> None:
        """This lane gets all the room."""
        lane = self.camera.lane
        self._open(lambda each: each in (lane, lane.under))

    def open_all(self) -> None:
        self._open(lambda _: True)

    def close_all(self) -> None:
        self._open(lambda _: False)

    def _open(self, is_open: Callable[[Lane], bool]) -> None:
        for lane in self.camera.scene.lanes:
            if lane.can_close:
                lane.set_open(is_open(lane))
        self.camera.keep_shown()

    def click(self, x: int, y: int) -> None:
        if not self._camera:
            return
        camera, head = self.camera, len(self._head())
        column = x - (self.width - camera.axis.columns)
        if y < head - 1 and column >= 0:
            axis = camera.axis.moved(camera.whole.middle(column) - camera.axis.middle(camera.axis.columns // 2))
            camera.look_at(axis.start, axis.end, exactly=True)
        elif found := self._stack.at(y - head):
            lane, line = found
            if column >= 0:
                camera.settle(
                    LanePosition(lane, lane.spot_at(camera.axis, camera.axis.middle(column), lane.on_screen[line]))
                )
            elif not line:
                self._toggle(lane)


def _hidden_lanes(above: int, below: int) -> str:
    sides = [f"{arrow} {counted(count, 'lane')}" for arrow, count in (("↑", above), ("↓", below)) if count]
    return "  ".join(sides)


def _arrivals(place: LanePosition, peers: list[LanePosition]) -> str:
    """The rank that comes last to a collective is the one that spends the least time in it."""
    lane, spot = min(peers, key=lambda peer: peer.spot.end - peer.spot.start)
    waits = [peer.spot.end - peer.spot.start - (spot.end - spot.start) for peer in (place, *peers)]
    if lane is place.lane:
        return f"this rank came last of {len(peers)}; the others waited up to {paint.duration(max(waits))}"
    assert lane.track
    return f"waited {paint.duration(waits[0])} for rank {lane.track.events.details.rank}, the last of {len(peers)}"
