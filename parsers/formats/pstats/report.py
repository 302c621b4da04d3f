"""What pstats prints: print_stats, print_callers and print_callees."""

import re

import numpy as np

from ....model.frames import Frame, Interned
from ....model.meta import Meta
from ....model.profile import Edges, Profile, Table, columns_from, values_at
from ...text.report import Anchor, Lines, TextFormat
from .dump import averages, function_frame, ordered_counts

_TIME = r"-?\d{1,12}\.\d{3,9}"
_CALLS = r"(?<![^\s|])(\d{1,20})(?:/(\d{1,20}))?"
_GAP = r"[ |]{1,60}"
# Either per-call time is blank for a function with no calls.
_PRINTED_TIMES = rf"(?:{_GAP}{_TIME}){{2,4}}"
# snakeviz shows four digits, as in `2`, `1.5` or `3.1e-05`. Only the function after them makes those a row.
_NUMBER = r"-?\d{1,12}(?:\.\d{1,20})?(?:[eE][-+]?\d{1,3})?"
_SHORT_TIMES = rf"(?:{_GAP}{_NUMBER}){{4}}(?={_GAP}(?![ |]|{_NUMBER}[ |])(?:\{{|[^|]{{0,500}}?:\d{{1,9}}\())"
_ROW = re.compile(rf"{_CALLS}({_SHORT_TIMES}|{_PRINTED_TIMES})(?!\S)")
_SUMMARY = re.compile(
    r"(?<!\S)(\d{1,20}) function calls(?: \((\d{1,20}) primitive calls\))?"
    r" in (\d{1,12}\.\d{1,9}) (?:CPU )?seconds"
)
_ORDER = re.compile(r"Ordered by: ([a-z/ ,]{1,100}?)(?= {1,40}(?:List|ncalls|Function)| *$)")
_REDUCED = re.compile(r"List reduced from (\d{1,12}) to (\d{1,12})")
_HEADER = re.compile(rf"ncalls[*`]{{0,2}}{_GAP}[*`]{{0,2}}tottime[*`]{{0,2}}{_GAP}[*`]{{0,2}}percall")
_LISTING = re.compile(r"Function {1,2000}(was called by|called)\.\.\.")
_LISTING_HEADER = re.compile(r"ncalls +tottime +cumtime")
_ARROW = re.compile(r" (?:<-|->)(?!\S)")
_LOCATED = re.compile(r":(\d{1,9})\(([^()]{0,500}(?:\([^()]{0,500}\)[^()]{0,100})?)\)")
_OLD_EDGE = re.compile(rf"\((\d{{1,20}})\) +{_TIME}")


def _function(text: str) -> tuple[Frame | None, str]:
    """The function that `text` starts with, and the rest of the text."""
    text = text.lstrip()
    if text.startswith("{") and (end := text.find("}") + 1):
        return Frame(text[:end]), text[end:]
    if located := _LOCATED.search(text, 0, 5000):
        frame = function_frame(text[: located.start()], int(located[1]), located[2] or "<unnamed>")
        return frame, text[located.end() :]
    return None, text


def _values(row: re.Match[str], keys: tuple[str, ...]) -> dict[str, float]:
    counts = {"calls": float(row[1]), "primitive_calls": float(row[2] or row[1])}
    values = ordered_counts(counts) | dict(zip(keys, map(float, _times(row)), strict=True))
    # Where the counts had changed places, pstats divided by the wrong ones.
    return values if values["calls"] == counts["calls"] or "self_avg" not in keys else values | averages(values)


def _times(row: re.Match[str]) -> list[str]:
    return row[3].replace("|", " ").split()


def _row_keys(row: re.Match[str]) -> tuple[str, ...] | None:
    keys: tuple[str, ...] = ("self", "self_avg", "total", "total_avg")
    if len(_times(row)) == len(keys):
        return keys if _is_consistent(row) else None
    if int(row[1]) == 0:
        keys = ("self", "total")
    elif row[2] and int(row[2]) == 0:
        keys = ("self", "self_avg", "total")
    return keys if len(_times(row)) == len(keys) else None


def _is_consistent(row: re.Match[str]) -> bool:
    """Five numbers in any spelling could be another table's row. In this one, time is calls by time per call."""
    if re.fullmatch(_PRINTED_TIMES, row[3]):
        return True
    times = list(map(float, _times(row)))
    counts = [max(int(count), 1) for count in (row[1], row[2] or row[1])]
    return all(
        any(abs(time / count - each) <= 0.01 * each + 0.001 for count in counts)
        for time, each in (times[:2], times[2:])
    )


