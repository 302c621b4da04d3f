"""What the views have in common: a cursor over rows that are drawn only when they are on the screen."""

from collections.abc import Sequence
from typing import Any

from ....analysis.columns import Column, label_of
from ....analysis.combined import Compared, change_status
from ....analysis.metrics import quantity, with_share
from ....analysis.names import location, printable
from ....parsers.model.frames import Frame
from ...text.lines import Line, as_cursor, clip, clip_start, text_width
from ...text.styles import BETTER, BOLD, DIM, PLAIN, SORTED, WORSE
from ..state import State

_FAR = 1 << 40
Hint = tuple[str, str]  # an action, and what the footer calls it here


class Pane:
    """An action is a method `do_ACTION`."""

    def __init__(self, state: State) -> None:
        self.state = state
        self.width, self.height = 80, 18
        self._signature: tuple[Any, ...] | None = None

    def sync(self) -> None:
        if self._signature != self.state.signature:
            self._signature = self.state.signature
            self.rebuild()

    def rebuild(self) -> None:
        """Take up the state's numbers, and keep the selection where it can be kept."""

    def render(self) -> list[Line]:
        raise NotImplementedError

    def selection(self) -> Frame | None:
        return None

    def values(self) -> dict[str, float]:
        return {}

    def call_path(self) -> list[Frame]:
        return []

    def select(self, frame: Frame) -> bool:
        return False

    def hints(self) -> list[Hint]:
        return []

    def click(self, x: int, y: int) -> None:
        """`y` counts from the pane's first line."""

    @property
    def room(self) -> int:
        """How many rows a page has."""
        return self.height

    def move(self, by: int, with_page: bool = False) -> None:
        raise NotImplementedError

    def do_down(self) -> None:
        self.move(1)

    def do_up(self) -> None:
        self.move(-1)

    def do_page_down(self) -> None:
        self.move(self.room, with_page=True)

    def do_page_up(self) -> None:
        self.move(-self.room, with_page=True)

    def do_half_down(self) -> None:
        self.move(max(self.room // 2, 1), with_page=True)

    def do_half_up(self) -> None:
        self.move(-max(self.room // 2, 1), with_page=True)

    def do_first(self) -> None:
        self.move(-_FAR)

    def do_last(self) -> None:
        self.move(_FAR)

    def detail(self) -> list[Line]:
        frame = self.selection()
        if frame is None:
            return []
        values: Line = [(value_text(self.state, self.values()), DIM)]
        if path := self.call_path():
            crumbs = clip_start(" › ".join(printable(step.name[:60]) for step in path[-40:]), self.width)
            place = printable(location(frame))
            place = clip_start(place, max(self.width - 2 - text_width(values[0][0]), self.width // 2))
            return [[(crumbs, PLAIN)], [(f"{place}  " if place else "", PLAIN), *values]]
        name = printable(frame.name[:500])
        room = max(self.width - text_width(name) - 2, 20)
        rest = "  ".join(
            filter(None, (clip_start(printable(location(frame)), room), printable(frame.detail[:500])))
        )
        return [[(name, BOLD), (f"  {rest}", PLAIN)], values]


def value_parts(state: State, values: dict[str, float]) -> list[tuple[str, str]]:
    view, metric = state.view, state.metric
    first = list(dict.fromkeys((metric.cost_key, metric.total_key, "calls")))
    keys = [key for key in values if ":" not in key and key != "folded"]
    keys += [key[7:] for key in values if key.startswith("before:") and key[7:] not in values]
    parts = []
    for key in sorted(keys, key=lambda key: [*first, key].index(key)):
        unit = "" if view.unit(key) in ("calls", "runs") else view.unit(key)
        if isinstance(view, Compared):
            sides = (quantity(values.get(side + key), unit).strip() or "none" for side in ("before:", ""))
            text = " → ".join(sides)
        else:
            is_cost = key in (metric.self_key, metric.total_key)
            text = (
                with_share(values[key], unit, view.total(metric) if is_cost else None).replace("  ", " ").strip()
            )
        parts.append((label_of(key), text))
    return parts


def value_text(state: State, values: dict[str, float]) -> str:
    return printable(" · ".join(f"{label} {text}" for label, text in value_parts(state, values)))


def cell_width(column: Column) -> int:
    return max({"percent": 6, "runs": 5, "ratio": 8}.get(column.unit, 9 + column.signed), len(column.label) + 2)


def cells(columns: Sequence[Column], index: int) -> Line:
    line = []
    for column in columns:
        text = column.text(index).rjust(cell_width(column))
        style = {"+": WORSE, "-": BETTER}.get(text.lstrip()[:1], PLAIN) if column.signed else PLAIN
        line.append((text, style))
    return line


def header_cells(columns: Sequence[Column], sort_key: str | None, descending: bool) -> Line:
    line = []
    for column in columns:
        is_sorted = column.key == sort_key
        label = printable(("▼" if descending else "▲") * is_sorted + column.label)
        line += [(" " * (cell_width(column) - len(label)), DIM), (label, SORTED if is_sorted else DIM)]
    return line


def column_at(columns: Sequence[Column], x: int) -> Column | None:
    for column in columns:
        if (x := x - cell_width(column)) < 0:
            return column
    return None


def status_tag(values: dict[str, float], key: str) -> Line:
    status = change_status(values, key)
    return [(f"{status} ", {"new": WORSE, "gone": BETTER}.get(status, DIM))] if status else []


class ListPane(Pane):
    def __init__(self, state: State) -> None:
        super().__init__(state)
        self.cursor = self.top = 0
        self._drawn: dict[int, Line] = {}
        self._drawn_for: Any = None

    def count(self) -> int:
        raise NotImplementedError

    def row(self, index: int) -> Line:
        raise NotImplementedError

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
        key = self.layout(), self.width, self._signature, self.state.matches
        if key != self._drawn_for or len(self._drawn) > 1000:
            self._drawn, self._drawn_for = {}, key
        lines = []
        for index in range(self.top, min(self.top + room, count)):
            if index not in self._drawn:
                self._drawn[index] = clip(self.row(index), self.width)
            line = self._drawn[index]
            lines.append(as_cursor(line, self.width) if index == self.cursor and show_cursor else line)
        return [clip(line, self.width) for line in self.header()] + lines

    def move(self, by: int, with_page: bool = False) -> None:
        self.cursor = max(0, min(self.cursor + by, self.count() - 1))
        self.top += by * with_page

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
        return [c.key for c in self.columns if not c.key.startswith("share:")] + [self.NAME] * self.sorts_by_name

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

    def do_sort(self) -> None:
        keys = self.sort_keys()
        self.sort_by(keys[(keys.index(self.sort_key or keys[0]) + 1) % len(keys)])

    def do_reverse(self) -> None:
        self.sort_by(self.sort_key or self.columns[0].key)

    def click_header(self, x: int) -> None:
        if column := column_at(self.shown, x):
            self.sort_by(column.key.removeprefix("share:"))
        elif self.sorts_by_name:
            self.sort_by(self.NAME)
