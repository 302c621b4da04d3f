"""V8's .cpuprofile, from Node.js and Chrome."""

import msgspec
import numpy as np

from ..errors import ProfileError
from ..model.arrays import add_up
from ..model.frames import Frame, Interned
from ..model.meta import Meta
from ..model.profile import Profile, tree_profile
from ..model.tree import depths_of, merge_paths, with_totals
from ..streams.documents import decode_document
from ..streams.stream import Stream


class _CallFrame(msgspec.Struct, rename="camel"):
    function_name: str = ""
    url: str = ""
    line_number: int = -1


class _Node(msgspec.Struct, rename="camel"):
    id: int
    call_frame: _CallFrame
    children: tuple[int, ...] = ()
    parent: int | None = None
    hit_count: float = 0


class _File(msgspec.Struct, rename="camel"):
    nodes: list[_Node]
    samples: tuple[int, ...] = ()
    time_deltas: tuple[float, ...] = ()


def _frame(call: _CallFrame) -> Frame:
    line = call.line_number + 1 if call.line_number >= 0 else None
    return Frame(call.function_name or "(anonymous)", call.url.removeprefix("file://") or None, line)


def read(stream: Stream) -> list[Profile]:
    file = decode_document(stream, _File, "V8 CPU profile")
    # Neither the root nor idle time is work.
    nodes = [node for node in file.nodes if node.call_frame.function_name not in ("(root)", "(idle)")]
    if not nodes:
        raise ProfileError("the V8 CPU profile has no samples")
    index = {node.id: number for number, node in enumerate(nodes)}
    above = {child: node.id for node in nodes for child in node.children}
    above |= {node.id: node.parent for node in nodes if node.parent is not None}
    parent = np.array([index.get(above[node.id], -1) if node.id in above else -1 for node in nodes], np.int32)
    meta: Meta = {}
    if file.samples and len(file.samples) == len(file.time_deltas):
        if not set(file.samples) <= {node.id for node in file.nodes}:
            raise ProfileError("the V8 CPU profile is damaged: a sample names a node that is not there")
        sampled = np.array([index.get(sample, len(nodes)) for sample in file.samples])
        # Samples can be slightly out of order. Each gets the time since the one before it.
        times = np.cumsum(file.time_deltas)
        order = np.argsort(times, kind="stable")
        own = add_up(sampled[order], np.diff(times[order], prepend=min(0.0, times.min())), len(nodes) + 1) / 1e6
        meta["idle"] = float(own[-1])
    else:
        own = np.array([node.hit_count for node in nodes] + [0.0])
        meta["units"] = {"self": "samples"}
    frames: Interned[Frame] = Interned()
    ids = np.array([frames[_frame(node.call_frame)] for node in nodes], np.int32)
    shape, merged = merge_paths(list(frames), parent, ids, depths_of(parent))
    return [tree_profile("cpuprofile", with_totals(shape, merged, {"self": own[:-1]}), meta)]
