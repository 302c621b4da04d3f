"""`pprof -top`, `-text`, `-tree` and `-peek`, and the same commands at pprof's prompt."""

import math
import re
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ...model.frames import Frame
from ...model.keys import total_key
from ...model.meta import Meta, stated_total, with_total
from ...model.profile import Edges, Profile, Table, columns_from, values_at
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
_CELLS = re.compile(rf"(?<!\S)({_AMOUNT}) ({_PERCENT}) {_PERCENT} ({_AMOUNT}) ({_PERCENT}) (\| )?")
# With -tree or -peek, a row has its callers above it and its callees below, between two rules.
_NEIGHBOUR = re.compile(rf"(?<!\S)({_AMOUNT}) {_PERCENT} \| ")
_RULE = re.compile(r"(?<!\S)-{10,200}[+|]-{5}")
_CUT_ROW = re.compile(rf"{_AMOUNT} {_PERCENT}(?: [^|]*)?")
_STARTS = re.compile(rf"{_CELLS.pattern}|{_NEIGHBOUR.pattern}|{_RULE.pattern}|{_HEADER.pattern}|\(pprof\)")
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


@dataclass
class _Listing:
    """The rows, and the measured calls between them."""

    rows: list[tuple[Frame, dict[str, float]]] = field(default_factory=list)
    calls: dict[tuple[Frame, Frame], dict[str, float]] = field(default_factory=dict)

    def profile(self, meta: Meta, warnings: list[str]) -> Profile:
        listed = {frame for frame, _ in self.rows}
        others = dict.fromkeys(frame for ends in self.calls for frame in ends if frame not in listed)
        rows = [*self.rows, *((frame, {}) for frame in others)]
        row_of = {frame: row for row, (frame, _) in enumerate(rows)}
        ends = np.array([[row_of[frame] for frame in pair] for pair in self.calls], np.int32).reshape(-1, 2)
        edges = Edges(ends[:, 0], ends[:, 1], columns_from(list(self.calls.values()))) if self.calls else None
        table = Table([frame for frame, _ in rows], columns_from([values for _, values in rows]))
        return Profile(FORMAT.name, table, edges=edges, meta=meta, warnings=warnings)


def _percent(text: str) -> float:
    try:
        return abs(float(text[:-1]))
    except ValueError:
        return 0.0


def _read(lines: Lines) -> Profile | None:
    meta: Meta = {}
    sample_type, in_table = "", False
    stated: list[_Amount] = []  # the cost that is listed, and the total
    frames, costs = [], []
    largest = 0.0, 0.0  # a share, and its cost
    calls: dict[tuple[Frame, Frame], float] = {}
    callers: list[tuple[Frame, float]] = []
    subject: Frame | None = None  # the row since the last rule
    has_context = False
    for line in unjoined(lines, _HEADER, _STARTS):
        showing = _SHOWING.search(line) or _OLD_SHOWING.match(line)
        if in_table:
            if showing or _HEADER.search(line) or line.startswith("(pprof)") or _TYPE.match(line):
                break
            if cells := _CELLS.match(line):
                frames.append(_frame(line[cells.end() :]))
                costs.append((_amount(cells[1]), _amount(cells[3])))
                largest = max(largest, (_percent(cells[4]), abs(costs[-1][1].value)))
                subject, has_context = frames[-1], has_context or bool(cells[5])
                calls |= {(caller, subject): cost for caller, cost in callers}
                callers = []
                lines.take()
            elif neighbour := _NEIGHBOUR.match(line):
                other, cost = _frame(line[neighbour.end() :]), _amount(neighbour[1]).value
                if subject:
                    calls[subject, other] = cost
                else:
                    callers.append((other, cost))
                lines.take()
            elif _RULE.match(line):
                subject, callers = None, []
            elif _CUT_ROW.fullmatch(line):
                lines.skip_damaged(line)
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
    own = [flat for flat, _ in costs]
    if stated:
        meta = with_total(meta, key, stated[1].value)
    elif largest[0]:  # The largest share is rounded least.
        meta = with_total(meta, key, max(100 * largest[1] / largest[0], sum(amount.value for amount in own)))
    # -peek states the cost of all rows, and lists only those that match.
    if stated and not has_context:
        slack = sum(amount.rounding for amount in [*own, stated[0]]) + 1e-9 * abs(stated[0].value)
        if abs(sum(amount.value for amount in own) - stated[0].value) > slack:
            lines.warn("the rows do not add up to the cost that the report says it shows; some may be lost")
    rows = [{key: flat.value, total_key(key): cumulative.value} for flat, cumulative in costs]
    edges = {ends: {total_key(key): cost} for ends, cost in calls.items()}
    return _Listing(list(zip(frames, rows, strict=True)), edges).profile(meta, [])


def _join(first: Profile, second: Profile) -> Profile | None:
    """A session lists one profile many times. Only its start names the type, and all its lists agree."""
    (key,) = first.meta["units"]
    whole, other = stated_total(first.meta, key), stated_total(second.meta, key)
    if "names" in second.meta or not whole or not other or not math.isclose(whole, other):
        return None
    if any(first.meta.get(fact) != second.meta.get(fact) for fact in ("rank", "step", "running_lines")):
        return None
    rows: dict[Frame, dict[str, float]] = {}
    listing = _Listing()
    for each in (first, second):
        for frame, values in each.rows:
            if values and not _agree(rows.setdefault(frame, values), values):
                return None
        if edges := each.edges:
            for edge, (caller, callee) in enumerate(
                zip(edges.caller.tolist(), edges.callee.tolist(), strict=True)
            ):
                listing.calls[each.rows.frames[caller], each.rows.frames[callee]] = values_at(edges.values, edge)
    listing.rows += rows.items()
    return listing.profile(second.meta | first.meta, first.warnings + second.warnings)


def _agree(one: dict[str, float], other: dict[str, float]) -> bool:
    """Each list chooses its own unit, and so rounds in its own way."""
    return all(math.isclose(value, other[key], rel_tol=0.005) for key, value in one.items())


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
    join=_join,
)
