"""line_profiler's .lprof file: a pickled `LineStats`, read as plain data. It has no source text."""

import msgspec

from ...model.errors import ProfileError
from ...model.frames import Frame
from ...model.meta import Meta
from ...model.profile import Profile, Table, columns_from
from ..streams.pickles import read_pickle
from ..streams.stream import Stream

_CLASSES = [
    f"{module}.LineStats"
    for module in ("line_profiler.line_profiler", "line_profiler._line_profiler", "_line_profiler")
]
_DAMAGED = "the line_profiler dump is damaged: it does not hold lines and their times"


class _Stats(msgspec.Struct):
    # By file, first line and name: each line's number, hits and ticks.
    timings: dict[tuple[str, int, str], list[tuple[int, float, float]]]
    unit: float


def read(stream: Stream) -> list[Profile]:
    data = stream.whole()
    dump = read_pickle(data, _CLASSES, stream.put_back)
    try:
        if sum(map(len, dump.state["timings"].values())) > len(data):  # One list, referred to over and over.
            raise ProfileError(_DAMAGED)
        stats = msgspec.convert(dump.state, _Stats)
    except (AttributeError, LookupError, TypeError, msgspec.ValidationError):
        raise ProfileError(_DAMAGED) from None
    frames, rows, totals = [], [], []
    for (file, _, name), lines in stats.timings.items():
        if whole := sum(ticks for _, _, ticks in lines):
            totals.append(whole * stats.unit)
        for line, hits, ticks in lines:
            frames.append(Frame(name, file, line))
            rows.append({"total": ticks * stats.unit, "calls": hits})
            if hits and whole:
                rows[-1] |= {"total_avg": ticks * stats.unit / hits, "function_percent": 100 * ticks / whole}
    if not rows:
        raise ProfileError(
            "no line ran under line_profiler; mark functions with @profile, or use `kernprof -lp FILE`"
        )
    meta: Meta = {"running_lines": True}
    if len(totals) == 1:  # One function may call another, so several have no total together.
        meta["self_total"] = totals[0]
    return [Profile("line-profiler-dump", Table(frames, columns_from(rows)), meta=meta)]
