"""The device's side of a trace: which operator launched each kernel, and how busy the device was."""

import re
from dataclasses import dataclass

import numpy as np

from ...model.arrays import Ints, Mask, add_up, nearest
from ...model.frames import Frame
from ...model.intervals import Nest
from .columns import Role

_COMMUNICATION = re.compile(r"[nrh]ccl|oneccl|all_?reduce|all_?gather|reduce_?scatter|all_?to_?all", re.IGNORECASE)
_COPY = re.compile(r"mem(?:cpy|set)|Copy(?:HostTo|DeviceTo)", re.IGNORECASE)


@dataclass(frozen=True)
class Kernels:
    frame: Ints
    thread: Ints
    start: Ints
    length: Ints
    correlation: Ints
    external: Ints


@dataclass(frozen=True)
class Flows:
    is_start: Mask
    thread: Ints
    time: Ints
    link: Ints


def _look_up(keys: Ints, values: Ints, wanted: Ints) -> Ints:
    """The value of each wanted key, or -1. The key -1 means that there is none."""
    if not len(keys):
        return np.full(len(wanted), -1)
    order = np.argsort(keys, kind="stable")
    slot = order[np.minimum(np.searchsorted(keys[order], wanted), len(keys) - 1)]
    return np.where((keys[slot] == wanted) & (wanted != -1), values[slot], -1)


def launchers(kernels: Kernels, host: Nest, role: Ints, link: Ints, flows: Flows) -> Ints:
    """For each kernel, the host event that it hangs under, or -1."""
    launches, operators = np.flatnonzero(role == Role.LAUNCH), np.flatnonzero(role == Role.OPERATOR)
    call = _look_up(link[launches], launches, kernels.correlation)
    if len(unlinked := np.flatnonzero(call < 0)) and len(flows.link):
        call[unlinked] = _by_flow(kernels.thread[unlinked], kernels.start[unlinked], host, flows)
    found = np.append(nearest(host.parent, role == Role.OPERATOR), -1)[call]
    # Some versions fill a kernel's external id with its correlation, which names no operator.
    asks = np.flatnonzero((found < 0) & ((call < 0) | (kernels.external != kernels.correlation)))
    if len(asks):
        named = _look_up(
            link[operators], operators, np.where(kernels.external[asks] > 0, kernels.external[asks], -1)
        )
        found[asks] = named
    if (found < 0).any():
        caller = np.append(nearest(host.parent, role != Role.LAUNCH), -1)[call]
        found = np.where(found >= 0, found, np.where(caller >= 0, caller, call))
    return found


def _by_flow(thread: Ints, start: Ints, host: Nest, flows: Flows) -> Ints:
    link = np.full(len(start), -1)
    for number in np.unique(thread).tolist():
        ends = ~flows.is_start & (flows.thread == number)
        # Doubled, because a time of -1 must not pass for a missing key.
        link[thread == number] = _look_up(flows.time[ends] * 2, flows.link[ends], start[thread == number] * 2)
    origin = _look_up(flows.link[flows.is_start], np.flatnonzero(flows.is_start), link)
    call = np.full(len(start), -1)
    call[origin >= 0] = host.enclosing(flows.thread[origin[origin >= 0]], flows.time[origin[origin >= 0]])
    return call


def device_time(kernels: Kernels, frames: list[Frame], device: Ints, span: int) -> dict[str, float]:
    """Seconds, added up over devices. A device is busy while any of its streams is."""
    busy, devices = 0, np.unique(device).tolist()
    for number in devices:
        order = np.flatnonzero(device == number)
        order = order[np.argsort(kernels.start[order])]
        start = kernels.start[order]
        reach = np.maximum.accumulate(start + kernels.length[order])
        busy += int((reach - np.maximum(start, np.append(start[0], reach[:-1]))).sum())
    times = {"busy": busy, "idle": span * len(devices) - busy, "compute": 0, "copies": 0, "communication": 0}
    by_frame = add_up(kernels.frame, kernels.length, len(frames))
    for index in np.flatnonzero(by_frame).tolist():
        name = frames[index].name
        work = "communication" if _COMMUNICATION.search(name) else "copies" if _COPY.match(name) else "compute"
        times[work] += int(by_frame[index])
    return {key: nanoseconds / 1e9 for key, nanoseconds in times.items()}
