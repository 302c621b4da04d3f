"""Live and reserved memory as a chart, and under it the lines that hold the most at the selected instant."""

from functools import cached_property

import numpy as np

from .....analysis.errors import NotAvailableError
from .....analysis.frames.names import describe, grouper_of
from .....analysis.frames.plumbing import plumbing_mask
from .....analysis.memory.holders import Holder, Holders
from .....analysis.memory.moments import NO_HISTORY, moment_of, state_of
from .....analysis.memory.traces import is_measured_by, live_key, trace_histories
from .....analysis.metrics import metric_name
from .....analysis.trace.timeline.axis import Axis
from .....model.arrays import Floats, Ints, run_starts
from .....model.details import HOST_MEMORY
from .....model.frames import Frame
from .....model.memory import EARLIER, MemoryHistory
from .....model.text import printable
from .....model.window import Window
from ....text.labels import crumbs
from ....text.lines import Line, bar, chart, clip, pad
from ....text.memory import line_name, size
from ....text.styles import ACCENT, BAR, BOLD, DIM, FIGURE, PLAIN, WARNING
from ...state import State
from ..base import Destination
from . import paint
from .lane import Lane, Spot
from .track import Track

_HOLDERS = 8
_LINES_BESIDE_THREADS, _LINES_ALONE = 3, 22
_FEWEST_FOR_HOLDERS = 6
_CURSOR = "bold yellow"


