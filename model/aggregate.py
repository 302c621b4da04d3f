"""Adds the events of a window up into a tree and its rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from .arrays import Columns, Floats, Ints, Mask, add_up, appended
from .clipping import Selection, device_events, host_events, lengths, overlaps
from .details import HOST_MEMORY
from .events import Events
from .frames import THREAD, Frame, Interned, has_kind
from .keys import with_statistic
from .profile import Profile, Table, tabulate
from .samples import SAMPLES, with_stacks
from .tree import Tree, merge_paths, with_totals
from .window import Window

NANOSECONDS = 1e9


@dataclass(frozen=True, eq=False)
class Charges:
    """Seconds of a further metric. Each is charged to an event, to a new leaf under an event, or to a new root."""

    event: Ints  # -1 for a root, which needs a label
    seconds: Floats
    label: Ints | None = None  # the leaf's or root's place in `labels`, or -1 for the event itself
    labels: Sequence[Frame] = ()


class Aggregate(NamedTuple):
    rows: Table
    tree: Tree
    by_shape: tuple[Table, Tree] | None  # the same, with operators split by input shape

    def onto(self, profile: Profile) -> Profile:
        """`profile`, with these numbers in place of its own."""
        by_shape = (
            Profile(profile.format, *self.by_shape, meta=profile.meta, traits=profile.traits)
            if self.by_shape
            else None
        )
        return replace(profile, rows=self.rows, tree=self.tree, by_shape=by_shape)


class _Calls:
    """Running sums of lengths in nanoseconds, by node."""

    def __init__(self, nodes: int) -> None:
        self.count = np.zeros(nodes, np.int64)
        self.sum, self.squares = np.zeros(nodes), np.zeros(nodes)
        self.least, self.most = np.full(nodes, np.inf), np.full(nodes, -np.inf)

    def add(self, node: Ints, length: Ints | Floats) -> None:
        node, length = node.astype(np.intp), length.astype(np.float64)
        np.add.at(self.count, node, 1)
        np.add.at(self.sum, node, length)
        np.minimum.at(self.least, node, length)
        np.maximum.at(self.most, node, length)
        np.add.at(self.squares, node, np.square(length, out=length))

    def statistics(self, key: str, group: Ints, groups: int) -> Columns:
        """Over every call of each group of nodes, recursive ones too."""
        count = add_up(group, self.count, groups)
        count[count == 0] = np.nan
        least, most = np.full(groups, np.inf), np.full(groups, -np.inf)
        np.minimum.at(least, group, self.least)
        np.maximum.at(most, group, self.most)
        mean = add_up(group, self.sum, groups) / count
        variance = np.where(most > least, add_up(group, self.squares, groups) / count - mean * mean, 0)
        deviation = np.where(count > 1, np.sqrt(np.maximum(variance, 0)), np.nan)
        columns = {"avg": mean, "min": least, "max": most, "std": deviation}
        return {
            with_statistic(key, name): np.where(count > 0, c, np.nan) / NANOSECONDS for name, c in columns.items()
        }


class _Sums:
    """What a window holds, by node of the whole recording's tree with shapes."""

    def __init__(self, events: Events, window: Window | None) -> None:
        self.events, self.window = events, window
        paths = events.paths
        size = len(paths.shaped)
        self.host, self.device = _Calls(size + 1), _Calls(size + 1)  # The last node takes what must not count.
        self._cut = np.union1d(events.pieces.event, events.pieces.value)
        for batch in host_events(events, window):
            self.host.add(self._nodes_of_whole_calls(batch, size), lengths(events, batch, window))
        for batch in device_events(events, window):
            self.device.add(
                paths.node[batch], lengths(events, batch, None if window and window.by_launch else window)
            )
        self.time, self.is_timed = self.host.sum[:-1].copy(), self.host.count[:-1] > 0
        self._add_cut_calls()
        memory = events.allocations
        inside = slice(*np.searchsorted(memory.time, window[:2])) if window else slice(None)
        node, sizes, on_host = (
            paths.allocation_node[inside],
            memory.size[inside],
            memory.device[inside] == HOST_MEMORY,
        )
        self.memory = {
            name: add_up(node[chosen], sizes[chosen], size)
            for name, chosen, is_recorded in (
                ("memory", on_host, (memory.device == HOST_MEMORY).any()),
                ("device_memory", ~on_host, (memory.device != HOST_MEMORY).any()),
            )
            if is_recorded
        }
        self.is_used = self.is_timed | (self.device.count[:-1] > 0)
        self.is_used[node] = True
        self.calls = self.host.count[:-1] + self.device.count[:-1]
        np.add.at(self.calls, node[memory.holder[inside] < 0], 1)

    def _nodes_of_whole_calls(self, batch: Selection, nowhere: int) -> Ints:
        node = self.events.paths.node[batch]
        if not len(self._cut):
            return node
        if not isinstance(batch, slice):
            return np.where(np.isin(batch, self._cut), nowhere, node)
        low, high = np.searchsorted(self._cut, [batch.start, batch.stop])
        node = node.copy()
        node[self._cut[low:high] - batch.start] = nowhere
        return node

    def _add_cut_calls(self) -> None:
        """Each piece's time stays on its own node, but together they are one call."""
        events, cut = self.events, self._cut
        if self.window:
            cut = cut[overlaps(events.start[cut], events.end[cut], self.window)]
        node, length, call = events.paths.node[cut], lengths(events, cut, self.window), events.pieces.at(cut)
        np.add.at(self.time, node, length.astype(np.float64))
        self.is_timed[node] = True
        call = np.where(call >= 0, call, cut)
        order = np.lexsort((cut != call, -length, call))
        calls, longest, slot = np.unique(call[order], return_index=True, return_inverse=True)
        self.host.add(node[order][longest], add_up(slot, length[order], len(calls)))


