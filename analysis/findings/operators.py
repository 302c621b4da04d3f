"""Rules about work that a host hands to a device."""

import re
from collections.abc import Iterator

import numpy as np

from ...parsers.model.frames import DEVICE
from ..metrics import Metric
from ..names import COARSE_GROUPS
from ..view import View
from .code import own_costs
from .finding import NOTABLE, Cause, Finding, Link

_COPIES = re.compile(
    r"(?i)^mem(?:cpy|set)\b|^(?:cuda|hip|cu)Memcpy|^aten::(?:copy_|_to_copy|to)$"
    r"|^\{method '(?:to|cuda|cpu|copy_)' of 'torch|^(?:Tensor|Parameter)\.(?:to|cuda|cpu|copy_)$"
)
_WAITS = re.compile(
    r"(?i)^(?:cuda|hip|cu|ze)\w*Synchronize|^aten::(?:item|_local_scalar_dense)$|_(?:cuda|xpu)_synchronize"
    r"|^\{method 'item' of 'torch|^Tensor\.item$"
)


def _clocks(view: View) -> dict[str, Metric]:
    return {m.name: m for m in view.metrics if m.unit == "seconds" and m.cost_key == m.self_key}


def copies(view: View, _: Metric) -> Iterator[Finding]:
    for clock in _clocks(view).values():
        yield from _named(view, clock, _COPIES, "copy")


def waits(view: View, _: Metric) -> Iterator[Finding]:
    if host := _clocks(view).get("host"):
        yield from _named(view, host, _WAITS, "sync")


def _named(view: View, metric: Metric, pattern: re.Pattern[str], kind: str) -> Iterator[Finding]:
    if view.group in COARSE_GROUPS:
        return
    table, whole = view.table, view.total(metric)
    own = view.weights(table, metric, own=True)
    rows = [row for row in np.flatnonzero(own > 0).tolist() if pattern.search(table.frames[row].name)]
    if metric.name == "device":
        rows = [row for row in rows if table.frames[row].kind == DEVICE] or rows
    cost = float(own[rows].sum())
    if whole and cost >= NOTABLE * whole:
        yield Finding(kind, table.frames[max(rows, key=lambda row: own[row])], cost, metric, whole)


def host_and_device(view: View, _: Metric) -> Iterator[Finding]:
    clocks = _clocks(view)
    if "host" not in clocks or "device" not in clocks:
        return
    on_host, on_device = view.total(clocks["host"]), view.total(clocks["device"])
    if on_host and on_device:
        top = next(own_costs(view, clocks["device"], 1), None)
        causes = [Cause(top.subject, top.cost, Link.IN), *top.causes] if top and top.subject else []
        subject = top.subject if top else None
        yield Finding("device", subject, on_device, clocks["device"], causes=causes, figures={"host": on_host})


def busy(view: View, _: Metric) -> Iterator[Finding]:
    metas = [part.profile.meta for part in view.pooled or [view]]
    measured = [meta["device_time"] for meta in metas if "device_time" in meta]
    if measured and (device := _clocks(view).get("device")):
        time = {key: float(np.median([each.get(key, 0.0) for each in measured])) for key in measured[0]}
        cost, idle = time.pop("busy", 0.0), time.pop("idle", 0.0)
        top = next(own_costs(view, device, 1), None)
        yield Finding("busy", top.subject if top else None, cost, device, cost + idle, figures=time)
