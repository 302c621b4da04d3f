"""V8's .cpuprofile, from Node.js and Chrome: a list of nodes or, before 2016, a nested `head`."""

import re
from dataclasses import replace
from urllib.parse import unquote

import msgspec
import numpy as np

from ...model.arrays import Floats, add_up, appended
from ...model.errors import ProfileError
from ...model.frames import Frame, Interned
from ...model.meta import Meta
from ...model.profile import Profile, tree_profile
from ...model.timing import events_from_samples, threads_of
from ...model.tree import depths_of, merge_paths, with_totals
from ...model.units import nanoseconds
from ..streams.documents import decode_document
from ..streams.stream import Stream

_FILE_URL = re.compile(r"file:(?://(?:localhost)?(?=/)(?:/(?=[A-Za-z]:))?)?(.*)", re.DOTALL)


class _CallFrame(msgspec.Struct, rename="camel"):
    function_name: str = ""
    url: str = ""
    line_number: int = -1  # from 0


class _Node(msgspec.Struct, rename="camel"):
    id: int
    call_frame: _CallFrame
    children: tuple[int, ...] = ()
    parent: int | None = None
    hit_count: float = 0


class _NestedNode(msgspec.Struct, rename="camel"):
    id: int | None = None
    function_name: str = ""
    url: str = ""
    line_number: int = 0  # from 1
    hit_count: float = 0
    self_size: float | None = None
    children: "tuple[_NestedNode, ...]" = ()  # Python 3.10 resolves only a whole annotation in quotes.


class _File(msgspec.Struct, rename="camel"):
    nodes: list[_Node] | None = None
    head: _NestedNode | None = None
    start_time: float = 0  # in microseconds; beside a `head`, in seconds
    end_time: float = 0
    samples: tuple[int, ...] = ()
    time_deltas: tuple[float, ...] = ()
    timestamps: tuple[float, ...] = ()


def _frame(call: _CallFrame) -> Frame:
    line = call.line_number + 1 if call.line_number >= 0 else None
    path = _FILE_URL.fullmatch(call.url)
    return Frame(call.function_name or "(anonymous)", (unquote(path[1]) if path else call.url) or None, line)


def _flattened(file: _File, head: _NestedNode) -> _File:
    """The same profile in today's layout."""
    if head.self_size is not None:
        raise ProfileError("V8 heap profiles are not read; record a CPU profile with `node --cpu-prof`")
    nodes: list[_Node] = []
    pending: list[tuple[_NestedNode, int | None]] = [(head, None)]
    while pending:
        node, parent = pending.pop()
        number = -len(nodes) - 1 if node.id is None else node.id
        call = _CallFrame(node.function_name, node.url, node.line_number - 1)
        nodes.append(_Node(number, call, (), parent, node.hit_count))
        pending += [(child, number) for child in reversed(node.children)]
    start, end = file.start_time * 1e6, file.end_time * 1e6
    # Some writers stamp the profile and its samples by different clocks.
    stamps = file.timestamps[: len(file.samples)]
    if stamps and not start <= stamps[0] <= end:
        start = end = stamps[0]
    return _File(nodes, None, start, end, file.samples, tuple(np.diff(stamps, prepend=start).tolist()))


def read(stream: Stream) -> list[Profile]:
    file = decode_document(stream, _File, "V8 CPU profile")
    if file.nodes is None and file.head:
        file = _flattened(file, file.head)
    if file.nodes is None:
        raise ProfileError("not a valid V8 CPU profile: it has neither `nodes` nor `head`")
    # Neither the root nor idle time is work.
    nodes = [node for node in file.nodes if node.call_frame.function_name not in ("(root)", "(idle)")]
    if not nodes:
        raise ProfileError("the V8 CPU profile has no samples")
    index = {node.id: number for number, node in enumerate(nodes)}
    above = {child: node.id for node in nodes for child in node.children}
    above |= {node.id: node.parent for node in nodes if node.parent is not None}
    parent = np.array([index.get(above[node.id], -1) if node.id in above else -1 for node in nodes], np.int32)
    frames: Interned[Frame] = Interned()
    ids = np.array([frames[_frame(node.call_frame)] for node in nodes], np.int32)
    shape, merged = merge_paths(list(frames), parent, ids, depths_of(parent))
    if not set(file.samples) <= {node.id for node in file.nodes}:
        raise ProfileError("the V8 CPU profile is damaged: a sample names a node that is not there")
    sampled = np.array([index.get(sample, len(nodes)) for sample in file.samples], np.int32)
    if not file.samples or len(file.samples) != len(file.time_deltas):
        hits = np.array([node.hit_count for node in nodes], np.float64)
        hits = hits if hits.any() else add_up(sampled, np.ones(len(sampled)), len(nodes) + 1)[:-1]
        tree = with_totals(shape, merged, {"self": hits})
        return [tree_profile("cpuprofile", tree, {"units": {"self": "samples"}}, _uneven(file))]
    # Samples can be slightly out of order. Each gets the time since the one before it.
    times = np.cumsum(file.time_deltas) / 1e6
    order = np.argsort(times, kind="stable")
    edges = appended(min(0.0, times.min()), times[order])
    sampled, seconds = sampled[order], np.diff(edges)
    is_work = sampled < len(nodes)
    leaves = merged[sampled[is_work]]
    meta: Meta = {"idle": float(seconds[~is_work].sum())}
    tree = with_totals(shape, leaves, {"self": seconds[is_work]})
    profile = tree_profile("cpuprofile", tree, meta, _uncovered(file, seconds))
    if not stream.keeps_events:
        return [profile]
    start, end = nanoseconds(edges[:-1][is_work]), nanoseconds(edges[1:][is_work])
    return [replace(profile, events=events_from_samples(shape, *threads_of(shape, leaves), leaves, start, end))]


def _uneven(file: _File) -> list[str]:
    if not file.time_deltas:
        return []
    counts = f"{len(file.samples):,} samples but {len(file.time_deltas):,} times"
    return [f"The profile has {counts}, so it is shown in samples."]


def _uncovered(file: _File, seconds: Floats) -> list[str]:
    stated, covered = (file.end_time - file.start_time) / 1e6, float(seconds.sum())
    # The recording goes on a little after its last sample.
    if stated > 1.1 * covered + 10 * float(np.median(seconds)) + 0.01:
        return [f"The profile states {stated:.3g} s, but its samples cover {covered:.3g} s."]
    return []
