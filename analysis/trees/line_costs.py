"""What each line of a source file cost, where the profile has lines."""

import numpy as np

from ...model.frames import Frame
from ...model.keys import is_self, with_aspect
from ...model.profile import Table, values_at
from ..metrics import NOTABLE, Metric


class LineCosts:
    """The lines of the file that a function is in. `rows` are by line, or empty where the profile has none."""

    def __init__(self, rows: Table, function: Frame, metric: Metric, whole: float | None) -> None:
        self.key, self.whole = metric.inclusive_key(rows.values), whole
        self.values: dict[int, dict[str, float]] = {}
        self.frames: dict[int, Frame] = {}  # of several functions on one line, the outermost
        self.own_lines: list[int] = []  # those of the function itself
        in_file = [row for row, frame in enumerate(rows.frames) if frame.file == function.file and frame.line]
        for row in sorted(in_file, key=lambda row: -np.nan_to_num(rows.column(self.key)[row])):
            self._add(rows.frames[row], with_aspect(values_at(rows.values, row), None))
            if rows.frames[row].name == function.name:
                self.own_lines.append(rows.frames[row].line or 0)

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
