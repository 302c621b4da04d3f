"""The table of Python 3.15's sampling profiler. A row is a line of code, and its counts are samples, not calls."""

import re

import numpy as np

from ...model.frames import Frame
from ...model.meta import Meta, with_total
from ...model.profile import Profile, Table, columns_from
from ...model.units import base_unit
from ..text.report import Anchor, Lines, TextFormat
from ..text.rows import unjoined
from .pstats.dump import recounted

_HEADER = re.compile(r"nsamples +sample% +tottime \((\S{1,9})\) +cumul% +cumtime \((\S{1,9})\)")
_NUMBER = r"(\d{1,12}\.\d{1,6})"
_CELLS = re.compile(rf"(?<!\S)(\d{{1,15}})/(\d{{1,15}}) {_NUMBER} {_NUMBER} {_NUMBER} {_NUMBER} ")
_PLACE = re.compile(r"(.{0,2000}?):(-?\d{1,9})\((.+)\)")
_CUT_ROW = re.compile(r"\d+/\d+ \d+\.\d")
_STARTS = re.compile(_CELLS.pattern + "|Legend:")


def _frame(place: re.Match[str]) -> Frame:
    file, line, name = place[1], int(place[2]), place[3]
    return Frame(name, None if file == "~" else file, line if line > 0 else None)


def _read(lines: Lines) -> Profile | None:
    scales: list[float] = []
    frames, rows, percents = [], [], []
    for line in unjoined(lines, _HEADER, _STARTS):
        if header := _HEADER.search(line):
            if scales:
                break
            # A code page can turn the first letter of μs into anything.
            scales = [base_unit(unit if unit in ("s", "ms") else "us")[1] for unit in header.groups()]
            lines.take()
        elif not scales or line.startswith("Legend:"):
            break
        elif (cells := _CELLS.match(line)) and (place := _PLACE.fullmatch(line, cells.end())):
            direct, cumulative, _, own, percent, total = map(float, cells.groups())
            frames.append(_frame(place))
            times = {"self": own * scales[0], "total": total * scales[1]}
            rows.append({**times, "self_samples": direct, "total_samples": cumulative})
            percents.append(percent)
            lines.take()
        elif _CUT_ROW.match(line):
            lines.skip_damaged(line)
    if not rows:
        return None
    meta: Meta = {"running_lines": True, "units": {"self_samples": "samples"}}
    # The list is cut, by default. The row with the largest share tells the whole most exactly.
    percent, largest = max(zip(percents, rows, strict=True), key=lambda each: (each[0], each[1]["total"]))
    if percent:

        def whole(own_key: str, total_key: str) -> float:
            return max(100 * largest[total_key] / percent, sum(row[own_key] for row in rows))

        meta["self_total"] = whole("self", "total")
        meta = with_total(meta, "self_samples", round(whole("self_samples", "total_samples")))
    values = columns_from(rows)
    is_over = np.array(percents) > 100
    values["total"][is_over] = values["total_samples"][is_over] = np.nan
    return Profile(FORMAT.name, Table(frames, values), meta=meta, warnings=recounted(int(is_over.sum())))


FORMAT = TextFormat("sampling-text", [Anchor(_HEADER)], _read, has_footer=True, owns_its_lines=True)
