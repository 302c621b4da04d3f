"""memray's capture, through memray's own reader. The tree is what was live at the peak."""

import json
import os
import subprocess
import sys
import tempfile
from dataclasses import replace
from importlib.util import find_spec
from typing import Any

import numpy as np

from ....model.arrays import add_up
from ....model.details import HOST_MEMORY
from ....model.errors import HOW_TO_GET_MEMRAY, ProfileError
from ....model.frames import Frame
from ....model.memory import Blocks, MemoryHistory
from ....model.meta import Meta
from ....model.profile import Profile, tree_profile
from ....model.stacks import StackBuilder
from ...streams.stream import Stream

_KEYS = ("self_memory", "self_count", "self_unfreed_memory")
_SNAPSHOT_MILLISECONDS = 10
_COUNT_WITHIN = 32  # bytes; its place differs between versions
_TRAILERS = b"\x01\x0f\x10"  # the last record: of all allocations, of aggregated ones, and of older versions


def read(stream: Stream) -> list[Profile]:
    if not find_spec("memray"):
        raise ProfileError(f"reading a memray capture needs memray: {HOW_TO_GET_MEMRAY}")
    with tempfile.NamedTemporaryFile(prefix="profwalk-") as file:  # The reader takes only a path.
        last = b""
        for chunk in stream:
            file.write(chunk)
            last = chunk.rstrip(b"\0")[-1:] or last
        file.flush()
        dumped = _dumped(file.name)
    # A capture is compressed only once it is whole.
    if stream.head.startswith(b"memray") and not _is_whole(stream.head, last, dumped["allocations"]):
        stream.warnings.append("The capture is cut off, as when the program is killed; what it holds was read.")
    return [_profile(dumped)]


def _is_whole(head: bytes, last: bytes, allocations: int | None) -> bool:
    """The reader says nothing of a cut. The header has the number of allocations, unless they are aggregated."""
    is_counted = allocations is None or allocations.to_bytes(8, "little") in head[:_COUNT_WITHIN]
    return is_counted and last in _TRAILERS


def _dumped(path: str) -> dict[str, Any]:
    """In a process of its own, since memray's reader can crash. A worker's crash would be retried in this one."""
    script = os.path.join(os.path.dirname(__file__), "dump.py")
    done = subprocess.run(
        [sys.executable, script, path], stdin=subprocess.DEVNULL, capture_output=True, check=False
    )
    if done.returncode:
        raise ProfileError("memray's reader failed on this capture, which is probably damaged")
    dumped: dict[str, Any] = json.loads(done.stdout)
    if "error" in dumped:
        raise ProfileError(dumped["error"].replace(path, "the file"))
    return dumped


def _profile(dumped: dict[str, Any]) -> Profile:
    builder = StackBuilder(_KEYS)

    def frames(stack: list[tuple[str, str, int]]) -> list[int]:
        return [builder.frames[Frame(name, file, line or None)] for name, file, line in reversed(stack)]

    for stack, size, count in dumped["peak"]:
        builder.add(frames(stack), size, count, 0)
    for stack, size, _ in dumped["end"]:
        builder.add(frames(stack), 0, 0, size)
    peak, end = (sum(size for _, size, _ in dumped[moment]) for moment in ("peak", "end"))
    meta: Meta = {
        "running_lines": True,
        "program": dumped["program"],
        "memory": {"peak": peak, "end": end},
        "units": {"self_count": "allocations"},
    }
    if dumped["duration"] > 0:
        meta["duration"] = dumped["duration"]
    if dumped["has_native"]:
        meta["note"] = "the capture's native frames are left out"
    return replace(tree_profile("memray", builder.build(), meta), memory=_history(dumped["history"]))


def _history(dumped: dict[str, Any] | None) -> MemoryHistory | None:
    """State 0 is the start, then comes one for each of memray's snapshots, and last the end."""
    if not dumped or not dumped["snapshots"] or not dumped["stacks"]:
        return None
    builder, times = StackBuilder(()), np.array([time for time, _ in dumped["snapshots"]], np.int64)
    for stack, _ in dumped["stacks"]:
        builder.add(builder.frames[Frame(name, file, line or None)] for name, file, line in reversed(stack))
    stacks, leaves, _ = builder.samples()
    step = int(np.diff(times).min(initial=_SNAPSHOT_MILLISECONDS))
    times = np.concatenate([[0], times - times[0] + step, [times[-1] - times[0] + 2 * step]]) * 1_000_000
    lives = [
        (node, size, born + 1, len(times) if freed is None else freed + 1)
        for node, (_, its) in zip(leaves.tolist(), dumped["stacks"], strict=True)
        for born, freed, size in its
    ]
    node, size, born, freed = np.array(lives, np.int64).T
    live = np.cumsum(add_up(born, size, len(times) + 1) - add_up(freed, size, len(times) + 1))[: len(times)]
    blocks = Blocks(node, size, size, np.zeros_like(size), born, freed)
    return MemoryHistory(HOST_MEMORY, times, live.astype(np.int64), None, stacks, blocks, live_key=_KEYS[0])
