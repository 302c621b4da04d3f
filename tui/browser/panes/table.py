"""The flat table."""

from typing import Any

import numpy as np

from ....analysis.columns import Column, table_columns
from ....analysis.combined import Compared, Pooled
from ....analysis.view import GROUPS
from ....parsers.model.arrays import Ints
from ....parsers.model.frames import Frame
from ....parsers.model.profile import Table, values_at
from ...text.lines import Line, buckets, chart, frame_label, spread
from ...text.styles import BAR, DIM, PLAIN, SORTED
from ..state import State
from .base import Hint, SortedPane, cell_width, cells, header_cells, status_tag

_SPARK = 10


def sparkline(view: Pooled, key: str, row: int, width: int = _SPARK) -> str:
    """A row's value in each run. One huge run is cut off at the top, or it would flatten the rest."""
    values = buckets(view.series(key)[:, row].tolist(), width)
    known = [value for value in values if value == value] or [0.0]
    return chart(values, min(max(known), 2.5 * float(np.median(known))) or max(known))[0].ljust(
        min(width, len(view.parts))
    )


class TablePane(SortedPane):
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
        self.set_columns(table_columns(self.state.view, self.state.metric))
        self.first_column *= keys == [column.key for column in self.columns]
        self._sort()
        heaviest = [self.table.frames[row] for row in self.order[:30].tolist()]
        widths = [len(f.name) + (len(f.detail) + 2 if f.detail else 14 * bool(f.file)) for f in heaviest]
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
        view = self.state.view
        return (
            min(_SPARK * (1 + (self.width >= 140)), len(view.parts))
            if isinstance(view, Pooled) and self.width >= 70
            else 0
        )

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
        return [c for c in self.columns if c.key in keys and c.key.removeprefix("share:") in keys]

    def layout(self) -> Any:
        self.first_column = min(self.first_column, len(self.columns) - 1)
        self.shown = self._fitting(self.first_column)
        return self.first_column, self.sort_key, self.descending

    def _hidden(self) -> tuple[int, int]:
        """How many columns are scrolled off to the left and to the right."""
        shown = {column.key for column in self.shown}
        off = [i for i, c in enumerate(self.columns) if c.key not in shown and not c.key.startswith("share:")]
        return sum(i < self.first_column for i in off), sum(i >= self.first_column for i in off)

    def header(self) -> list[Line]:
        line = header_cells(self.shown, self.sort_key, self.descending)
        if spark := self._spark_width():
            line.append((" " + "by run"[: spark if spark > 5 else 0].ljust(spark), DIM))
        is_sorted = self.sort_key == self.NAME
        line += [
            ("  ", DIM),
            (("▼" if self.descending else "▲") * is_sorted + "name", SORTED if is_sorted else DIM),
        ]
        left, right = self._hidden()
        more = (f"‹{left} " if left else "") + (f"{right} more ›" if right else "")
        return [spread(line, [(more, DIM)] if more else [], self.width)]

    def row(self, index: int) -> Line:
        row, view = int(self.order[index]), self.state.view
        frame = self.table.frames[row]
        line = cells(self.shown, row)
        if isinstance(view, Pooled) and (spark := self._spark_width()):
            line.append((" " + sparkline(view, self.state.metric.cost_key, row, spark), BAR))
        line.append(("  ", PLAIN))
        if isinstance(view, Compared):
            line += status_tag(values_at(self.table.values, row), self.state.metric.cost_key)
        return line + frame_label(frame, frame in self.state.matches)

    def hints(self) -> list[Hint]:
        more = [("right", "columns")] if any(self._hidden()) else []
        if self.state.view.structure == GROUPS:
            return [("drop", "drop"), ("sort", "sort"), *more, ("enter", "in tree")]
        return [("enter", "in tree"), ("callers", "callers"), ("drop", "drop"), ("sort", "sort"), *more]

    def do_right(self) -> None:
        self.layout()
        before = [column.key for column in self.shown]
        while self._hidden()[1] and all(column.key in before for column in self.shown):
            self.first_column += 1
            if self.first_column >= len(self.columns):
                break
            self.layout()

    def do_left(self) -> None:
        before = {column.key for column in self._fitting(self.first_column)}
        while self.first_column and {column.key for column in self._fitting(self.first_column)} <= before:
            self.first_column -= 1
