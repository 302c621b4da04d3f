"""Builds the events of formats that have only host threads: from calls, or from sampled stacks."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from . import limits
from .arrays import Columns, Ints, appended, no_ints, run_starts
from .details import Weights
from .events import NO_STEPS, Events, Role, Thread
from .frames import THREAD, Frame, Interned, has_kind
from .intervals import nest, nesting_order
from .tree import Tree
from .units import nanoseconds

_ONLY_THREAD = Frame("main thread", kind=THREAD)


def events_from_calls(
    frames: Sequence[Frame], threads: Sequence[Thread], thread: Ints, frame: Ints, start: Ints, end: Ints
) -> Events | None:
    """Calls in any order, in nanoseconds. Of two with the same times, the first is the caller.

    None if there are no calls.
    """
    if not len(start):
        return None
    limits.check(len(start), limits.EVENTS, "events")
    order, origin = nesting_order(thread, start, end), int(start.min())
    nested, _ = nest(thread[order].astype(np.int32), start[order] - origin, end[order] - origin)
    role, launcher = np.full(len(order), Role.OPERATOR, np.int8), np.full(len(order), -1, np.int32)
    columns = nested.thread, nested.start, nested.end, nested.parent, frame[order].astype(np.int32), role, launcher
    return Events(frames, threads, *columns, NO_STEPS, origin)


def events_from_samples(
    tree: Tree,
    threads: Sequence[Thread],
    thread: Ints,
    node: Ints,
    start: Ints,
    end: Ints,
    weights: Columns | None = None,
) -> Events | None:
    """Samples in any order, in nanoseconds, each with the node of `tree` at which its stack ends.

    Neighbours that touch share the events of their common callers. A sample that runs into the next one ends
    there. A root that is a thread gives no event. `weights`, by self key, are for samples whose cost is not
    the time that they cover. None if no sample covers any time.
    """
    order = np.lexsort((start, thread))
    thread, node, start, end = thread[order], node[order], start[order], end[order]
    follows = ~run_starts(thread)[1:]
    if weights:  # Each needs an instant of its own, or its weight would be lost.
        for own in np.split(np.arange(len(start)), np.flatnonzero(~follows) + 1):
            start[own] = np.maximum.accumulate(start[own] - own) + own
        end = np.maximum(end, start + 1)
    end[:-1] = np.where(follows, np.minimum(end[:-1], start[1:]), end[:-1])
    is_thread = has_kind(tree.frames, THREAD)[tree.frame] & (tree.parent < 0)
    kept = np.flatnonzero((end > start) & ~is_thread[node])
    thread, node, start, end = thread[kept], node[kept], start[kept], end[kept]
    touches = appended(False, (thread[1:] == thread[:-1]) & (start[1:] == end[:-1]))[: len(node)]
    above = np.where((tree.parent < 0) | is_thread[tree.parent], -1, tree.parent)
    first, opened = _left_behind(above, node, np.where(touches, np.roll(node, 1), -1))
    last, _ = _left_behind(above, node, np.where(np.roll(touches, -1), np.roll(node, -1), -1))
    events = events_from_calls(tree.frames, threads, thread[first], tree.frame[opened], start[first], end[last])
    if not events:
        return None
    events = replace(events, is_sampled=True)
    if not weights:
        return events
    by_time = np.argsort(start, kind="stable")
    time = start[by_time] - events.origin
    # An event that ends as a sample begins does not hold it.
    innermost = replace(events.host, end=events.end - 1).enclosing(thread[by_time], time)
    values = {key: column[order[kept[by_time]]] for key, column in weights.items()}
    return replace(events, weights=Weights(time, innermost, values))


def counted_from(events: Events | None, seconds: float) -> Events | None:
    """For events whose times were given from this moment on the recording's clock."""
    return replace(events, origin=events.origin + int(nanoseconds(np.array([seconds]))[0])) if events else None


def _left_behind(above: Ints, node: Ints, other: Ints) -> tuple[Ints, Ints]:
    """The nodes on each sample's path that are not on the path to its `other`: samples and nodes, by node."""
    samples, nodes, count = [no_ints()], [no_ints()], 0
    sample = np.arange(len(node), dtype=np.int32)
    while len(differs := np.flatnonzero(node != other)):
        sample, node, other = sample[differs], node[differs], other[differs]
        is_own = node > other  # In pre-order, the later of two nodes is no ancestor of the earlier.
        samples.append(sample[is_own])
        nodes.append(node[is_own])
        limits.check(count := count + len(nodes[-1]), limits.EVENTS, "events")
        node, other = np.where(is_own, above[node], node), np.where(is_own, other, above[other])
    sample, node = np.concatenate(samples), np.concatenate(nodes)
    order = np.lexsort((sample, node))
    return sample[order], node[order]


def threads_of(shape: Tree, leaves: Ints) -> tuple[list[Thread], Ints]:
    """The threads at the roots of a tree, and the one of each leaf. Roots that are no thread share one."""
    roots = shape.children(-1)
    frames = [frame if (frame := shape.frame_at(root)).kind == THREAD else _ONLY_THREAD for root in roots.tolist()]
    threads: Interned[Thread] = Interned()
    numbers = np.array([threads[Thread(frame, "")] for frame in frames], np.int32)
    return list(threads), numbers[np.searchsorted(roots, leaves, "right") - 1]
