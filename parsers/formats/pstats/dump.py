"""The .prof file of cProfile, profile and their like: a marshalled dict of functions and their callers."""

import math
import re
from typing import Any

import numpy as np

from ....model.errors import ProfileError
from ....model.frames import Frame, Interned
from ....model.meta import Meta
from ....model.profile import Edges, Profile, Table, columns_from
from ...streams.stream import Stream
from .unmarshal import Pairs, unmarshal

# A dict, whose first key is a tuple of three, or the sampler's mark.
_START = re.compile(rb"[{\xfb](?:[)\xa9]\x03|[(\xa8]\x03\0\0\0|[)\xa9]\x01..__sampled__|0\Z)")
_SAMPLED = ("__sampled__",)  # the key that marks a dump of Python's sampling profiler
_DAMAGED = "the cProfile dump is damaged: it does not hold functions and their times"


def detect(head: bytes) -> bool:
    return bool(_START.match(head))


def _frame(key: Any) -> Frame:
    if not isinstance(key, tuple) or list(map(type, key)) != [str, int, str]:
        raise ProfileError(_DAMAGED)
    return function_frame(*key)


def function_frame(file: str, line: int, name: str) -> Frame:
    if file == "~" and line == 0:  # Spelled as pstats prints it, so that a dump and its text agree.
        return Frame(f"{{{name[1:-1]}}}" if name[:1] + name[-1:] == "<>" else name)
    return Frame(name, file or None, line)


def _numbers(keys: tuple[str, ...], numbers: Any) -> dict[str, float]:
    if not isinstance(numbers, tuple) or len(numbers) != len(keys):
        raise ProfileError(_DAMAGED)
    if not all(isinstance(number, (int, float)) and abs(number) < 1e30 for number in numbers):
        raise ProfileError(_DAMAGED)
    # pyinstrument writes -1 for the counts that it does not know.
    return {key: float(n) for key, n in zip(keys, numbers, strict=True) if n >= 0 or not key.endswith("calls")}


def ordered_counts(values: dict[str, float]) -> dict[str, float]:
    """yappi writes all calls where cProfile has the primitive ones, which can never be the larger number."""
    if values.get("primitive_calls", 0) > values.get("calls", math.inf):
        return values | {"calls": values["primitive_calls"], "primitive_calls": values["calls"]}
    return values


def averages(values: dict[str, float]) -> dict[str, float]:
    counts = {"self": values.get("calls", 0), "total": values.get("primitive_calls", 0)}
    return {f"{scope}_avg": values[scope] / count for scope, count in counts.items() if count >= 1}


def recounted(lines: int) -> list[str]:
    """The warning for totals over the whole run, which early builds of Python's sampler give."""
    warning = (
        f"The sampler counted a recursive line at each level. Totals above the whole run are blank: {lines:,}."
        " Those of other recursive lines are too high; self times are right."
    )
    return [warning] if lines else []


def read(stream: Stream) -> list[Profile]:
    data = stream.whole()
    entries, end = unmarshal(data)
    stream.put_back(data[end:])
    if not isinstance(entries, Pairs):
        raise ProfileError(_DAMAGED)
    stats = [(key, entry) for key, entry in entries if key != _SAMPLED]
    is_sampled = len(stats) < len(entries)
    if not stats:
        raise ProfileError("the cProfile dump is empty")
    frames: Interned[Frame] = Interned()
    rows: dict[int, dict[str, float]] = {}
    for key, entry in stats:
        if not isinstance(entry, tuple) or len(entry) != 5 or not isinstance(entry[4], Pairs):
            raise ProfileError(_DAMAGED)
        row = _numbers(("primitive_calls", "calls", "self", "total"), entry[:4])
        row = row if is_sampled else ordered_counts(row)
        rows[frames[_frame(key)]] = row | averages(row)
    if sum(len(entry[4]) for _, entry in stats) > end:  # One table of callers, referred to over and over.
        raise ProfileError(_DAMAGED)
    ends, edges = [], []
    for key, entry in stats:
        for caller, cost in entry[4]:
            ends.append((frames[_frame(caller)], frames[_frame(key)]))
            # The two counts come in the opposite order here. The pure-Python profiler has only one.
            timed = isinstance(cost, tuple)
            keys = ("calls", "primitive_calls", "self", "total") if timed else ("calls",)
            edges.append(_numbers(keys, cost if timed else (cost,)))
    values = columns_from([rows.get(row, {}) for row in range(len(frames))])
    callers, callees = np.array(ends, np.int32).reshape(-1, 2).T
    meta: Meta = {"self_total": float(np.nansum(values["self"]))}
    graph = Edges(callers, callees, columns_from(edges))
    warnings = []
    if is_sampled:
        # The counts are samples: in the function itself, anywhere under it, and from each caller.
        samples = float(np.nansum(values.get("primitive_calls", 0)))
        meta |= Meta(samples=int(samples), running_lines=True)
        interval = float(np.nansum(values["self"])) / max(samples, 1)
        is_over = values["total"] > 1.001 * np.nansum(values["self"])
        warnings = recounted(int(is_over.sum()))
        values = {"self": values["self"], "total": np.where(is_over, np.nan, values["total"])}
        graph = Edges(
            callers, callees, {"total": graph.values.get("calls", np.full(len(ends), np.nan)) * interval}
        )
    elif "calls" in values:
        meta["calls"] = int(np.nansum(values["calls"]))
    table = Table(list(frames), values)
    return [Profile("pstats", table, edges=graph if ends else None, meta=meta, warnings=warnings)]
