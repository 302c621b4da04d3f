"""The callgrind format: valgrind's tools, yappi, pyprof2calltree, pprofile, Xdebug and pprof."""

import re
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from ...model import limits
from ...model.arrays import Columns, Floats, Ints, Mask, add_up
from ...model.errors import ProfileError
from ...model.frames import Frame, Interned
from ...model.keys import total_key
from ...model.meta import Meta, with_total
from ...model.profile import Edges, Profile, Table
from ...model.units import base_unit
from ..streams.stream import Stream
from ..text.filler import Skipped, checked_lines

_MOST_EVENTS = 64
_POSITION_STARTS = frozenset("0123456789+-*")
_ENTRY = re.compile(r"(\w{1,12}) ?([=:])\s*(.*)")
_COMPRESSED = re.compile(r"\((\d{1,12})\)(?: (.*))?$")
_NAME_KINDS = {"ob": "object", "cob": "object", "fn": "function", "cfn": "function", "jfn": "function"}
_NAME_KINDS |= dict.fromkeys(("fl", "fi", "fe", "cfl", "cfi", "jfi"), "file")
_RECURSIVE = re.compile(r"'\d+$")  # valgrind keeps a function's calls of itself apart, as `name'2`
_PLACED = re.compile(r"(\S+) (\S.*):(\d{1,9})")
_UNIT_IN_NAME = re.compile(r"\((\d*)(\w+)\)$")
_EVENT_NAMES = {"Ir": "instructions", "Dr": "data reads", "Dw": "data writes", "Ticks": "ticks"}

_Function = tuple[str, str]  # its file and its name


class _Dump:
    """One profile's lines, summed by function and by pair of functions."""

    def __init__(self) -> None:
        self.header: dict[str, str] = {}
        self.events: list[str] = []
        self.functions: Interned[_Function] = Interned()
        self.own: dict[int, list[float]] = {}
        self.first_lines: dict[int, int] = {}
        self.calls: dict[tuple[int, int], list[float]] = {}  # the costs, then the count
        self.skipped = Skipped()
        self._names: dict[tuple[str, str], str] = {}
        self._current = dict.fromkeys(("object", "file"), "")
        self._callee: dict[str, str] = {}
        self._positions = ["line"]
        self._function: int | None = None
        self._call: list[float] | None = None  # what the next line of costs belongs to, if not the function

    def add(self, line: str, number: int) -> None:
        try:
            if line[0] in _POSITION_STARTS:
                self._add_costs(line.split(maxsplit=2 * _MOST_EVENTS))
            elif entry := _ENTRY.fullmatch(line):
                (self._add_header if entry[2] == ":" else self._add_name)(entry[1], entry[3])
            elif line[0] not in "#=":
                raise ValueError
        except (ValueError, LookupError, OverflowError):
            self.skipped.add(number)

    def _add_costs(self, cells: list[str]) -> None:
        sums, self._call = self._call, None
        if self._function is None or len(cells) > len(self._positions) + len(self.events):
            raise ValueError
        costs = [float(cell) for cell in cells[len(self._positions) :]]
        if sums is None and (sums := self.own.get(self._function)) is None:
            sums = self.own[self._function] = [0.0] * len(self.events)
            # A function's first position is absolute.
            line = dict(zip(self._positions, cells, strict=False)).get("line", "")
            self.first_lines[self._function] = int(line) if line.isdecimal() and len(line) < 10 else 0
        for index, cost in enumerate(costs):  # Zeros at the end are left out.
            sums[index] += cost

    def _add_header(self, key: str, value: str) -> None:
        if key == "positions":
            self._positions = value.split()
        elif key == "events":
            if self.events not in ([], value.split()) or not 0 < len(value.split()) <= _MOST_EVENTS:
                raise ProfileError("the callgrind file is damaged: its events are not one short list")
            self.events = value.split()
        elif key in ("summary", "totals"):  # Each part has its own.
            value = str(float(self.header.get(key, 0)) + float(value.split()[0]))
        self.header[key] = value

    def _add_name(self, key: str, value: str) -> None:
        if key == "calls":
            self._call = [0.0] * len(self.events)  # If this line is damaged, its costs are still no one's own.
            callee = self._place(self._current | self._callee), self._callee["function"]
            if self._function is None:
                raise ValueError
            ends = self._function, self.functions[callee]
            self._call = self.calls.setdefault(ends, [0.0] * (len(self.events) + 1))
            self._call[-1] += float(value.split()[0])
            self._callee = {"function": callee[1]}
        elif key not in ("jump", "jcnd"):
            kind = _NAME_KINDS[key]
            name = self._expand(kind, value)
            if key == "fn":
                if not self.events:
                    raise ProfileError("the callgrind file is damaged: a function comes before its list of events")
                self._function, self._callee = self.functions[self._place(self._current), name], {}
            elif key.startswith("c"):
                self._callee[kind] = name
            elif not key.startswith("j"):
                self._current[kind] = name

    def _expand(self, kind: str, value: str) -> str:
        """`(7) name` gives a name its number, and `(7)` stands for it from then on."""
        if not (compressed := _COMPRESSED.match(value)):
            return value
        if compressed[2] is not None:
            self._names[kind, compressed[1]] = compressed[2]
        return self._names.get((kind, compressed[1]), value)

    @staticmethod
    def _place(names: dict[str, str]) -> str:
        """Code without debug information is known by its library."""
        file = names.get("file", "")
        return names.get("object", "") if file in ("", "???") else file


