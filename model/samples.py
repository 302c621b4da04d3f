"""Sampled stacks that were recorded beside timed calls. They are a metric of their own."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .arrays import Ints, appended, numbered
from .frames import THREAD, Frame, Interned, has_kind
from .tree import Tree, merge_paths

SAMPLES = "samples"  # the metric


@dataclass(frozen=True, eq=False)
class SamplesBesideCalls:
    """In time order. Each stack hangs under the call in which it was taken."""

    time: Ints
    holder: Ints  # the innermost host event at that time, or -1
    thread: Ints  # its place in `threads`
    leaf: Ints  # its node in `stacks`
    threads: Sequence[Frame]  # A thread that was sampled need not have events.
    stacks: Tree


def with_stacks(shape: Tree, samples: SamplesBesideCalls, chosen: slice, under: Ints) -> tuple[Tree, Ints, Ints]:
    """`shape` with the stacks of some samples, each under a node or -1; the new place of each node and sample."""
    frames, stacks = Interned({frame: number for number, frame in enumerate(shape.frames)}), samples.stacks
    parents, ids, depths = [shape.parent], [shape.frame], [shape.depth]
    if has_kind(shape.frames, THREAD)[shape.frame].any():
        ids.append(np.array([frames[frame] for frame in samples.threads], np.int32))
        parents.append(np.full(len(ids[-1]), -1))
        depths.append(np.zeros(len(ids[-1]), np.int32))
        under = np.where(under >= 0, under, len(shape) + samples.thread[chosen])
    depth_under, count = appended(np.concatenate(depths), -1), sum(map(len, ids))
    frame = np.array([frames[each] for each in stacks.frames], np.int32)[stacks.frame]
    # From the leaves upward, each distinct pair of a place and a node of `stacks` becomes a node.
    base, node, slot = numbered(under + 1, samples.leaf[chosen])
    leaves = slot + count
    while len(node):
        ids.append(frame[node])
        depths.append(depth_under[base - 1] + 1 + stacks.depth[node])
        count += len(node)
        parents.append(base - 1)
        is_inner = stacks.parent[node] >= 0
        base, node, slot = numbered(base[is_inner], stacks.parent[node[is_inner]])
        parents[-1][is_inner] = slot + count
    merged, moved = merge_paths(list(frames), *map(np.concatenate, (parents, ids, depths)))
    return merged, moved[: len(shape)], moved[leaves]
