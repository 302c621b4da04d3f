"""What decides the wall clock: the one place that says how much each sample counts.

In a server, that is the time inside requests. In any other program it is the main thread's time, and while that
waits for other threads or processes, the time of the one that holds it up.
"""

from typing import NamedTuple

import numpy as np

from ...model.arrays import Floats, Ints, Mask, add_up, appended, run_starts
from ...model.thread_samples import ThreadSamples
from ...model.thread_states import ThreadState
from ...model.window import Window
from ..frames.entries import EntryKind
from ..frames.names import bare_name
from ..memo import remembered
from .roles import Roles, roles_of

_SHORTEST_TICK = 1_000_000  # nanoseconds
_MOST_CELLS = 2_000_000  # threads times ticks
_SAME_END = 50_000_000  # nanoseconds; sampling cannot tell which of two such jobs ended later
_ONLY_POLLS = (
    0.9  # of the main thread's time. With so much sleep, it only looks now and then whether others are done.
)


class Claim:
    """How surely a sample is what a waiting main thread waits for."""

    NONE = 0  # It waits for other threads itself, or for work.
    SLEEPER = 1  # It sleeps in a thread that outlasts the program's work, as a heartbeat does.
    HELPER = 2  # It computes in a library's own thread, as in pickling a result.
    BACKGROUND = 3
    JOB = 4  # in a pool, a request, or a thread that ends


class CriticalPath(NamedTuple):
    seconds: Floats  # for each sample
    is_server: bool  # Requests can overlap, so these seconds may add up to more than the wall clock's.
    is_idle: Mask  # for each sample: it waits for a request or a connection
    claim: Ints
    waiter: Ints  # for each sample: one of the main thread's that waits for it, or else itself
    workers: float = 0.0  # how many threads worked at once, on average, while the main thread waited for them


@remembered
def critical_path(samples: ThreadSamples, window: Window | None) -> CriticalPath:
    roles, seconds, state = roles_of(samples), samples.seconds(window), samples.state
    is_main = np.array([thread.is_main for thread in samples.threads])[samples.thread]
    request, serving = roles.under(EntryKind.REQUEST, EntryKind.JOB), roles.under(EntryKind.SERVER)
    in_request = (request >= 0) & ((roles.owner > request) | (state <= ThreadState.GIL))
    accepts = roles.inside(lambda f: bare_name(f) == "accept" and (f.file or "").endswith("socket.py")) >= 0
    is_idle = (state > ThreadState.GIL) & ~in_request & ((np.maximum(serving, request) > roles.owner) | accepts)
    claim = _claims(samples, roles, in_request, is_idle)
    waiter = np.arange(len(seconds))
    serves = (serving[is_main] >= 0).any() or (samples.was_running and (roles.under(EntryKind.TEST) < 0).all())
    if serves and seconds[in_request].any():
        return CriticalPath(seconds * in_request, True, is_idle, claim, waiter)
    own, handed, workers = seconds * (is_main & ~is_idle), np.zeros(len(seconds)), 0.0
    for chosen, candidates in _waits_for_others(samples, roles, is_main, claim, is_idle):
        if (waits := np.flatnonzero(chosen & is_main & (seconds > 0))).size and candidates[~is_main].any():
            given, taken, side_by_side = _hand_over(
                samples, waits, claim * (candidates & ~is_main), window, waiter
            )
            own, handed = np.maximum(own - given, 0), handed + taken
            workers += side_by_side * taken.sum()
    return CriticalPath(own + handed, False, is_idle, claim, waiter, workers / (handed.sum() or 1))


def _claims(samples: ThreadSamples, roles: Roles, in_request: Mask, is_idle: Mask) -> Ints:
    state = samples.state
    is_parked = (
        is_idle | (state == ThreadState.LOCK) | ((state > ThreadState.GIL) & roles.in_library("multiprocessing/"))
    )
    is_parked |= (state > ThreadState.GIL) & (roles.owner < 0)
    last = np.zeros(len(samples.threads), np.int64)
    np.maximum.at(last, samples.thread, samples.end)
    is_job = (last < last.max())[samples.thread] | in_request | (roles.under(EntryKind.WORKER) >= 0)
    cases = [is_parked, roles.owner < 0, is_job, state == ThreadState.SLEEP]
    return np.select(cases, [Claim.NONE, Claim.HELPER, Claim.JOB, Claim.SLEEPER], Claim.BACKGROUND)


