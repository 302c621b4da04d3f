"""The summaries of `nsys stats`, in columns, a ruled table or CSV. The tables of one run are one profile."""

import re
from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...model.frames import DEVICE, Frame
from ...model.meta import stated_total, with_total
from ...model.profile import Profile, Table, columns_from
from ...model.units import base_unit
from ..text.cells import labels
from ..text.report import Anchor, Lines, TextFormat
from ..text.rows import cut_totals, unjoined

_GAP = r"[ ,|]{1,200}"
_COUNTS = "Num Calls|Calls|Instances|Count|Operations"
_HEADER = re.compile(rf"Time ?\(%\){_GAP}Total Time(?: \(\S{{1,4}}\))?{_GAP}(?:{_COUNTS})(?![^ ,|])")
_LABEL = re.compile(
    rf"[ ,|]*(Time ?\(%\)|Total Time|{_COUNTS}|Average|Avg|Med|Min(?:imum)?|Max(?:imum)?|StdDev"
    r"|GridXYZ|BlockXYZ|Category|Style|Source|Name|Operation|Range)(?: \((\S{1,4})\))?(?![^ ,|])"
)
_STATISTICS = {"Tot": "", "Ave": "_avg", "Avg": "_avg", "Min": "_min", "Max": "_max", "Std": "_std"}
_WORD_COLUMNS = ("Category", "Style", "Source")
_QUOTED = re.compile(r'"((?:[^"]|"")*)')
_RULE = re.compile(r"[+|: ]*---[-+|: ]*")
_SIZE_HEADER = re.compile(rf"(?<!\S)Total(?: \(\w{{1,3}}\))?{_GAP}(?:Count|Operations){_GAP}A")
_TITLE = re.compile(r"(?<!\S)(?:\*\* |\[\d+/\d+\] |(?:Processing|Running) \[|Generating |SKIPPED:)")
_STARTS = re.compile(
    rf"(?<!\S)\d{{1,3}}[.,]\d(?:[ ,|]+\d[\d,.]*){{2,30}}|(?<!\S)-{{3,}}[- ]*"
    rf"|{_TITLE.pattern}|{_SIZE_HEADER.pattern}"
)
_CUT_ROW = re.compile(r"\d{1,3}[.,]\d[ ,|]+\d[\d,.]*(?:[ ,|]+\d|$)")


class _Layout(NamedTuple):
    """One table's columns. The last of `labels` holds the name."""

    labels: tuple[str, ...]
    scales: tuple[float, ...]
    cells: re.Pattern[str]
    is_csv: bool
    next_cell: str  # what ends the name, where someone added columns after it

    def key(self, category: str) -> str:
        """Kernels and copies ran on the device, and a range includes all that ran inside it."""
        if category:
            return "self" if category.endswith("API") else "self_device"
        if self.labels[-1] == "Range":
            return "total"
        is_mpi = "Source" in self.labels
        return "self" if is_mpi or self.labels[2].endswith("Calls") else "self_device"


def _layout(line: str, start: int) -> _Layout | None:
    found, end = labels(_LABEL, line, start)
    names = tuple(label[1] for label in found)
    if len(names) < 4 or names[-1] not in ("Name", "Operation", "Range"):
        return None
    is_csv = "," in found[1][0]
    number, gap = (r"\d[\d.]{0,30}", ",") if is_csv else (r"\d[\d,.]{0,30}", r" (?:\| )?")
    patterns = {
        "GridXYZ": r" ?\d+ \d+ \d+",
        "BlockXYZ": r" ?\d+ \d+ \d+",
        **dict.fromkeys(_WORD_COLUMNS, r"[\w-]+"),
    }
    cells = "".join(f"({patterns.get(name, number)}){gap}" for name in names[:-1])
    # Old versions give the unit in a title, and it is always nanoseconds.
    scales = tuple(base_unit(label[2] or "ns")[1] for label in found)
    next_cell = next((mark for mark in (",", " | ") if line.startswith(mark, end)), "")
    return _Layout(names, scales, re.compile(cells), is_csv, next_cell)


def _number(text: str, has_decimal_comma: bool) -> float:
    return float(text.replace(".", "").replace(",", ".") if has_decimal_comma else text.replace(",", ""))


