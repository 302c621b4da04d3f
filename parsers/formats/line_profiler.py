"""line_profiler's report. A line's time includes its callees, so there is no self time."""

import math
import re
from dataclasses import dataclass, field
from typing import NamedTuple

from ...model.frames import Frame
from ...model.meta import Meta
from ...model.profile import Profile, Table, columns_from
from ..text.report import Anchor, Lines, TextFormat

_NUMBER = r"\d{1,20}(?:\.\d{1,12})?(?:e[-+]?\d{1,2})?"
_UNIT = re.compile(rf"Timer unit: ({_NUMBER}) s")
_TOTAL = re.compile(rf"Total time: ({_NUMBER}) s(?!\S)")
_FILE = re.compile(r"File: (.{0,2000}?\S)(?= +Function: |\s*$)")
_FUNCTION = re.compile(r"Function: (\S{1,500}) at line \d")
_HEADER = re.compile(r"Line #[ |]{1,40}Hits[ |]{1,40}Time[ |]{1,40}Per Hit")
_ROW = re.compile(rf"(?<!\S)(\d{{1,9}}) +({_NUMBER}) +({_NUMBER}) +({_NUMBER}) +(\d{{1,3}}\.\d)(?!\S)")
# On a joined line, a number that ends one line's source could pass for the start of the next row.
_JOINED_ROW = re.compile(_ROW.pattern + r"(?! +\d{1,3}\.\d(?!\S))")
# A function whose total is zero has no percentages. Source text starts much further from the line's number.
_ZERO_ROW = re.compile(r"(\d{1,9}) {1,20}(\d{1,20}) +(0(?:\.0)?) +(0\.0)(?!\S)()")
_CUT_ROW = re.compile(r"\s*\d{1,9} {1,20}\d{1,20}(?: {1,20}[\d.,e+]{1,30}){1,3}(?: |$)")
_NO_SOURCE = re.compile(r"Could not find file (.{0,2000}?\S)(?= +Are you sure|\s*$)")
_ADVICE = ("Are you sure you are running", "that you ran the profiler", "Continuing without")


class _Row(NamedTuple):
    """A source line that ran, with its numbers as printed."""

    frame: Frame
    hits: str
    ticks: str
    per_hit: str
    percent: str


@dataclass
class _Function:
    name: str = "<unnamed>"
    file: str | None = None
    total: float | None = None  # in seconds
    line: int = 0  # of its header
    rows: list[_Row] = field(default_factory=list)


