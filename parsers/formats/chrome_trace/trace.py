"""Chrome trace JSON, from torch.profiler (Kineto), viztracer and others."""

import numpy as np

from ...errors import ProfileError
from ...model.arrays import Columns, Floats, Ints, add_up
from ...model.frames import THREAD, Frame, Interned, has_kind
from ...model.intervals import Nest, nest, nesting_order
from ...model.meta import Meta
from ...model.profile import Profile, Table, tabulate
from ...model.stacks import without_lone_thread
from ...model.tree import Tree, depths_of, merge_paths, regroup
from ...sources.stream import Stream
from .columns import Role, TraceColumns
from .decoding import is_bare_array, rank_in
from .device import Flows, Kernels, device_time, launchers
from .parts import read_columns

_UNCLAIMED_MEMORY = Frame("[memory]")


def read(stream: Stream) -> list[Profile]:
    columns, events = read_columns(stream)
    warnings = []
    # The format lets a bare array stop without its bracket.
    if not events.is_closed and (events.pending or not is_bare_array(stream.head)):
        warnings.append("The trace is cut off; the events before the cut were read.")
    if events.is_lenient:
        warnings.append("The JSON is not valid (NaN, control characters or bad UTF-8), but was read.")
    if skipped := events.damaged + columns.untimed:
        warnings.append(f"Events that are damaged or have no valid time were skipped: {skipped:,}.")
    meta: Meta = {} if (rank := rank_in(stream.head)) is None else {"rank": rank}
    if columns.sites.steps:
        meta["step"] = min(columns.sites.steps)
    return [_Trace(columns, meta, warnings).profile()]


