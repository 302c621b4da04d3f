"""Lines whose live memory only rises, from one turn of a loop to the next."""

import re
from typing import NamedTuple

import numpy as np

from ...model.arrays import Ints, add_up
from ...model.frames import Frame
from ...model.memory import BACKWARD_PASS, Blocks, MemoryHistory
from ...model.stacks import EMPTY_STACK
from ...model.tree import Tree
from .holders import Holders

_PARTS = 4
_LEAST_SPAN = 0.25  # of the history, from the line's first allocation on
_CANDIDATES = 100
# Loops inside these run over layers or parameters, and end by themselves.
_ONE_PASS = re.compile(
    r"_?forward\w*|_call_impl|backward|__init__|_apply|from_pretrained|_?load_\w*(?:model|state|weight|checkpoint)\w*"
)
_ONE_PASS_FILE = re.compile(r"torch/(?:optim/|serialization\.py)")


class Growth(NamedTuple):
    frame: Frame
    size: int  # by how much its live memory rose
    blocks: int  # by how many


def growths(history: MemoryHistory) -> list[Growth]:
    """Up to the last failed allocation, or else the last allocation. The largest comes first."""
    blocks, holders = history.blocks, Holders(history.stacks)
    end = history.refusals[-1].state if history.refusals else int(blocks.born.max(initial=0))
    holder = holders.frame[blocks.node]
    is_kept = blocks.live_in(end) & (blocks.born > 0)
    kept = add_up(holder[is_kept], blocks.size[is_kept], len(history.stacks.frames))
    found = []
    for index in np.argsort(-kept, kind="stable")[: min(_CANDIDATES, np.count_nonzero(kept))].tolist():
        frame, own = history.stacks.frames[index], np.flatnonzero(holder == index)
        growth = _growth(history, frame, _recurring(blocks.take(own), end), end)
        if growth and frame != EMPTY_STACK:
            found.append(growth)
    return sorted(found, key=lambda growth: -growth.size)


def _recurring(own: Blocks, end: int) -> Blocks:
    """Those of the stacks that allocate throughout. One line can run many phases that each only fill once."""
    is_new = (own.born > 0) & (own.born <= end)
    born, node = own.born[is_new], own.node[is_new]
    is_early = born <= born.min() + (end - born.min()) // 3
    is_late = born >= end - (end - born.min()) // 3
    return own.take(np.flatnonzero(np.isin(own.node, np.intersect1d(node[is_early], node[is_late]))))


def _floors(levels: Ints, edges: Ints) -> Ints:
    """The least in each part. What a turn of a loop takes and gives back does not raise it."""
    return np.minimum.reduceat(levels[: edges[-1]], edges[:-1])


def _growth(history: MemoryHistory, frame: Frame, own: Blocks, end: int) -> Growth | None:
    births = own.born[(own.born > 0) & (own.born <= end)]
    first = int(births.min(initial=end))
    if len(births) < _PARTS or end - first < max(_LEAST_SPAN * end, _PARTS):
        return None
    edges = np.linspace(first, end + 1, _PARTS + 1).astype(np.int64)
    if births.max() < edges[-2]:
        return None
    states = len(history.time) + 1
    levels = np.cumsum(add_up(own.born, own.size, states) - add_up(own.freed, own.size, states)).astype(np.int64)
    floors = _floors(levels, edges)
    rise, whole = int(floors[-1] - floors[0]), _floors(history.live, edges)
    # In a history that has lost its start, a full queue seems to fill, while the whole stays level.
    if (np.diff(floors) <= 0).any() or whole[-1] - whole[0] < rise / 2:
        return None
    if _is_one_pass(history, first, int(births.max())):
        return None
    # Far more than the floors explain is the turn in progress, which is not kept.
    last = end if levels[end] - levels[0] <= 2 * rise else int(edges[-2] + np.argmin(levels[edges[-2] : end + 1]))
    return Growth(frame, int(levels[last] - levels[0]), int(own.live_in(last).sum() - own.live_in(0).sum()))


def _is_pass(frame: Frame) -> bool:
    is_named = frame == BACKWARD_PASS or _ONE_PASS.fullmatch(frame.name.rpartition(".")[2])
    return bool(is_named or _ONE_PASS_FILE.search(frame.file or ""))


def _is_one_pass(history: MemoryHistory, first: int, last: int) -> bool:
    """Whether all that was allocated in these states was so inside one pass over a model."""
    blocks, tree = history.blocks, history.stacks
    inside = np.unique(blocks.node[(blocks.born >= first) & (blocks.born <= last)])
    shared = [node for node in tree.path(int(inside[0])) if inside[-1] < tree.end[node]]
    if any(_is_pass(tree.frame_at(node)) for node in shared):
        return True
    # A loop over layers can take several lines. Another call would have repeated the lines before that loop.
    above = shared[-1] if shared else -1
    lines = _lines_under(tree, above, inside)
    earlier = _lines_under(tree, above, blocks.node[(blocks.born > 0) & (blocks.born < first)])
    functions = {line[:2] for line in lines}
    is_in_one = len(functions) == 1 and all(map(_is_pass, lines))
    return is_in_one and any(line[:2] in functions for line in earlier - lines)


def _lines_under(tree: Tree, above: int, nodes: Ints) -> set[Frame]:
    """The children of a node that lead to any of `nodes`."""
    children = tree.children(above)
    leads = tree.subtree_sums(np.bincount(nodes, minlength=len(tree)).astype(float)) > 0
    return {tree.frame_at(child) for child in children[leads[children]].tolist()}
