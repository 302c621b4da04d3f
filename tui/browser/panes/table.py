"""The flat table."""

from collections.abc import Callable, Sequence
from operator import add
from typing import Any

import numpy as np

from ....analysis.views.columns import Column
from ....analysis.views.view import GROUPED
from ....model.arrays import Ints, zeroed
from ....model.frames import Frame
from ....model.keys import Aspect, aspect_of, plain_key, statistic_of
from ....model.profile import Table, values_at
from ....model.text import printable
from ...text.labels import Label, labelled
from ...text.launches import launch_of, launch_parts
from ...text.lines import Line, by_size, sparkline, spread, width_of
from ...text.styles import ACCENT, BAR, DIM, PLAIN, SORTED
from ..action import Hint
from ..state import State
from .cells import cell_width, cells, header_cells, sort_mark, status_tag
from .lists import SortedPane

_WIDE = 120  # from where locations come before further columns
_FIRST_ROWS = 40  # which decide the width of the names, and which columns are nearly empty


def _minor_keys(columns: Sequence[Column], rows: Ints) -> set[str]:
    """The columns that are nearly empty in these rows, or that only repeat the first."""
    first, minor = columns[0], set()
    for column in columns[1:]:
        values = column.values[rows]
        # Few operators have a rate, but it is what grouping by shape is for.
        is_empty = np.count_nonzero(zeroed(values)) <= len(rows) // 5 and column.key != "flops_per_second"
        is_repeat = not aspect_of(column.key) and np.array_equal(values, first.values[rows])
        if not column.is_share and (is_empty or is_repeat):
            minor |= {column.key, Aspect.SHARE.of(column.key)}
    return minor


