"""Who calls a function, and what it calls. Both sides open one step at a time."""

from collections.abc import Callable
from itertools import zip_longest
from operator import add
from typing import NamedTuple

import numpy as np

from ....analysis.errors import NotAvailableError
from ....analysis.findings.code import costliest_rows
from ....analysis.trees.callers import own_values
from ....analysis.views.columns import Column, neighbour_columns
from ....analysis.views.view import has_callers
from ....model.frames import Frame
from ....model.keys import is_self, plain_key
from ....model.profile import Table, values_at
from ...text.facts import value_text
from ...text.labels import Label, fit, labelled
from ...text.lines import Line, by_size, clip, pad, width_of, wrap
from ...text.styles import BOLD, DIM, PLAIN
from ..action import Hint
from ..state import State
from .base import Pane
from .cells import cells, header_cells, status_tag
from .lists import ListPane

_SIDE_BY_SIDE = 110
_SMALL_TREE = 200_000  # nodes; in a larger tree each step up takes long enough to be felt


class _Row(NamedTuple):
    path: tuple[Frame, ...]  # from the function in question outward
    table: Table
    columns: list[Column]
    position: int


class _Side(ListPane):
    def __init__(self, state: State, upward: bool) -> None:
        super().__init__(state)
        self.upward = upward
        self.rows: list[_Row] = []
        self.folded = True
        self._is_open: dict[tuple[Frame, ...], bool | None] = {}  # None where there is nothing further

    def show(self, subject: Frame, folded: bool) -> None:
        self.folded, self._is_open, self.cursor = folded, {}, 0
        self.rows = self._next_to((subject,))

    def open_only_way(self, most: int) -> None:
        """A lone caller explains little, so go on to where there is a choice."""
        while self.cursor == len(self.rows) - 1 < most and self.is_open() is False:
            self.open()
            self.cursor += bool(self.is_open())
        self.cursor = 0

    def _next_to(self, path: tuple[Frame, ...]) -> list[_Row]:
        view, metric = self.state.view, self.state.metric
        table = view.neighbours(path, self.upward, self.folded)
        columns = neighbour_columns(view.tree_columns(table, metric), self.upward)
        return [
            _Row((*path, table.frames[i]), table, columns, i)
            for i in np.argsort(-view.weights(table, metric)).tolist()
        ]

    def count(self) -> int:
        return len(self.rows)

    def _shown(self, row: _Row) -> list[Column]:
        return row.columns[: by_size(self.width, {0: 1, 50: 2, 76: 3, 100: 4})]

    def header(self) -> list[Line]:
        title = "called by" if self.upward else "calls"
        if not self.rows:
            return [[(f"  {title} nothing that was recorded", DIM)]]
        return [[*header_cells(self._shown(self.rows[0]), None, True), (f"  {title}", BOLD)]]

    def draw(self, page: range) -> list[Line]:
        rows = self.rows[page.start : page.stop]
        starts = list(map(self._start, rows))
        labels = [
            Label(row.path[-1], self.width - width_of(start)) for row, start in zip(rows, starts, strict=True)
        ]
        return list(map(add, starts, labelled(labels, self.name_of, self.state.matches)))

    def _start(self, row: _Row) -> Line:
        mark = {True: "▾ ", False: "▸ ", None: "  "}[self._is_open.get(row.path, False)]
        level = len(row.path) - 2
        indent = " " * (2 * level) if level < 8 else f"{level}›".rjust(15) + " "
        line = [*cells(self._shown(row), row.position), ("  " + indent + mark, DIM)]
        return line + status_tag(values_at(row.table.values, row.position), self.state.metric.total_key)

    def open(self) -> None:
        path = self.rows[self.cursor].path
        if self._is_open.get(path):
            self.cursor += 1
            return
        further = self._next_to(path)
        self._is_open[path] = True if further else None
        self.rows[self.cursor + 1 : self.cursor + 1] = further

    def close(self) -> None:
        path = self.rows[self.cursor].path
        if self._is_open.get(path):
            self.rows = [row for row in self.rows if row.path == path or row.path[: len(path)] != path]
            self._is_open = {p: state for p, state in self._is_open.items() if p[: len(path)] != path}
        elif len(path) > 2:
            self.cursor = [row.path for row in self.rows].index(path[:-1])

    def is_open(self) -> bool | None:
        return self._is_open.get(self.rows[self.cursor].path, False)


