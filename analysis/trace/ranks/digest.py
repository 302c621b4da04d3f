"""What comparing ranks needs of one rank. It is small, and holds on to no events."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ....model.aggregate import aggregate
from ....model.arrays import Ints, zeroed
from ....model.clipping import overlaps
from ....model.details import Collective
from ....model.events import Events
from ....model.frames import Frame, Interned
from ....model.tree import Tree, regroup
from ....model.window import Window
from ...frames.names import without_address
from ...frames.purposes import Purpose, purpose_of
from ...memo import remembered
from ...trees.thread_roles import thread_roles
from ..calls import purposes
from ..device.partition import Partition, partition
from ..device.waiting import waiting_charges
from ..windows import trace_window

_SMALLEST_NODE = 0.001  # of the window
# Only two ranks take part. A batch of sends and receives is "coalesced", and its kernel names no collective.
_POINT_TO_POINT = re.compile(r"(?:\w+:)?(?:i?send|i?recv|coalesced)\b|\w*_SendRecv")
_UNDESCRIBED = Collective("", "", -1)


class Key(NamedTuple):
    """What one collective is called on every rank."""

    group: str
    name: str
    step: int | None
    order: int  # among those that share the three fields above
    is_numbered: bool = False  # `order` is the group's own sequence number, whatever the step


@dataclass(frozen=True, eq=False)
class Digest:
    rank: int
    window: Window
    time: Partition | None
    steps: dict[int, Window]  # the whole ones, by number
    keys: list[Key]  # of the collectives, as are the three columns
    event: Ints
    start: Ints
    end: Ints
    step: list[int | None]  # the one that launched each collective
    work: Tree  # `host` and `device` seconds with callees, without any waiting; threads go by their roles


@remembered
def digest(events: Events, window: Window | None = None) -> Digest | None:
    """None for a trace that does not say which rank it is."""
    if events.details.rank is None:
        return None
    steps, window = events.steps, window or trace_window(events)
    event = np.flatnonzero((purposes(events) == Purpose.COLLECTIVE)[events.frame])
    launch = np.where(event < events.host_count, event, events.launcher[event])
    if (launch >= 0).any():  # The others were launched before the recording began.
        event, launch = event[launch >= 0], launch[launch >= 0]
    began = events.start[np.where(launch >= 0, launch, event)]
    order = np.argsort(began, kind="stable")
    event, launch, began = event[order], launch[order], began[order]
    numbers: list[int | None] = [None, *steps.number.tolist()]
    step = [numbers[index] for index in np.searchsorted(steps.start, began, "right").tolist()]
    keys = _keys(events, event, launch, step)
    inside = np.flatnonzero(overlaps(began, began, window)).tolist()
    kept = [index for index in inside if not _POINT_TO_POINT.match(keys[index].name)]
    whole_steps = np.flatnonzero(~steps.is_cut & (steps.start >= window.start) & (steps.end <= window.end))
    return Digest(
        events.details.rank,
        window,
        partition(events, window),
        {int(steps.number[index]): steps.window(index) for index in whole_steps.tolist()},
        [keys[index] for index in kept],
        event[kept],
        events.start[event[kept]],
        events.end[event[kept]],
        [step[index] for index in kept],
        _work(events, window),
    )


def _keys(events: Events, event: Ints, launch: Ints, steps: list[int | None]) -> list[Key]:
    notes = events.details.collectives
    note, above = notes.at(event), launch
    while len(notes) and ((note < 0) & (above >= 0)).any():
        note = np.where(note < 0, notes.at(above), note)
        above = np.where(above >= 0, events.parent[above], -1)
    keys, seen = [], Counter[tuple[str, str, int | None]]()
    callers = np.where(launch >= 0, events.parent[launch], -1)
    for frame, caller, slot, step in zip(
        events.frame[event].tolist(), callers.tolist(), note.tolist(), steps, strict=True
    ):
        name, group, sequence = notes.table[slot] if slot >= 0 else _UNDESCRIBED
        # NCCL runs an all-to-all and a send in the same kernel, and RCCL runs everything in one.
        label = events.frames[events.frame[caller]].name if caller >= 0 else ""
        name = name or (label if label.startswith("nccl:") else events.frames[frame].name)
        if sequence >= 0:
            keys.append(Key(group, name, None, sequence, is_numbered=True))
        else:
            keys.append(Key(group, name, step, seen[group, name, step]))
            seen[group, name, step] += 1
    return keys


def _work(events: Events, window: Window) -> Tree:
    tree = aggregate(events, window, {"waiting": waiting_charges(events, window)}).tree
    works = np.array([purpose_of(frame) != Purpose.COLLECTIVE for frame in tree.frames], bool)[tree.frame]
    own = {
        "host": zeroed(tree.values["self"]) - tree.values["self_waiting"],
        "device": tree.values.get("self_device", np.zeros(len(tree))),
    }
    values = {key: tree.subtree_sums(column * works) for key, column in own.items()}
    roles, frames = thread_roles(tree), Interned[Frame]()
    renamed = [roles.get(frame) or frame._replace(name=without_address(frame.name)) for frame in tree.frames]
    renumber = np.array([frames[frame] for frame in renamed], np.int32)
    tree = regroup(tree.with_values(values), list(frames), renumber)
    least = _SMALLEST_NODE * (window.end - window.start) / 1e9
    matters = tree.subtree_sums(np.where(tree.values["host"] + tree.values["device"] > least, 1.0, 0.0)) > 0
    return tree.keeping(matters).with_values({key: column[matters] for key, column in tree.values.items()})
