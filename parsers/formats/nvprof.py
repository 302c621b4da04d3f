"""nvprof's summary, in columns or as CSV."""

import re
from collections import defaultdict

from ...model.frames import DEVICE, Frame
from ...model.profile import Profile, Table, columns_from
from ...model.units import base_unit
from ..text.report import Anchor, Lines, TextFormat
from ..text.rows import cut_totals, unjoined

_GAP = r'[ ",]{1,40}'
_HEADER = re.compile(
    rf'"?(?:Type{_GAP})?' + _GAP.join([r"Time\(%\)", "Time", "Calls", "Avg", "Min", "Max", "Name"])
)
_TIME = r"(\d{1,15}(?:\.\d{1,9})?(?:e[-+]\d\d)?)([num]?s)?"
_TYPE = r"GPU activities|API calls|Range|Open(?:ACC|MP) \((?:ex|in)cl\)"
_CELLS = re.compile(
    rf'(?<!\S)(?:"?({_TYPE})"?[:,] ?)?(\d{{1,3}}\.\d{{1,9}})%?[ ,]{_TIME}[ ,](\d{{1,15}})'
    + f"[ ,]{_TIME}" * 3
    + "[ ,]"
)
# CSV and --normalized-time-unit give the units once, under the header.
_UNITS = re.compile(r"(?<!\S),?%[ ,]([num]?s)[ ,]{1,2}([num]?s)[ ,]([num]?s)[ ,]([num]?s)")
_SECTION = re.compile(r'(?:==\d+== +)?(API calls:$|NVTX result:|Device "|Profiling result:|NVPROF is)')
_CUT_ROW = re.compile(rf"(?:(?:{_TYPE}): )?\d{{1,3}}\.\d\d% \d[\d.]*[num]?s?(?: \d|$)")
_STARTS = re.compile(rf"{_CELLS.pattern}|{_UNITS.pattern}|==\d+==")
_KEYS = {"GPU activities": "self_device", "API calls": "self"}  # Any other row is a range around other work.


class _Reader:
    def __init__(self, lines: Lines) -> None:
        self.lines = lines
        self.key = "self_device"
        self.units: tuple[str, ...] = ("",) * 4
        self.in_ranges = False  # Each range's table repeats the kernels and calls inside it.
        self.frames: list[Frame] = []
        self.rows: list[dict[str, float]] = []
        self.shares: defaultdict[str, list[tuple[float, float]]] = defaultdict(list)

    def read(self) -> Profile | None:
        goes_on = True  # whether a header here starts another table of the same run
        for line in unjoined(self.lines, _HEADER, _STARTS):
            if _HEADER.search(line):
                if not goes_on and not self.in_ranges:
                    break
                goes_on = False
            elif section := _SECTION.match(line):
                if section[1].startswith(("Profiling", "NVPROF")):
                    break
                goes_on = True
                self.in_ranges |= section[1].startswith("NVTX")
                self.key = "self" if section[1].startswith("API") else "self_device"
            elif units := _UNITS.match(line):
                self.units = units.groups()
            elif cells := _CELLS.match(line):
                self._add(cells)
            elif _CUT_ROW.match(line):
                self.lines.skip_damaged(line)
            else:
                if self.in_ranges or line.startswith(("==", "No ")):
                    self.lines.pass_over()
                continue
            self.lines.take()
        table = Table(self.frames, columns_from(self.rows))
        return Profile(FORMAT.name, table, meta=cut_totals(self.shares)) if self.rows else None

    def _add(self, cells: re.Match[str]) -> None:
        if cells[1]:
            self.key = _KEYS.get(cells[1], "total")
        if self.in_ranges and self.key != "total":
            return
        values = {"calls": float(cells[5])}
        for statistic, group, unit in zip(("", "_avg", "_min", "_max"), (3, 6, 8, 10), self.units, strict=True):
            base, scale = base_unit(cells[group + 1] or unit)
            if base != "seconds":
                self.lines.skip_damaged(cells.string)
                return
            values[self.key + statistic] = float(cells[group]) * scale
        name = cells.string[cells.end() :].removeprefix('"').removesuffix('"')
        self.frames.append(Frame(name, kind=DEVICE if self.key == "self_device" else ""))
        self.rows.append(values)
        self.shares[self.key].append((values[self.key], float(cells[2])))


FORMAT = TextFormat(
    "nvprof", [Anchor(re.compile(r"Time\(%\)"), _HEADER)], lambda lines: _Reader(lines).read(), owns_its_lines=True
)
