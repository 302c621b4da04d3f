"""The printed statistics of a tracemalloc snapshot, or of its comparison with an earlier one."""

import math
import re

from ...model.frames import Frame
from ...model.meta import Meta
from ...model.profile import Profile, Table, columns_from
from ...model.units import base_unit
from ..text.report import Anchor, Lines, TextFormat
from ..text.rows import unjoined

_SIZE = r"[-+]?\d{1,15}(?:\.\d)? (?:[KMGT]i)?B"
# Only a whole path can be told from a log's prefix if it has spaces.
_PLACE = r"(?<!\S)(?:<[^<>]{1,200}>|(?:[A-Za-z]:)?[/\\][^:]{1,1000}|\S{1,300}):\d{1,9}"
_COUNT = r"count=(\d{1,15})(?: \([-+]\d{1,15}\))?"
_FIGURES = rf": size=({_SIZE})(?: \(({_SIZE})\))?, {_COUNT}(?:, average={_SIZE})?"
_ROW = re.compile(rf"(.{{1,2000}}?):(\d{{1,9}}){_FIGURES}(?!\S)")
_PROBE = re.compile(r": size=\d")
_START = re.compile(rf"{_PLACE}: size=\d")
_ROW_END = re.compile(r"(?<=[B)] )(?=[^\s(])")
_SEVERAL = re.compile(r": size=.{1,2200}: size=")


def _bytes(text: str) -> float:
    number, unit = text.split()
    return round(float(number) * base_unit(unit)[1])


def _read(lines: Lines) -> Profile | None:
    rows: dict[Frame, dict[str, float]] = {}
    last_rank = math.inf
    for line in unjoined(lines, _SEVERAL, _ROW_END):
        if row := _ROW.match(line):
            file, number, size, growth, count = row.groups()
            name = re.split(r"[/\\]", file)[-1]
            frame = Frame(name, file, int(number) or None)
            rank = abs(_bytes(growth or size))  # Rows are sorted by it, so a larger one starts the next list.
            if frame in rows or rank > last_rank:
                break
            last_rank = rank
            rows[frame] = {"self_memory": _bytes(size), "self_count": int(count)}
            if growth:
                rows[frame]["self_grown_memory"] = _bytes(growth)
            lines.take()
        elif _PROBE.search(line):
            lines.skip_damaged(line)
    if not rows:
        return None
    meta: Meta = {"running_lines": True, "units": {"self_count": "blocks"}}
    meta["note"] = "shares are of the printed lines, not of all memory"
    return Profile(FORMAT.name, Table(list(rows), columns_from(list(rows.values()))), meta=meta)


FORMAT = TextFormat("tracemalloc-text", [Anchor(_PROBE, _START, is_header=False, hints="=")], _read)