def aggregate(
    events: Events, window: Window | None = None, charges: Mapping[str, Charges] | None = None
) -> Aggregate:
    """The numbers of a window, or of all events. Each of `charges` becomes `self_NAME` and `total_NAME`.

    A node has the same path in every window. A call that lies partly in the window counts as a call of the
    length that lies in it.
    """
    paths, sums = events.paths, _Sums(events, window)
    plain = _summed_up(sums, paths.plain, paths.plain_node, charges or {})
    if paths.plain is paths.shaped:
        return Aggregate(*plain, None)
    return Aggregate(*plain, _summed_up(sums, paths.shaped, np.arange(len(paths.shaped)), charges or {}))


def _summed_up(sums: _Sums, shape: Tree, node: Ints, charges: Mapping[str, Charges]) -> tuple[Table, Tree]:
    """`node` gives the place in `shape` of each node that `sums` knows."""
    events = sums.events
    shape, node, charged = _with_labels(shape, node, events, charges)
    amounts = {name: each.seconds for name, each in charges.items()}
    if samples := events.samples:
        inside = slice(*np.searchsorted(samples.time, sums.window[:2])) if sums.window else slice(None)
        holder = samples.holder[inside]
        under = np.where(holder >= 0, node[events.paths.node[holder]], -1)
        shape, moved, leaves = with_stacks(shape, samples, inside, under)
        node, charged = moved[node], {name: moved[places] for name, places in charged.items()}
        charged[SAMPLES], amounts[SAMPLES] = leaves, np.ones(len(leaves))
    is_used = add_up(node, sums.is_used, len(shape)) > 0
    for places in charged.values():
        is_used[places] = True
    is_used = shape.subtree_sums(is_used.astype(np.float64)) > 0
    tree = shape.keeping(is_used)
    place = np.where(is_used, np.cumsum(is_used) - 1, len(tree))
    node = place[node]

    def by_node(column: Floats | Ints | Mask) -> Floats:
        return add_up(node, column, len(tree) + 1)[:-1]

    if weights := events.weights:
        inside = slice(*np.searchsorted(weights.time, sums.window[:2])) if sums.window else slice(None)
        own = {key: column[inside] for key, column in weights.values.items()}
        values = with_totals(tree, node[events.paths.node[weights.event[inside]]], own).values
    else:
        values = _host_values(tree, by_node(sums.time), by_node(sums.is_timed) > 0)
    if not events.is_sampled:
        calls = by_node(sums.calls)
        values["calls"] = np.where(calls > 0, calls, np.nan)
    if events.host_count < len(events):
        values |= _with_total(tree, "device", by_node(sums.device.sum[:-1]), NANOSECONDS)
    for name, column in sums.memory.items():
        values |= _with_total(tree, name, by_node(column), 1)
    for name, places in charged.items():
        values |= _with_total(tree, name, add_up(place[places], amounts[name], len(tree)), 1)
    tree = tree.with_values(values)
    return _table(tree, sums, node), tree


def _with_labels(
    shape: Tree, node: Ints, events: Events, charges: Mapping[str, Charges]
) -> tuple[Tree, Ints, dict[str, Ints]]:
    """`shape` with the charges' own leaves and roots, `node` to match, and the node of each charge."""
    charged = {name: np.where(c.event >= 0, node[events.paths.node[c.event]], -1) for name, c in charges.items()}
    labelled = {name: c.label for name, c in charges.items() if c.label is not None and (c.label >= 0).any()}
    if not labelled:
        return shape, node, charged
    frames = Interned({frame: number for number, frame in enumerate(shape.frames)})
    parents, ids = [shape.parent], [shape.frame]
    for name, label in labelled.items():
        parents.append(charged[name][label >= 0])
        ids.append(np.array([frames[frame] for frame in charges[name].labels])[label[label >= 0]])
        charged[name][label >= 0] = np.arange(len(ids[-1])) + sum(map(len, ids[:-1]))
    parent = np.concatenate(parents)
    shape, moved = merge_paths(list(frames), parent, np.concatenate(ids), appended(shape.depth, -1)[parent] + 1)
    return shape, moved[node], {name: moved[places] for name, places in charged.items()}


def _host_values(tree: Tree, total: Floats, is_timed: Mask) -> Columns:
    below = tree.child_sums(total)
    total = np.where(has_kind(tree.frames, THREAD)[tree.frame] & ~is_timed, below, total)
    return {
        "self": np.where(is_timed, total - below, np.nan) / NANOSECONDS,
        "total": np.where(is_timed | (below > 0), total, np.nan) / NANOSECONDS,
    }


def _with_total(tree: Tree, metric: str, own: Floats, per_unit: float) -> Columns:
    return {f"self_{metric}": own / per_unit, f"total_{metric}": tree.subtree_sums(own) / per_unit}


def _table(tree: Tree, sums: _Sums, node: Ints) -> Table:
    table, events = tabulate(tree), sums.events
    if events.is_sampled:
        return table
    is_listed = np.bincount(tree.frame, minlength=len(tree.frames)) > 0
    row = appended((np.cumsum(is_listed) - 1)[tree.frame], len(table))[appended(node, len(tree))]
    values = dict(table.values)
    sides = (
        ("total", sums.host, events.host_count),
        ("total_device", sums.device, len(events) - events.host_count),
    )
    for key, calls, recorded in sides:
        if recorded:
            values |= {name: column[:-1] for name, column in calls.statistics(key, row, len(table) + 1).items()}
    return Table(table.frames, values)