def _dumps(stream: Stream) -> Iterator[_Dump]:
    dump, count = _Dump(), 1
    for number, data in enumerate(checked_lines(map(bytes.splitlines, stream.line_blocks())), 1):
        if line := data.decode(errors="replace").strip():
            if dump.own and line.startswith(("# callgrind format", "version:")):
                yield dump
                dump = _Dump()
                limits.check(count := count + 1, limits.DOCUMENTS, "files joined or packed into one")
            dump.add(line, number)
    yield dump


def _unit(event: str, creator: str) -> tuple[str, float]:
    if (event == "Ticks" and creator == "yappi") or (event == "Time" and creator.startswith("xdebug")):
        return base_unit("us")
    spelled = _UNIT_IN_NAME.search(event)  # as in Time_(10ns) or cpu(ms)
    unit, scale = base_unit(spelled[2] if spelled else event)
    if unit in ("seconds", "bytes"):
        return unit, scale * float(spelled[1] or 1) if spelled else scale
    return _EVENT_NAMES.get(event, event), 1.0


def _frame(file: str, name: str, line: int) -> Frame:
    name = _RECURSIVE.sub("", name)
    if len(name) < 2000 and (placed := _PLACED.fullmatch(name)):  # as Python's profilers write it
        return Frame(placed[1], file or placed[2], int(placed[3]) or None)
    return Frame(name, None if file in ("", "~", "???") else file, line or None)


def _rows_of(dump: _Dump) -> tuple[list[Frame], Ints]:
    """The distinct functions, and the row of each of the dump's."""
    defined: defaultdict[str, set[str]] = defaultdict(set)
    lines: dict[_Function, int] = {}
    for (file, name), number in dump.functions.items():
        if number in dump.own:
            defined[name].add(file)
            if not _RECURSIVE.search(name):
                lines[file, name] = dump.first_lines[number]
    frames: Interned[Frame] = Interned()
    rows = []
    for file, name in dump.functions:
        if len(defined[name]) == 1:  # Some writers leave out a callee's file.
            (file,) = defined[name]
        rows.append(frames[_frame(file, name, lines.get((file, _RECURSIVE.sub("", name)), 0))])
    return list(frames), np.array(rows, np.int32)


