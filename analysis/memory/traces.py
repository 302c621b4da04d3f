"""The history of memory in a trace, from its `[memory]` events."""

import numpy as np

from ...model.aggregate import Charges
from ...model.arrays import appended
from ...model.details import HOST_MEMORY
from ...model.events import Events
from ...model.keys import measure_of
from ...model.memory import EARLIER, Blocks, MemoryHistory, Refusal, pair_up
from ...model.paths import UNCLAIMED_MEMORY
from ...model.window import Window
from ..memo import remembered
from ..metrics import Metric
from .moments import ON_DEVICE, ON_HOST, OUT_OF_MEMORY, Moment, state_of


@remembered
def trace_histories(events: Events) -> list[MemoryHistory]:
    """The devices, and then the host. One that ran out comes first, and then the fullest."""
    found = [_history(events, device) for device in np.unique(events.allocations.device).tolist()]
    return sorted(found, key=lambda each: (each.device == HOST_MEMORY, not each.refusals, -int(each.live.max())))


def _history(events: Events, device: int) -> MemoryHistory:
    memory, paths = events.allocations, events.paths
    chosen = np.flatnonzero(memory.device == device)
    time, size, address, allocated, reserved = (
        column[chosen].astype(np.int64)
        for column in (memory.time, memory.size, memory.address, memory.allocated, memory.reserved)
    )
    if (allocated >= 0).all():
        live = appended(max(allocated[0] - size[0], 0), allocated)
    else:  # Old traces have no totals. At least as much was live before as is ever given back.
        live = np.cumsum(appended(0, size))
        live -= live.min()
    successor, _ = pair_up(address, size > 0)
    taken = np.flatnonzero((size > 0) & (address >= 0))
    freed = np.where(successor[taken] >= 0, successor[taken] + 1, len(live))
    node = paths.plain_node[paths.allocation_node[chosen[taken]]]
    asked = memory.refused.at(chosen)
    refusals = [
        Refusal(index + 1, int(paths.plain_node[paths.allocation_node[chosen[index]]]), int(asked[index]), None)
        for index in np.flatnonzero(asked >= 0).tolist()
    ]
    return MemoryHistory(
        device,
        appended(min(events.span.start, time[0] - 1), time),
        live,
        appended(reserved[0], reserved) if (reserved > 0).any() else None,
        paths.plain,
        Blocks(node, size[taken], size[taken], address[taken], taken + 1, freed),
        refusals=refusals,
    )


def is_measured_by(history: MemoryHistory, metric: Metric) -> bool:
    return metric.unit == "bytes" and ("device" in metric.self_key) == (history.device != HOST_MEMORY)


def live_key(history: MemoryHistory) -> str:
    return ON_HOST if history.device == HOST_MEMORY else ON_DEVICE


def live_charges(events: Events, moment: Moment, zero: int, window: Window | None) -> dict[str, Charges]:
    """By measure: what is live on the host, and on the first device."""
    charges, histories = {}, trace_histories(events)
    failed = next((each for each in histories if each.refusals), None) if moment == OUT_OF_MEMORY else None
    for history in histories:
        measure = measure_of(live_key(history))
        if measure not in charges and (len(history.blocks.size) or history.refusals):
            if failed and not history.refusals:  # The moment is then that of the other's failure.
                state = history.state_at(int(failed.time[failed.refusals[-1].state]))
            else:
                state = state_of(history, moment, zero, window)
            charges[measure] = _charges(events, history, state)
    return charges


def _charges(events: Events, history: MemoryHistory, state: int) -> Charges:
    """The bytes that are live in a state, each on the event that allocated it."""
    blocks, memory = history.blocks, events.allocations
    is_live = blocks.live_in(state)
    holder = memory.holder[memory.device == history.device][blocks.born[is_live] - 1]
    size, label = blocks.size[is_live], np.where(holder < 0, 0, -1)
    # With nothing live the metric must still be there.
    if (earlier := max(history.live[state] - size.sum(), 0)) or not len(size):
        holder, size, label = appended(holder, -1), appended(size, earlier), appended(label, 1)
    return Charges(holder, size.astype(np.float64), label, (UNCLAIMED_MEMORY, EARLIER))
