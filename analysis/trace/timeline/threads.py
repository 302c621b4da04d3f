"""The order of a recording's threads, and what each is called where there is little room."""

import re
from collections import Counter

import numpy as np

from ....model.arrays import appended
from ....model.events import Events, Thread
from ...frames.purposes import Purpose
from ...frames.waits import Wait, wait_of
from ..calls import calls_for, main_thread, on_thread, spans_of, top_level

_NUMBERED = re.compile(r'(?:process \d+ )?(?:thread )?(\w*\d\w*) [("](.*)[)"]', re.IGNORECASE)


def busiest_first(events: Events) -> dict[int, float]:
    """The threads and streams that have events, with their seconds of work. Waiting is not work.

    The thread that holds the steps leads.
    """
    locks, work = calls_for(events, Purpose.LOCK), {}
    sleeps = np.array([wait_of(frame) is Wait.SYSTEM_CALL for frame in events.frames], bool)
    if sleeps.any() and not events.is_sampled:
        locks = np.union1d(locks, np.flatnonzero(sleeps[events.frame[: events.host_count]]))
    for thread in np.flatnonzero(np.diff(events.bounds)).tolist():
        waited = spans_of(events, on_thread(events, locks, thread)).seconds
        work[thread] = spans_of(events, top_level(events, thread)).seconds - waited
    leader = main_thread(events) if len(events.steps) else None
    return dict(sorted(work.items(), key=lambda item: (item[0] != leader, -item[1])))


def short_names(events: Events) -> list[str]:
    """For each thread, what it is for, else its name. Threads that have the same name keep their numbers."""
    choices, devices = [_names(thread) for thread in events.threads], [thread.device for thread in events.threads]
    uses = Counter((names[0], device) for names, device in zip(choices, devices, strict=True))
    names = [each[0 if uses[each[0], device] == 1 else -1] for each, device in zip(choices, devices, strict=True)]
    roles = {
        "comm": calls_for(events, Purpose.COLLECTIVE),
        "autograd": appended(calls_for(events, Purpose.BACKWARD), events.details.forward.event),
    }
    for role, calls in roles.items():
        for thread in np.unique(events.thread[calls]).tolist():
            names[thread] = role
    is_training = len(events.steps) or events.host_count < len(events) or any(map(len, roles.values()))
    if is_training and (main := main_thread(events)) is not None:
        names[main] = "main"
    return names


def _names(thread: Thread) -> list[str]:
    label = thread.frame.name.rpartition(" / ")[2]
    if thread.device is not None:
        return [re.sub(r"^thread (?:stream )?", "stream ", label)]
    if numbered := _NUMBERED.fullmatch(label):
        return [numbered[2] or f"thread {numbered[1]}", f"{numbered[1]} {numbered[2]}"]
    return [label]
