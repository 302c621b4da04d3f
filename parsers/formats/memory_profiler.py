"""memory_profiler's report: by how much the process grew on each line, callees included."""

import re
from itertools import takewhile

from ...model.frames import Frame
from ...model.meta import with_total
from ...model.profile import Profile, Table, columns_from
from ..text.report import Anchor, Lines, TextFormat
from ..text.rows import unjoined

_MIB = 1 << 20
_LONGEST_LOOP = 200
_SIZE = r"(-?\d{1,12}(?:\.\d{1,12})?) MiB"
_FILE = re.compile(r"Filename: (\S.{0,2000}?)(?= Line #|$)")
_HEADER = re.compile(r"Line #[ |]{1,40}Mem usage[ |]{1,40}Increment(?:[ |]{1,40}(Occurr?ences))?")
_ROW = re.compile(rf"(?<!\S)(\d{{1,9}}) {_SIZE} {_SIZE}(?!\S)")
_STARTS = re.compile(rf"{_ROW.pattern}|Filename: |Line # ")
_CUT_ROW = re.compile(r"\d{1,9} \d{1,12}\.\d{0,12}(?: |$)")
_DEFINITION = re.compile(r"(?<!\S)def (\w{1,500}) ?[(\[]")
_LOOP = ("for ", "async for ", "while ")


class _Function:
    def __init__(self, file: str | None, has_counts: bool) -> None:
        self.name, self.file, self.has_counts = "", file, has_counts
        self.lines: list[tuple[int, str, dict[str, float]]] = []

    def add(self, row: re.Match[str]) -> bool:
        """Whether the row is whole."""
        number, source = int(row[1]), row.string[row.end() :].lstrip()
        values = {"size": round(float(row[2]) * _MIB), "self_memory": round(float(row[3]) * _MIB)}
        if self.has_counts:
            count, _, source = source.partition(" ")
            if not count.isdecimal() or len(count) > 18:
                return False
            values["calls"] = int(count)
        # The first line's increment is the whole process, which the function did not allocate.
        if not self.lines and (source.startswith(("@", "def ", "async def ")) or row[2] == row[3]):
            del values["self_memory"]
        self.lines.append((number, source, dict(values)))
        return True

    def restore_loops(self) -> None:
        """Versions that count no occurrences give a loop the growth of one pass. The sizes show that of all."""
        level = self.lines[0][2]["size"]
        printed = [values.get("self_memory", 0) for _, _, values in self.lines]
        for index, ((_, source, values), growth) in enumerate(zip(self.lines, printed, strict=True)):
            if (hidden := values["size"] - level - growth) > _MIB:
                # A loop's first line runs last, so it has the size that its body brought about.
                grower = self._grower(index) if source.startswith(_LOOP) else values
                grower["self_memory"] = hidden + (growth if grower is values else 0)
            level = max(level + min(growth, 0), values["size"])

    def _grower(self, loop: int) -> dict[str, float]:
        """Of the lines that end near the loop's own size, the one that grew most in a pass."""
        first, *following = (values for _, _, values in self.lines[loop : loop + _LONGEST_LOOP])
        body = takewhile(lambda values: values["size"] <= first["size"] + _MIB, following)
        return max([first, *body], key=lambda values: values.get("self_memory", 0))


def _read(lines: Lines) -> Profile | None:
    functions: list[_Function] = []
    file = None
    for line in unjoined(lines, _HEADER, _STARTS):
        if found := _FILE.match(line):
            file = found[1]
            lines.take()
        elif header := _HEADER.search(line):
            functions.append(_Function(file, bool(header[1])))
            file = None
            lines.take()
        elif functions and line[0].isdigit():
            function, row = functions[-1], _ROW.match(line)
            if not function.name and (definition := _DEFINITION.search(line)):
                function.name = definition[1]
            if function.add(row) if row else not _CUT_ROW.match(line):
                lines.take()
            else:
                lines.skip_damaged(line)
    for function in functions:
        if function.lines and not function.has_counts:
            function.restore_loops()
    rows = _merged(functions)
    if not any("self_memory" in values for values in rows.values()):
        return None
    # One listed function may call another, and frees cancel growth, so the lines have no total.
    meta = with_total({"running_lines": True}, "self_memory", None)
    meta["note"] = "sizes are of the whole process after each line, so a peak inside a line is not seen"
    return Profile(FORMAT.name, Table(list(rows), columns_from(list(rows.values()))), meta=meta)


def _merged(functions: list[_Function]) -> dict[Frame, dict[str, float]]:
    """The imported decorator prints a table for every call."""
    rows: dict[Frame, dict[str, float]] = {}
    for function in functions:
        for number, source, values in function.lines:
            row = rows.setdefault(Frame(function.name or "<unnamed>", function.file, number, detail=source), {})
            for key, value in values.items():
                row[key] = max(row.get(key, 0), value) if key == "size" else row.get(key, 0) + value
    return rows


FORMAT = TextFormat(
    "memory-profiler",
    [Anchor(re.compile(r"Filename: \S"), is_header=False, hints="#"), Anchor(_HEADER, hints="#")],
    _read,
    is_table=True,
    owns_its_lines=True,
)
