"""How fast the device works while it does: FLOP/s of each shape, and the bandwidth of copies."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ....model.arrays import Floats, Ints, Mask, add_up, appended, distinct, nearest
from ....model.events import Events, Role
from ....model.frames import Frame
from ....model.profile import Profile, Table
from ....model.window import Window
from ...memo import remembered
from .arithmetic import flops_of, has_formula, input_type


class Throughput(NamedTuple):
    """All calls of one operator with one shape and input type."""

    frame: Frame
    input_type: str
    flops: float
    seconds: float  # on the device; in a trace without one, on the host


class Transfer(NamedTuple):
    """All copies of one kind."""

    frame: Frame
    size: float
    seconds: float
    calls: int

    @property
    def is_pageable(self) -> bool:
        return "pageable" in self.frame.name.lower()


@dataclass(frozen=True, eq=False)
class _Calls:
    """The operator calls whose arithmetic is known."""

    event: Ints
    kind: Ints  # its place in `kinds`
    kinds: list[tuple[Frame, str]]
    flops: Floats
    seconds: Floats
    of_device: Ints  # for each device event, the place of the innermost call that launched it, or -1


@remembered
def _calls(events: Events) -> _Calls:
    notes = events.details.inputs
    known = np.array([has_formula(frame.name) for frame in events.frames], bool)[events.frame[notes.event]]
    event, width = notes.event[known], max(len(notes.table), 1)
    pairs, pair = np.unique(events.frame[event].astype(np.int64) * width + notes.value[known], return_inverse=True)
    described = [(events.frames[each // width], notes.table[each % width]) for each in pairs.tolist()]
    flops = np.array([flops_of(frame.name, inputs) or 0.0 for frame, inputs in described])[pair]
    names = [(frame, input_type(inputs)) for frame, inputs in described]
    kinds = {name: number for number, name in enumerate(dict.fromkeys(names))}
    kind = np.array([kinds[name] for name in names], np.int32)[pair]
    event, kind, flops = event[flops > 0], kind[flops > 0], flops[flops > 0]

    call = _innermost_calls(events, event)
    # Autocast records an operator twice: with the inputs as given, and inside that with those that it computes on.
    above, operator = (
        call[events.parent[event]],
        np.unique([f.name for f, _ in kinds], return_inverse=True)[1][kind],
    )
    repeated = above[(above > 0) & (operator[above - 1] == operator)] - 1
    if len(repeated):
        event, kind, flops = (np.delete(column, repeated) for column in (event, kind, flops))
        call = _innermost_calls(events, event)
    above, holder, count = call[events.parent[event]], call[events.owner], len(event) + 1
    if events.host_count == len(events):
        seconds = (events.end[event] - events.start[event]) / 1e9
    else:
        work = slice(events.host_count, None)
        seconds = rising = add_up(holder, (events.end[work] - events.start[work]) / 1e9, count)[1:]
        while (rising := add_up(above, rising, count)[1:]).any():
            seconds = seconds + rising
    return _Calls(event, kind, list(kinds), flops, seconds, holder - 1)


def _innermost_calls(events: Events, calls: Ints) -> Ints:
    """For each host event, which of the calls it lies in, counted from 1. 0 is none, as is the last entry."""
    is_call = np.zeros(events.host_count, bool)
    is_call[calls] = True
    number = appended(np.cumsum(is_call, dtype=np.int32), 0)
    found: Ints = number[appended(nearest(events.parent[: events.host_count], is_call), -1)]
    return found


def has_input_type(events: Events, *types: str) -> Mask:
    """For each device event, whether the product that launched it was recorded with inputs of one of the types."""
    calls = _calls(events)
    is_wanted = np.array([name in types for _, name in calls.kinds], bool)[calls.kind]
    found: Mask = appended(is_wanted, False)[calls.of_device]
    return found


def _begun_in(times: Ints, window: Window | None) -> Ints:
    """A rate needs whole calls, so none is clipped."""
    return np.flatnonzero((times >= window.start) & (times < window.end)) if window else np.arange(len(times))


def throughputs(events: Events, window: Window | None = None) -> list[Throughput]:
    """The costliest first. A call whose kernels were not recorded is left out."""
    calls = _calls(events)
    chosen = _begun_in(events.start[calls.event], window)
    chosen = chosen[calls.seconds[chosen] > 0]
    columns = (calls.flops, calls.seconds)
    sums = [add_up(calls.kind[chosen], column[chosen], len(calls.kinds)).tolist() for column in columns]
    found = [Throughput(*kind, *values) for kind, *values in zip(calls.kinds, *sums, strict=True)]
    return sorted((each for each in found if each.seconds), key=lambda each: -each.seconds)


def transfers(events: Events, window: Window | None = None) -> list[Transfer]:
    """The costliest first. Only copies whose size was recorded count."""
    sizes = events.details.copied_bytes
    is_copy = events.role[sizes.event] == Role.COPY
    copies, size = sizes.event[is_copy], sizes.value[is_copy]
    by_launch = window and window.by_launch
    chosen = _begun_in(
        events.launch_time[copies - events.host_count] if by_launch else events.start[copies], window
    )
    frame, count = events.frame[copies[chosen]], len(events.frames)
    seconds = add_up(frame, (events.end[copies] - events.start[copies])[chosen], count) / 1e9
    total, calls = add_up(frame, size[chosen], count), np.bincount(frame, minlength=count)
    found = [
        Transfer(events.frames[each], float(total[each]), float(seconds[each]), int(calls[each]))
        for each in np.flatnonzero(seconds).tolist()
    ]
    return sorted(found, key=lambda each: -each.seconds)


def input_types(events: Events) -> dict[Frame, str]:
    """For the rows that have a rate."""
    types: dict[Frame, list[str]] = {}
    calls = _calls(events)
    for frame, name in map(calls.kinds.__getitem__, distinct(calls.kind).tolist()):
        types.setdefault(frame, []).append(name)
    return {frame: "+".join(sorted(names)) for frame, names in types.items()}


def with_efficiency(profile: Profile, window: Window | None = None) -> Profile:
    """`profile` of this window, with `flops` and `flops_per_second` by shape, and `bytes_per_second` of copies."""
    if profile.events is None:
        return profile
    copies = [(each.frame, each.size, each.seconds) for each in transfers(profile.events, window)]
    products = [(each.frame, each.flops, each.seconds) for each in throughputs(profile.events, window)]
    by_shape = profile.by_shape
    if by_shape:
        rows = _with_rate(_with_rate(by_shape.rows, "flops", products), "bytes", copies)
        by_shape = replace(by_shape, rows=rows)
    return replace(profile, rows=_with_rate(profile.rows, "bytes", copies), by_shape=by_shape)


def _with_rate(rows: Table, key: str, amounts: list[tuple[Frame, float, float]]) -> Table:
    if not amounts:
        return rows
    row = {frame: number for number, frame in enumerate(rows.frames)}
    places = np.array([row.get(frame, len(rows)) for frame, _, _ in amounts])
    amount, seconds = (
        add_up(places, np.array([each[at] for each in amounts]), len(rows) + 1)[:-1] for at in (1, 2)
    )
    amount[seconds == 0] = np.nan
    return Table(
        rows.frames, rows.values | {key: amount, f"{key}_per_second": amount / np.where(seconds, seconds, 1)}
    )
