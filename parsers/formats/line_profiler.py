"""line_profiler's report. A line's time includes its callees, so there is no self time."""

import math
import re

from ..model.frames import Frame
from ..model.meta import Meta
from ..model.profile import Profile, Table, columns_from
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
_CUT_ROW = re.compile(r"\s*\d{1,9} +\d{1,20}(?: +[\d.e+]{1,30}){1,3}\s*")


class _Reader:
    def __init__(self, lines: Lines) -> None:
        self.lines = lines
        self.unit: float | None = None
        self.file: str | None = None
        self.function = "<unnamed>"
        self.total: float | None = None  # of the function being read, in seconds
        self.totals: list[float | None] = []
        self.frames: list[Frame] = []
        self.rows: list[dict[str, float]] = []
        self.first_function_ticks = 0.0

    def read(self) -> Profile | None:
        for line in self.lines:
            if unit := _UNIT.search(line):
                if self.unit or self.rows:
                    break
                self.unit = float(unit[1])
                self.lines.take()
            if header := _HEADER.search(line):
                self.totals.append(self.total)
                self.total = None
                self.lines.take()
            # On a joined line, the next function's title follows this one's rows.
            title = _TOTAL.search(line, header.end() if header else 0)
            if self.totals:
                self._read_rows(line[: title.start()] if title else line, is_joined=bool(header))
            if title or not header:
                self._read_title(line[title.start() :] if title else line)
        return self._profile() if self.rows else None

    def _read_title(self, text: str) -> None:
        if _ROW.search(text):
            return
        total, file, function = _TOTAL.search(text), _FILE.search(text), _FUNCTION.search(text)
        if total:
            self.total = float(total[1])
        if file and (total or text.lstrip().startswith("File: ")):
            self.file = file[1]
        if function:
            self.function = function[1]
        if total or function:
            self.lines.take()

    def _read_rows(self, line: str, is_joined: bool) -> None:
        rows = list(_JOINED_ROW.finditer(line)) if is_joined else [m for m in [_ROW.match(line.lstrip())] if m]
        for row, following in zip(rows, [*rows[1:], None], strict=False):
            number, hits, ticks, per_hit, percent = map(float, row.groups())
            source = row.string[row.end() : following.start() if following else None]
            if is_joined:  # Lines that never ran follow with only their number.
                source = re.split(rf" {int(number) + 1}(?!\S)", source, maxsplit=1)[0]
            self.frames.append(Frame(self.function, self.file, int(number), detail=" ".join(source.split())))
            self.rows.append({"total": ticks, "calls": hits, "total_avg": per_hit, "function_percent": percent})
            if len(self.totals) == 1:
                self.first_function_ticks += ticks
        if rows or line.lstrip()[:1].isdigit():
            self.lines.take()
        if not rows and _CUT_ROW.fullmatch(line):
            self.lines.skip_damaged(line)

    def _profile(self) -> Profile:
        meta: Meta = {"running_lines": True}
        unit = self.unit
        if not unit and self.totals[0] and self.first_function_ticks:
            unit = 10.0 ** round(math.log10(self.totals[0] / self.first_function_ticks))
            self.lines.warn(f"the timer unit is missing; the function's total time shows that it is {unit:g} s")
        elif not unit:
            self.lines.warn("the timer unit is missing, so times are in the timer's ticks")
            meta["units"] = {"self": "ticks"}
        values = columns_from(self.rows)
        for key in ("total", "total_avg"):
            values[key] *= unit or 1.0
        # One listed function may call another, so several have no total together.
        if len(self.totals) == 1:
            meta["self_total"] = (unit and self.totals[0]) or float(values["total"].sum())
        return Profile(FORMAT.name, Table(self.frames, values), meta=meta)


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
)