class _Trace:
    def __init__(self, columns: TraceColumns, meta: Meta, warnings: list[str]) -> None:
        self.columns, self.meta, self.warnings = columns, meta, warnings
        sites = columns.sites
        self.frames = sites.frames
        self.role_of, self.frame_of, self.thread_of = (
            np.array(c) for c in (sites.role, sites.frame, sites.thread)
        )

    def profile(self) -> Profile:
        flows = self._pair_begins_and_ends()
        if not len(self.columns.host) and not len(self.columns.kernels):
            raise ProfileError("the trace has no timed events (X, or B and E)")
        host, site, shape, link = self._nest_host()
        kernels = self._kernels()
        launcher = (
            launchers(kernels, host, self.role_of[site], link, flows) if len(kernels.frame) else kernels.frame
        )
        del link, flows
        self._describe(host, kernels)
        frames, frame = self._split_by_shape(self.frame_of[site], shape)
        del site, shape
        tree = self._tree(frames, host, frame, kernels, launcher)
        times = [(frame, host.end - host.start, "total"), (kernels.frame, kernels.length, "total_device")]
        plain = np.array([self.frames[f._replace(detail="")] for f in tree.frames], np.int32)
        if not any(f.detail for f in tree.frames):
            return Profile("chrome-trace", _table(tree, times), tree, None, self.meta, self.warnings)
        by_shape = Profile("chrome-trace", _table(tree, times), tree, meta=self.meta)
        tree = regroup(tree, list(self.frames), plain)
        rows = _table(tree, [(plain[ids], lengths, key) for ids, lengths, key in times])
        return Profile("chrome-trace", rows, tree, None, self.meta, self.warnings, by_shape)

    def _pair_begins_and_ends(self) -> Flows:
        site, time, link = map(self.columns.points.pop, ("site", "time", "link"))
        role, thread = self.role_of[site], self.thread_of[site]
        marks = np.flatnonzero(role <= Role.END)
        marks = marks[np.argsort(thread[marks], kind="stable")]
        if ((np.diff(time[marks]) < 0) & (np.diff(thread[marks]) == 0)).any():
            # The file's order says nothing then, and an end is likelier to precede a begin at its moment.
            marks = marks[np.lexsort((-role[marks], time[marks], thread[marks]))]
        open_by_thread: dict[int, list[tuple[int, int]]] = {}
        pairs, unmatched, unnamed = [], 0, self.frames[Frame("")]
        described = (marks, role[marks] == Role.BEGIN, thread[marks], self.frame_of[site[marks]])
        for mark, begins, number, frame in zip(*(column.tolist() for column in described), strict=True):
            path = open_by_thread.setdefault(number, [])
            if begins:
                path.append((mark, frame))
                continue
            recent = range(len(path) - 1, max(len(path) - 200, -1), -1)
            match = next((i for i in recent if frame in (unnamed, path[i][1])), None)
            if match is None:
                unmatched += 1
            else:
                pairs.append((path.pop(match)[0], mark))
        if unmatched := unmatched + sum(map(len, open_by_thread.values())):
            self.warnings.append(f"Begin and end events that have no partner were skipped: {unmatched:,}.")
        begin, end = np.array(sorted(pairs), np.int64).reshape(-1, 2).T
        nothing = np.zeros(len(begin), np.int32)
        length = time[end] - time[begin]
        self.columns.host.add(site=site[begin], start=time[begin], length=length, shape=nothing, link=nothing - 1)
        self.role_of[self.role_of == Role.BEGIN] = Role.OPERATOR
        is_flow = role >= Role.FLOW_START
        return Flows(role[is_flow] == Role.FLOW_START, thread[is_flow], time[is_flow], link[is_flow])

    def _nest_host(self) -> tuple[Nest, Ints, Ints, Ints]:
        take = self.columns.host.pop
        site, start = take("site"), take("start")
        end = take("length") + start
        order = nesting_order(self.thread_of[site], start, end)
        site, start, end = site[order], start[order], end[order]
        slack = max(1, round(self.columns.resolution * 1000))
        return nest(self.thread_of[site], start, end, slack), site, take("shape")[order], take("link")[order]

    def _kernels(self) -> Kernels:
        site, *rest = map(self.columns.kernels.pop, ("site", "start", "length", "correlation", "external"))
        return Kernels(self.frame_of[site], self.thread_of[site], *rest)

    def _describe(self, host: Nest, kernels: Kernels) -> None:
        spans = [(host.start, host.end), (kernels.start, kernels.start + kernels.length)]
        spans = [(start, end) for start, end in spans if len(start)]
        span = max(int(end.max()) for _, end in spans) - min(int(start.min()) for start, _ in spans)
        self.meta["duration"] = span / 1e9
        if len(kernels.frame):
            processes: Interned[str] = Interned()
            device = np.array([processes[process] for process, _ in self.columns.sites.threads])[kernels.thread]
            self.meta["device_time"] = device_time(kernels, list(self.frames), device, span)

    def _split_by_shape(self, frame: Ints, shape: Ints) -> tuple[Interned[Frame], Ints]:
        frames, plain, spellings = Interned(self.frames), list(self.frames), list(self.columns.shapes)
        shaped = np.flatnonzero(shape)
        pairs, pair = np.unique(
            frame[shaped].astype(np.int64) * len(spellings) + shape[shaped], return_inverse=True
        )
        numbers = []
        for base, spelling in (divmod(key, len(spellings)) for key in pairs.tolist()):
            text = "".join(spellings[spelling].decode(errors="replace").split()).replace(",", ", ")
            numbers.append(frames[plain[base]._replace(detail=text if text.strip("[], ") else "")])
        frame[shaped] = np.array(numbers, np.int32)[pair]
        return frames, frame

    def _tree(self, frames: Interned[Frame], host: Nest, frame: Ints, kernels: Kernels, launcher: Ints) -> Tree:
        site, time, size, on_device = map(self.columns.memory.pop, ("site", "time", "size", "on_device"))
        holder = host.enclosing(self.thread_of[site], time)
        # Each kind of item: its host event or -1, its thread, and its frame.
        kinds = [
            (host.parent, host.thread, frame),
            (launcher, kernels.thread, kernels.frame),
            (
                holder[holder < 0],
                self.thread_of[site[holder < 0]],
                np.full((holder < 0).sum(), frames[_UNCLAIMED_MEMORY]),
            ),
        ]
        used = np.unique(np.concatenate([thread[above < 0] for above, thread, _ in kinds]))
        known = list(self.columns.sites.threads)
        threads = [known[number] for number in used.tolist()]
        several = len({process for process, _ in threads}) > 1
        roots = [frames[self.columns.thread_frame(key, name_process=several)] for key in threads]
        root_of = (np.cumsum(np.bincount(used)) - 1).astype(np.int32)
        parents = [np.full(len(roots), -1, np.int32)]
        for above, thread, _ in kinds:
            parents.append((above + len(roots)).astype(np.int32, copy=False))
            parents[-1][above < 0] = root_of[thread[above < 0]]
        parent = np.concatenate(parents)
        bounds = np.cumsum([len(part) for part in parents])[:-1]
        del parents
        ids = np.concatenate([roots, *(ids for _, _, ids in kinds)], dtype=np.int32)
        shape, node = merge_paths(list(frames), parent, ids, depths_of(parent))
        del parent, ids
        _, host_node, kernel_node, unclaimed_node = np.split(node, bounds)
        values = _host_values(shape, host_node, host.end - host.start)
        calls = np.bincount(node[len(roots) :], minlength=len(shape))
        values["calls"] = np.where(calls > 0, calls, np.nan)
        if len(kernel_node):
            values |= _summed(shape, "device", add_up(kernel_node, kernels.length, len(shape)), 1e9)
        owner = np.empty(len(holder), np.int32)
        owner[holder >= 0], owner[holder < 0] = host_node[holder[holder >= 0]], unclaimed_node
        for name, chosen in (("memory", on_device == 0), ("device_memory", on_device != 0)):
            if chosen.any():
                values |= _summed(shape, name, add_up(owner[chosen], size[chosen], len(shape)), 1)
        return without_lone_thread(shape.with_values(values))