class _Reader:
    def __init__(self, lines: Lines) -> None:
        self.lines = lines
        self.meta: Meta = {}
        self.rows: dict[Frame, dict[str, float]] = {}
        self.repeated: list[tuple[Frame, dict[str, float]]] = []
        self.has_header = False
        self.listed: int | None = None  # how many rows a reduced list says that it has
        self.last_row = 0
        self.wrapped: tuple[dict[str, float], int] | None = None  # numbers whose function is on the next line

    def read(self) -> Profile | None:
        for line in self.lines:
            summary, header, listing = _SUMMARY.search(line), _HEADER.search(line), _LISTING.search(line)
            if (summary and self.meta) or ((summary or header or listing) and (self.rows or self.has_header)):
                break
            if listing:
                self.lines.take()
                return _read_listing(self.lines, line[listing.end() :], listing[1] == "called", self.meta)
            if not self.rows and self._read_preamble(line, summary) and not header:
                continue
            if header:
                self.has_header = True
                self.lines.take()
            if not self._read_rows(line):
                break
        self._drop_wrapped()
        if not self.rows:
            return None
        rows = [*self.rows.items(), *self.repeated]
        values = columns_from([row for _, row in rows])
        if gap := self._gap(len(rows), float(values["self"].sum()), float(values["calls"].sum())):
            self.lines.warn(gap, self.last_row)
        return Profile(FORMAT.name, Table([frame for frame, _ in rows], values), meta=self.meta)

    def _gap(self, count: int, time: float, calls: float) -> str | None:
        """How the rows differ from what the report says of them."""
        total, stated_calls, rounding = self.meta.get("self_total"), self.meta.get("calls"), 0.0005 * (count + 1)
        if total is not None and time - rounding > 1.02 * total:
            return f"the rows add up to {time:g} s, more than the total of {total:g} s: two reports may be mixed"
        if self.listed is not None:
            return f"the list has {count:,} of its {self.listed:,} rows" if count < self.listed else None
        if total and time + rounding < 0.98 * total:
            return f"the rows hold only {time / total:.0%} of the time; some are missing"
        if stated_calls and calls < stated_calls:
            return f"the rows hold {calls:,.0f} of the {stated_calls:,} calls; some are missing"
        return None

    def _read_preamble(self, line: str, summary: re.Match[str] | None) -> bool:
        order, reduced = _ORDER.search(line), _REDUCED.search(line)
        if summary:
            primitive, calls = sorted([int(summary[1]), int(summary[2] or summary[1])])
            self.meta |= Meta(self_total=float(summary[3]), calls=calls, primitive_calls=primitive)
        if order:
            self.meta["ordered_by"] = order[1]
        if reduced:
            self.meta.setdefault("functions", int(reduced[1]))
            self.listed = int(reduced[2])
        if summary or order or reduced:
            self.lines.take()
        elif "Random listing order" in line:
            self.lines.pass_over()
        return bool(summary or order or reduced) and not _ROW.search(line)

    def _read_rows(self, line: str) -> bool:
        """Returns False at a row that belongs to another report."""
        rows = list(_ROW.finditer(line))
        if not rows and self.wrapped and (frame := _function(line)[0]):
            self.rows[frame], self.wrapped = self.wrapped[0], None
            self.lines.take()
        for row, following in zip(rows, [*rows[1:], None], strict=False):
            text = line[row.end() : following.start() if following else None]
            frame, keys = _function(text)[0], _row_keys(row)
            self._drop_wrapped()
            if keys and frame:
                if frame not in self.rows:
                    self.rows[frame] = _values(row, keys)
                elif self.lines.untaken > 1 and len(rows) == 1 and frame.file:
                    return False
                else:  # Built-ins, and names that a page has stripped, can print alike.
                    self.repeated.append((frame, _values(row, keys)))
                self.lines.take()
                self.last_row = self.lines.number
            elif keys and not text.strip():
                self.wrapped = _values(row, keys), self.lines.number
                self.lines.pass_over()
            elif (self.rows or self.has_header) and (keys or not line[: row.start()].strip()):
                self.lines.skip_damaged(line[row.start() :])
        return True

    def _drop_wrapped(self) -> None:
        if self.wrapped:
            self.lines.warn("skipped a row whose function is missing", self.wrapped[1])
            self.wrapped = None


