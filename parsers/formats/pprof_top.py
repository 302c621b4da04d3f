"""`pprof -top`, `-text`, and `top` at pprof's prompt."""

import re
from typing import NamedTuple

from ...model.frames import Frame
from ...model.keys import total_key
from ...model.meta import Meta, with_total
from ...model.profile import Profile, Table, columns_from
from ...model.units import base_unit
from ..text.report import Anchor, Lines, TextFormat
from ..text.rows import unjoined

_AMOUNT = r"-?[0-9]{1,20}(?:\.[0-9]{1,9})?[a-zA-Zµμ*]{0,12}"
_PERCENT = r"-?\d[\d.e+-]{0,12}%"
_HEADER = re.compile(r"flat +flat% +sum% +cum +cum%")
_TYPE = re.compile(r"Type: (\w{1,40})(?!\S)")
_SHOWING = re.compile(rf"Showing nodes accounting for ({_AMOUNT}), {_PERCENT} of ({_AMOUNT}) total")
_OLD_SHOWING = re.compile(rf"({_AMOUNT}) of ({_AMOUNT}) total \( *{_PERCENT}\)")
_TOP = re.compile(r"Showing top \d+ nodes out of (\d{1,9})")
_CELLS = re.compile(rf"(?<!\S)({_AMOUNT}) {_PERCENT} {_PERCENT} ({_AMOUNT}) {_PERCENT} (?:\| )?")
_CUT_ROW = re.compile(rf"{_AMOUNT} {_PERCENT}(?: [^|]*)?")
_STARTS = re.compile(rf"{_CELLS.pattern}|{_HEADER.pattern}|\(pprof\)")
# With -addresses, an address comes first. With -lines or -filefunctions, the file comes last.
_NAME = re.compile(r"(?:[\da-f]{16} )?(.+?)(?: ([^ ()<>]+\.\w{1,5})(?::(\d{1,9}))?)?(?: \((?:partial-)?inline\))?")
_LINES_BEFORE_HEADER = 12


class _Amount(NamedTuple):
    value: float
    unit: str  # "seconds", "bytes", another unit as printed, or "" for a count or a bare zero
    rounding: float


def _amount(text: str) -> _Amount:
    digits = len(text) - len(text.lstrip("-.0123456789"))
    unit, scale = base_unit(text[digits:])
    return _Amount(float(text[:digits]) * scale, unit, 0.005 * scale if unit else 0.0)


def _frame(text: str) -> Frame:
    parts = _NAME.fullmatch(text) if len(text) < 2000 else None
    if not parts:
        return Frame(text)
    return Frame(parts[1], parts[2], int(parts[3]) if parts[3] else None)


def _read(lines: Lines) -> Profile | None:
    meta: Meta = {}
    sample_type, in_table = "", False
    stated: list[_Amount] = []  # the cost that is listed, and the total
    frames, costs = [], []
    for line in unjoined(lines, _HEADER, _STARTS):
        showing = _SHOWING.search(line) or _OLD_SHOWING.match(line)
        if in_table:
            if showing or _HEADER.search(line) or line.startswith("(pprof)") or _TYPE.match(line):
                break
            if cells := _CELLS.match(line):
                frames.append(_frame(line[cells.end() :]))
                costs.append((_amount(cells[1]), _amount(cells[2])))
                lines.take()
            elif _CUT_ROW.fullmatch(line):
                lines.skip_damaged(line)
            elif "% | " in line:  # With -tree or -peek, a row's callers and callees stand around it.
                lines.pass_over()
            continue
        if typed := _TYPE.search(line):
            if sample_type:
                return None
            sample_type = typed[1]
        if showing:
            stated = [_amount(text) for text in showing.groups()]
        if top := _TOP.search(line):
            meta["functions"] = int(top[1])
        in_table = bool(_HEADER.search(line))
        if typed or showing or top or in_table:
            lines.take()
        elif lines.untaken > _LINES_BEFORE_HEADER:
            return None
        else:
            lines.pass_over()
    if not costs:
        return None
    unit = next((amount.unit for pair in costs for amount in pair if amount.unit), sample_type or "samples")
    key = "self_memory" if unit == "bytes" else "self"
    meta["units"] = {key: unit}
    if sample_type:
        meta["names"] = {key: sample_type}
    if any(frame.line for frame in frames):
        meta["running_lines"] = True
    if stated:
        meta = with_total(meta, key, stated[1].value)
        own = [flat for flat, _ in costs]
        slack = sum(amount.rounding for amount in [*own, stated[0]]) + 1e-9 * abs(stated[0].value)
        if abs(sum(amount.value for amount in own) - stated[0].value) > slack:
            lines.warn("the rows do not add up to the cost that the report says it shows; some may be lost")
    rows = [{key: flat.value, total_key(key): cumulative.value} for flat, cumulative in costs]
    return Profile(FORMAT.name, Table(frames, columns_from(rows)), meta=meta)


FORMAT = TextFormat(
    "pprof-top",
    [
        Anchor(_TYPE, is_header=False),
        Anchor(_SHOWING, is_header=False),
        Anchor(re.compile(r" total \("), _OLD_SHOWING, is_header=False),
        Anchor(_HEADER),
    ],
    _read,
    owns_its_lines=True,
)
