"""Columns of numbers on the screen."""

from collections.abc import Sequence

from ....analysis.views.columns import Column
from ....analysis.views.combined import change_status
from ....model.text import printable
from ...text.lines import Line
from ...text.styles import BETTER, DIM, PLAIN, SORTED, WORSE

_WIDTHS = {"percent": 6, "runs": 5, "ratio": 8, "bytes": 10, "bytes/s": 12}


def cell_width(column: Column) -> int:
    return max(_WIDTHS.get(column.unit, 9) + column.signed, len(column.label) + 2)


def cells(columns: Sequence[Column], index: int) -> Line:
    line = []
    for column in columns:
        text = column.text(index).rjust(cell_width(column))
        style = {"+": WORSE, "-": BETTER}.get(text.lstrip()[:1], PLAIN) if column.signed else PLAIN
        line.append((text, style))
    return line


def sort_mark(is_sorted: bool, descending: bool) -> str:
    if not is_sorted:
        return ""
    return "↓" if descending else "↑"


def header_cells(columns: Sequence[Column], sort_key: str | None, descending: bool) -> Line:
    line = []
    for column in columns:
        is_sorted = column.key == sort_key
        label = printable(sort_mark(is_sorted, descending) + column.label)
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
