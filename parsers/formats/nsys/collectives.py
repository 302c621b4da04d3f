"""What NCCL's own ranges say of each collective, and of the rank."""

import json
from collections import Counter
from contextlib import suppress
from typing import Any

import numpy as np

from ....model.arrays import Ints
from ....model.details import Collective, Links, Notes
from ....model.events import Events

_COMMUNICATOR, _RANKS, _RANK = "NCCL communicator ID", "No. of ranks", "Rank"
_NAMES = ("AllReduce", "AllGather", "ReduceScatter", "Broadcast", "Reduce", "AlltoAll", "Send", "Recv")
_COLLECTIVES = {f"nccl{name}": name.lower() for name in _NAMES}


def _decoded(payload: str) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        if isinstance(value := json.loads(payload), dict):
            return value
    return {}


class Collectives:
    """`ranges` are host events, each with a place in `payloads`."""

    def __init__(self, events: Events, ranges: Ints, payload: Ints, payloads: list[str]) -> None:
        decoded = {place: _decoded(payloads[place]) for place in set(payload.tolist())}
        created = [each for each in decoded.values() if all(type(each.get(key)) is int for key in (_RANKS, _RANK))]
        # The largest communicator is the whole job's.
        self.rank: int | None = max(created, key=lambda each: each[_RANKS])[_RANK] if created else None
        # Only where the recording saw a communicator made do all ranks count its collectives from the same one.
        is_counted, seen = {str(each.get(_COMMUNICATOR)) for each in created}, Counter[str]()
        described, table = [], []
        for at in np.argsort(events.start[ranges], kind="stable").tolist():
            if name := _COLLECTIVES.get(events.frames[events.frame[ranges[at]]].name):
                group = str(decoded[payload[at]].get(_COMMUNICATOR, ""))
                has_number = group in is_counted and name not in ("send", "recv")
                described.append(ranges[at])
                table.append(Collective(name, group, seen[group] if has_number else -1))
                seen[group] += has_number
        links = Links.of(np.array(described, np.int32), np.arange(len(described)))
        self.notes = Notes(links.event, links.value, table)
