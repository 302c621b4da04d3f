"""One recording as the timeline shows it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from .....analysis.frames.ownership import is_own_code
from .....analysis.frames.plumbing import plumbing_mask
from .....analysis.frames.purposes import Purpose
from .....analysis.trace.calls import purposes
from .....analysis.trace.device.modules import module_frame
from .....analysis.trace.timeline.axis import Axis
from .....analysis.trace.timeline.calls import call_extent, calls_of, in_window, with_lines_joined
from .....analysis.trace.timeline.layout import Layout
from .....analysis.trace.trace import Trace
from .....analysis.views.groups import MODULE_GROUPS, frame_grouping
from .....analysis.views.imports import namer
from .....model.arrays import Ints, Mask
from .....model.events import Role
from .....model.frames import Frame
from .....model.window import Window
from ....text.labels import crumbs, fit
from ....text.lines import text_width
from ....text.styles import FLAME_OTHER
from ...state import State

COMPUTE, COMMUNICATION, COPY = "green", "magenta", "yellow"
_NARROWEST_PATH = 12
_LIBRARY_BAR, _OWN_BAR = "bright_white on blue", "black on green"
_BAR_OF_ROLE = {
    Role.OPERATOR: "black on cyan",
    Role.PYTHON: _LIBRARY_BAR,
    Role.LAUNCH: "black on yellow",
    Role.ANNOTATION: "black on bright_cyan",
    Role.KERNEL: f"black on {COMPUTE}",
    Role.COPY: f"black on {COPY}",
}


class Track:
    """Its events, named, folded and counted as the state says. `shift` takes its times to the shared axis."""

    def __init__(self, state: State, trace: Trace, shift: int, name: str) -> None:
        """`name` tells it from the other tracks, and is empty if there are none."""
        self.state, self.trace, self.shift, self.name = state, trace, shift, name
        self._grouper = trace.grouper
        self.events = trace.events
        if self.events.is_sampled and self._grouper.running_lines and state.query.group != "line":
            self.events = with_lines_joined(self.events, self._grouper)
        self.extent = Window(self.events.span.start + shift, self.events.span.end + shift)
        self.window: Window | None = None
        self.collectives: Mapping[Track, Ints] = {}  # of each rank of its job, matched by place; -1 for no part
        self.marked: Collection[int] = ()  # events that stand out, since they belong with the selected one
        self._layouts: dict[bool, Layout] = {}
        self.refresh()

    def refresh(self) -> None:
        """Take up the state's window and transforms."""
        query, tree = self.state.query, self.events.paths.shaped
        self.window = self.trace.window(query.period) if query.period else None
        self._name_of = namer(self.state.view)
        self._counted_nodes = np.ones(len(tree), bool)
        for verb, targets, group, _ in query.transforms:
            chosen = self._among(tree.frames, targets, group)[tree.frame]
            if chosen.any():
                under = tree.covering(chosen) > 0
                self._counted_nodes &= {"focus": under, "drop": ~under}.get(verb, ~chosen)

    def _grouped(self, frame: Frame, group: str) -> Frame:
        frame = self._grouper.group(frame, frame_grouping(group))
        return module_frame(frame, by_class=group == "class") if group in MODULE_GROUPS else frame

    def _among(self, frames: Sequence[Frame], shared: Collection[Frame], group: str) -> Mask:
        alone = replace(self.state.query, runs=(self.trace.run,), base=None, group=group)
        wanted = {self.state.study.local(frame, alone) for frame in shared}
        return np.array([self._grouped(frame, group) in wanted for frame in frames], bool)

    @cached_property
    def _is_plumbing(self) -> Mask:
        return plumbing_mask(self.events.paths.shaped.frames, self.state.study.fold_patterns)

    @property
    def layout(self) -> Layout:
        folded = self.state.folded and bool(self._is_plumbing.any())
        if folded not in self._layouts:
            self._layouts = {folded: Layout(self.events, self._is_plumbing & folded)}
        return self._layouts[folded]

    def own(self, axis: Axis) -> Axis:
        """The shared axis, on this recording's clock."""
        return axis.moved(-self.shift)

    def recorded_frame(self, event: int) -> Frame:
        return self.events.frames[int(self.events.frame[event])]

    def frame(self, event: int) -> Frame:
        return self.shared(self.recorded_frame(event))

    def shared(self, frame: Frame) -> Frame:
        """One of the recording's frames, as the other panes have it."""
        query = self.state.query
        frame = self._grouped(frame, query.group)
        if len(query.runs) == 1 and not query.base:
            return frame
        return self.state.study.shared(frame, replace(query, runs=(self.trace.run,), base=None))

    def calls(self, frame: Frame, window: Window | None) -> tuple[Ints, Ints]:
        """Those of another pane's frame, and their lengths."""
        state = self.state
        is_wanted = self._among(self.events.frames, [state.study.shared(frame, state.query)], state.query.group)
        return calls_of(self.events, is_wanted, window)

    def step_of(self, event: int) -> int | None:
        """Its place among the steps, if the event is one."""
        steps, (start, end) = self.trace.steps, call_extent(self.events, event)
        index = int(np.searchsorted(steps.start, start))
        if index == len(steps) or (steps.start[index], steps.end[index]) != (start, end):
            return None
        marker = self.trace.events.frames[self.trace.events.frame[steps.event[index]]]
        return index if marker.name == self.recorded_frame(event).name else None

    def label(self, event: int) -> str:
        frame = self.recorded_frame(event)
        if frame.name.endswith("*") and (step := self.step_of(event)) is not None:
            name = frame.name[:-1] if frame.name.count("*") == 1 else f"{frame.name} "
            return f"{name}#{self.trace.steps.number[step]}"
        return self._name_of(frame)

    def crumbs(self, path: Sequence[int], width: int) -> str:
        """The end of a call path, or nothing where too little of it would fit."""
        if not path or width < _NARROWEST_PATH:
            return ""
        *callers, last = (self.label(event) for event in path[-40:])
        last = fit(last, width)
        room = width - text_width(last) - 3
        return f"{crumbs(callers, room)} › {last}" if callers and room >= _NARROWEST_PATH else last

    @cached_property
    def _is_collective(self) -> Mask:
        is_collective: Mask = purposes(self.events) == Purpose.COLLECTIVE
        return is_collective

    def collective_share(self, thread: int) -> float:
        """Of a thread's events."""
        low, high = self.events.bounds[thread : thread + 2]
        return float(self._is_collective[self.events.frame[low:high]].mean())

    def bar_styles(self, events: Ints) -> list[str]:
        """Grey for those that the other panes do not count."""
        counts = self._counted_nodes[self.events.paths.node[events]]
        if self.window:
            counts &= in_window(self.events, events, self.window)
        return [self._bar_style(e) if on else FLAME_OTHER for e, on in zip(events.tolist(), counts, strict=True)]

    def _bar_style(self, event: int) -> str:
        if self._is_collective[self.events.frame[event]]:
            return f"bright_white on {COMMUNICATION}"
        if (frame := self.recorded_frame(event)).file:
            return _OWN_BAR if is_own_code(frame) else _LIBRARY_BAR
        return _BAR_OF_ROLE[int(self.events.role[event])]
