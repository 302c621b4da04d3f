"""Joins the stacks that py-spy saw with the states that the system told, into each thread's track of samples."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from ..analysis.frames.waits import wait_of
from ..model.arrays import Floats, Ints, Mask, add_up, appended
from ..model.frames import Frame
from ..model.thread_states import ThreadState
from .stacks import NO_STACK, ThreadLabel
from .thread_states import ThreadHistory

# A table with these columns has a row for each stretch in which a thread kept its stack and its state.
Stretches = NDArray[np.void]
STRETCH = np.dtype([("start", "f8"), ("end", "f8"), ("stack", "i4"), ("state", "i1")])
Changes = Sequence[tuple[float, int]]  # times in order, each with the value from then on

_MOMENTS = 50  # at which a library's threads are looked at, for each line that waits for them
_SUREST = 0.02  # No line is taken to run, or to wait, more surely than this.


@dataclass(eq=False)
class ThreadTrack:
    label: ThreadLabel
    parts: list[Stretches] = field(default_factory=list)
    tasks: int = 0  # the most asyncio tasks at once

    @property
    def stretches(self) -> Stretches:
        return np.concatenate([np.zeros(0, STRETCH), *self.parts])


def lengths(stretches: Stretches) -> Floats:
    seconds: Floats = stretches["end"] - stretches["start"]
    return seconds


def _columns(changes: Changes, start: float) -> tuple[Floats, Ints]:
    first = max(bisect_left(changes, (start,)) - 1, 0)
    table = np.array(changes[first:], float).reshape(-1, 2)
    return table[:, 0], table[:, 1].astype(np.int32)


def values_at(changes: Changes, times: Floats, before: int) -> Ints:
    """`before` is the value before the first change."""
    at, values = _columns(changes, times.min(initial=np.inf))
    return appended(values, before)[np.searchsorted(at, times, "right") - 1]


def joined(stacks: Changes, states: Changes, start: float, end: float) -> Stretches:
    """Each sample lasts until the next, so one that came late takes no time from any other."""
    times = np.concatenate([[start, end], _columns(stacks, start)[0], _columns(states, start)[0]])
    edges = np.unique(times[(times >= start) & (times <= end)])
    stretches = np.zeros(max(len(edges) - 1, 0), STRETCH)
    stretches["start"], stretches["end"] = edges[:-1], edges[1:]
    stretches["stack"] = values_at(stacks, edges[:-1], NO_STACK)
    stretches["state"] = values_at(states, edges[:-1], ThreadState.UNKNOWN)
    seen: Stretches = stretches[stretches["stack"] != NO_STACK]
    return seen


def align_waits(stretches: Stretches, line: Ints) -> None:
    """A change of stack is seen a little early or late. Where a thread goes from one kind of wait to another, the
    stretch between gets the stack of its neighbour, whose line is known to wait in that way."""
    state, stack = stretches["state"], stretches["stack"]
    lines, line = np.unique(line, return_inverse=True)
    seconds = np.zeros((len(lines), ThreadState.AWAITS + 1))
    np.add.at(seconds, (line, state), lengths(stretches))
    usual = seconds.argmax(axis=1)[line]
    is_odd = (state != usual) & (state > ThreadState.GIL) & (usual > ThreadState.GIL)
    touches = stretches["start"][1:] == stretches["end"][:-1]
    for own, other in ((slice(1, None), slice(-1)), (slice(-1), slice(1, None))):
        fits = touches & is_odd[own] & (state[own] == state[other]) & (state[other] == usual[other])
        stack[own][fits] = stack[other][fits]


def correct_states(stretches: Stretches, line: Ints, seen_running: Mapping[int, int]) -> None:
    """Moves waiting to the lines that wait. The sums of waiting and of computing stay as they are.

    Stacks and states are sampled at different instants. Where a thread computes and waits by turns every
    millisecond, each of its lines would seem to do both. `seen_running` settles it: for each line, how often a
    sampler that reads both at once saw it run. `line` is the innermost one of each stretch.
    """
    seconds, state = lengths(stretches), stretches["state"]
    computes, waits = state == ThreadState.COMPUTING, state > ThreadState.GIL
    if not (seen_running and computes.any() and waits.any()):
        return
    lines, line = np.unique(line, return_inverse=True)
    computing, waiting = (add_up(line, seconds * chosen, len(lines)) for chosen in (computes, waits))
    seen, both = np.array([seen_running.get(each, 0) for each in lines.tolist()]), computing + waiting
    if not seen.any():
        return
    if_always_running = both * seen.sum() / computing.sum()
    # With few samples, the share stays near what the instants themselves say.
    share = np.clip((seen + computing / np.maximum(both, 1e-9)) / (if_always_running + 1), _SUREST, 1 - _SUREST)
    wanted = _scaled_to(waiting.sum(), waiting * (1 - share) ** 2, computing * share**2, both)
    usual_wait = np.zeros((len(lines), ThreadState.AWAITS + 1))
    np.add.at(usual_wait, (line[waits], state[waits]), seconds[waits])
    to_wait = _some(computes, line, seconds, (wanted - waiting) / np.maximum(computing, 1e-9))
    to_compute = _some(waits, line, seconds, (waiting - wanted) / np.maximum(waiting, 1e-9))
    state[to_wait], state[to_compute] = usual_wait.argmax(axis=1)[line[to_wait]], ThreadState.COMPUTING


def _scaled_to(total: float, odds_for: Floats, odds_against: Floats, whole: Floats) -> Floats:
    """Parts of `whole` that add up to `total`, with all their odds multiplied alike."""
    low, high = -20.0, 20.0
    for _ in range(40):
        weight = odds_for * np.exp(middle := (low + high) / 2)
        parts: Floats = whole * weight / np.maximum(weight + odds_against, 1e-300)
        low, high = (middle, high) if parts.sum() < total else (low, middle)
    return parts


def _some(among: Mask, line: Ints, seconds: Floats, share: Floats) -> Ints:
    """Stretches that make up each line's `share` of its own, spread evenly over them."""
    chosen, owed, shares = [], [0.0] * len(share), share.tolist()
    places = np.flatnonzero(among & (share[line] > 0))
    for place, its, length in zip(places.tolist(), line[places].tolist(), seconds[places].tolist(), strict=True):
        owed[its] += shares[its] * length
        if owed[its] > length / 2:
            owed[its] -= length
            chosen.append(place)
    return np.array(chosen, np.int64)


