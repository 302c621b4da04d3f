"""The report of Lightning's SimpleProfiler. Actions lie inside each other, so there is no self time."""

import re

from ...model.frames import Frame
from ...model.meta import Meta
from ...model.profile import Profile, Table, columns_from
from ..text.report import Anchor, Lines, TextFormat

_NUMBER = r"\| ?(\d{1,20}(?:\.\d{1,20})?(?:e[-+]\d\d)?)(?![^ |]) ?"
_HEADER = re.compile(r"Action {0,999}\| {0,9}Mean duration \(s\)")
_LABELS = re.compile(_HEADER.pattern + r" ?\| ?(Num calls ?\| ?)?Total time \(s\)(?: ?\| ?Percentage %)?")
_TOTAL = re.compile(rf"Total ?\| ?- ?\| ?[_\d]+ ?{_NUMBER}\| ?100 %")
_PLAIN_CELLS = re.compile(_NUMBER * 2)
_EXTENDED_CELLS = re.compile(_NUMBER * 4)
_CUT_ROW = re.compile(r"[| ]*[^| \d-][^|]*\| ?\d")
_BORDER = re.compile(r"(?:[| ]|:?-{3,}:?)*")


def _read(lines: Lines) -> Profile | None:
    cells: re.Pattern[str] | None = None
    frames, rows = [], []
    meta: Meta = {"self_total": None, "note": "actions lie inside each other, so they do not add up"}
    for line in lines:
        line = " ".join(line.split())
        if _HEADER.search(line):
            if cells or not (labels := _LABELS.search(line)):
                break
            cells, line = _EXTENDED_CELLS if labels[1] else _PLAIN_CELLS, line[labels.end() :]
            lines.take()
        if not cells:
            break
        if total := _TOTAL.search(line):
            meta["self_total"] = meta["duration"] = float(total[1])
            line = line[total.end() :]
            lines.take()
        position = 0
        for row in cells.finditer(line):
            name, position = _without_border(line[position : row.start()]), row.end()
            numbers = [float(cell) for cell in row.groups()]
            keys = ("total_avg", "calls", "total") if cells is _EXTENDED_CELLS else ("total_avg", "total")
            values = dict(zip(keys, numbers, strict=False))
            if not name or values["total"] < values["total_avg"]:
                lines.skip_damaged(line)
                continue
            frames.append(Frame(name))
            rows.append(values)
            lines.take()
        if not position and _CUT_ROW.match(line):
            lines.skip_damaged(line)
        elif rows and "---" in line[position:] and not _without_border(line[position:]):
            lines.take()
            break
    return Profile(FORMAT.name, Table(frames, columns_from(rows)), meta=meta) if rows else None


def _without_border(text: str) -> str:
    return _BORDER.sub("", text, count=1).rstrip()


FORMAT = TextFormat(
    "lightning-simple",
    [Anchor(re.compile(r"Mean duration \(s\)"), _HEADER)],
    _read,
    indentation=" |",
    has_footer=True,
    owns_its_lines=True,
)
