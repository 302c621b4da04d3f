"""What the timeline asks of a lane. It never asks which kind it has."""

from collections.abc import Sequence
from typing import NamedTuple

from .....analysis.trace.timeline.axis import Axis
from .....analysis.trace.timeline.calls import call_extent
from .....model.arrays import Floats
from .....model.frames import Frame
from .....model.window import Window
from ....text.lines import Line
from ..base import Destination
from .track import Track


class Spot(NamedTuple):
    """What is selected in a lane. Times are on the shared axis."""

    start: int
    end: int
    level: int = 0
    item: int = -1  # the lane's own number for it; -1 for a bare instant


class Overview(NamedTuple):
    label: str
    shares: Floats  # from 0 to 1 for each column, or NaN for nothing


class Lane:
    """Some lines that draw themselves for a stretch of time. As it stands here, its spots are instants."""

    enter_label = "only this"

    def __init__(self, label: str, extent: Window, track: Track | None = None) -> None:
        self.label, self.extent, self.track = label, extent, track
        self.can_close, self.is_open = False, True
        self.under: Lane | None = None  # the lane that hides this one when it is closed
        self.is_pinned = False  # shown even then
        self.top = 0  # how many of its `levels` are scrolled away
        self.on_screen: Sequence[int] = (0,)  # the levels that have lines

    @property
    def title(self) -> str:
        """What stands beside it."""
        return self.label

    @property
    def is_shown(self) -> bool:
        return not self.under or self.under.is_open or self.is_pinned

    @property
    def depth(self) -> int:
        """How many lines it can fill when it is open."""
        return 1

    def levels(self, axis: Axis) -> Sequence[int]:
        """Those that are worth a line on this stretch, in order."""
        return range(self.depth if self.is_open else 1)

    def set_open(self, is_open: bool) -> None:
        """All of it, or only its first line."""
        self.is_open = is_open

    def next_state(self, axis: Axis) -> str:
        """What Space would do, in the footer's words."""
        return "close" if self.is_open else "open"

    def toggle(self, axis: Axis) -> None:
        self.is_open = not self.is_open

    def draw(self, axis: Axis, lines: int, selected: Spot | None) -> list[Line]:
        """A line for each level that is `on_screen`, as wide as the axis."""
        raise NotImplementedError

    def describe(self, spot: Spot, zero: int, width: int) -> list[Line]:
        """The detail lines. Times count from `zero`."""
        raise NotImplementedError

    def overview(self, axis: Axis) -> Overview | None:
        """For the strip at the top, which shows that of the first lane that has one."""
        return None

    def side_labels(self, lines: int) -> dict[int, str]:
        """What stands in the gutter under the lane's name, by line."""
        return {}

    def has_any(self, axis: Axis, level: int) -> bool:
        """Whether a level that has no line has something on this stretch."""
        return False

    def spot_at(self, axis: Axis, time: int, level: int = 0) -> Spot:
        """What is at an instant, or nearest to it."""
        time = max(self.extent.start, min(time, self.extent.end))
        return Spot(time, time)

    def first_spot(self, axis: Axis, zero: int) -> Spot:
        """Where the selection begins, if this is the first lane."""
        return self.spot_at(axis, zero)

    def lowest_at(self, axis: Axis, time: int) -> Spot:
        """Where the cursor arrives from below."""
        return self.spot_at(axis, time)

    def beside(self, axis: Axis, spot: Spot, by: int) -> Spot:
        """What is drawn to the right (1) or left (-1)."""
        return self.spot_at(axis, axis.middle(axis.column(spot.start) + by))

    def neighbour(self, axis: Axis, spot: Spot, by: int) -> Spot:
        """The spot so many places later, however small."""
        return self.beside(axis, spot, by)

    def above(self, spot: Spot) -> Spot | None:
        return None

    def below(self, axis: Axis, spot: Spot, time: int | None) -> Spot | None:
        """At `time` if possible."""
        return None

    def event(self, spot: Spot) -> int | None:
        """The event of `track` that the spot is, or is due to."""
        return None

    def enter(self, spot: Spot) -> Destination | None:
        """Where Enter leads. None: it counts only the spot's time."""
        return None

    def link_label(self, spot: Spot) -> str:
        """What the footer calls the other end of the spot, where it plainly has one."""
        return ""

    def call_path(self, spot: Spot) -> list[Frame]:
        """It ends in the function that the other panes take as selected."""
        event = self.event(spot)
        if event is None or not self.track:
            return []
        return [self.track.frame(each) for each in self.track.layout.path(event)]

    def values(self, spot: Spot) -> dict[str, float]:
        """Those of the function that `call_path` ends in."""
        event = self.event(spot)
        if event is None or not self.track:
            return {}
        start, end = call_extent(self.track.events, event)
        return {"duration": (end - start) / 1e9}

    def refreshed(self, spot: Spot) -> Spot:
        """The spot after the state has changed."""
        return spot
