"""yappi's table of functions, with any columns in any order. Its callgrind files are read by `callgrind`."""

import re

from ...model.frames import Frame
from ...model.meta import Meta
from ...model.profile import Profile, Table, columns_from
from ..text.report import Anchor, Lines, TextFormat

_TIME_KEYS = {"tsub": "self", "ttot": "total", "tavg": "total_avg"}
_COUNT = r"\d{1,20}(?:/\d{1,20})?|[\d/]{1,40}\.\."
_LABEL = r"(?:name|ncall|#n|tsub|ttot|tavg)"
_HEADER = re.compile(rf"(?<!\S){_LABEL}(?: {{1,999}}{_LABEL}){{2,4}}(?!\S)")
_CLOCK = re.compile(r"Clock type: (CPU|WALL)(?!\S)")
_ORDER = re.compile(r"Ordered by: (\w+)")
_THREAD_HEADER = re.compile(r"name (?:id )?(?:tid )?ttot scnt")
_CUT_ROW = re.compile(r"(?:\.\.\S*\w|\S*\.py:\d)\S*(?: \S+){0,4}")
_LOCATED = re.compile(r"(.*):(\d{1,9}) (\S+)")
_LINES_BEFORE_HEADER = 5


def _row_pattern(labels: list[str]) -> re.Pattern[str]:
    def cell(label: str) -> str:
        if label == "name":
            return r"\S.{0,1000}?"
        return r"\d{1,12}\.\d{1,6}" if label in _TIME_KEYS else _COUNT

    cells = " ".join(f"({cell(label)})" for label in labels)
    # A name that comes last runs to the end of the line, or to the next row if the lines were joined.
    end = rf"(?=$| (?:{cell(labels[0])}) )" if labels[-1] == "name" else r"(?!\S)"
    return re.compile(f" ?{cells}{end}")


def _values(cells: dict[str, str]) -> dict[str, float]:
    values = {key: float(cells[label]) for label, key in _TIME_KEYS.items() if label in cells}
    count = cells.get("ncall") or cells.get("#n") or ".."
    calls, slash, primitive = count.partition("/")
    if not calls.endswith(".."):  # A count that is too wide loses its end.
        values["calls"] = float(calls)
    if not count.endswith(".."):
        values["primitive_calls"] = float(primitive if slash else calls)
    return values


def _frame(text: str) -> Frame:
    located = _LOCATED.fullmatch(text)
    return Frame(located[3], located[1], int(located[2])) if located else Frame(text)


def _read(lines: Lines) -> Profile | None:
    labels: list[str] = []
    pattern: re.Pattern[str] | None = None
    frames, rows = [], []
    meta: Meta = {}
    for line in lines:
        line, *threads = _THREAD_HEADER.split(" ".join(line.split()), maxsplit=1)
        header, position = _HEADER.search(line), 0
        if pattern and (header or _CLOCK.match(line)):
            break
        if not pattern:
            if clock := _CLOCK.search(line):
                meta["note"] = "CPU time, without waiting" if clock[1] == "CPU" else "wall time, over all threads"
            if order := _ORDER.search(line):
                meta["ordered_by"] = order[1]
            if header and "name" in (labels := header[0].split()):
                pattern, position = _row_pattern(labels), header.end()
            if clock or order or pattern:
                lines.take()
            elif lines.untaken > _LINES_BEFORE_HEADER:
                break
        while pattern and (row := pattern.match(line, position)):
            cells = dict(zip(labels, row.groups(), strict=True))
            frames.append(_frame(cells["name"]))
            rows.append(_values(cells))
            position = row.end()
            lines.take()
        if pattern and not position and _CUT_ROW.fullmatch(line):
            lines.skip_damaged(line)
        if threads:
            break
    return Profile(FORMAT.name, Table(frames, columns_from(rows)), meta=meta) if rows else None


FORMAT = TextFormat(
    "yappi-text",
    [Anchor(_CLOCK, is_header=False), Anchor(re.compile(r"t(?:sub|tot)(?!\S)"), _HEADER)],
    _read,
    owns_its_lines=True,
)
