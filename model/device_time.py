"""How busy the devices of a trace were."""

import numpy as np

from .arrays import add_up, appended, distinct
from .events import Events, Role
from .kernels import communicates


def device_time(events: Events) -> dict[str, float]:
    """Seconds, added up over devices. A device is busy while any of its streams is."""
    kernels = slice(events.host_count, None)
    start, end, frame = events.start[kernels], events.end[kernels], events.frame[kernels]
    busy, devices = 0, {events.threads[number].device for number in distinct(events.thread[kernels]).tolist()}
    for device in devices:
        order = np.flatnonzero(
            np.array([thread.device == device for thread in events.threads])[events.thread[kernels]]
        )
        order = order[np.argsort(start[order], kind="stable")]
        reach = np.maximum.accumulate(end[order])
        busy += int((reach - np.maximum(start[order], appended(start[order[0]], reach[:-1]))).sum())
    idle = (events.span.end - events.span.start) * len(devices) - busy
    is_copy = events.role[kernels] == Role.COPY
    times = {
        "busy": busy,
        "idle": idle,
        "compute": 0,
        "copies": int((end - start)[is_copy].sum()),
        "communication": 0,
    }
    by_frame = add_up(frame[~is_copy], (end - start)[~is_copy], len(events.frames))
    for index in np.flatnonzero(by_frame).tolist():
        times["communication" if communicates(events.frames[index].name) else "compute"] += int(by_frame[index])
    return {key: nanoseconds / 1e9 for key, nanoseconds in times.items()}
