"""Which levels of a thread say something at one zoom. The others stay closed until they are asked for."""

from bisect import bisect_left
from collections.abc import Sequence

import numpy as np

from .....analysis.frames.names import is_vague
from .....analysis.frames.ownership import is_own_code
from .....analysis.trace.timeline.axis import Axis
from .....analysis.trace.timeline.rows import Bar, Row
from .track import Track

_LEGIBLE = 4  # columns, for the start of a name
_FILLS, _WORTH_A_LINE = 0.85, 0.1  # of the screen
_A_PART = 0.8  # of its caller. A longer call only repeats the bar above it.
_MOST_LOOKED_AT = 100  # levels on each side of the last one that fills the screen


def _has_a_telling_name(track: Track, event: int) -> bool:
    """An operator, a label, a module or the user's function, and not a library's `forward` or `wrapper`."""
    frame = track.recorded_frame(event)
    return not frame.file or (is_own_code(frame) and not is_vague(frame.name))


def _filling(bars: list[Bar], axis: Axis) -> int | None:
    return next((bar.item for bar in bars if len(bar.columns) >= _FILLS * axis.columns), None)


def telling_levels(track: Track, rows: Sequence[Row], axis: Axis) -> list[int]:
    """The step or call that the screen is in, the levels that divide it, and one for what is too small."""
    inside = bisect_left(rows, True, key=lambda row: _filling(row.bars(axis), axis) is None)
    around = {level: _filling(rows[level].bars(axis), axis) for level in range(inside)[-_MOST_LOOKED_AT:]}
    fills = {level: event for level, event in around.items() if event is not None}
    steps = [level for level, event in fills.items() if track.step_of(event) is not None]
    named = [level for level, event in fills.items() if _has_a_telling_name(track, event)]
    found, caller_width = {*steps, *(named or list(fills))[-1:]}, np.full(axis.columns, axis.columns)
    is_drawn = np.zeros(axis.columns, bool)  # as density, under which more density would be only dots
    for level in range(inside, len(rows))[:_MOST_LOOKED_AT]:
        bars, density = rows[level].cells(axis)
        bars = [bar for bar in bars if len(bar.columns) >= _LEGIBLE]
        news = 0
        for event, columns in bars:
            is_part = len(columns) < _A_PART * caller_width[columns.start]
            news += len(columns) * (is_part or _has_a_telling_name(track, event))
            caller_width[columns.start : columns.stop] = len(columns)
        is_last = sum(len(bar.columns) for bar in bars) < _WORTH_A_LINE * axis.columns
        crowded = np.count_nonzero(~np.isnan(density) & ~is_drawn)
        shown = news + crowded * is_last
        if shown >= _WORTH_A_LINE * axis.columns or (
            level == inside and rows[level].has_any(axis.start, axis.end)
        ):
            found.add(level)
            is_drawn |= ~np.isnan(density)
        if is_last:
            break
    return sorted(found) or [0]
