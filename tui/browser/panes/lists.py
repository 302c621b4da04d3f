"""A cursor over rows that are drawn only when they are on the screen."""

from typing import Any

from ....analysis.views.columns import Column
from ....model.keys import plain_key
from ...text.lines import Line, as_cursor, clip
from ..state import State
from .base import Pane
from .cells import column_at


class ListPane(Pane):
    """A subclass gives `count` and `row`, and may put a header above them."""

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self.cursor = self.top = 0
        self._drawn: list[Line] = []
        self._drawn_for: Any = None

    def count(self) -> int:
        raise NotImplementedError

    def row(self, index: int) -> Line:
        raise NotImplementedError

    def draw(self, page: range) -> list[Line]:
        """For rows that depend on each other, a subclass gives this in place of `row`."""
        return [self.row(index) for index in page]

    def header(self) -> list[Line]:
        return []

    def layout(self) -> Any:
        """Lay the visible rows out. While the result stays the same, rows that were drawn are reused."""
        return object()

    @property
    def header_height(self) -> int:
        return len(self.header())

    @property
    def room(self) -> int:
        return max(self.height - self.header_height, 1)

    def render(self, show_cursor: bool = True) -> list[Line]:
        count, room = self.count(), self.room
        self.cursor = max(0, min(self.cursor, count - 1))
        # Scrolling by half a page repaints the list once in many moves, and not on each.
        if not self.top <= self.cursor < self.top + room:
            self.top = self.cursor - room // 2
        self.top = max(0, min(self.top, count - room))
        page = range(self.top, min(self.top + room, count))
        key = self.layout(), page, self.width, self._signature, self.state.matches
        if key != self._drawn_for:
            self._drawn, self._drawn_for = [clip(line, self.width) for line in self.draw(page)], key
        lines = [
            as_cursor(line, self.width) if index == self.cursor and show_cursor else line
            for index, line in zip(page, self._drawn, strict=True)
        ]
        return [clip(line, self.width) for line in self.header()] + lines

    def move(self, by: int, with_page: bool = False) -> None:
        self.cursor = max(0, min(self.cursor + by, self.count() - 1))
        if with_page:
            self.top += by

    def place_cursor(self, index: int) -> None:
        """Move the cursor to `index`, and keep it on the same line of the screen."""
        self.top += index - self.cursor
        self.cursor = index

    def click(self, x: int, y: int) -> None:
        if y == self.header_height - 1:
            self.click_header(x)
        elif 0 <= (row := y - self.header_height) < min(self.room, self.count() - self.top):
            self.cursor = self.top + row

    def click_header(self, x: int) -> None:
        """A click on the line of column labels."""


class SortedPane(ListPane):
    """A list whose order is that of one of its columns."""

    NAME = "name"
    sorts_by_name = False

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self.columns: list[Column] = []
        self.shown: list[Column] = []
        self.sort_key: str | None = None
        self.descending = True

    def resort(self) -> None:
        raise NotImplementedError

    def sort_keys(self) -> list[str]:
        keys = [column.key for column in self.columns if not column.is_share]
        return [*keys, self.NAME] if self.sorts_by_name else keys

    def sort_column(self) -> Column | None:
        return next((column for column in self.columns if column.key == self.sort_key), None)

    def set_columns(self, columns: list[Column]) -> None:
        """Keep the order that the user chose, unless the metric has changed."""
        is_same = bool(self.columns) and self.columns[0].key == columns[0].key
        self.columns = columns
        if not is_same or self.sort_key not in self.sort_keys():
            self.sort_key, self.descending = columns[0].key, True

    def sort_by(self, key: str) -> None:
        self.descending = not self.descending if key == self.sort_key else key != self.NAME
        self.sort_key = key
        self.resort()

    def sort_by_next(self) -> None:
        keys = self.sort_keys()
        self.sort_by(keys[(keys.index(self.sort_key or keys[0]) + 1) % len(keys)])

    def reverse(self) -> None:
        self.sort_by(self.sort_key or self.columns[0].key)

    def click_header(self, x: int) -> None:
        if column := column_at(self.shown, x):
            self.sort_by(plain_key(column.key) if column.is_share else column.key)
        elif self.sorts_by_name:
            self.sort_by(self.NAME)
