"""A row for each run or step, under a chart of them all."""

import math
from typing import TYPE_CHECKING

import numpy as np

from ....analysis.metrics import amount
from ....analysis.views.query import Runs
from ....model.arrays import Ints
from ...text.lines import Line, buckets, chart
from ...text.styles import ACCENT, DIM, WORSE
from ..action import Hint
from ..state import State
from .base import Destination
from .cells import cells, header_cells
from .listings import Listing, RunListing, StepListing
from .lists import SortedPane

if TYPE_CHECKING:
    from ....analysis.trace.trace import Trace


_AXIS = 10


class RunsPane(SortedPane):
    """Every run of the study, whichever are on show in the other panes. One run can be opened into its steps."""

    name, help = "runs", "Runs, or a trace's steps"
    shows_functions = shows_changes = False
    listing: Listing

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self.order: Ints = np.zeros(0, np.int32)
        self._opened: int | None = 0 if len(state.study.runs) == 1 else None  # the run whose steps are listed
        self._noun = ""

    def _trace(self) -> "Trace | None":
        study = self.state.study
        return study.trace(self._opened) if self._opened is not None and study.has_steps([self._opened]) else None

    @property
    def tab(self) -> str:
        return "Steps" if self._trace() else "Runs"

    def has_content(self) -> bool:
        return len(self.state.study.runs) > 1 or self.state.study.has_steps([0])

    def rebuild(self) -> None:
        state = self.state
        if self._opened is not None and len(state.query.runs) == 1:
            self._opened = state.query.runs[0]
        trace, kept = self._trace(), self.item if len(self.order) else None
        self.listing = listing = StepListing(state, trace) if trace else RunListing(state)
        if listing.noun != self._noun or kept is None or kept >= len(listing.heights):
            kept = next(iter(listing.odd), 0)
        if listing.on_show is not None and not state.is_growing:
            kept = listing.on_show
        self._noun = listing.noun
        self.set_columns(listing.columns)
        self.resort()
        self._select_item(kept)

    def _select_item(self, item: int) -> None:
        self.place_cursor(int(np.flatnonzero(self.order == item)[0]))

    @property
    def item(self) -> int:
        return int(self.order[self.cursor])

    def selected_runs(self) -> Runs:
        return self.listing.destination(self.item).runs or ()

    def selected_step(self) -> int | None:
        return self.listing.destination(self.item).step

    def enter(self) -> Destination:
        return self.listing.destination(self.item)

    def right(self) -> None:
        if self._opened is None and self.state.study.has_steps([run := self.item]):
            self.state.show_runs((run,))
            self._opened, self._signature = run, None

    def left(self) -> None:
        if self._opened is not None and len(self.state.study.runs) > 1:
            self._opened, self._signature = None, None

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
        listing, room = self.listing, self.width - _AXIS - 1
        pool, unit, totals = listing.charted, listing.unit, listing.heights[listing.charted]
        usual = [value for run, value in zip(pool, totals.tolist(), strict=True) if run not in listing.odd]
        top = max((value for value in usual if not math.isnan(value)), default=0.0)
        # Outliers are cut off and marked, or one of them would flatten all the rest.
        top = min(1.3 * top, float(np.nanmax(totals, initial=0)))
        values = buckets(totals, room)
        is_odd = buckets(np.array([run in listing.odd for run in pool], float), room)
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
        if self.item not in pool:
            return [*lines, []]
        x = ((pool.index(self.item) + 1) * len(values) - 1) // len(pool) * wide
        label = listing.name(self.item)
        pointer = f"{' ' * x}↑ {label}" if x + len(label) + 2 <= room else f"{label} ↑".rjust(x + 1)
        return [*lines, [(" " * _AXIS + pointer, DIM)]]

    def header(self) -> list[Line]:
        is_numbered = self.sort_key == self.columns[0].key
        labels = header_cells(self.shown, self.sort_key, self.descending != is_numbered)
        return [
            *(self._chart() if self._chart_height() else []),
            labels if self._trace() else [*labels, ("  label", DIM)],
        ]

    def row(self, index: int) -> Line:
        item = int(self.order[index])
        return [*cells(self.shown, item), *self.listing.label(item)]

    def detail(self) -> list[Line]:
        return self.listing.detail(self.item)

    def hints(self) -> list[Hint]:
        study, opens, sort = self.state.study, Hint("enter", "open"), Hint("sort", "sort")
        if self._trace():
            back = [Hint("left", "runs")] if len(study.runs) > 1 else []
            return [opens, Hint("diff", "against typical"), *back, sort]
        steps = [Hint("right", "steps")] if study.has_steps([self.item]) else []
        return [opens, *steps, Hint("all_runs", "all together"), Hint("diff", "diff"), sort]
