"""`uftrace graph`."""

import math
import re

import numpy as np

from ....model.frames import Frame, Interned
from ....model.profile import Profile, tree_profile
from ....model.tree import from_preorder
from ...text.report import Anchor, Lines, TextFormat
from .report import OTHER_OUTPUT, TIME, frame_of, name_before_prose, seconds

_FIELD = r"(?:TOTAL|SELF) (?:TIME|AVG|MIN|MAX)|ADDR(?:ESS)?"
_HEADER = re.compile(rf"# {{1,9}}(?:(?:{_FIELD}) {{1,20}}){{1,9}}FUNCTION(?!\S)(?: \[SOURCE\])?")
# The fields, then the bars, then a call. A line with no call parts two siblings.
_LINE, _LINE_WITH_ADDRESS = (
    re.compile(
        rf"(?<!\S)(?P<fields>(?:(?:{field}) {{1,40}}){{0,9}}):(?!\S)(?P<bars>[ |]*)"
        r"(?:(?P<fork>\+-)?\((?P<calls>\d{1,20})\) )?"
    )
    for field in (TIME, rf"{TIME}|(?=[a-f]{{0,15}}\d)[0-9a-f]{{1,16}}")
)


def _times(fields: dict[str, int], text: str) -> dict[str, float]:
    """Zero prints as a blank, so a line with fewer times than fields is read by position."""
    times = {len(text) - found.end(): seconds(found[0]) for found in re.finditer(TIME, text)}
    if len(times) != len(fields) and times.keys() <= set(fields.values()):
        return {field: times[edge] for field, edge in fields.items() if edge in times}
    # With the spacing gone, the blanks are the self times: the program's own line has none.
    present = [field for field in fields if len(times) == len(fields) or not field.startswith("SELF")]
    return dict(zip(present, times.values(), strict=False))


def _read(lines: Lines) -> Profile | None:
    fields = {"TOTAL TIME": 1}  # each with how far its right edge is from the colon
    pattern = _LINE
    frames: Interned[Frame] = Interned()
    parents: list[int] = []
    ids: list[int] = []
    numbers: list[int] = []
    rows: list[tuple[float, float, float]] = []
    forks: list[tuple[int, int]] = []  # for each open fork: its bars, and the node that forks
    after_spacer = has_header = False
    for line in lines:
        if header := _HEADER.search(line):
            if rows or has_header:
                break
            colon = header[0].index("FUNCTION") - 2
            fields = {f[0]: colon - f.end() for f in re.finditer(_FIELD, header[0]) if not f[0].startswith("ADDR")}
            pattern = _LINE_WITH_ADDRESS if "ADDR" in header[0] else _LINE
            has_header, line = True, line[header.end() :]
            lines.take()
        elif rows and OTHER_OUTPUT.match(line):
            break
        found = list(pattern.finditer(line))
        if not found or line[: found[0].start()].strip():
            continue
        for match, following in zip(found, [*found[1:], None], strict=False):
            name = line[match.end() : following.start() if following else None].strip()
            if not match["calls"] or not name:
                if match["fields"]:
                    lines.skip_damaged(match[0])
                after_spacer = True
                continue
            # An only child is printed straight below its parent, with no mark.
            parent, bars = len(rows) - 1, match["bars"].count("|")
            if match["fork"] and after_spacer:
                while forks and forks[-1][0] > bars:
                    forks.pop()
                parent = forks[-1][1] if forks else -1
            elif match["fork"]:
                forks.append((bars, parent))
            named = _times(fields, match["fields"])
            parents.append(parent)
            ids.append(frames[frame_of(name_before_prose(name) if len(found) > 1 and not following else name)])
            rows.append((named.get("TOTAL TIME", math.nan), named.get("SELF TIME", math.nan), int(match["calls"])))
            numbers.append(lines.number)
            after_spacer = False
        lines.take()
    if len(rows) < (1 if has_header else 2):
        return None
    tree = from_preorder(list(frames), parents, ids, {})
    total, own, calls = np.array(rows).T
    if "TOTAL TIME" not in fields:
        total = tree.subtree_sums(own)
    below = tree.child_sums(total)
    if "SELF TIME" not in fields:
        own = np.maximum(total - below, 0)
    for node in np.flatnonzero(below > 1.02 * total + 1e-7)[:3].tolist():
        lines.warn("this call's callees add up to more than it does; lines may be lost or mixed", numbers[node])
    timed = {"self": own, "total": total} if {"TOTAL TIME", "SELF TIME"} & set(fields) else {}
    return tree_profile(FORMAT.name, tree.with_values({**timed, "calls": calls}))


FORMAT = TextFormat(
    "uftrace-graph",
    [
        Anchor(_HEADER, hints="#"),
        Anchor(re.compile(r": \(\d{1,20}\) \S"), re.compile(rf"(?<!\S){TIME} : \("), is_header=False, hints="("),
    ],
    _read,
    owns_its_lines=True,
)
