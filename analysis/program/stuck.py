"""Whether the threads that matter had stopped moving when the recording ended."""

from collections import Counter

import numpy as np

from ...model.arrays import Mask
from ...model.thread_samples import ThreadSamples
from ...model.thread_states import ThreadState
from ...model.window import Window
from ..frames.entries import EntryKind
from .critical import Claim, critical_path, runs_of
from .roles import roles_of
from .slowdown import Limit, Slowdown, Stand

# All in nanoseconds
_ENDING = 300_000_000  # After Ctrl+C, the last samples show the program on its way out.
_LEAST = 1_500_000_000  # A shorter wait is common in a healthy program.
_SURELY = 30_000_000_000  # Below this, it must also be half the recording.
_MOVING = 0.1  # of that time. A heartbeat or a progress bar works for less.


def stuck(samples: ThreadSamples) -> Slowdown | None:
    now = int(samples.end.max()) - _ENDING
    if not samples.was_running or now < _LEAST:
        return None
    roles, state, path = roles_of(samples), samples.state, critical_path(samples, None)
    # A lock's waiters are woken in vain. In any other wait, a new sample on the same line means a new call.
    is_lock = (state == ThreadState.LOCK) | (state <= ThreadState.GIL)
    first, _ = runs_of(samples, np.where(is_lock, samples.node, -1 - np.arange(len(state))))
    stood = now - samples.start[first]
    # A sleep ends by itself, a terminal waits for its user, and the loop may have resumed an await unseen.
    is_blocked = (
        np.isin(
            state, [ThreadState.LOCK, ThreadState.CHILD, ThreadState.PIPE, ThreadState.NETWORK, ThreadState.DISK]
        )
        & ~path.is_idle
    )
    stands = (
        is_blocked & (samples.start <= now) & (samples.end > now) & (stood >= max(_LEAST, min(now // 2, _SURELY)))
    )
    is_main = np.array([thread.is_main for thread in samples.threads])[samples.thread]
    matters = stands & (path.seconds > 0 if path.is_server else is_main)
    if not matters.any():
        return None
    since = Window(now - int(stood[matters].max()), now)
    if not path.is_server and _others_move(samples, since, ~np.isin(samples.thread, samples.thread[stands])):
        return None
    is_own = roles.owner > (roles.under(EntryKind.SERVER) if path.is_server else -1)
    shown = np.flatnonzero(stands & (is_own | matters))
    # One that joins or waits for work only follows from the others: those at a lock of the user's, or at I/O.
    follows = (state == ThreadState.LOCK) & (roles.call >= 0) | roles.in_library("multiprocessing/")
    state = np.where(roles.waits_for_a_child(state), ThreadState.CHILD, state)
    places: Counter[Stand] = Counter()
    for sample in sorted(shown.tolist(), key=lambda each: (follows[each], is_main[each], -stood[each])):
        owner, call = int(roles.owner[sample]), int(roles.call[sample])
        line = roles.line(owner if owner >= 0 else int(samples.node[sample]))
        places[Stand(line, int(state[sample]), roles.tree.frame_at(call) if call >= 0 else None, 0)] += 1
    found = [stand._replace(threads=count) for stand, count in places.items()]
    seconds = (since.end - since.start + _ENDING) / 1e9
    line, its_state, its_call, _ = found[0]
    return Slowdown(Limit.STUCK, line, seconds, (now + _ENDING) / 1e9, its_state, its_call, stands=found)


def _others_move(samples: ThreadSamples, window: Window, others: Mask) -> bool:
    """One thread that sleeps on and on is a heartbeat. Several that do so on the same line are workers."""
    claim, seconds = critical_path(samples, None).claim, samples.seconds(window) * others
    sleeps = (claim == Claim.SLEEPER) & (seconds > 0)
    pairs = set(
        zip(samples.stacks.frame[samples.node[sleeps]].tolist(), samples.thread[sleeps].tolist(), strict=True)
    )
    has_workers = len(pairs) > len({line for line, _ in pairs})
    in_pool = roles_of(samples).under(EntryKind.WORKER) >= 0
    # Ctrl+C ends a heartbeat too, so that its thread has ended says nothing here.
    works = (claim > Claim.SLEEPER) & ((samples.state != ThreadState.SLEEP) | in_pool)
    return has_workers or bool(seconds[works].sum() >= _MOVING * (window.end - window.start) / 1e9)