def _waits_for_others(
    samples: ThreadSamples, roles: Roles, is_main: Mask, claim: Ints, is_idle: Mask
) -> list[tuple[Mask, Mask]]:
    """Each kind of wait, with the samples that can be its cause. A sample is of one kind at most."""
    state, seconds = samples.state, samples.seconds(None)
    process = np.array([thread.process for thread in samples.threads])[samples.thread]
    is_elsewhere = ~np.isin(process, process[is_main])
    in_pool, is_awaiting = roles.under(EntryKind.WORKER) >= 0, state >= ThreadState.AWAIT
    for_process = (state == ThreadState.CHILD) | (state == ThreadState.PIPE)
    for_process |= roles.waits_for_a_child(state)
    polls = (
        seconds[is_main & (state == ThreadState.SLEEP)].sum()
        >= _ONLY_POLLS * seconds[is_main & ~roles.is_import].sum()
    )
    kinds = [
        (is_idle, claim >= Claim.BACKGROUND),
        (state == ThreadState.LOCK, claim > Claim.NONE),
        (for_process, is_elsewhere & (claim > Claim.NONE)),
        ((state == ThreadState.SLEEP) & roles.in_library("joblib/"), claim >= Claim.HELPER),
        ((state == ThreadState.SLEEP) & polls, claim >= Claim.BACKGROUND),
        # A future that the user's code awaits itself is mostly an executor's.
        (is_awaiting & ((roles.call < 0) | roles.in_library("asyncio/threads")), in_pool & (claim > Claim.NONE)),
        # The program may be its own server. What that only waits for is the caller's wait too.
        (
            state == ThreadState.NETWORK,
            (roles.under(EntryKind.REQUEST) >= 0) & (claim == Claim.JOB) & (state <= ThreadState.GIL),
        ),
    ]
    first = np.select([chosen for chosen, _ in kinds], range(len(kinds)), -1)
    return [(first == number, candidates) for number, (_, candidates) in enumerate(kinds)]


def _hand_over(
    samples: ThreadSamples, waits: Ints, claim: Ints, window: Window | None, waiter_of: Ints
) -> tuple[Floats, Floats, float]:
    """The seconds that each waiting sample gives, those that each other takes, and how many had the best claim.

    At each tick the best claim takes it. Among equals, that is the work that goes on longest: making any other
    faster would not end the wait sooner. `waiter_of` is filled in for the samples that take any.
    """
    threads, count = np.unique(samples.thread[claim > 0]), len(claim)
    start, end = (np.clip(t[waits], *window[:2]) if window else t[waits] for t in (samples.start, samples.end))
    waited = np.cumsum(end - start)
    tick_count = int(max(min(waited[-1] // _SHORTEST_TICK, _MOST_CELLS // len(threads)), 1))
    tick = waited[-1] / tick_count
    along = ((np.arange(tick_count) + 0.5) * tick).astype(np.int64)
    waiter = np.searchsorted(waited, along, "right")
    times = end[waiter] - (waited[waiter] - along)
    sample = np.array([_samples_at(samples, thread, times) for thread in threads.tolist()])
    its_claim = appended(claim, 0)[sample]
    score = (its_claim << 48) + (its_claim > 0) * (_work_ends(samples)[sample] // _SAME_END)
    is_best = (score == score.max(axis=0)) & (its_claim > 0)
    is_handed = is_best.any(axis=0)
    share = np.broadcast_to(tick / 1e9 / np.maximum(is_best.sum(axis=0), 1), is_best.shape)
    taken = add_up(sample[is_best], share[is_best], count)
    waiter_of[sample[is_best]] = np.broadcast_to(waits[waiter], is_best.shape)[is_best]
    given = add_up(waits[waiter], is_handed * tick / 1e9, count)
    side_by_side = (its_claim == its_claim.max(axis=0)).sum(axis=0)[is_handed]
    return given, taken, float(side_by_side.mean()) if is_handed.any() else 0.0


def _samples_at(samples: ThreadSamples, thread: int, times: Ints) -> Ints:
    """The thread's sample at each time, or -1."""
    low, high = np.searchsorted(samples.thread, [thread, thread + 1])
    found = low + np.searchsorted(samples.start[low:high], times, "right") - 1
    return np.where((found >= low) & (samples.end[found] > times), found, -1)


def _work_ends(samples: ThreadSamples) -> Ints:
    """For each sample, when its thread next leaves the user's code."""
    return samples.end[runs_of(samples, roles_of(samples).owner >= 0)[1]]


def runs_of(samples: ThreadSamples, value: Mask | Ints) -> tuple[Ints, Ints]:
    """For each sample, the first and the last of its thread's neighbouring samples that have its value."""
    is_first = run_starts(samples.thread) | run_starts(value)
    firsts, run = np.flatnonzero(is_first), np.cumsum(is_first) - 1
    return firsts[run], appended(firsts[1:], len(value))[run] - 1


def gil_holders(samples: ThreadSamples, waited: Floats) -> Floats:
    """Moves seconds of waiting for the GIL to the samples that computed in the same process meanwhile."""
    process = np.array([thread.process for thread in samples.threads])[samples.thread]
    held = np.zeros(len(waited))
    for pid in np.unique(process[waited > 0]).tolist():
        waits = np.flatnonzero((process == pid) & (waited > 0))
        start, end = samples.start[waits], samples.end[waits]
        edges, rate = np.concatenate([start, end]), waited[waits] / (end - start)
        order = np.argsort(edges, kind="stable")
        so_far = appended(0, np.cumsum(np.cumsum(appended(rate, -rate)[order])[:-1] * np.diff(edges[order])))
        its = np.flatnonzero((process == pid) & (samples.state == ThreadState.COMPUTING))
        before, after = (np.interp(times[its], edges[order], so_far) for times in (samples.start, samples.end))
        if (overlap := np.maximum(after - before, 0)).any():
            held[its] = overlap * waited[waits].sum() / overlap.sum()
        else:  # The holder is no Python thread that was sampled.
            held[waits] = waited[waits]
    return held
