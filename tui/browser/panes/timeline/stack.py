"""The lanes one under another: how many lines each has, and the labels beside them."""

from collections.abc import Sequence
from typing import NamedTuple

from .....analysis.trace.timeline.axis import Axis
from .....model.text import printable
from ....text.lines import Line, pad, text_width
from ....text.styles import ACCENT, BOLD, DIM, FLAME_CURSOR, PLAIN
from .lane import Lane
from .scene import LanePosition

_USUAL_GUTTER = 14
_FEWEST_SPARE = 2


class Slot(NamedTuple):
    lane: Lane
    lines: int


def _title(lane: Lane) -> str:
    mark = "▾" if lane.is_open else "▸"
    name = lane.track.name if lane.track and not lane.under else ""
    return printable(" ".join(filter(None, (mark if lane.can_close else " ", name, lane.title))))


def share_out(lanes: Sequence[Lane], depths: Sequence[int], room: int) -> list[int]:
    """Lines for each lane. Open lanes take turns at what is left, so a deep one pushes none off the screen."""
    spare = room - len(lanes)
    if spare < _FEWEST_SPARE:
        return [min(depth, max(room // 3, 1)) for depth in depths]
    lines = [1] * len(lanes)
    # A recording's first lane is its busiest, and gets two turns.
    turns = [n for n, lane in enumerate(lanes) if not n or lane.track is not lanes[n - 1].track]
    turns += range(len(lanes))
    while spare and (turns := [n for n in turns if lines[n] < depths[n]]):
        for n in turns:
            if spare and lines[n] < depths[n]:
                lines[n], spare = lines[n] + 1, spare - 1
    return lines


class Stack:
    """It scrolls, between lanes and inside them, only where the selection would be off the screen."""

    def __init__(self, lanes: Sequence[Lane] = ()) -> None:
        self._widest_title = max((text_width(_title(lane)) for lane in lanes), default=0)
        self.slots: list[Slot] = []
        self.hidden = 0, 0  # lanes above and below the screen
        self._first = 0
        self._levels: dict[Lane, Sequence[int]] = {}

    def gutter(self, width: int) -> int:
        """How many of the screen's columns the labels take."""
        return max(min(self._widest_title + 1, width // 5), min(width // 4, _USUAL_GUTTER))

    def arrange(self, lanes: Sequence[Lane], room: int, axis: Axis, stressed: Sequence[LanePosition]) -> None:
        """The levels of the `stressed` places get lines in any case. The first of them is the selection."""
        self._levels = {lane: lane.levels(axis) for lane in lanes}
        wanted = {lane: spot.level for lane, spot in reversed(stressed) if lane.is_open and lane in self._levels}
        for lane, level in wanted.items():
            if level not in self._levels[lane]:
                self._levels[lane] = sorted([*self._levels[lane], level])
        lines = share_out(lanes, list(map(len, self._levels.values())), room)
        current = lanes.index(stressed[0].lane)
        first = min(self._first, current)
        while sum(lines[first : current + 1]) > room:
            first += 1
        while first and sum(lines[first - 1 :]) <= room:
            first -= 1
        self._first, self.slots = first, []
        for lane, count in zip(lanes[first:], lines[first:], strict=True):
            if room:
                self.slots.append(Slot(lane, min(count, room)))
                room -= self.slots[-1].lines
        self.hidden = first, len(lanes) - first - len(self.slots)
        for lane, count in self.slots:
            levels = self._levels[lane]
            if lane in wanted and not lane.top <= (line := levels.index(wanted[lane])) < lane.top + count:
                lane.top = line - count // 2
            lane.top = max(min(lane.top, len(levels) - count), 0)
            lane.on_screen = levels[lane.top : lane.top + count]

    def at(self, y: int) -> tuple[Lane, int] | None:
        """The lane on a line, and which of its lines that is."""
        for lane, lines in self.slots:
            if 0 <= y < lines:
                return lane, y
            y -= lines
        return None

    def draw(self, axis: Axis, gutter: int, selected: LanePosition) -> list[Line]:
        drawn = []
        for lane, lines in self.slots:
            labels = _labels(lane, self._levels[lane], axis)
            if lane is selected.lane and not axis.shows(selected.spot.start, selected.spot.end):
                labels[0] = [(_title(lane), FLAME_CURSOR)]
            body = lane.draw(axis, lines, selected.spot if lane is selected.lane else None)
            drawn += [
                [*pad(label, gutter - 1), (" ", PLAIN), *line] for label, line in zip(labels, body, strict=True)
            ]
        return drawn


def _labels(lane: Lane, levels: Sequence[int], axis: Axis) -> list[Line]:
    lines = len(lane.on_screen)
    labels: list[Line] = [[(_title(lane), PLAIN if lane.under else BOLD)], *([] for _ in range(lines - 1))]
    for line, text in lane.side_labels(lines).items():
        labels[line] = [(f"  {text}", DIM)]
    if lines > 1 and any(lane.has_any(axis, level) for level in levels[lane.top + lines :][:1]):
        labels[-1] = [("  ↓ deeper", ACCENT)]
    if lines > 1 and lane.top:
        labels[1] = [(f"  ↑ {lane.top} more", ACCENT)]
    return labels