class _Graph:
    """A dump's costs as arrays. A function's total is its own cost and that of its calls, with recursion once."""

    def __init__(self, dump: _Dump) -> None:
        self.frames, self.row = _rows_of(dump)
        self.is_outer: Mask = np.array([not _RECURSIVE.search(name) for _, name in dump.functions], bool)
        self.own = np.zeros((len(self.row), len(dump.events)))
        self.own[list(dump.own)] = list(dump.own.values())
        self.costs = np.array(list(dump.calls.values())).reshape(len(dump.calls), len(dump.events) + 1)
        self.caller, self.callee = np.array(list(dump.calls), np.int32).reshape(-1, 2).T
        self.is_loop = self.row[self.caller] == self.row[self.callee]
        self.is_recursive = self.is_loop | ~self.is_outer[self.callee]
        pairs = self.row[self.caller].astype(np.int64) * len(self.frames) + self.row[self.callee]
        self.pairs, self.pair = np.unique(pairs, return_inverse=True)

    def counts(self) -> tuple[Columns, Columns]:
        """For rows and for edges. A function that nothing calls has no count, and pprof has none at all."""
        calls = self.costs[:, -1]
        sums = add_up(self.row[self.callee], calls, len(self.frames)), add_up(self.pair, calls, len(self.pairs))
        rows, edges = ({"calls": np.where(each > 0, each, np.nan)} if calls.any() else {} for each in sums)
        return rows, edges

    def event(self, index: int) -> tuple[Floats, Floats, Floats]:
        """The rows' own costs and totals, and the edges' totals."""
        own, cost, count = self.own[:, index], self.costs[:, index], len(self.frames)
        # An outer call of `name'2` holds all the deeper ones. A plain loop repeats what is counted already.
        adds = self.is_outer[self.caller] & ~(self.is_loop & self.is_outer[self.callee])
        total = add_up(self.row, own * self.is_outer, count) + add_up(self.row[self.caller], cost * adds, count)
        edges = add_up(self.pair, cost * ~self.is_recursive, len(self.pairs))
        edges[add_up(self.pair, ~self.is_recursive, len(self.pairs)) == 0] = np.nan
        rows = add_up(self.row, own, count)
        return rows, np.fmax(total, rows), edges


def _profile(dump: _Dump) -> Profile:
    if not dump.own or not dump.events:
        raise ProfileError("the callgrind file has no costs")
    graph, creator = _Graph(dump), dump.header.get("creator", "")
    callers, callees = (ends.astype(np.int32) for ends in np.divmod(graph.pairs, len(graph.frames)))
    is_root = np.bincount(callees[callers != callees], minlength=len(graph.frames)) == 0
    units = [_unit(event, creator) for event in dump.events]
    main = next((index for index, (unit, _) in enumerate(units) if unit == "seconds"), 0)
    rows: Columns = {}
    edges: Columns = {}
    meta: Meta = {"units": {}, "names": {}}
    warnings = _warnings(dump, float(graph.own[:, 0].sum()))
    for index, (event, (unit, scale)) in enumerate(zip(dump.events, units, strict=True)):
        key = "self" if index == main else "self_" + re.sub(r"\W", "_", event)
        own, total, through = (column * scale for column in graph.event(index))
        whole = max(own.sum(), total[is_root].max(initial=0))
        if creator == "yappi":  # It leaves out built-ins, whose time shows only in the calls of their caller.
            np.fmax.at(total, callees, through)
            whole = max(whole, total[is_root].sum())
            meta["note"] = "yappi leaves out built-ins, so code that only they call counts twice in the total"
        # Functions that call each other count each other's cost again, unless the writer keeps such calls apart.
        if (in_cycle := total > 1.001 * whole).any() and own.min() >= 0:
            total[in_cycle], through[through > 1.001 * whole] = np.nan, np.nan
            if index == main:
                warnings.append(
                    f"Recursive functions whose total cannot be told from the file: {in_cycle.sum():,}."
                )
        rows[key], rows[total_key(key)], edges[total_key(key)] = own, total, through
        meta["units"][key], meta["names"][key] = unit, _EVENT_NAMES.get(event, event)
        meta = with_total(meta, key, float(whole))
    if program := dump.header.get("cmd"):
        meta["program"] = program
    row_counts, edge_counts = graph.counts()
    measured = Edges(callers, callees, edges | edge_counts) if len(callers) else None
    return Profile(
        "callgrind", Table(graph.frames, rows | row_counts), edges=measured, meta=meta, warnings=warnings
    )


def _warnings(dump: _Dump, listed: float) -> list[str]:
    warnings = dump.skipped.warnings("not understood")
    # Other writers' `summary` is the wall time, or the largest total.
    is_valgrind = dump.header.get("creator", "callgrind" if "desc" in dump.header else "").startswith("callgrind")
    stated = float(dump.header.get("totals") or (is_valgrind and dump.header.get("summary")) or 0)
    if stated and abs(listed - stated) > 0.001 * stated:
        warnings.append(f"The costs add up to {listed:,.0f}, but the file says {stated:,.0f}; it may be cut off.")
    return warnings


def read(stream: Stream) -> list[Profile]:
    return [_profile(dump) for dump in _dumps(stream)]
