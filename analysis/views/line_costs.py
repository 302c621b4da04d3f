"""What each line of a source file cost, where the profile has lines."""

from dataclasses import replace

import numpy as np

from ...model.frames import Frame
from ...model.keys import is_self, with_aspect
from ...model.profile import values_at
from ..frames.names import grouper_of
from ..metrics import NOTABLE
from .lens import Lens
from .view import STACKS


class LineCosts:
    """The lines of the file that a function is in. It is empty where the profile has only whole functions."""

    def __init__(self, lens: Lens, function: Frame) -> None:
        self._lens = lens
        has_lines = "line" in lens.study.groups(lens.query.runs[-1])
        self._view = view = lens.study.view(replace(lens.query, group="line")) if has_lines else lens.view
        self.key = lens.metric.inclusive_key(view.table.values)
        self.whole = view.total(lens.metric)
        self.values: dict[int, dict[str, float]] = {}
        self.frames: dict[int, Frame] = {}  # of several functions on one line, the outermost
        self.own_lines: list[int] = []  # those of the function itself
        frames = view.table.frames if has_lines else ()
        rows = [row for row, frame in enumerate(frames) if frame.file == function.file and frame.line]
        for row in sorted(rows, key=lambda row: -np.nan_to_num(view.table.column(self.key)[row])):
            self._add(frames[row], with_aspect(values_at(view.table.values, row), None))
            if frames[row].name == function.name:
                self.own_lines.append(frames[row].line or 0)

    def _add(self, frame: Frame, values: dict[str, float]) -> None:
        """A comprehension runs inside its line's total, so only its self cost is new."""
        line = frame.line or 0
        if self.frames.setdefault(line, frame) is frame:
            self.values[line] = values
            return
        for key in filter(is_self, values):
            self.values[line][key] = self.values[line].get(key, 0) + values[key]

    def cost(self, line: int) -> float | None:
        return self.values.get(line, {}).get(self.key)

    def hot_lines(self) -> list[int]:
        """The function's, then the rest of the file's, each the costliest first."""
        ranked = list(dict.fromkeys([*self.own_lines, *self.values]))
        least = NOTABLE * (self.whole or max((self.cost(line) or 0 for line in ranked), default=0))
        return ranked[:1] + [line for line in ranked[1:] if (self.cost(line) or 0) >= least]

    def callee(self, line: int) -> Frame | None:
        """The function that a line spends most in, as the lens's own view names it."""
        view, frame = self._view, self.frames.get(line)
        if frame is None or view.structure != STACKS:
            return None
        callees = view.neighbours([frame], upward=False, folded=self._lens.folded)
        grouper, costs = grouper_of(view.profile), view.costs(callees, self._lens.metric)
        functions = [grouper.group(each, "function") for each in callees.frames]
        if not functions:
            return None
        return max(functions, key=lambda function: costs[[each == function for each in functions]].sum())