class MemoryLane(Lane):
    """A spot's item is a state of the history. A column stands for the fullest of its states."""

    enter_label = "tree of this instant"

    def __init__(self, state: State, run: int, history: MemoryHistory, track: Track | None = None) -> None:
        self._state, self._run, self._history = state, run, history
        self._shift, self._zero = (track.shift, track.trace.whole.start) if track else (0, 0)
        label = f"{history.name.replace(' ', '')} memory" if track else history.name
        if not track and len({state.study.runs[each].source for each in state.query.runs}) > 1:
            label = f"#{run + 1} {label}"
        super().__init__(label, track.extent if track else Window(0, int(history.time[-1]) + 1), track)
        self.can_close = True
        self._top = int(max(history.live.max(), 0 if history.reserved is None else history.reserved.max(), 1))
        self._held: tuple[int, list[Holder]] = -1, []

    @property
    def depth(self) -> int:
        return _LINES_BESIDE_THREADS if self.track else _LINES_ALONE

    # Drawing

    def _highest(self, sizes: Ints, axis: Axis) -> Floats:
        """In each column. It begins in the state that the last one ended in."""
        edges = np.searchsorted(self._history.time, axis.edges - self._shift)
        first = np.maximum(edges[:-1] - 1, 0)
        inside = np.maximum.reduceat(sizes[: max(edges[-1], 1)], first)
        highest: Floats = np.maximum(inside, sizes[np.maximum(edges[1:] - 1, 0)]).astype(np.float64)
        return np.where((axis.edges[:-1] < self.extent.end) & (highest > 0), highest, np.nan)

    def _chart_height(self, lines: int) -> int:
        return lines if lines < _FEWEST_FOR_HOLDERS else lines - min(_HOLDERS, lines // 2)

    def draw(self, axis: Axis, lines: int, selected: Spot | None) -> list[Line]:
        history, height = self._history, self._chart_height(lines)
        live = chart(self._highest(history.live, axis).tolist(), self._top, height)
        reserved = live
        if history.reserved is not None:
            reserved = chart(self._highest(history.reserved, axis).tolist(), self._top, height)
        cursor = axis.column(selected.start) if selected else -1
        failed = {axis.column(int(history.time[each.state])) for each in history.refusals[-1000:]}
        drawn = []
        for level, (lower, upper) in enumerate(zip(live, reserved, strict=True)):
            cells = [(own, ACCENT) if own != " " else ("·", DIM) for own in lower]
            for column, (glyph, _) in enumerate(cells):
                is_empty = lower[column] == " "
                if column in failed and not level:
                    cells[column] = "!", WARNING
                elif column == cursor:
                    cells[column] = "│" if is_empty or lower[column] == "█" else glyph, _CURSOR
                elif is_empty and upper[column] == " ":
                    cells[column] = " ", PLAIN
            drawn.append(paint.painted("".join(glyph for glyph, _ in cells), [style for _, style in cells], []))
        state = selected.item if selected else self._chosen_state()
        rows = [self._holder_line(holder, state) for holder in self._holders(state)] if lines > height else []
        rows += [[] for _ in range(lines - height)]
        return drawn + [pad(clip(row, axis.columns), axis.columns) for row in rows[: lines - height]]

    def side_labels(self, lines: int) -> dict[int, str]:
        height = self._chart_height(lines)
        labels = {1: f"to {size(self._top)}"} if height > 1 else {}
        if height > 3 and self._history.reserved is not None:
            labels |= {height - 2: "· reserved", height - 1: "█ live"}
        return labels | ({height: "held by"} if lines > height else {})

    def _holder_line(self, holder: Holder, state: int) -> Line:
        share = holder.size / max(int(self._history.live[state]), 1)
        through = f", in {describe(holder.through)}" if holder.through else ""
        return [
            (f"{size(holder.size):>9} ", FIGURE),
            (f"{bar(share, 5):<5} ", BAR),
            (printable(line_name(holder.frame)), PLAIN),
            (printable(through), DIM),
        ]

    @cached_property
    def _lines(self) -> Holders:
        return Holders(self._history.stacks)

    def _holders(self, state: int) -> list[Holder]:
        if self._held[0] != state:
            held = self._history.held(state)
            found = self._lines.largest(held, _HOLDERS)
            if (earlier := self._history.live[state] - held.sum()) > 0:
                found.append(Holder(EARLIER, earlier, -1, None))
            self._held = state, sorted(found, key=lambda holder: -holder.size)
        return self._held[1]

    def describe(self, spot: Spot, zero: int, width: int) -> list[Line]:
        history, state = self._history, spot.item
        when = f"at {paint.instant(max(spot.start - zero, 0), max(abs(spot.start - zero) // 1000, 1000))}"
        first = [(f"{size(history.live[state])} live", BOLD)]
        if history.reserved is not None:
            first.append((f", {size(history.reserved[state])} reserved", PLAIN))
        first.append((f"  {when}" if history.is_timed else f"  after event {state:,}", PLAIN))
        if refusal := next((each for each in history.refusals if each.state == state), None):
            first.append((f"  no room for {size(refusal.size)}", WARNING))
        elif history.live[state] == history.live[history.peak]:
            # memray takes snapshots, and the true peak can lie between two.
            known = self._state.study.runs[self._run].profile.meta.get("memory", {}).get("peak", 0)
            is_between = not self.track and known > history.live[state]
            first.append(("  near the peak" if is_between else "  the peak", DIM))
        if not (holders := self._holders(state)):
            return [first]
        top = holders[0]
        path = [describe(frame) for frame in self.call_path(spot)[:-1]]
        names = crumbs([*path, line_name(top.frame)], width - len(size(top.size)) - 4)
        return [first, [(f"{size(top.size)} in ", DIM), (printable(names), PLAIN)]]

    # What is selected

    def call_path(self, spot: Spot) -> list[Frame]:
        """Of the largest holder."""
        holders, tree = self._holders(spot.item), self._history.stacks
        if not holders or holders[0].node < 0:
            return []
        frames = [tree.frame_at(node) for node in tree.path(holders[0].node)]
        is_folded = plumbing_mask(frames) & self._state.folded
        group = grouper_of(self._state.study.runs[self._run].profile).group
        by = "line" if self._state.query.group == "line" else "function"
        return [group(frame, by) for frame, folded in zip(frames, is_folded, strict=True) if not folded]

    def _spot(self, state: int, time: int | None = None) -> Spot:
        state = max(0, min(state, self._history.end))
        time = int(self._history.time[state]) + self._shift if time is None else time
        return Spot(time, time, item=state)

    def _chosen_state(self) -> int:
        try:
            return state_of(self._history, self._state.query.moment, self._zero)
        except NotAvailableError:
            return self._history.peak

    def first_spot(self, axis: Axis, zero: int) -> Spot:
        return self._spot(self._chosen_state())

    def spot_at(self, axis: Axis, time: int, level: int = 0) -> Spot:
        """The fullest state of the instant's column, so that moving along the chart meets every peak."""
        history, time = self._history, max(self.extent.start, min(time, self.extent.end - 1))
        column = axis.column(time)
        first, last = (history.state_at(axis.time(edge) - self._shift - 1) for edge in (column, column + 1))
        failed = [each.state for each in history.refusals if first < each.state <= last]
        state = failed[-1] if failed else last - int(np.argmax(history.live[first : last + 1][::-1]))
        # The state in which a column begins came about in an earlier one.
        return self._spot(state, time if history.time[state] + self._shift < axis.time(column) else None)

    def neighbour(self, axis: Axis, spot: Spot, by: int) -> Spot:
        """The next event that changes what is live."""
        changes = self._changes
        slot = int(np.searchsorted(changes, spot.item, "right" if by > 0 else "left")) + (by - 1 if by > 0 else by)
        return self._spot(int(changes[max(0, min(slot, len(changes) - 1))]))

    @cached_property
    def _changes(self) -> Ints:
        return np.flatnonzero(run_starts(self._history.live))

    def enter(self, spot: Spot) -> Destination:
        moment, frame = moment_of(self._history, spot.item, self._zero), next(reversed(self.call_path(spot)), None)
        metric = metric_name(live_key(self._history)) if self.track else None
        return Destination(frame=frame, runs=(self._run,), metric=metric, moment=moment)


def snapshot_lanes(state: State) -> list[Lane]:
    histories = {run: state.study.runs[run].profile.memory for run in state.query.runs}
    lanes: list[Lane] = [MemoryLane(state, run, history) for run, history in histories.items() if history]
    if lanes and not any(history and history.end > 1 for history in histories.values()):
        raise NotAvailableError(NO_HISTORY)
    return lanes


def trace_lanes(state: State, track: Track) -> list[Lane]:
    """Unless its memory is the metric, a lane starts closed, and beside a device the host's is left out."""
    lanes: list[Lane] = []
    for history in trace_histories(track.events):
        is_measured = is_measured_by(history, state.metric)
        if is_measured or history.device != HOST_MEMORY or track.events.host_count == len(track.events):
            lanes.append(MemoryLane(state, track.trace.run, history, track))
            lanes[-1].is_open = is_measured and not track.name
    return lanes
