"""Compares the ranks of one job. All take the same time, so the straggler is the one that waits least."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ....model.arrays import Floats, Ints, add_up, appended
from ....model.frames import STEP, Frame, Interned
from ....model.tree import merge_paths
from ...frames.plumbing import nameless_mask
from ...trees.callers import frame_mask
from ...trees.excess import MOST_CAUSES, Excess
from ..device.partition import Partition
from .digest import Digest, Key

_LATE = 0.10  # of a step


class RankCause(NamedTuple):
    frame: Frame
    seconds: float  # more than the median of the other ranks, over the whole window
    on_device: bool


class Rank(NamedTuple):
    """Seconds are over the whole window, except for `step`."""

    rank: int
    window: float
    step: float | None  # the median
    time: Partition | None
    wait: float | None  # None if none of its collectives was found on another rank
    lateness: float  # how much less it waits than the median of the others
    late_steps: int
    is_straggler: bool
    causes: list[RankCause]

    @property
    def values(self) -> dict[str, float]:
        values = {"wait": self.wait, "step": self.step}
        if self.time:
            values |= {"compute": self.time.compute, "communication": self.time.communication}
        return {key: value for key, value in values.items() if value is not None}


@dataclass(frozen=True, eq=False)
class Job:
    """Recordings of the same steps on different ranks. Each list has an entry for each recording."""

    members: list[int]  # their places among the recordings that were given
    ranks: list[Rank]
    steps: int  # how many were compared; a job without steps is one
    collectives: Ints  # [member, collective], in time order: the event, or -1 where the rank takes no part
    offsets: list[int | None]  # nanoseconds to add to a member's times to get the first one's

    @property
    def stragglers(self) -> list[Rank]:
        return sorted((rank for rank in self.ranks if rank.is_straggler), key=lambda rank: -rank.lateness)

    @property
    def is_judged(self) -> bool:
        """Without collectives in common, nothing can be said of stragglers."""
        return bool(self.collectives.size)


def jobs(digests: Sequence[Digest | None]) -> list[Job]:
    """Where a rank occurs more than once, the recordings that begin at the same step are one job."""
    found = {place: each for place, each in enumerate(digests) if each}
    groups: defaultdict[int | None, dict[int, Digest]] = defaultdict(dict)
    are_distinct = _are_distinct(found)
    for place, each in found.items():
        groups[None if are_distinct else min(each.steps, default=None)][place] = each
    return [_job(list(group), list(group.values())) for group in groups.values() if _are_distinct(group)]


def _are_distinct(digests: dict[int, Digest]) -> bool:
    return len({each.rank for each in digests.values()}) == len(digests) > 1


def _matched(digests: Sequence[Digest]) -> Ints:
    """[member, collective]: its place in the digest, or -1."""
    # Matching by order holds only among as many collectives on each rank.
    counts = [Counter(key[:3] for key in each.keys) for each in digests]
    uneven = {series for series in set().union(*counts) if len({count[series] for count in counts} - {0}) > 1}
    places: dict[Key, list[int]] = {}
    for member, each in enumerate(digests):
        for place, key in enumerate(each.keys):
            if key.is_numbered or key[:3] not in uneven:
                places.setdefault(key, [-1] * len(digests))[member] = place
    matrix = np.array(list(places.values()), np.int64).reshape(-1, len(digests)).T
    return matrix[:, np.count_nonzero(matrix >= 0, axis=0) > 1]


def _job(members: list[int], digests: list[Digest]) -> Job:
    matched = _matched(digests)

    def column(name: str) -> Floats:
        return np.array([appended(getattr(d, name), np.nan)[row] for d, row in zip(digests, matched, strict=True)])

    start, end = column("start"), column("end")
    waited = end - start - np.fmin.reduce(end - start, axis=0)
    numbers = sorted(set.intersection(*(set(each.steps) for each in digests)))
    wait = np.array([_waits(*each, numbers) for each in zip(digests, matched, waited, strict=True)])
    windows = [[each.steps[number] for number in numbers] or [each.window] for each in digests]
    duration = np.array([[window.end - window.start for window in each] for each in windows]) / 1e9
    takes_part, ranks = np.count_nonzero(matched >= 0, axis=1) > 0, []
    for member, each in enumerate(digests):
        others = takes_part & (np.arange(len(digests)) != member)
        margin = np.median(wait[others], axis=0) - wait[member] if takes_part[member] else 0 * wait[member]
        lateness, is_late = float(margin[0]), margin[1:] > _LATE * np.median(duration, axis=0)
        is_straggler = bool(is_late.mean() > 0.5 and lateness > 0)
        ranks.append(
            Rank(
                each.rank,
                (each.window.end - each.window.start) / 1e9,
                float(np.median(duration[member])) if numbers else None,
                each.time,
                float(wait[member, 0]) if takes_part[member] else None,
                lateness,
                int(is_late.sum()),
                is_straggler,
                _causes(digests, member, lateness) if is_straggler else [],
            )
        )
    # A collective ends at nearly the same moment on every rank.
    shifts = [row[~np.isnan(row)] for row in end[0] - end]
    offsets = [int(np.median(row)) if len(row) else None for row in shifts]
    collectives = np.nan_to_num(column("event"), nan=-1).astype(np.int64)
    return Job(members, ranks, duration.shape[1], collectives, offsets)


def _waits(rank: Digest, places: Ints, waited: Floats, numbers: list[int]) -> Floats:
    """Seconds in all, and then in each step. Collectives that wait at the same time count once."""
    start = rank.start[places[places >= 0]]
    end = start + waited[places >= 0].astype(np.int64)
    order = np.argsort(start, kind="stable")
    reach = np.maximum.accumulate(end[order])
    seconds = (reach - np.maximum(start[order], appended(start[order][:1], reach[:-1]))) / 1e9
    slot = {number: index for index, number in enumerate(numbers)}
    step = np.array([slot.get(rank.step[place], len(slot)) for place in places[places >= 0][order].tolist()], int)
    by_step = add_up(step, seconds, len(slot) + 1)
    return appended(seconds.sum(), by_step[:-1] if numbers else by_step)


def _causes(digests: Sequence[Digest], member: int, lateness: float) -> list[RankCause]:
    trees, window = [each.work for each in digests], digests[member].window
    frames: Interned[Frame] = Interned()
    firsts = np.cumsum([0, *map(len, trees)])
    parent = [
        np.where(tree.parent < 0, -1, tree.parent + first) for tree, first in zip(trees, firsts, strict=False)
    ]
    frame = [np.array([frames[each] for each in tree.frames], np.int32)[tree.frame] for tree in trees]
    depth = np.concatenate([tree.depth for tree in trees])
    joined, node = merge_paths(list(frames), np.concatenate(parent), np.concatenate(frame), depth)
    is_named = ~(nameless_mask(joined.frames) | frame_mask(joined.frames, STEP))[joined.frame]
    nodes, usual, extra = np.split(node, firsts[1:-1]), {}, {}
    for side in ("host", "device"):
        times = np.array([add_up(at, t.values[side], len(joined)) for t, at in zip(trees, nodes, strict=True)])
        usual[side] = np.median(np.delete(times, member, axis=0), axis=0)
        extra[side] = times[member] - usual[side]
    # A caller that launches kernels is no small thing, however little of the host's time it takes.
    work, whole = usual["host"] + usual["device"], ((window.end - window.start) / 1e9, lateness)
    found = []
    for side, column in extra.items():
        excess = Excess(joined, is_named, work, column, whole)
        for places, seconds in excess.by_function(excess.holders.tolist()):
            # The lateness is what the others waited, and no cause can have cost them more.
            found.append(RankCause(joined.frame_at(places[0]), min(seconds, lateness), side == "device"))
    return sorted(found, key=lambda cause: -cause.seconds)[:MOST_CAUSES]
