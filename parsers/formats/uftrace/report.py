"""`uftrace report`, with any fields."""

import re
from typing import NamedTuple

from ....model.frames import Frame
from ....model.profile import Profile, Table, columns_from
from ...text.cells import CellReader, Cells, labels
from ...text.report import Anchor, Lines, TextFormat

TIME = r"\d{1,6}\.\d{3} {1,2}(?:us|ms|s|m|h)"
# A timestamp, a list of CPUs, or their mask.
_NO_COST = r"\d{1,12}\.\d{6,9}|\d+(?:[,-]\d+){1,200}|(?=[a-f]{0,7}\d|f{8})[\da-f]{8}(?:,?[\da-f]{8}){0,127}"
_cells = CellReader(T=TIME, P=r"\d{1,9}\.\d{1,3}%", I=r"\d{1,20}", X=_NO_COST)
_NAMES = (
    r"(?:Total|Self) (?:(?:min|max) ts|time|avg|min|max|stdv|std)|(?:Avg|Min|Max) (?:total|self)"
    r"|Nr\. called|Calls|Size|CPUs?(?: list| LIST| MASK| Count)?"
)
_LABEL = re.compile(rf" *({_NAMES})(?!\S)")
_HEADER = re.compile(rf"(?:(?:{_NAMES})[ |,]{{1,40}}){{1,24}}Function(?!\S)")
_CENTRING = 7
_RULE = re.compile(r"(?<!\S):?(?:={3,}|-{3,}):?(?!\S)")
_ROW = re.compile(r"(?<![TPIX])([TPIX]+)(w+)")
_SIGNED = re.compile(r"[-+]\d")  # a cell of `--diff`, whose times are no costs
_CSV_NUMBER = re.compile(r"\d{1,20}(?:\.\d{1,9})?%?")
_SOURCE = r" \[([^\[\]]{1,1000}):(\d{1,9})\]"
_NAME_BEFORE_PROSE = re.compile(rf"(?:operator \S+|\S+(?: \([^()]{{1,40}}\))?)(?:{_SOURCE})?")
# Where another uftrace command, or its output, starts.
OTHER_OUTPUT = re.compile(
    r"[\s#=]{0,60}(?:Function Call Graph|FUNCTION CALL GRAPH|TASK GRAPH|calling functions|DURATION +TID"
    r"|uftrace diff|\$ uftrace |Total time.{0,200}(?:Task name|\(diff\)))"
)
_GRAPH_ROW = re.compile(rf"\s*(?:{TIME} +)+: [ |+(]")


def name_before_prose(text: str) -> str:
    """On a joined line, nothing marks where the last name ends."""
    found = _NAME_BEFORE_PROSE.match(text)
    return found[0] if found else text


def frame_of(name: str) -> Frame:
    """`--srcline` adds the place to a name."""
    found = re.search(_SOURCE + "$", name) if name.endswith("]") else None
    return Frame(name[: found.start()], found[1], int(found[2])) if found else Frame(name)


def seconds(text: str) -> float:
    number, unit = text.split()
    whole, fraction = map(int, number.split("."))
    if unit == "m":  # The digits after the point count seconds.
        return whole * 60.0 + fraction
    if unit == "h":  # uftrace divides minutes by 24 to get this unit, and prints the minutes left over.
        return (whole * 24.0 + fraction) * 60
    return float(number) * {"us": 1e-6, "ms": 1e-3, "s": 1.0}[unit]


class _Column(NamedTuple):
    key: str | None  # None for a column that is no cost
    types: str
    right_edge: int


def _column(label: re.Match[str]) -> _Column:
    words = label[1].lower().split()
    if words[-1] == "ts" or words[0].startswith("cpu"):
        return _Column(None, "XI", label.end())
    if words[0] in ("calls", "nr.", "size"):
        return _Column("size" if words[0] == "size" else "calls", "I", label.end())
    scope, statistic = words if words[0] in ("total", "self") else words[::-1]
    key = scope if statistic == "time" else f"{scope}_{statistic}"
    return _Column(key, "P" if statistic == "stdv" else "T", label.end())


