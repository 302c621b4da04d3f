"""The flat table."""

from typing import Any

import numpy as np

from ....analysis.columns import Column
from ....analysis.view import GROUPED
from ....parsers.model.arrays import Ints
from ....parsers.model.frames import Frame
from ....parsers.model.keys import plain_key
from ....parsers.model.profile import Table, values_at
from ...text.lines import Line, by_size, frame_label, sparkline, spread
from ...text.styles import BAR, DIM, PLAIN, SORTED
from ..action import Hint
from ..state import State
from .cells import cell_width, cells, header_cells, sort_mark, status_tag
from .lists import SortedPane


def _label_width(frame: Frame) -> int:
    if frame.detail:
        return len(frame.name) + 2 + len(frame.detail)
    return len(frame.name) + (14 if frame.file else 0)


class TablePane(SortedPane):
    """A row for each function. Columns that do not fit scroll sideways."""

    name, help = "table", "Table"
    sorts_by_name = True

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self.table = Table([], {})
        self.order: Ints = np.zeros(0, np.int32)
        self.first_column = 0
        self._name_width = 0

    def rebuild(self) -> None:
        # A cursor that is on the hottest row stays on the hottest row, unless the change is not the user's.
        selected = self.selection() if self.cursor or self.state.is_growing else None
        self.table = self.state.view.table
        keys = [column.key for column in self.columns]
        self.set_columns(self.state.view.table_columns(self.state.metric))
        if keys != [column.key for column in self.columns]:
            self.first_column = 0
        self._sort()
        heaviest = [self.table.frames[row] for row in self.order[:30].tolist()]
        widths = [_label_width(f) for f in heaviest]
        self._name_width = int(np.percentile(widths, 90 if self.state.scope.group == "shape" else 75))
        if selected and (rows := self._rows_of(selected)):
            self.place_cursor(min(rows, key=lambda row: abs(row - self.cursor)))

    def _sort(self) -> None:
        if column := self.sort_column():
            self.order = column.order(self.descending)
        else:
            names = [frame.name.lower() for frame in self.table.frames]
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

    def count(self) -> int:
        return len(self.order)

    @property
    def header_height(self) -> int:
        return 1

    def _spark_width(self) -> int:
        return min(by_size(self.width, {0: 0, 70: 10, 140: 20}), len(self.state.view.pooled))

    def _fitting(self, first: int) -> list[Column]:
        """The name and the sort column always stay; the other columns scroll."""
        spark = self._spark_width()
        room = (
            self.width
            - 2
            - max(min(self._name_width, self.width * 2 // 5 - spark), 18)
            - (spark + 1 if spark else 0)
        )
        pinned = [column for column in self.columns if column.key == self.sort_key]
        room -= sum(map(cell_width, pinned))
        keys = {column.key for column in pinned}
        for column in self.columns[first:]:
            if column.key not in keys and (room := room - cell_width(column)) < 0:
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

    def row(self, index: int) -> Line:
        row, view = int(self.order[index]), self.state.view
        frame = self.table.frames[row]
        line = cells(self.shown, row)
        if spark := self._spark_width():
            line.append((" " + sparkline(view.series(self.state.metric.cost_key)[:, row].tolist(), spark), BAR))
        line.append(("  ", PLAIN))
        line += status_tag(values_at(self.table.values, row), self.state.metric.cost_key)
        return line + frame_label(frame, frame in self.state.matches)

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