class CallersPane(Pane):
    """One function in the centre, with its callers on one side and its callees on the other."""

    name, help = "callers", "Callers"

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self.centre: Frame | None = None
        self.sides = (_Side(state, upward=True), _Side(state, upward=False))
        self.side = self.sides[0]
        self.problem = ""
        self.has_moved = False
        self._centre_values: dict[str, float] = {}

    def has_content(self) -> bool:
        return has_callers(self.state.view)

    def rebuild(self) -> None:
        if self.centre is None or not self.select(self.centre):
            row, _ = next(costliest_rows(self.state.view, self.state.metric, 1), (0, 0.0))
            self.select(self.state.view.table.frames[row])

    def select(self, frame: Frame) -> bool:
        view = self.state.view
        if frame not in view.table.frames:
            return False
        self.centre, self.problem, self.has_moved = frame, "", False
        folded = view.has_true_stacks and self.state.can_fold_around(frame)
        self._centre_values = self._values_of(frame, folded)
        for side in self.sides:
            side.rows = []
        try:
            for side in self.sides:
                side.show(frame, folded)
            if view.has_true_stacks and len(view.tree(folded)) < _SMALL_TREE:
                self.sides[0].open_only_way(min(self.height // 3, 7))
        except NotAvailableError as error:
            self.problem = f"{error}."
        self.side = self.sides[0] if self.sides[0].rows else self.sides[1]
        return True

    def _row(self) -> _Row | None:
        return self.side.rows[self.side.cursor] if self.side.rows else None

    def selection(self) -> Frame | None:
        return row.path[-1] if (row := self._row()) else self.centre

    def subject(self) -> Frame | None:
        """The function in the centre, until the cursor moves."""
        return self.selection() if self.has_moved else self.centre

    def handed_on(self, chosen: Frame) -> Frame | None:
        return self.subject()

    def bookmark(self) -> Callable[[], object]:
        centre = self.centre
        return lambda: centre and self.select(centre)

    def values(self) -> dict[str, float]:
        return values_at(row.table.values, row.position) if (row := self._row()) else self._centre_values

    def _values_of(self, frame: Frame, folded: bool) -> dict[str, float]:
        """Folded plumbing counts as its caller's own cost in the rows, and so it must above them."""
        view = self.state.view
        values = values_at(view.table.values, view.table.frames.index(frame))
        if not folded:
            return values
        if view.pooled or view.base:  # The medians of a function's places do not add up to its median.
            return {key: value for key, value in values.items() if not is_self(plain_key(key))}
        return values | own_values(view.tree(folded), frame)

    def detail(self) -> list[Line]:
        lines, row = super().detail(), self._row()
        if row and self.side.upward:
            whose = f"{fit(self.name_of(row.path[0]), self.width // 3)} by this way: "
            lines[1] = [(whose, PLAIN), self.values_in(self.detail_width - len(whose))]
        return lines

    def call_path(self) -> list[Frame]:
        row = self._row()
        if row is None:
            return []
        return list(row.path[::-1] if self.side.upward else row.path)

    def _title(self) -> list[Line]:
        assert self.centre
        name = labelled([Label(self.centre, self.width, is_stressed=True)], self.name_of)[0]
        lines = [name, [(value_text(self.state, self._centre_values), DIM)]]
        if self.state.view.is_estimated and any(len(row.path) > 2 for side in self.sides for row in side.rows):
            lines[1] = [("Measured edges: an opened row covers all calls, not only this path", DIM)]
        return [clip(line, self.width) for line in lines[: 2 if self.height > 8 else 1]]

    def render(self) -> list[Line]:
        title, (up, down) = self._title(), self.sides
        if self.problem:
            return [*title, [], *([(text, PLAIN)] for text in wrap(self.problem, self.width))]
        height = self.height - len(title)
        if self.width >= _SIDE_BY_SIDE:
            up.width = down.width = (self.width - 1) // 2
            up.height = down.height = height
            left, right = (side.render(side is self.side) for side in self.sides)
            return title + [[*pad(a or [], up.width), ("│", DIM), *(b or [])] for a, b in zip_longest(left, right)]
        up.width = down.width = self.width
        up.height = max(min(up.count() + 1, max(height // 2, height - down.count() - 1)), 1)
        down.height = height - up.height
        return title + up.render(up is self.side) + down.render(down is self.side)

    def hints(self) -> list[Hint]:
        walking = [
            Hint("right", "open"),
            Hint("callers", "walk to it"),
            Hint("enter", "in tree"),
            Hint("hot_path", "hot path"),
        ]
        return [Hint("view_table", "table")] if self.problem else walking

    def click(self, x: int, y: int) -> None:
        up, down = self.sides
        y -= len(self._title())
        is_beside = self.width >= _SIDE_BY_SIDE
        is_on_callees = x > up.width if is_beside else y >= up.height
        side = down if is_on_callees else up
        if side.rows:
            self.side, self.has_moved = side, True
            side.click(x, y - (up.height if side is down and not is_beside else 0))

    def move(self, by: int, with_page: bool = False) -> None:
        """The callees follow the callers, as one list."""
        up, down = self.sides
        self.has_moved = True
        position = self.side.cursor + (up.count() if self.side is down else 0) + by
        position = max(0, min(position, up.count() + down.count() - 1))
        self.side = up if position < up.count() else down
        self.side.cursor = position - (up.count() if self.side is down else 0)

    def right(self) -> None:
        if self._row():
            self.has_moved = True
            self.side.open()

    def left(self) -> None:
        if self._row():
            self.side.close()

    def toggle(self) -> None:
        if self._row():
            (self.left if self.side.is_open() else self.right)()

    def hot_path(self) -> bool:
        for _ in range(200):
            row = self._row()
            if (
                row is None
                or self.side.is_open() is None
                or (self.state.view.is_estimated and row.path[-1] in row.path[:-1])
            ):
                break
            self.right()
        return True
