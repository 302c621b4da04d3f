"""What a device's own time goes to: kernels and their families, and how each kernel was launched."""

from typing import NamedTuple

import numpy as np

from ....model.arrays import Floats, Ints, add_up, numbered
from ....model.details import LaunchConfig
from ....model.events import Events
from ....model.frames import Frame
from ...memo import remembered
from ...trees.families import FAMILY_FRAMES, family_numbers


class Share(NamedTuple):
    frame: Frame
    seconds: float


class Launched(NamedTuple):
    """How one kernel was launched."""

    config: LaunchConfig  # the one that takes the most time
    configs: int  # how many different ones there are


@remembered
def _families(events: Events) -> Ints:
    operator = np.where(events.owner >= 0, events.frame[events.owner], -1)
    return family_numbers(events.frames, events.frame[events.host_count :], operator)


def families_of(events: Events, work: Ints) -> Ints:
    """For each of some device events, its place in FAMILIES."""
    found: Ints = _families(events)[work - events.host_count]
    return found


def seconds_of(events: Events, work: Ints) -> Floats:
    seconds: Floats = (events.end[work] - events.start[work]) / 1e9
    return seconds


def _largest_first(frames: list[Frame], sums: Floats) -> list[Share]:
    order = np.argsort(-sums, kind="stable")[: np.count_nonzero(sums)].tolist()
    return [Share(frames[each], float(sums[each])) for each in order]


def by_family(events: Events, work: Ints, seconds: Floats) -> list[Share]:
    return _largest_first(FAMILY_FRAMES, add_up(families_of(events, work), seconds, len(FAMILY_FRAMES)))


def by_kernel(events: Events, work: Ints, seconds: Floats) -> list[Share]:
    return _largest_first(list(events.frames), add_up(events.frame[work], seconds, len(events.frames)))


@remembered
def launches(events: Events) -> dict[Frame, Launched]:
    """By kernel, over the whole recording."""
    notes = events.details.launch_configs
    frame, config, pair = numbered(events.frame[notes.event], notes.value)
    count = np.bincount(frame)
    order = np.argsort(add_up(pair, seconds_of(events, notes.event), len(frame)), kind="stable").tolist()
    return {events.frames[frame[at]]: Launched(notes.table[config[at]], int(count[frame[at]])) for at in order}
