"""How much memory a view's run used, whichever way that was recorded."""

from collections.abc import Mapping
from typing import NamedTuple

from ...model.details import HOST_MEMORY
from ...model.memory import MemoryHistory
from ..memory.moments import END, PEAK, START, state_of
from ..memory.traces import is_measured_by, live_key
from ..metrics import Metric
from .view import View

_SIZE = Metric("memory", "", "", "bytes", "", "memory")  # for a peak that no tree explains


class Usage(NamedTuple):
    view: View  # of one run
    part: int | None  # its place among the pooled runs
    metric: Metric  # that of the live bytes, if the view has one
    sizes: Mapping[str, int]  # the peak, and where known the start, the end and the most that was reserved
    history: MemoryHistory | None = None
    peak_time: int | None = None  # from the start of the recording's window

    @property
    def urgency(self) -> tuple[bool, int]:
        return bool(self.history and self.history.refusals), self.sizes["peak"]


def usages(view: View, metric: Metric | None) -> list[Usage]:
    """Of each run, and each device that suits the metric. One that ran out comes first, and then the fullest."""
    if view.base or view.is_per_step:
        return []
    parts: list[tuple[int | None, View]] = [*enumerate(view.pooled)] or [(None, view)]
    found = [usage for number, part in parts for usage in _of_run(part, number, metric)]
    return sorted(found, key=lambda usage: usage.urgency, reverse=True)


def _of_run(view: View, part: int | None, metric: Metric | None) -> list[Usage]:
    if view.trace:
        histories = view.trace.histories
        on_devices = [each for each in histories if each.device != HOST_MEMORY]
        if metric:
            histories = [each for each in histories if is_measured_by(each, metric)] or on_devices or histories
        return [_of_trace(view, part, history) for history in histories]
    if not (sizes := view.profile.meta.get("memory")) or "peak" not in sizes:
        return []
    history = view.profile.memory
    time = int(history.time[history.peak]) if history and history.is_timed else None
    return [Usage(view, part, view.metrics[0], sizes, history, time)]


def _of_trace(view: View, part: int | None, history: MemoryHistory) -> Usage:
    assert view.trace
    start, peak, end = (state_of(history, moment, window=view.window) for moment in (START, PEAK, END))
    sizes = {"peak": int(history.live[peak]), "end": int(history.live[end])}
    if history.reserved is not None:
        sizes["reserved"] = int(history.reserved[start : end + 1].max())
    sizes["start"] = int(history.live[start])
    key = live_key(history)
    metric = next((each for each in view.metrics if each.self_key == key), _SIZE)
    return Usage(view, part, metric, sizes, history, max(int(history.time[peak]) - view.trace.whole.start, 0))