class TablePane(SortedPane):
    """A row for each function. Columns that do not fit scroll sideways."""

    name, help = "table", "Table"
    sorts_by_name = True

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self.table = Table([], {})
        self.order: Ints = np.zeros(0, np.int32)
        self.first_column = 0
        self._name_width = self._label_width = 0
        self._types: dict[Frame, str] = {}  # of the inputs, which explain a rate
        self._minor: set[str] = set()

    def rebuild(self) -> None:
        # A cursor that is on the hottest row stays on the hottest row, unless the change is not the user's.
        selected = self.selection() if self.cursor or self.state.is_growing else None
        self.table = self.state.view.table
        keys = [column.key for column in self.columns]
        self.set_columns(self.state.view.table_columns(self.state.metric))
        first = self.columns[0].order()[:_FIRST_ROWS]
        self._minor = set() if self.state.view.base else _minor_keys(self.columns, first)
        self.columns.sort(key=lambda column: column.key in self._minor)
        if keys != [column.key for column in self.columns]:
            self.first_column = 0
        self._sort()
        self._name_width, self._label_width = self._widths([self.table.frames[row] for row in first.tolist()])
        trace = self.state.view.trace
        self._types = {}
        if trace and "flops" in self.table.values:
            self._types = trace.input_types
        if selected and (rows := self._rows_of(selected)):
            self.place_cursor(min(rows, key=lambda row: abs(row - self.cursor)))

    def _widths(self, frames: list[Frame]) -> tuple[int, int]:
        """What nearly all the names take, and what the longest takes with its location."""
        names = [len(self.name_of(frame)) + (len(frame.detail) + 16 if frame.detail else 0) for frame in frames]
        labels = labelled([Label(frame, 200) for frame in frames], self.name_of)
        return int(np.percentile(names, 90)), max(map(width_of, labels))

    def bookmark(self) -> Callable[[], object]:
        selected, line, first = self.selection(), self.cursor - self.top, self.first_column

        def restore() -> None:
            self.sync()
            if selected and self.select(selected):
                self.top, self.first_column = self.cursor - line, first

        return restore

    def _sort(self) -> None:
        if column := self.sort_column():
            self.order = column.order(self.descending)
        else:
            names = [name.lower() for name in map(self.name_of, self.table.frames)]
            self.order = np.array(sorted(range(len(names)), key=names.__getitem__, reverse=self.descending))

    def resort(self) -> None:
        self._sort()
        self.cursor = self.top = 0

    def _rows_of(self, frame: Frame) -> list[int]:
        wanted = [row for row, other in enumerate(self.table.frames) if other == frame]
        return list(np.flatnonzero(np.isin(self.order, wanted)).tolist())

    def select(self, frame: Frame) -> bool:
        if frame != self.selection():
            self.cursor = next(iter(self._rows_of(frame)), self.cursor)
        return frame == self.selection()

    def selection(self) -> Frame | None:
        return self.table.frames[self.order[self.cursor]] if self.cursor < len(self.order) else None

    def values(self) -> dict[str, float]:
        return values_at(self.table.values, int(self.order[self.cursor]))

    def detail(self) -> list[Line]:
        """A kernel's row has its values already, so how it was launched takes their place."""
        lines, frame = super().detail(), self.selection()
        if not frame or not (launched := launch_of(self.state.view, frame)):
            return lines
        name = [
            *lines[0],
            (f"  costliest of {launched.configs} launch shapes" if launched.configs > 1 else "", DIM),
        ]
        return [name, [(" · ".join(f"{label} {text}" for label, text in launch_parts(launched)), DIM)]]

    def count(self) -> int:
        return len(self.order)

    @property
    def header_height(self) -> int:
        return 1

    def _spark_width(self) -> int:
        view = self.state.view
        return (
            min(by_size(self.width, {0: 0, 70: 10, 140: 20}), len(view.pooled)) if view.pooling == "median" else 0
        )

    def _fitting(self, first: int) -> list[Column]:
        """The name and the sort column always stay; the other columns scroll."""
        spark = self._spark_width()
        free = self.width - 2 - (spark + 1 if spark else 0)
        wanted = self._label_width if self.width >= _WIDE else self._name_width
        names = max(min(wanted, free // 2 + 1), 18)
        room = free - names
        pinned = [column for column in self.columns if column.key == self.sort_key]
        room -= sum(map(cell_width, pinned))
        keys = {column.key for column in pinned}
        for column in self.columns[first:]:
            # A name is not cut for the sake of a column that says little, unless the user scrolls to it.
            says_little = column.key in self._minor or statistic_of(column.key)
            kept = max(self._label_width - names, 0) if says_little and not first else 0
            if column.key not in keys and (room := room - cell_width(column)) < kept:
                break
            keys.add(column.key)
        return [c for c in self.columns if c.key in keys and (not c.is_share or plain_key(c.key) in keys)]

    def layout(self) -> Any:
        self.first_column = min(self.first_column, len(self.columns) - 1)
        self.shown = self._fitting(self.first_column)
        return self.first_column, self.sort_key, self.descending

    def _hidden(self) -> tuple[int, int]:
        """How many columns are scrolled off to the left and to the right."""
        shown = {column.key for column in self.shown}
        off = [i for i, c in enumerate(self.columns) if c.key not in shown and not c.is_share]
        return sum(i < self.first_column for i in off), sum(i >= self.first_column for i in off)

    def header(self) -> list[Line]:
        line = header_cells(self.shown, self.sort_key, self.descending)
        if spark := self._spark_width():
            line.append((" " + "by run"[: spark if spark > 5 else 0].ljust(spark), DIM))
        is_sorted = self.sort_key == self.NAME
        line += [
            ("  ", DIM),
            (sort_mark(is_sorted, self.descending) + "name", SORTED if is_sorted else DIM),
        ]
        left, right = self._hidden()
        more = (f"‹{left} " if left else "") + (f"{right} more ›" if right else "")
        return [spread(line, [(more, DIM)] if more else [], self.width)]

    def draw(self, page: range) -> list[Line]:
        rows = self.order[page.start : page.stop].tolist()
        starts = [self._numbers(row) for row in rows]
        labels = [
            Label(self.table.frames[row], self.width - width_of(start))
            for row, start in zip(rows, starts, strict=True)
        ]
        return list(map(add, starts, labelled(labels, self.name_of, self.state.matches)))

    def _numbers(self, row: int) -> Line:
        line, key = cells(self.shown, row), self.state.metric.cost_key
        if spark := self._spark_width():
            line.append((" " + sparkline(self.state.view.series(key, row), spark), BAR))
        if kind := self._types.get(self.table.frames[row]):
            line.append((f"  {printable(kind)}", ACCENT))
        return [*line, ("  ", PLAIN), *status_tag(values_at(self.table.values, row), key)]

    def hints(self) -> list[Hint]:
        more = [Hint("right", "columns", "h l")] if any(self._hidden()) else []
        if self.state.view.structure == GROUPED:
            return [Hint("drop", "drop"), Hint("sort", "sort"), *more, Hint("enter", "in tree")]
        return [
            Hint("enter", "in tree"),
            Hint("callers", "callers"),
            Hint("drop", "drop"),
            Hint("sort", "sort"),
            *more,
        ]

    def right(self) -> None:
        self.layout()
        before = [column.key for column in self.shown]
        while self._hidden()[1] and all(column.key in before for column in self.shown):
            self.first_column += 1
            if self.first_column >= len(self.columns):
                break
            self.layout()

    def left(self) -> None:
        before = {column.key for column in self._fitting(self.first_column)}
        while self.first_column and {column.key for column in self._fitting(self.first_column)} <= before:
            self.first_column -= 1
