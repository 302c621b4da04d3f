"""What is on the screen and what is selected, and how keys move the two."""

from dataclasses import replace

from .....analysis.trace.timeline.axis import Axis
from .lane import Lane, Spot
from .scene import LanePosition, Scene

_PAN_SHARE = 4  # a pan moves by this part of the screen
_FITTED = 0.9  # of the screen
_IN_CONTEXT = 0.4
_LEGIBLE = 0.2


class Camera:
    """The axis stays inside the scene, and the selection's lane is shown, and open if it is not on top."""

    def __init__(self, scene: Scene, columns: int) -> None:
        self.scene = scene
        self.axis = Axis(scene.extent.start, 1, columns)
        opening = scene.opening
        self._look(self.axis.fitted(opening.start, opening.end, 1))
        lane = scene.lanes[0]
        self.place = LanePosition(lane, lane.first_spot(self.axis, opening.start))
        self._column_time: int | None = None  # which up and down keep to, as an editor keeps its column

    @property
    def lane(self) -> Lane:
        return self.place.lane

    @property
    def spot(self) -> Spot:
        return self.place.spot

    @property
    def whole(self) -> Axis:
        extent = self.scene.extent
        return self.axis.fitted(extent.start, extent.end, 1).inside(extent.start, extent.end)

    @property
    def _time(self) -> int:
        return self.axis.centre_of(self.spot.start, self.spot.end)

    def resize(self, columns: int) -> None:
        if columns != self.axis.columns:
            self.axis = replace(self.axis, columns=columns)

    # The axis

    def _look(self, axis: Axis) -> None:
        self.axis = axis.inside(*self.scene.extent[:2])

    def show_whole(self) -> None:
        self.axis = self.whole

    def show(self, start: int, end: int, with_context: bool = False) -> None:
        self._look(self.axis.fitted(start, end, _IN_CONTEXT if with_context else _FITTED))

    def restore(self, axis: Axis, place: LanePosition) -> None:
        """The screen's size, the folding and the open lanes may have changed since."""
        self.axis = replace(axis, columns=self.axis.columns)
        self.place = LanePosition(place.lane, place.lane.refreshed(place.spot))
        self.keep_shown()

    def look_at(self, start: int, end: int, exactly: bool = False) -> None:
        """Show a stretch, and take the selection there."""
        self._look(self.axis.fitted(start, end, 1 if exactly else _FITTED))
        if not (self.spot.start < end and self.spot.end > start):
            self._take_along((start + end) // 2)

    def zoom(self, factor: float) -> None:
        start, end = self.spot[:2]
        is_on_screen = self.axis.shows(start, end)
        axis = self.axis.zoomed(factor, self._time if is_on_screen else self.axis.middle(self.axis.columns // 2))
        self._look(axis.holding(start, end) if is_on_screen and factor < 1 else axis)

    def pan(self, by: int) -> None:
        """The selection is taken along when it would leave the screen."""
        axis = self.axis
        self._look(axis.moved(by * (axis.time(max(axis.columns // _PAN_SHARE, 1)) - axis.start)))
        if not self.axis.shows(self.spot.start, self.spot.end):
            self._take_along(self.axis.start if by > 0 else self.axis.end - 1)

    # The selection

    def settle(self, place: LanePosition) -> None:
        """Select a place, and leave the axis."""
        self.place, self._column_time = place, None

    def _take_along(self, time: int) -> None:
        self.settle(LanePosition(self.lane, self.lane.spot_at(self.axis, time, self.spot.level)))

    def select(self, place: LanePosition) -> None:
        """The axis moves only if the place is off the screen, and then keeps its length."""
        self.settle(place)
        lane, spot = place
        if lane.under and not lane.is_shown:
            lane.under.is_open = True
        lane.is_open = lane.is_open or spot.level > 0
        if not self.axis.shows(spot.start, spot.end):
            length = spot.end - spot.start
            if length < self.axis.length:
                self._look(self.axis.moved(spot.start + (length - self.axis.length) // 2 - self.axis.start))
            else:
                self._look(self.axis.holding(spot.start - self.axis.length // 8, spot.end + self.axis.length // 8))

    def visit(self, place: LanePosition) -> None:
        """Select a place, and zoom unless it is already legible and wholly on the screen."""
        start, end = self.scene.extent_of(place)
        if start < self.axis.start or end > self.axis.end or end - start < _LEGIBLE * self.axis.length:
            self.show(start, end, with_context=True)
        self.select(place)

    def sideways(self, by: int) -> None:
        self.select(LanePosition(self.lane, self.lane.beside(self.axis, self.spot, by)))

    def to_neighbour(self, by: int) -> None:
        self.select(LanePosition(self.lane, self.lane.neighbour(self.axis, self.spot, by)))

    def down(self) -> None:
        lane, time = self.lane, self._column_time
        levels, child = lane.levels(self.axis), lane.below(self.axis, self.spot, time)
        while child and child.level < levels[-1] and child.level not in levels:
            child = lane.below(self.axis, child, time)
        if child and child.level in levels:
            self.select(LanePosition(lane, child))
            self._column_time = time
        else:
            self.to_lane(1)

    def up(self) -> None:
        time = self._time if self._column_time is None else self._column_time
        levels, parent = self.lane.levels(self.axis), self.lane.above(self.spot)
        while parent and parent.level not in levels:
            parent = self.lane.above(parent)
        if parent:
            self.place, self._column_time = LanePosition(self.lane, parent), time
        else:
            self.to_lane(-1, from_below=True)

    def to_lane(self, by: int, from_below: bool = False) -> None:
        """The axis stays, even where the lane has nothing on it."""
        lanes, time = self.scene.shown, self._time if self._column_time is None else self._column_time
        lane = lanes[max(0, min(lanes.index(self.lane) + by, len(lanes) - 1))]
        if lane is not self.lane:
            first = lane.levels(self.axis)[lane.top :][:1] or [0]
            spot = lane.lowest_at(self.axis, time) if from_below else lane.spot_at(self.axis, time, first[0])
            self.place, self._column_time = LanePosition(lane, spot), time

    def to_innermost(self) -> None:
        while child := self.lane.below(self.axis, self.spot, None):
            self.select(LanePosition(self.lane, child))

    def keep_shown(self) -> None:
        """After lanes were closed."""
        lane = self.lane
        if lane.under and not lane.is_shown:
            lane = lane.under
        if not lane.is_shown:
            lane = self.scene.lanes[0]
        if lane is not self.lane:
            self.place = LanePosition(lane, lane.spot_at(self.axis, self._time))
        while not lane.is_open and (parent := lane.above(self.spot)):
            self.place = LanePosition(lane, parent)
