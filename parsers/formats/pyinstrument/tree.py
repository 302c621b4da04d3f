"""Gives the lines of a printed pyinstrument tree their parents, with or without their indentation."""

import math
from typing import NamedTuple

import numpy as np

from ....model.frames import Frame, Interned
from ....model.tree import Tree, from_preorder
from ...text.report import Lines

SELF = "[self]"
_LAST_CHILD = ("└─", "`-")
_RUNS_MODULES = ("_call_with_frames_removed", "exec", "_run_code", "exec_module")


class Entry(NamedTuple):
    frame: Frame
    time: float | None  # None for "[N frames hidden]"
    mark: str  # the branch before the time; a root, and a frame shown under hidden ones, have none
    bars: int
    column: int
    line: int


def build_tree(entries: list[Entry], resolution: float, lines: Lines) -> Tree:
    parents = _parents_by_column(entries, lines) or _parents_by_bars(entries, resolution, lines)
    if entries[0].mark:
        lines.warn("the tree starts in the middle, so the callers of its top frames are missing", entries[0].line)
    node_of = [-1] * (len(entries) + 1)
    kept: list[Entry] = []
    above: list[int] = []
    total: list[float] = []
    own: list[float] = []
    for index, (entry, parent) in enumerate(zip(entries, parents, strict=True)):
        node = node_of[parent]
        if entry.frame.name == SELF:
            node_of[index] = node
            if node >= 0 and entry.time is not None:
                own[node] = entry.time if math.isnan(own[node]) else own[node] + entry.time
            continue
        node_of[index] = len(kept)
        kept.append(entry)
        above.append(node)
        total.append(entry.time if entry.time is not None else total[node] if node >= 0 else 0.0)
        own.append(math.nan)
    frames, ids = _named_frames(kept, above, lines)
    tree = from_preorder(frames, above, ids, {})
    totals, selfs = np.array(total), np.array(own)
    below = tree.child_sums(totals)
    # pyinstrument omits a lone [self]. Elsewhere, time that is not shown may be in pruned frames.
    holds_the_rest = np.array([entry.time is None for entry in kept], bool)
    holds_the_rest |= (tree.end - np.arange(len(tree)) == 1) & np.isnan(selfs)
    selfs[holds_the_rest] = np.maximum(totals - below, 0)[holds_the_rest]
    rounding = resolution * (tree.child_sums(np.ones(len(tree))) + 2)
    for node in np.flatnonzero(below > totals + rounding)[:3].tolist():
        lines.warn("this frame's callees add up to more than it does; lines may be lost or mixed", kept[node].line)
    return tree.with_values({"self": selfs, "total": totals})


def _named_frames(entries: list[Entry], parents: list[int], lines: Lines) -> tuple[list[Frame], list[int]]:
    frames: Interned[Frame] = Interned()
    ids = [frames[entry.frame] for entry in entries]
    lost = [(entry, parent) for entry, parent in zip(entries, parents, strict=True) if not entry.frame.name]
    if lost:
        lines.warn("names in <angle brackets> were stripped; a guess is marked with ?", lost[0][0].line)
    modules = {e.frame for e, parent in lost if parent < 0 or entries[parent].frame.name.endswith(_RUNS_MODULES)}
    guessed = [f if f.name else f._replace(name="<module?>" if f in modules else "<unnamed?>") for f in frames]
    return guessed, ids


def _parents_by_column(entries: list[Entry], lines: Lines) -> list[int] | None:
    """Three columns a level. Returns None if the indentation is not as pyinstrument printed it."""
    parents: list[int] = []
    path: list[int] = []
    jumps = []
    for index, entry in enumerate(entries):
        if (entry.column - entries[0].column) % 3 or (index and entry.line == entries[index - 1].line):
            return None
        sibling = None
        while path and entries[path[-1]].column >= entry.column:
            sibling = entries[path.pop()]
        if sibling and sibling.column == entry.column and entry.mark and sibling.mark in _LAST_CHILD:
            return None
        if not path and index and not entries[0].mark:
            return None
        if path and entry.column - entries[path[-1]].column > 3:
            jumps.append(entry.line)
        parents.append(path[-1] if path else -1)
        path.append(index)
    if jumps and any(entries[index].bars * 3 > entries[index].column for index in range(len(entries))):
        return None
    for line in jumps:
        lines.warn("the frame's direct caller is missing; it is shown under the nearest one", line)
    return parents


def _parents_by_bars(entries: list[Entry], resolution: float, lines: Lines) -> list[int]:
    """After `|-` with b bars the children have b + 1 bars, and after a last child they have b."""
    parents: list[int] = []
    path: list[int] = []
    child_bars = [entry.bars + (bool(entry.mark) and entry.mark not in _LAST_CHILD) for entry in entries]
    closed = [False] * len(entries)  # its last child has been seen
    room = [entry.time or 0.0 for entry in entries]  # time that its children have not yet used

    def can_hold(parent: int, entry: Entry) -> bool:
        is_group = entries[parent].time is None
        if entry.mark or entry.time is None:
            return child_bars[parent] == entry.bars and not closed[parent] and not is_group
        return is_group and child_bars[parent] <= entry.bars and room[parent] + 2 * resolution >= entry.time

    for index, entry in enumerate(entries):
        while path and not can_hold(path[-1], entry):
            if entry.mark and child_bars[path[-1]] < entry.bars:
                lines.warn("the frame's direct caller is missing; it is shown under the nearest one", entry.line)
                break
            path.pop()
        parent = path[-1] if path else -1
        if parent >= 0:
            if entry.time is None:
                room[index], closed[parent] = room[parent], True
            else:
                room[parent] -= entry.time - resolution / 2
                closed[parent] = entry.mark in _LAST_CHILD
        elif index and not entries[0].mark:
            lines.warn("the frame's caller cannot be told; it is shown at the top", entry.line)
        parents.append(parent)
        path.append(index)
    return parents