def _row(layout: _Layout, cells: re.Match[str]) -> tuple[Frame, dict[str, float], float]:
    """A row's frame, its values with its cost first, and its share."""
    by_label = dict(zip(layout.labels, cells.groups(), strict=False))
    key, has_decimal_comma = layout.key(by_label.get("Category", "")), "," in cells[1]
    name = cells.string[cells.end() :]
    if layout.is_csv and (quoted := _QUOTED.match(name)):
        name = quoted[1].replace('""', '"')
    elif layout.next_cell:
        name = name.partition(layout.next_cell)[0]
    values = {
        key + _STATISTICS[label[:3]]: _number(text, has_decimal_comma) * scale
        for label, text, scale in zip(layout.labels, cells.groups(), layout.scales, strict=False)
        if label[:3] in _STATISTICS
    }
    values["calls"] = _number(cells[3], has_decimal_comma)
    # A table that mixes categories gives shares of their sum, which says nothing of either.
    percent = 100.0 if "Category" in by_label else _number(cells[1], has_decimal_comma)
    return Frame(name, kind=DEVICE if key == "self_device" else ""), values, percent


def _read(lines: Lines) -> Profile | None:
    """One table."""
    layout: _Layout | None = None
    has_ended = has_sizes = False
    frames: list[Frame] = []
    rows: list[dict[str, float]] = []
    shares: defaultdict[str, list[tuple[float, float]]] = defaultdict(list)
    for line in unjoined(lines, _HEADER, _STARTS):
        line = line.strip("| ")
        if header := _HEADER.search(line):
            if layout or not (layout := _layout(line, header.start())):
                break
            lines.take()
        elif not layout:
            break
        elif rows and (_SIZE_HEADER.match(line) or _TITLE.match(line)):
            has_ended, has_sizes = True, bool(_SIZE_HEADER.match(line))
        elif _RULE.fullmatch(line):
            if rows and " " in line:  # A rule under the header of another table.
                has_ended = True
                if not has_sizes:
                    lines.warn("a table that is not a summary of time was not read")
                has_sizes = False
        elif not has_ended and (cells := layout.cells.match(line)):
            try:
                frame, values, percent = _row(layout, cells)
            except ValueError:
                lines.skip_damaged(line)
                continue
            frames.append(frame)
            rows.append(values)
            key, cost = next(iter(values.items()))
            shares[key].append((cost, percent))
            lines.take()
        elif not has_ended and _CUT_ROW.match(line):
            lines.skip_damaged(line)
    return Profile(FORMAT.name, Table(frames, columns_from(rows)), meta=cut_totals(shares)) if rows else None


def _subjects(profile: Profile) -> set[str]:
    """What the tables are about. Their titles differ between versions, and CSV has none."""

    def subject(frame: Frame, values: dict[str, float]) -> str:
        if frame.kind == DEVICE:
            return "copies" if frame.name.startswith("[CUDA ") else "kernels"
        if "self" not in values:
            return "ranges"
        if frame.name.startswith("MPI_"):
            return "MPI calls"
        return "CUDA calls" if frame.name.startswith("cu") else "system calls"

    return {subject(*row) for row in profile.rows}


def _join(first: Profile, second: Profile) -> Profile | None:
    """A table about what an earlier one was about starts the next run."""
    if _subjects(first) & _subjects(second) or first.meta.get("rank") != second.meta.get("rank"):
        return None
    meta = second.meta | first.meta
    for key in ("self", "self_device"):
        if stated_total(meta, key):
            totals = (stated_total(each.meta, key) or np.nansum(each.rows.column(key)) for each in (first, second))
            meta = with_total(meta, key, float(sum(totals)))
    rows = Table(
        [*first.rows.frames, *second.rows.frames], columns_from([v for _, v in (*first.rows, *second.rows)])
    )
    joined = replace(first, rows=rows, meta=meta, warnings=first.warnings + second.warnings)
    if "system calls" in _subjects(joined):
        meta["note"] = "system calls are summed over all threads, and can lie inside CUDA calls"
    return joined


FORMAT = TextFormat(
    "nsys-stats",
    [Anchor(re.compile("Total Time"), _HEADER)],
    _read,
    indentation=" |",
    owns_its_lines=True,
    join=_join,
)
