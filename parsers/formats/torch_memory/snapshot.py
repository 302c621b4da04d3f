"""A profile for each device of a snapshot. Its tree is what was live at the peak."""

import gc
from typing import Any

from ....model.errors import ProfileError
from ....model.memory import MemoryHistory
from ....model.meta import Meta
from ....model.profile import Profile, tabulate
from ....model.stacks import EMPTY_STACK
from ...streams.pickles import read_pickle
from ...streams.stream import Stream
from .replay import Replay

_DAMAGED = "the memory snapshot is damaged: its segments or events are not as PyTorch writes them"
_RECORD = "call torch.cuda.memory._record_memory_history() before the model is built"
_MOST_DEVICES = 1024


def read(stream: Stream) -> list[Profile]:
    data = stream.whole()
    was_collecting = gc.isenabled()
    gc.disable()  # It would walk the millions of containers again and again.
    try:
        snapshot = read_pickle(data, put_back=stream.put_back)
        if isinstance(snapshot, list):  # as `torch.cuda.memory_snapshot()` gives it
            snapshot = {"segments": snapshot}
        devices, settings = _by_device(snapshot, len(data)), snapshot.get("allocator_settings") or {}
        origin = min((int(events[0].get("time_us", 0)) for _, events in devices.values() if events), default=0)
        replays = ((number, Replay(*devices[number], settings)) for number in sorted(devices))
        profiles = [found for number, replay in replays if (found := _profile(number, replay, origin))]
    except (AttributeError, LookupError, TypeError, ValueError, OverflowError, RecursionError):
        raise ProfileError(_DAMAGED) from None
    finally:
        if was_collecting:
            gc.enable()
    if not profiles:
        raise ProfileError(f"the memory snapshot holds no allocation; {_RECORD}")
    return profiles


def _by_device(snapshot: Any, file_size: int) -> dict[int, tuple[list[Any], list[Any]]]:
    """Each device's segments and events."""
    segments, traces = snapshot["segments"], snapshot.get("device_traces") or []
    # A pickle can refer to one long list over and over, at two bytes a time.
    if sum(len(segment["blocks"]) for segment in segments) + sum(map(len, traces)) > file_size:
        raise ValueError
    devices = {device: (list[Any](), events) for device, events in enumerate(traces) if events}
    for segment in segments:
        devices.setdefault(int(segment.get("device", 0)), ([], []))[0].append(segment)
    if not all(0 <= device < _MOST_DEVICES for device in devices):
        raise ValueError
    return devices


def _profile(device: int, replay: Replay, origin: int) -> Profile | None:
    history = replay.history(device, origin)
    if not history.live.any() and not history.refusals:
        return None
    tree, warnings = history.tree(history.peak), []
    if replay.lost_frees:
        warnings.append(
            f"Blocks that are gone though no event frees them: {replay.lost_frees:,}. If the history was stopped "
            "before the snapshot was taken, the sizes before the end may be off."
        )
    if replay.unknown_events:
        warnings.append(f"Events of an unknown kind, which were skipped: {replay.unknown_events:,}.")
    if len(tree) == 1 and tree.frame_at(0) == EMPTY_STACK:
        warnings.append(f"The snapshot has no stacks; {_RECORD}.")
    return Profile("torch-memory", tabulate(tree), tree, meta=_meta(history), warnings=warnings, memory=history)


def _meta(history: MemoryHistory) -> Meta:
    assert history.reserved is not None
    live = history.live
    sizes = {"peak": live.max(), "end": live[-1], "reserved": history.reserved.max(), "start": live[0]}
    meta: Meta = {"device": history.name, "running_lines": True}
    meta["memory"] = {key: int(size) for key, size in sizes.items()}
    if history.refusals:
        meta["failures"] = len(history.refusals)
    if history.is_timed:
        meta["duration"] = int(history.time[-1]) / 1e9
    elif not history.blocks.born.any():
        meta["note"] = "the snapshot has no history, so its peak is only what was live when it was taken"
    else:
        meta["note"] = "the events have no times, so the timeline puts them a microsecond apart"
    return meta
