"""Source text in colour, a block at a time, since a whole long file takes seconds."""

import re
from bisect import bisect_right
from collections.abc import Sequence

from ...model.text import printable
from .lines import Line
from .styles import PLAIN

_BLOCK_LINES, _MOST_LINES = 200, 1500
# Outside any string or comment, nearly always.
_DEFINITION = re.compile(r" {0,4}(?:def|class|func|fn|function|static) \w")


class Colouring:
    """`colouring[index]` is that line with its styles."""

    def __init__(self, path: str, lines: Sequence[str]) -> None:
        self._path, self._lines = path, lines
        self._coloured: dict[int, Line] = {}
        self._starts = [0]
        for index, line in enumerate(lines):
            length = index - self._starts[-1]
            if length >= _MOST_LINES or (length >= _BLOCK_LINES and _DEFINITION.match(line)):
                self._starts.append(index)
        self._starts.append(len(lines))

    def __getitem__(self, index: int) -> Line:
        if index not in self._coloured:
            block = bisect_right(self._starts, index)
            self._colour(*self._starts[block - 1 : block + 1])
        return self._coloured.get(index, [])

    def _colour(self, first: int, stop: int) -> None:
        from rich.syntax import Syntax

        code = "\n".join(printable(line.expandtabs(4)[:1000]) for line in self._lines[first:stop])
        coloured = Syntax(code, Syntax.guess_lexer(self._path), theme="ansi_light").highlight(code)
        styles = [PLAIN] * len(coloured.plain)
        for start, end, style in coloured.spans:
            styles[start:end] = [_readable(str(style))] * (end - start)
        start = 0
        for index, text in zip(range(first, stop), coloured.plain.split("\n"), strict=False):
            self._coloured[index] = list(zip(text, styles[start : start + len(text)], strict=True))
            start += len(text) + 1


def _readable(style: str) -> str:
    """Blue is lost on a dark background, and yellow and white on a light one."""
    for weak, strong in (("bright_", ""), ("blue", "magenta"), ("yellow", "green"), ("white", "default")):
        style = style.replace(weak, strong)
    return "" if style == "none" else style