def _by_position(columns: list[_Column], cells: Cells, span: range) -> list[_Column] | None:
    # The CPU columns are centred.
    at_edge = {c.right_edge - shift: c for c in columns if c.key is None for shift in range(_CENTRING)}
    at_edge |= {column.right_edge: column for column in columns}
    found = [at_edge[cells.spans[i][1]] for i in span if cells.spans[i][1] in at_edge]
    return found if _fits(found, cells, span) else None


def _by_elimination(columns: list[_Column], cells: Cells, span: range) -> list[_Column] | None:
    """Zero prints as a blank. With the spacing gone, only a few sets of cells can be the blank ones."""
    for blank in ("$^", "_std$", "^self(?!_stdv)", "^self(?!_stdv)|_std$", "^(?:self|total)(?!_stdv)"):
        found = [column for column in columns if not re.search(blank, column.key or "")]
        if _fits(found, cells, span):
            return found
    return None


def _fits(columns: list[_Column], cells: Cells, span: range) -> bool:
    return len(columns) == len(span) and all(cells.types[i] in c.types for i, c in zip(span, columns, strict=True))


def _read(lines: Lines) -> Profile | None:
    columns: list[_Column] = []
    frames: list[Frame] = []
    rows: list[dict[str, float]] = []
    for line in lines:
        if header := _HEADER.search(line):
            if columns:
                break
            columns = [_column(label) for label in labels(_LABEL, line.replace(",", " "), header.start())[0]]
            if not any(column.types == "T" for column in columns):
                return None
            lines.take()
            if "," in header[0]:
                return _read_csv(lines, columns)
            line = " " * header.end() + line[header.end() :]
        elif not columns:
            return None
        elif OTHER_OUTPUT.match(line) or _GRAPH_ROW.match(line):
            break
        if _RULE.search(line):
            line = _RULE.sub(lambda rule: " " * len(rule[0]), line)
            if not line.strip():
                lines.take()
        cells = _cells(line)
        found = list(_ROW.finditer(cells.types + "w" * ("T" in cells.types[-1:])))
        if not found or found[0].start():
            continue
        is_joined = sum("T" in row[1] for row in found) > 1
        for row in found if is_joined else found[:1]:
            span = range(*row.span(1))
            name = cells.text(span.stop, min(row.end(), len(cells.types)) if is_joined else len(cells.types))
            aligned = _by_position(columns, cells, span)
            matched = aligned or _by_elimination(columns, cells, span)
            if "T" not in row[1] and not aligned and (" " in name or (lines.untaken > 1 or lines.after_blank)):
                continue  # A sentence that starts with a number.
            if not matched or not name or _SIGNED.match(name):
                lines.skip_damaged(cells.text(span.start, min(row.end(), len(cells.types))))
                continue
            if is_joined and row is found[-1]:
                name = name_before_prose(name)
            if name.endswith("."):
                lines.warn("a name in <angle brackets> was stripped; the guess is marked with ?")
                name += "<module?>"
            frames.append(frame_of(name))
            rows.append({c.key: _value(cells, i) for i, c in zip(span, matched, strict=True) if c.key})
            lines.take()
    return Profile(FORMAT.name, Table(frames, columns_from(rows))) if rows else None


def _read_csv(lines: Lines, columns: list[_Column]) -> Profile | None:
    """`--format=csv` gives times in nanoseconds, and the function last, commas and all."""
    frames, rows = [], []
    for line in lines:
        if _HEADER.search(line):
            break
        *cells, name = line.strip().split(",", len(columns))
        costs = [(column, cell) for column, cell in zip(columns, cells, strict=False) if column.key]
        if len(cells) == len(columns) and all(_CSV_NUMBER.fullmatch(cell) for _, cell in costs):
            rows.append(
                {str(c.key): float(cell.rstrip("%")) / (1e9 if c.types == "T" else 1) for c, cell in costs}
            )
            frames.append(frame_of(name.strip('"')))
            lines.take()
        elif cells and cells[0].isdecimal():
            lines.skip_damaged(line)
    return Profile(FORMAT.name, Table(frames, columns_from(rows))) if rows else None


def _value(cells: Cells, index: int) -> float:
    return seconds(cells.cell(index)) if cells.types[index] == "T" else float(cells.cell(index).rstrip("%"))


FORMAT = TextFormat(
    "uftrace-report",
    [Anchor(re.compile(r"Function(?![^\s|])"), _HEADER, hints="F")],
    _read,
    is_table=True,
    owns_its_lines=True,
)
