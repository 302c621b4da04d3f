"""A row for each run, under a chart of the metric across runs."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from ....analysis.columns import Column
from ....analysis.metrics import amount, quantity
from ....analysis.names import printable
from ....analysis.runs import RunList
from ....analysis.study import Runs
from ....parsers.model.arrays import Ints
from ...text.facts import counted
from ...text.lines import Line, buckets, chart
from ...text.styles import ACCENT, BOLD, DIM, PLAIN, WORSE
from ...text.wording import excesses
from ..action import Hint
from ..state import State
from .base import Destination
from .cells import cells, header_cells
from .lists import SortedPane

_AXIS = 10


class RunsPane(SortedPane):
    """Every run of the study, whichever are on show in the other panes."""

    name, help = "runs", "Runs"
    shows_functions = shows_changes = False
    runs: RunList

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self.order: Ints = np.zeros(0, np.int32)

    def rebuild(self) -> None:
        state = self.state
        is_single = len(state.scope.runs) == 1 and not state.is_growing
        selected = state.scope.runs[0] if is_single or not len(self.order) else self.run
        self.runs = RunList(state.study, state.scope, state.metric.name)
        number = np.arange(1.0, len(state.study.runs) + 1)
        self.set_columns([Column("run", "run", "runs", number, rank=-number), *self.runs.columns()])
        self.resort()
        self.place_cursor(int(np.flatnonzero(self.order == selected)[0]))

    @property
    def run(self) -> int:
        return int(self.order[self.cursor])

    def selected_runs(self) -> Runs:
        return (self.run,)

    def enter(self) -> Destination:
        return Destination(runs=(self.run,))

    def bookmark(self) -> Callable[[], object]:
        return partial(self.state.show_runs, self.state.scope.runs)

    def resort(self) -> None:
        self.order = (self.sort_column() or self.columns[0]).order(self.descending)

    def sort_by(self, key: str) -> None:
        super().sort_by(key)
        self.cursor = 0

    def count(self) -> int:
        return len(self.order)

    def _chart_height(self) -> int:
        return 0 if self.count() < 2 or self.height < 10 else min(self.height // 4, 8)

    @property
    def header_height(self) -> int:
        return 1 + (self._chart_height() and self._chart_height() + 1)

    def layout(self) -> object:
        self.shown = [
            c for i, c in enumerate(self.columns) if i < max(2, self.width // 20) or c.key == self.sort_key
        ]
        return self.sort_key, self.descending

    def _chart(self) -> list[Line]:
        runs, unit, room = self.runs, self.state.metric.unit, self.width - _AXIS - 1
        pool = list(self.state.study.pool(range(self.count()), self.state.scope.runs[0]))
        totals = runs.totals(self.state.metric)[pool]
        usual = [value for run, value in zip(pool, totals.tolist(), strict=True) if run not in runs.outliers]
        top = max((value for value in usual if not math.isnan(value)), default=0.0)
        # Outliers are cut off and marked, or one of them would flatten all the rest.
        top = min(1.3 * top, float(np.nanmax(totals, initial=0)))
        values = buckets(totals.tolist(), room)
        is_odd = buckets([float(run in runs.outliers) for run in pool], room)
        wide = max(1, min(room // len(values), 4))
        gap = " " if wide > 2 else ""
        lines: list[Line] = []
        for level, text in enumerate(chart(values, top, self._chart_height())):
            label = {self._chart_height() - 1: "0", 0: amount(top, unit)}.get(level, "")
            line = [(label.rjust(_AXIS - 1) + " ", DIM)]
            for glyph, value, odd in zip(text, values, is_odd, strict=True):
                glyph = "▲" if level == 0 and value > top else glyph
                line.append((glyph * (wide - len(gap)) + gap, WORSE if odd else ACCENT))
            lines.append(line)
        if self.run not in pool:
            return [*lines, []]
        x = ((pool.index(self.run) + 1) * len(values) - 1) // len(pool) * wide
        label = f"run {self.run + 1}"
        pointer = f"{' ' * x}↑ {label}" if x + len(label) + 2 <= room else f"{label} ↑".rjust(x + 1)
        return [*lines, [(" " * _AXIS + pointer, DIM)]]

    def header(self) -> list[Line]:
        labels = [
            *header_cells(self.shown, self.sort_key, self.descending != (self.sort_key == "run")),
            ("  label", DIM),
        ]
        return [*(self._chart() if self._chart_height() else []), labels]

    def row(self, index: int) -> Line:
        run = int(self.order[index])
        line = [*cells(self.shown, run), ("  " + printable(self.state.study.labels[run]), PLAIN)]
        if odd := self.runs.outliers.get(run):
            line.append((f"  outlier {printable(excesses(odd.causes, odd.metric.unit))}", WORSE))
        if self.state.scope.base == (run,):
            line.append(("  base", BOLD))
        return line

    def detail(self) -> list[Line]:
        run, unit = self.state.study.runs[self.run], self.state.metric.unit
        first = [(f"run {self.run + 1}", BOLD), (printable(f"  {run.source} · {run.profile.format}"), PLAIN)]
        if odd := self.runs.outliers.get(self.run):
            text = (
                f"{quantity(odd.value, unit)}, median {quantity(odd.median, unit)}: {excesses(odd.causes, unit)}"
            )
            return [first, [(printable(text), DIM)]]
        odd_ones = counted(len(self.runs.outliers), "outlier") if self.runs.outliers else "No outliers"
        return [first, [(f"{odd_ones} among {self.count()} runs", DIM)]]

    def hints(self) -> list[Hint]:
        return [
            Hint("enter", "open"),
            Hint("all_runs", "all together"),
            Hint("diff", "diff"),
            Hint("sort", "sort"),
        ]
