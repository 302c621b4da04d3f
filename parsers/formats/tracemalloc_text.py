"""The printed statistics of a tracemalloc snapshot, or of its comparison with an earlier one.

They come as lines, as the `repr` of their list, or in the layout of the recipe in tracemalloc's manual.
"""

import math
import re
from collections.abc import Iterable
from itertools import chain

from ...model.frames import Frame
from ...model.meta import Meta, with_total
from ...model.profile import Profile, Table, columns_from
from ...model.units import base_unit
from ..text.report import Anchor, Lines, TextFormat
from ..text.rows import unjoined

_SIZE = r"[-+]?\d{1,15}(?:\.\d)? (?:[KMGT]i)?B"
# Only a whole path can be told from a log's prefix if it has spaces.
_PLACE = r"(?<!\S)(?:<[^<>]{1,200}>|(?:[A-Za-z]:)?[/\\][^:]{1,1000}|\S{1,300}):\d{1,9}"
_COUNT = r"count=(\d{1,15})(?: \([-+]\d{1,15}\))?"
_FIGURES = rf": size=({_SIZE})(?: \(({_SIZE})\))?, {_COUNT}(?:, average={_SIZE})?"
_ROW = re.compile(rf"(.{{1,2000}}?):(\d{{1,9}}){_FIGURES}(?!\S)")
_PROBE = re.compile(r": size=\d")
_START = re.compile(rf"{_PLACE}: size=\d")
_ROW_END = re.compile(r"(?<=[B)] )(?=[^\s(])")
_SEVERAL = re.compile(r": size=.{1,2200}: size=")
_REPR_START = re.compile(r"<Statistic(?:Diff)? traceback=<Traceback")
# Frames come oldest first, so the last one allocated.
_REPR = re.compile(
    r"<Frame filename=['\"]([^\n]{1,2000}?)['\"] lineno=(\d{1,9})>,?\)(?: total_nframe=\d{1,9})?>"
    r" size=(\d{1,20})(?: \(([-+]\d{1,20})\))? count=(\d{1,15})(?: \([-+]\d{1,15}\))?>(\])?"
)
_NUMBERED = re.compile(rf"(?<!\S)#(\d{{1,9}}): (.{{1,2000}}?):(\d{{1,9}}): ({_SIZE})(?!\S)")
_TOTAL = re.compile(rf"Total allocated size: ({_SIZE})")


def _bytes(text: str) -> float:
    number, unit = text.split()
    return round(float(number) * base_unit(unit)[1])


def _frame(file: str, line: str) -> Frame:
    return Frame(re.split(r"[/\\]", file)[-1], file, int(line) or None)


def _profile(rows: dict[Frame, dict[str, float]], total: float | None = None) -> Profile | None:
    meta: Meta = {"running_lines": True, "units": {"self_count": "blocks"}}
    if total is None:
        meta["note"] = "shares are of the printed lines, not of all memory"
    else:
        meta = with_total(meta, "self_memory", total)
    return Profile(FORMAT.name, Table(list(rows), columns_from(list(rows.values()))), meta=meta) if rows else None


def _add(row: dict[str, float], values: dict[str, float]) -> None:
    row |= {key: row.get(key, 0) + value for key, value in values.items()}


def _read_reprs(texts: Iterable[str], lines: Lines) -> Profile | None:
    rows: dict[Frame, dict[str, float]] = {}
    last_rank = math.inf
    for line in texts:
        for item in _REPR_START.split(line)[1:]:
            if not (found := _REPR.match(item, max(item.rfind("<Frame "), 0))):
                lines.skip_damaged(item)
                continue
            file, number, size, growth, count, closing = found.groups()
            if (rank := abs(int(growth or size))) > last_rank and lines.untaken:
                return _profile(rows)
            values: dict[str, float] = {"self_memory": int(size), "self_count": int(count)}
            if growth:
                values["self_grown_memory"] = int(growth)
            # Several tracebacks can end in one line.
            _add(rows.setdefault(_frame(file.replace("\\\\", "\\"), number), {}), values)
            last_rank = -1 if closing else rank
            lines.take()
    return _profile(rows)


def _read_numbered(texts: Iterable[str], lines: Lines) -> Profile | None:
    rows: dict[Frame, dict[str, float]] = {}
    for line in texts:
        for row in _NUMBERED.finditer(" ".join(line.split())):
            if rows and row[1] == "1":
                return _profile(rows)
            # The recipe shortens paths, so two files can have one name.
            _add(rows.setdefault(_frame(row[2], row[3]), {}), {"self_memory": _bytes(row[4])})
            lines.take()
        if total := _TOTAL.search(line):
            lines.take()
            return _profile(rows, _bytes(total[1]))
    return _profile(rows)


def _read(lines: Lines) -> Profile | None:
    texts = iter(lines)
    first = next(texts, "")
    read = _read_reprs if _REPR_START.search(first) else _read_numbered if _NUMBERED.search(first) else _read_lines
    return read(chain([first], texts), lines)


def _read_lines(texts: Iterable[str], lines: Lines) -> Profile | None:
    rows: dict[Frame, dict[str, float]] = {}
    last_rank = math.inf
    for line in unjoined(texts, _SEVERAL, _ROW_END):
        if row := _ROW.match(line):
            file, number, size, growth, count = row.groups()
            frame = _frame(file, number)
            rank = abs(_bytes(growth or size))  # Rows are sorted by it, so a larger one starts the next list.
            if frame in rows or rank > last_rank:
                break
            last_rank = rank
            rows[frame] = {"self_memory": _bytes(size), "self_count": int(count)}
            if growth:
                rows[frame]["self_grown_memory"] = _bytes(growth)
            lines.take()
        elif _PROBE.search(line):
            lines.skip_damaged(line)
    return _profile(rows)


FORMAT = TextFormat(
    "tracemalloc-text",
    [
        Anchor(_PROBE, _START, is_header=False, hints="="),
        Anchor(_REPR_START, is_header=False),
        Anchor(re.compile("#1: "), _NUMBERED, is_header=False, hints="#"),
    ],
    _read,
    indentation=" [",
)