def _host_values(shape: Tree, node: Ints, length: Ints) -> Columns:
    total = add_up(node, length, len(shape))
    below = shape.child_sums(total)
    is_thread = has_kind(shape.frames, THREAD)[shape.frame]
    total[is_thread] = below[is_thread]
    is_timed = np.bincount(node, minlength=len(shape)) > 0
    return {
        "self": np.where(is_timed, total - below, np.nan) / 1e9,
        "total": np.where(is_timed | (below > 0), total, np.nan) / 1e9,
    }


def _summed(shape: Tree, metric: str, own: Floats, per_unit: float) -> Columns:
    return {f"self_{metric}": own / per_unit, f"total_{metric}": shape.subtree_sums(own) / per_unit}


def _table(tree: Tree, times: list[tuple[Ints, Ints, str]]) -> Table:
    """The flat table, with statistics over every call, recursive ones too."""
    table = tabulate(tree)
    count = len(tree.frames)
    listed = np.flatnonzero(np.bincount(tree.frame, minlength=count))
    values = dict(table.values)
    for frame, length, key in times:
        if not len(frame):
            continue
        seconds = length / 1e9
        calls = np.bincount(frame, minlength=count)
        mean = add_up(frame, seconds, count) / calls
        least, most = np.full(count, np.inf), np.full(count, -np.inf)
        np.minimum.at(least, frame, seconds)
        np.maximum.at(most, frame, seconds)
        seconds -= mean[frame]
        deviation = np.sqrt(add_up(frame, seconds * seconds, count) / calls)
        for name, column in (("avg", mean), ("min", least), ("max", most), ("std", deviation)):
            values[f"{key}_{name}"] = np.where(calls > (name == "std"), column, np.nan)[listed]
    return Table(table.frames, values)
