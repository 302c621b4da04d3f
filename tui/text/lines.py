"""Lines of styled text. A name from a profile is only ever a span's text, never markup."""

import math
from collections.abc import Collection, Iterable, Mapping
from itertools import groupby

import numpy as np

from ...model.arrays import Floats
from ...model.text import printable
from .styles import BAR, CURSOR, MATCH, PLAIN

Span = tuple[str, str]  # text, style
Line = list[Span]
# Reversed, a bar would show the share that it does not have.
_UNDER_CURSOR = {MATCH: f"{CURSOR} bold underline", BAR: BAR}
_LEVELS = "▁▂▃▄▅▆▇█"


def text_width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def width_of(line: Line) -> int:
    return sum(text_width(text) for text, _ in line)


def plain(line: Line) -> str:
    return "".join(text for text, _ in line)


def _start_of(text: str, width: int) -> str:
    if text.isascii():
        return text[:width]
    from rich.cells import set_cell_size

    return set_cell_size(text, width)


def clip(line: Line, width: int) -> Line:
    """At most `width` cells, ending in an ellipsis if something was cut."""
    if width_of(line) <= width:
        return line
    clipped: Line = []
    room = width - 1
    for text, style in line:
        if (cells := text_width(text)) > room:
            return [*clipped, (_start_of(text, room) + "…", style)] if room >= 0 else []
        clipped.append((text, style))
        room -= cells
    return clipped


def clip_start(text: str, width: int) -> str:
    """The end of `text`, which is the telling part of a path."""
    if text_width(text) <= width:
        return text
    text = text[-width:]
    while text and text_width(text) > width - 1:
        text = text[1:]
    return "…" + text if width > 0 else ""


def pad(line: Line, width: int) -> Line:
    line = clip(line, width)
    return [*line, (" " * (width - width_of(line)), PLAIN)]


def spread(left: Line, right: Line, width: int) -> Line:
    """`right` at the right edge, if it leaves `left` at least half."""
    room = width - width_of(right) - 1
    return pad(left, room + 1) + right if right and room >= min(width_of(left), width // 2) else clip(left, width)


def as_cursor(line: Line, width: int) -> Line:
    """In reverse video, which needs no colour."""
    runs = groupby(pad(line, width), key=lambda span: _UNDER_CURSOR.get(span[1], CURSOR))
    return [(plain(list(run)), style) for style, run in runs]


def marked(text: str, style: str, positions: Collection[int], offset: int = 0) -> Line:
    if not positions:
        return [(printable(text), style)]
    runs = groupby(enumerate(text, offset), key=lambda item: item[0] in positions)
    return [(printable("".join(char for _, char in run)), MATCH if hit else style) for hit, run in runs]


def bar(share: float, width: int) -> str:
    eighths = round(min(abs(share), 1.0) * width * 8) if math.isfinite(share) else 0
    return ("█" * (eighths // 8) + " ▏▎▍▌▋▊▉"[eighths % 8].strip()).ljust(width)


def buckets(values: Floats, count: int) -> list[float]:
    """At most `count` values, each the largest of its neighbours, so that no spike is lost."""
    if (count := min(count, len(values))) <= 0:
        return []
    largest: list[float] = np.fmax.reduceat(values, np.arange(count) * len(values) // count).tolist()
    return largest


def chart(values: Iterable[float], top: float, height: int = 1) -> list[str]:
    """Columns from zero to `top`, from the upper line down. A missing value is a gap."""
    scale = top if top > 0 else math.inf
    eighths = [0 if math.isnan(v) else max(1, round(min(v / scale, 1) * height * 8)) for v in values]
    return [
        "".join(_LEVELS[min(e - 8 * level, 8) - 1] if e > 8 * level else " " for e in eighths)
        for level in reversed(range(height))
    ]


def sparkline(series: Floats, width: int = 10) -> str:
    """One huge value is cut off at the top, or it would flatten the rest."""
    values = buckets(series, width)
    known = [value for value in values if not math.isnan(value)] or [0.0]
    return chart(values, min(max(known), 2.5 * float(np.median(known))) or max(known))[0]


def by_size(size: int, choices: Mapping[int, int]) -> int:
    """The choice for the largest size that `size` reaches."""
    return choices[max(least for least in choices if least <= size)]


def wrap(text: str, width: int, indent: str = "") -> list[str]:
    """Break at spaces, and inside a word that is longer than a line."""
    lines: list[str] = []
    width = max(width, len(indent) + 4)
    while text_width(text) > width:
        fits = min(width, len(text))
        while text_width(text[:fits]) > width:
            fits -= 1
        space = text.rfind(" ", width // 2, fits + 1)
        cut = space if space > len(indent) else fits
        lines.append(text[:cut].rstrip())
        text = indent + text[cut:].lstrip()
    return [*lines, text]


def wrap_line(line: Line, width: int, indent: str = "") -> list[Line]:
    """Like `wrap`, with every character keeping its style."""
    text, styles = plain(line), [style for part, style in line for _ in part]
    lines, at = [], 0
    for number, wrapped in enumerate(wrap(text, width, indent)):
        words = wrapped.removeprefix(indent) if number else wrapped
        at = text.index(words, at)
        runs = groupby(enumerate(words, at), key=lambda item: styles[item[0]])
        spans = [("".join(char for _, char in run), style) for style, run in runs]
        lines.append([(indent if number else "", PLAIN), *spans])
        at += len(words)
    return lines