def _read_listing(lines: Lines, first: str, lists_callees: bool, meta: Meta) -> Profile | None:
    frames: Interned[Frame] = Interned()
    ends: list[tuple[int, int]] = []
    values: list[dict[str, float]] = []
    subject: int | None = None

    def read_line(line: str) -> None:
        nonlocal subject
        marks = sorted([*_ROW.finditer(line), *_ARROW.finditer(line)], key=lambda mark: mark.start())
        text = line[: marks[0].start()] if marks else line
        if not marks and _OLD_EDGE.search(line):
            marks = list(re.finditer("^", line))
        for mark, following in zip(marks, [*marks[1:], None], strict=False):
            if mark.re is _ARROW:
                left = _function(_LISTING_HEADER.sub("", text))[0]
                subject = None if left is None else frames[left]
            text = line[mark.end() : following.start() if following else None]
            other, rest = _function(text)
            old = _OLD_EDGE.match(rest) if mark.re is not _ROW else None
            if subject is not None and other and (old or (mark.re is _ROW and len(_times(mark)) == 2)):
                ends.append((subject, frames[other]))
                # The pure-Python profiler counts an edge's calls, and does not time it.
                values.append({"calls": float(old[1])} if old else _values(mark, ("self", "total")))
                text = rest[old.end() :] if old else rest
            elif mark.re is _ROW:
                lines.skip_damaged(line[mark.start() :])
            if subject is not None:
                lines.take()

    read_line(first)
    for line in lines:
        if _SUMMARY.search(line) or _HEADER.search(line) or _LISTING.search(line):
            break
        if _LISTING_HEADER.search(line):
            lines.pass_over()
        read_line(line)
    if not ends:
        return None
    subjects, others = np.array(ends, np.int32).T
    caller, callee = (subjects, others) if lists_callees else (others, subjects)
    edges = Edges(caller, callee, columns_from(values))
    return Profile(FORMAT.name, Table(list(frames), {}), edges=edges, meta=meta)


def _join(first: Profile, listing: Profile) -> Profile | None:
    """Add a listing's edges to the table or listing before it, unless they show another recording."""
    if first.format != listing.format or listing.edges is None or listing.rows.values:
        return None
    if first.meta.get("rank") != listing.meta.get("rank") or not set(first.rows.frames) & set(listing.rows.frames):
        return None
    frames = list(first.rows.frames)
    row_of = {frame: row for row, frame in enumerate(frames)}
    for frame in listing.rows.frames:
        if row_of.setdefault(frame, len(frames)) == len(frames):
            frames.append(frame)
    rows = [values for _, values in first.rows] + [{}] * (len(frames) - len(first.rows))
    edges = dict(_each_edge(first, list(range(len(frames)))))
    for (caller, callee), values in _each_edge(listing, [row_of[frame] for frame in listing.rows.frames]):
        too_large = any(values.get(key, 0) > rows[callee].get(key, np.inf) + 0.001 for key in ("calls", "self"))
        if too_large or edges.setdefault((caller, callee), values) != values:
            return None
    callers, callees = np.array(list(edges), np.int32).T
    joined = Edges(callers, callees, columns_from(list(edges.values())))
    table = Table(frames, columns_from(rows))
    return Profile(first.format, table, None, joined, first.meta, first.warnings + listing.warnings)


def _each_edge(profile: Profile, row: list[int]) -> list[tuple[tuple[int, int], dict[str, float]]]:
    edges = profile.edges
    if edges is None:
        return []
    return [((row[edges.caller[i]], row[edges.callee[i]]), values_at(edges.values, i)) for i in range(len(edges))]


_ROW_SHAPE = re.compile(rf"\.\d\d\d{_GAP}{_TIME}{_GAP}{_TIME}{_GAP}{_TIME}(?!\S)")
_ROW_END = re.compile(r":\d{1,9}\(.{0,300}\)[ |]{0,200}(?![^\n\r\v])")
FORMAT = TextFormat(
    "pstats-text",
    [
        Anchor(re.compile(r"function calls(?: \(\d{1,20} primitive calls\))? in \d"), _SUMMARY),
        Anchor(re.compile(r"Ordered by: [a-z]"), is_header=False, hints="O"),
        Anchor(_HEADER),
        Anchor(_LISTING, hints="F"),
        Anchor(_ROW_SHAPE, _ROW, is_header=False, hints="({"),
        Anchor(_ROW_END, re.compile(_CALLS + _SHORT_TIMES), is_header=False, hints="("),
    ],
    lambda lines: _Reader(lines).read(),
    is_table=True,
    owns_its_lines=True,
    join=_join,
)