class _Reader:
    def __init__(self, lines: Lines) -> None:
        self.lines = lines
        self.unit: float | None = None
        self.functions: list[_Function] = []
        self.title = _Function()  # what has been said of the function that comes next

    def read(self) -> Profile | None:
        for line in self.lines:
            if unit := _UNIT.search(line):
                if self.unit or self._has_rows():
                    break
                self.unit = float(unit[1])
                self.lines.take()
            if header := _HEADER.search(line):
                self.title.line = self.lines.number
                self.functions.append(self.title)
                self.title = _Function()
                self.lines.take()
            # On a joined line, the next function's title follows this one's rows.
            title = _TOTAL.search(line, header.end() if header else 0)
            if self.functions:
                self._read_rows(line[: title.start()] if title else line, is_joined=bool(header))
            if title or not header:
                self._read_title(line[title.start() :] if title else line)
        return self._profile() if self._has_rows() else None

    def _has_rows(self) -> bool:
        return any(function.rows for function in self.functions)

    def _read_title(self, text: str) -> None:
        if _ROW.search(text):
            return
        total, function = _TOTAL.search(text), _FUNCTION.search(text)
        file = _FILE.search(text) or _NO_SOURCE.search(text)
        if total:
            self.title.total = float(total[1])
        if file and (total or not text[: file.start()].strip()):
            self.title.file = file[1]
            self.lines.pass_over()
        if function:
            self.title.name = function[1]
        if total or function:
            self.lines.take()
        elif text.lstrip().startswith(_ADVICE):
            self.lines.pass_over()

    def _read_rows(self, line: str, is_joined: bool) -> None:
        function = self.functions[-1]
        if is_joined:
            rows = list(_JOINED_ROW.finditer(line))
        else:
            found = _ROW.match(line.lstrip()) or (function.total == 0 and _ZERO_ROW.match(line.lstrip()))
            rows = [found] if found else []
        for row, following in zip(rows, [*rows[1:], None], strict=False):
            number = int(row[1])
            source = row.string[row.end() : following.start() if following else None]
            if is_joined:  # Lines that never ran follow with only their number.
                source = re.split(rf" {number + 1}(?!\S)", source, maxsplit=1)[0]
            frame = Frame(function.name, function.file, number, detail=" ".join(source.split()))
            function.rows.append(_Row(frame, *row.groups()[1:]))
        if not rows and _CUT_ROW.match(line):
            self.lines.skip_damaged(line)
        elif rows or line.lstrip()[:1].isdigit():
            self.lines.take()

    def _profile(self) -> Profile:
        meta: Meta = {"running_lines": True}
        unit, first = self.unit, self.functions[0]
        if not unit and first.total and (ticks := sum(float(row.ticks) for row in first.rows)):
            unit = 10.0 ** round(math.log10(first.total / ticks))
            self.lines.warn(f"the timer unit is missing; the function's total time shows that it is {unit:g} s")
        elif not unit:
            self.lines.warn("the timer unit is missing, so times are in the timer's ticks")
            meta["units"] = {"self": "ticks"}
        values = columns_from([row for function in self.functions for row in self._values(function, unit)])
        for key in ("total", "total_avg"):
            values[key] *= unit or 1.0
        # One listed function may call another, so several have no total together.
        if len(self.functions) == 1:
            meta["self_total"] = (unit and first.total) or float(values["total"].sum())
        frames = [row.frame for function in self.functions for row in function.rows]
        return Profile(FORMAT.name, Table(frames, values), meta=meta)

    def _values(self, function: _Function, unit: float | None) -> list[dict[str, float]]:
        whole = function.total / unit if unit and function.total else None
        rows = [_values(row, whole) for row in function.rows]
        listed, rounding = sum(row["total"] for row in rows), len(rows) / 2
        if whole and abs(listed - whole) > 0.01 * whole + rounding:
            share = f"{listed / whole:.0%} of its total time"
            self.lines.warn(f"the lines of {function.name} hold {share}; some are lost or mixed", function.line)
        return rows


def _values(row: _Row, whole: float | None) -> dict[str, float]:
    """A time that is too wide for its column keeps as little as one digit. Other columns then say more."""
    hits, ticks, per_hit = float(row.hits), float(row.ticks), float(row.per_hit)
    if "e" in row.ticks:
        error = _rounding(row.ticks)
        estimates = [(error, ticks), (_rounding(row.per_hit) * hits, per_hit * hits)]
        if whole and row.percent:
            estimates.append((_rounding(row.percent) / 100 * whole, float(row.percent) / 100 * whole))
        ticks = min(max(min(estimates)[1], ticks - error), ticks + error)
    if "e" in row.per_hit and hits:
        per_hit = ticks / hits
    return {"total": ticks, "calls": hits, "total_avg": per_hit, "function_percent": float(row.percent or "nan")}


def _rounding(number: str) -> float:
    """Half of the last printed digit."""
    digits, _, exponent = number.partition("e")
    return 0.5 * 10.0 ** (int(exponent or 0) - len(digits.partition(".")[2]))


FORMAT = TextFormat(
    "line-profiler",
    [
        Anchor(_UNIT, hints="T"),
        Anchor(_TOTAL, is_header=False, hints="#"),
        Anchor(re.compile(r"File: \S"), is_header=False, hints="#"),
        Anchor(_FUNCTION, is_header=False, hints="#"),
        Anchor(_HEADER, hints="#"),
    ],
    lambda lines: _Reader(lines).read(),
    is_table=True,
    owns_its_lines=True,
)
