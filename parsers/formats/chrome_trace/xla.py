"""Traces from JAX and TensorFlow have no categories: only their threads' names say what runs on a GPU."""

import numpy as np

from ....model.arrays import Ints, Mask
from ....model.events import Role
from .columns import TraceColumns
from .sites import Kind


def find_gpu_work(columns: TraceColumns, site: Ints, link: Ints) -> Mask:
    """Give the sites of kernels and launches their roles. Returns the spans that only repeat kernels.

    Beside its streams, a GPU has lines such as `XLA Ops` and `XLA Modules`, which group the same kernels.
    """
    sites, names = columns.sites, columns.names
    streams = {
        (process, thread)
        for (process, thread), name in names.items()
        if name.startswith("Stream #") and "/device:" in names.get((process, None), "")
    }
    gpus = {process for process, _ in streams}
    is_overlay = np.zeros(len(sites), bool)
    if not gpus:
        return np.zeros(len(site), bool)
    is_linked = np.bincount(site[link >= 0], minlength=len(sites)) > 0
    for number, described in enumerate(sites.described):
        if described.category or sites.kind[number] != Kind.SPAN:
            continue
        if (described.process, described.thread) in streams:
            sites.move_to_device(number)
        elif described.process in gpus:
            is_overlay[number] = True
        elif is_linked[number]:
            sites.role[number] = Role.LAUNCH
    return is_overlay[site]
