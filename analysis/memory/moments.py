"""The moment whose live memory is looked at."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ...model.profile import Profile
from ...model.window import Window
from ..errors import NotAvailableError
from ..metrics import Metric, amount, metrics_of

if TYPE_CHECKING:
    from ...model.memory import MemoryHistory

LIVE_KEYS = ON_DEVICE, ON_HOST = "self_live_device_memory", "self_live_memory"
NO_HISTORY = (
    "This profile has no history of memory. Record one with torch.cuda.memory._record_memory_history and "
    "_dump_snapshot, or a trace with profile_memory=True; an export does not keep it"
)
NAMED_MOMENTS = {"peak": "at the peak", "start": "at the start", "end": "at the end", "oom": "when memory ran out"}


class Moment(NamedTuple):
    """One of `NAMED_MOMENTS` or a time, said so that it holds for each of several runs."""

    name: str = ""
    time: int = 0  # in nanoseconds from the start of the recording's window
    ahead: int = 0  # how many further events of that same instant are not yet counted

    @property
    def label(self) -> str:
        return NAMED_MOMENTS.get(self.name) or f"at {amount(self.time / 1e9, 'seconds')}"


PEAK, START, END, OUT_OF_MEMORY = map(Moment, NAMED_MOMENTS)


def state_of(history: "MemoryHistory", moment: Moment, zero: int = 0, window: Window | None = None) -> int:
    """Times count from `zero`. The peak, the start and the end are those of the window."""
    if not moment.name:
        return max(history.state_at(zero + moment.time) - moment.ahead, 0)
    if moment == OUT_OF_MEMORY:
        if not history.refusals:
            raise NotAvailableError(f"No allocation failed on {history.name}")
        return history.refusals[-1].state
    first, last = (history.state_at(time - 1) for time in window[:2]) if window else (0, history.end)
    if moment == PEAK:
        return first + int(np.argmax(history.live[first : last + 1]))
    return last if moment == END else first


def moment_of(history: "MemoryHistory", state: int, zero: int = 0) -> Moment:
    time = int(history.time[state])
    return Moment(time=time - zero, ahead=history.state_at(time) - state)


def is_live(profile: Profile, metric: Metric) -> bool:
    """Whether the metric counts the bytes that were live at one moment."""
    if profile.events or profile.shelved:
        return metric.self_key in LIVE_KEYS
    return "memory" in profile.meta and profile.tree is not None and metric == metrics_of(profile)[0]