def count_native_work(
    stretches: Stretches, native: Sequence[ThreadHistory], leaves: Sequence[Frame | None]
) -> None:
    """A call into a library such as Polars or DuckDB computes, though its own thread waits for the library's."""
    locked = np.flatnonzero(stretches["state"] == ThreadState.LOCK) if native else np.zeros(0, np.int64)
    for stack in np.unique(stretches["stack"][locked]).tolist():
        if (leaf := leaves[stack]) and not wait_of(leaf):
            its = locked[stretches["stack"][locked] == stack]
            after = np.cumsum(lengths(stretches[its]))
            lasted = np.linspace(0, after[-1], _MOMENTS, endpoint=False)
            place = np.searchsorted(after, lasted, "right")
            moments = stretches["end"][its[place]] - (after[place] - lasted)
            states = [np.where(moments < each.ended, values_at(each.changes, moments, 0), 0) for each in native]
            if (np.array(states) == ThreadState.COMPUTING).any(axis=0).mean() > 0.5:
                stretches["state"][its] = ThreadState.COMPUTING


def coarsened(stretches: Stretches, seconds: float) -> Stretches:
    """Within each period of this length, equal stretches are put together. No sum changes."""
    period = stretches["start"] // seconds
    is_first = appended(True, (period[1:] != period[:-1]) | (stretches["start"][1:] != stretches["end"][:-1]))
    block = np.cumsum(is_first) - 1
    keys = np.stack([block, stretches["stack"], stretches["state"]], axis=1)
    _, first, group = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    merged, length = stretches[first], add_up(group.ravel(), lengths(stretches), len(first))
    before = np.cumsum(length) - length
    own_first = np.searchsorted(block[first], block[first])
    merged["start"] = stretches["start"][is_first][block[first]] + before - before[own_first]
    merged["end"] = merged["start"] + length
    return merged
