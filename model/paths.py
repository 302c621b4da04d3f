"""Where each event stands in the call tree. That is the same in every window, so it is worked out once."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .arrays import Ints, appended
from .details import Allocations
from .frames import Frame, Interned
from .tree import Tree, depths_of, merge_paths

UNCLAIMED_MEMORY = Frame("[memory]")


@dataclass(frozen=True, eq=False)
class Paths:
    """Trees without values. Threads are the top-level branches only where there is more than one."""

    shaped: Tree  # with operators split by input shape
    node: Ints  # of each event, in `shaped`
    allocation_node: Ints
    plain: Tree  # `shaped` itself, where no shapes were recorded
    plain_node: Ints  # of each node of `shaped`


def paths_of(
    frames: Sequence[Frame], roots: Sequence[Frame], thread: Ints, parent: Ints, frame: Ints, memory: Allocations
) -> Paths:
    """`roots` has a frame for each thread, which stands above the events that have no parent."""
    known: Interned[Frame] = Interned()
    frame = np.array([known[each] for each in frames], np.int32)[frame]
    count, is_unclaimed = len(parent), memory.holder < 0
    tops = np.flatnonzero(parent < 0)
    used, root = np.unique(np.concatenate([thread[tops], memory.thread[is_unclaimed]]), return_inverse=True)
    added = [known[UNCLAIMED_MEMORY]] * int(is_unclaimed.sum())
    first_root = count + len(added)
    has_roots = len({roots[number] for number in used.tolist()}) > 1
    if has_roots:
        added += [known[roots[number]] for number in used.tolist()]
    if added:
        parent = appended(parent, np.full(len(added), -1, np.int32))
        frame = appended(frame, np.array(added, np.int32))
    if has_roots:
        parent[appended(tops, np.arange(count, first_root))] = root + first_root
    del tops, root
    without_shape = np.array([known[each._replace(detail="")] for each in list(known)], np.int32)
    shaped, node = merge_paths(list(known), parent, frame, depths_of(parent))
    allocation_node = node[memory.holder]
    allocation_node[is_unclaimed] = node[count:first_root]
    plain, plain_node = shaped, np.arange(len(shaped), dtype=np.int32)
    if (without_shape[shaped.frame] != shaped.frame).any():
        plain, merged = merge_paths(shaped.frames, shaped.parent, without_shape[shaped.frame], shaped.depth)
        plain_node = merged.astype(np.int32)
    return Paths(shaped, node[:count], allocation_node, plain, plain_node)
