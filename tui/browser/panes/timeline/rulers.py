"""The lines over the lanes: the overview of the whole recording, and the ruler."""

from collections.abc import Collection
from itertools import groupby

from .....analysis.trace.timeline.axis import Axis
from .....model.text import printable
from .....model.window import Window
from ....text.lines import Line, pad, text_width
from ....text.styles import ACCENT, DIM, PLAIN, WARNING
from . import paint
from .scene import Scene

_TICK_COLUMNS = 9
_LONGEST_TICK = 8  # characters
_CHOSEN = "yellow"


class _Rule:
    """A horizontal line to write on."""

    def __init__(self, columns: int) -> None:
        self._cells, self._free = [("─", DIM)] * columns, [True] * columns

    def stress(self, columns: Collection[int], glyph: str, style: str) -> None:
        for column in columns:
            self._cells[column] = glyph, style

    def write(self, column: int, text: str, style: str | None = None) -> bool:
        """Only where it fits, with a free column after it."""
        if column < 0 or column + len(text) > len(self._cells) or not all(self._free[column:][: len(text) + 1]):
            return False
        for place, char in enumerate(text, column):
            self._cells[place], self._free[place] = (char, style or self._cells[place][1]), False
        return True

    def line(self, label: str, gutter: int) -> Line:
        runs = groupby(self._cells, key=lambda cell: cell[1])
        return [*_label(label, gutter), *(("".join(char for char, _ in run), style) for style, run in runs)]


def _label(text: str, gutter: int) -> Line:
    """Where there is little room, without its last word."""
    text = printable(text)
    if text_width(text) >= gutter:
        text = text.rpartition(" ")[0] or text
    return [*pad([(text, DIM)], gutter - 1), (" ", PLAIN)]


def overview(scene: Scene, whole: Axis, axis: Axis, gutter: int) -> list[Line]:
    """The steps, with a heavy line under the part that is on the screen, and the first lane's chart."""
    rule, on_screen = _Rule(whole.columns), whole.visible(axis.start, axis.end)
    rule.stress(on_screen, "━", ACCENT)
    has_steps = _mark_steps(rule, scene, whole, on_screen)
    lines = [rule.line("steps" if has_steps else "whole", gutter)]
    if found := next(filter(None, (lane.overview(whole) for lane in scene.lanes)), None):
        text, left, right = paint.shaded(found.shares), on_screen.start, on_screen.stop
        parts = (text[:left], DIM), (text[left:right], ACCENT), (text[right:], DIM)
        lines.append([*_label(found.label, gutter), *parts])
    return lines


def _mark_steps(rule: _Rule, scene: Scene, whole: Axis, on_screen: range) -> bool:
    """Odd steps first, then as many as fit. Only an odd one may hide all of the heavy line."""
    if not scene.tracks or not len(steps := scene.tracks[0].trace.steps):
        return False
    for index in scene.tracks[0].trace.step_list.outliers[: whole.columns]:
        rule.write(whole.column(int(steps.start[index])), f"┬{steps.number[index]}!", WARNING)
    if len(on_screen) < 4:
        rule.write(on_screen.start, "━" * len(on_screen))
    # The steps' numbers are an axis too, whose ticks are round numbers.
    numbers = Axis(int(steps.number[0]), len(steps), whole.columns)
    for index in (tick - numbers.start for tick in numbers.ticks(0, len(str(numbers.end)) + 2)):
        rule.write(whole.column(int(steps.start[index])), f"┬{steps.number[index]}")
    return True


def ruler(axis: Axis, zero: int, chosen: Window | None, gutter: int) -> Line:
    """Where whole times would be long, only the first tick has one, and the others count from it."""
    rule, ticks = _Rule(axis.columns), axis.ticks(zero, _TICK_COLUMNS)
    if chosen:
        rule.stress(axis.visible(chosen.start, chosen.end), "═", _CHOSEN)
    labels = [paint.instant(tick, ticks.step) for tick in ticks]
    if max(map(len, labels), default=0) > _LONGEST_TICK:
        labels[1:] = [f"+{paint.instant(tick - ticks[0], ticks.step)}" for tick in ticks[1:]]
    for tick, label in zip(ticks, labels, strict=True):
        rule.write(axis.column(zero + tick), f"┬{label}")
    return rule.line(f"{paint.duration(axis.length)} wide", gutter)
