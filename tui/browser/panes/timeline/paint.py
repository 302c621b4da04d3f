"""Bars and density as text. Colour only adds to it: the characters alone tell busy from idle."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from .....analysis.metrics import amount
from .....analysis.trace.timeline.axis import Axis
from .....model.arrays import Floats, Mask
from .....model.text import printable
from ....text.labels import fit
from ....text.lines import Line, chart, clip, pad, plain, text_width
from ....text.styles import DIM, FLAME_CURSOR, PLAIN

_TINY_BAR = 4  # Up to here, an ellipsis would take most of the room.
_SHORT_BAR = 14  # Up to here, the start of a name says more than both its ends.
_SELECTED_GAP = "bold yellow"


class Patch(NamedTuple):
    """What is drawn over some columns. The line is exactly as wide as they are."""

    columns: range
    line: Line


def shaded(density: Floats, is_faint: Mask | None = None) -> str:
    """A column as high as each share, or where it is faint, one or two dots. NaN is blank."""
    glyphs = np.array(list(chart(density.tolist(), 1)[0]))
    if is_faint is not None:
        glyphs[is_faint & (density < 0.5)], glyphs[is_faint & (density >= 0.5)] = ".", ":"
    return "".join(glyphs.tolist())


def painted(glyphs: str, styles: Sequence[str], patches: Sequence[Patch]) -> Line:
    """Glyphs with a style for each, under patches. Where two patches meet, the later one shows."""
    owners = [-1] * len(glyphs)
    for number, patch in enumerate(patches):
        owners[patch.columns.start : patch.columns.stop] = [number] * len(patch.columns)
    line: Line = []
    for owner, run in groupby(range(len(owners)), owners.__getitem__):
        columns = list(run)
        if owner < 0:
            is_blank = glyphs[columns[0] : columns[-1] + 1].isspace()
            line += [(glyphs[column], PLAIN if is_blank else styles[column]) for column in columns]
        else:
            line += pad(patches[owner].line, len(columns))
    return [(plain(list(run)), style) for style, run in groupby(line, key=lambda span: span[1])]


def bar(columns: range, name: str, style: str, edge: str) -> Patch:
    """`style` has a background. The rest of the bar is filled in that colour, so it shows only without colour."""
    text, background = _labelled(edge, name, len(columns)), style.rpartition(" ")[2]
    rest = len(columns) - text_width(text)
    if rest <= 2:
        return Patch(columns, [(text + " " * rest, style)])
    return Patch(columns, [(text, style), (" ".ljust(rest, "="), f"{background} on {background}")])


def cursor(columns: range, name: str) -> Patch:
    text = _labelled("▸", name, len(columns))
    return Patch(columns, [(plain(pad([(text, PLAIN)], len(columns))), FLAME_CURSOR)])


def gap(axis: Axis, start: int, end: int, is_selected: bool = False) -> Patch:
    """A dimension line, with as much of a label as fits. It is never solid, which would look busy."""
    columns = axis.visible(start, end)
    room, length = len(columns) - 2, duration(end - start)
    opening, closing = "├" if start >= axis.time(-1) else "‹", "┤" if end <= axis.time(axis.columns + 1) else "›"
    label = next((text for text in (f" idle {length} ", f" {length} ", length) if len(text) <= room), "")
    left = (room - len(label)) // 2
    before, after = "─" * left, "─" * (room - len(label) - left) + closing if room >= 0 else ""
    if is_selected:
        line = [("▸", FLAME_CURSOR), (before, _SELECTED_GAP), (label, FLAME_CURSOR), (after, _SELECTED_GAP)]
        return Patch(columns, line)
    return Patch(columns, [(f"{opening}{before}{label}{after}", DIM)])


def _labelled(edge: str, name: str, width: int) -> str:
    name = printable(name[:300])
    if text_width(name) >= width:  # What tells `aten::mm` from its neighbours is its end.
        name = name.rpartition(": ")[2].replace("ProfilerStep#", "Step#")
        query, _, rest = name.rpartition("::")
        name = rest if query.replace("::", "_").isidentifier() and rest else name
    if width > _SHORT_BAR:
        return edge + fit(name, width - 1)
    return edge + (plain(clip([(name, PLAIN)], width - 1)) if width > _TINY_BAR else _initials(name, width - 1))


def _initials(name: str, width: int) -> str:
    return name[:width] if name.isascii() else "=" * width


def duration(nanoseconds: int) -> str:
    return amount(nanoseconds / 1e9, "seconds")


def instant(nanoseconds: int, precision: int) -> str:
    """With the digits that it takes to tell instants apart that differ by `precision`."""
    digits, unit = next(
        (digits, unit)
        for digits, unit in ((9, "s"), (6, "ms"), (3, "us"), (0, "ns"))
        if abs(nanoseconds) >= 10**digits or not digits
    )
    decimals = max(digits - len(str(max(precision, 1))) + 1, 0)
    text = f"{nanoseconds / 10**digits:.{decimals}f}"
    return f"{text.rstrip('0').rstrip('.') if decimals else text} {unit}" if nanoseconds else "0"


def timing(start: int, length: int) -> str:
    return f"{duration(length)} at {instant(start, max(min(length, abs(start)) // 100, 1))}"
