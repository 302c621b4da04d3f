"""Links between events: a kernel to its launch, and a backward operator to its forward one."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ....model.arrays import Ints, Mask, appended, distinct, look_up, nearest
from ....model.details import Links
from ....model.events import Events, Role
from ....model.intervals import Nest

_BACKWARD_WRAPPER = "autograd::engine::evaluate_function"


@dataclass(frozen=True)
class Flows:
    """The starts and ends of arrows. The two of one arrow share a link."""

    is_start: Mask
    thread: Ints  # -1 where it has no events
    time: Ints
    link: Ints

    def sources(self, host: Nest, link: Ints) -> Ints:
        """The host event at the start of each of these arrows, or -1."""
        origin = look_up(self.link[self.is_start], np.flatnonzero(self.is_start), link)
        source = np.full(len(link), -1)
        source[origin >= 0] = host.enclosing(self.thread[origin[origin >= 0]], self.time[origin[origin >= 0]])
        return source

    def arriving(self, thread: Ints, time: Ints) -> Ints:
        """The link of the arrow that ends at each of these places, or -1."""
        link = np.full(len(time), -1)
        for number in distinct(thread).tolist():
            ends = ~self.is_start & (self.thread == number)
            link[thread == number] = look_up(self.time[ends], self.link[ends], time[thread == number])
        return link

    def between_host_events(self, host: Nest) -> Links:
        """From the event at each arrow's end to the one at its start."""
        ends = ~self.is_start
        return Links.of(host.enclosing(self.thread[ends], self.time[ends]), self.sources(host, self.link[ends]))


def launchers(
    host: Nest, role: Ints, link: Ints, external: Ints, by_flow: Callable[[Ints], Ints]
) -> tuple[Ints, Links]:
    """Each device event's launcher or -1, and the operators that only its external id names.

    `role` and `link` cover all events, and `external` the device's.
    """
    count = len(host.start)
    correlation, role = link[count:], role[:count]
    is_operator = (role == Role.OPERATOR) | (role == Role.ANNOTATION)
    launches = np.flatnonzero(role == Role.LAUNCH)
    call = look_up(link[launches], launches, correlation)
    if len(unlinked := np.flatnonzero(call < 0)):
        call[unlinked] = by_flow(unlinked + count)
    has_operator = appended(nearest(host.parent, is_operator), -1)[call] >= 0
    # Some versions fill a kernel's external id with its correlation, which names no operator.
    asks = np.flatnonzero(~has_operator & (external > 0) & ((call < 0) | (external != correlation)))
    if not len(asks):
        return call, Links()
    operators = np.flatnonzero(is_operator)
    named = look_up(link[operators], operators, external[asks])
    has_call = call[asks] >= 0
    call[asks[~has_call]] = named[~has_call]
    return call, Links.of(asks[has_call] + count, named[has_call])


def forward_operators(events: Events, by_flow: Links, forward: Links, backward: Links) -> Links:
    """From backward operators to forward ones: by flows, and else by the sequence numbers of the two kinds."""
    numbered = np.full(len(backward), -1)
    process = np.array([thread.process for thread in events.threads])
    for name in np.unique(process[events.thread[backward.event]]):
        is_here = process == name  # Each process counts for itself.
        own = np.flatnonzero(is_here[events.thread[forward.event]])
        asks = is_here[events.thread[backward.event]]
        latest_first = own[np.argsort(events.start[forward.event[own]], kind="stable")[::-1]]
        numbered[asks] = look_up(forward.value[latest_first], forward.event[latest_first], backward.value[asks])
    event = np.concatenate([by_flow.event, backward.event])
    is_wrapper = np.array([frame.name.startswith(_BACKWARD_WRAPPER) for frame in events.frames])
    parent = events.parent[event]
    is_wrapped = (parent >= 0) & is_wrapper[events.frame[parent]] & ~is_wrapper[events.frame[event]]
    value = np.concatenate([by_flow.value, numbered]).astype(np.int32)
    return Links.of(np.where(is_wrapped, parent, event), value)
