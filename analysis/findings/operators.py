"""Rules about work that a host hands to a device."""

import re
from collections.abc import Iterator

import numpy as np

from ...model.arrays import Floats, Mask, zeroed
from ...model.frames import DEVICE, has_kind
from ..frames.names import COARSE_GROUPS
from ..metrics import NOTABLE, Metric
from ..trace.device.waiting import BLOCKING_RATIO, SLOW_CALL
from ..views.view import WAITING, View
from .code import own_costs
from .devices import judged_device
from .finding import Cause, Finding, Link

_COPIES = re.compile(
    r"(?i)^(?:\[CUDA )?mem(?:cpy|set)\b|^(?:cuda|hip|cu)Memcpy|^aten::(?:copy_|_to_copy|to)$"
    r"|^\{method '(?:to|cuda|cpu|copy_)' of 'torch|^(?:Tensor|Parameter)\.(?:to|cuda|cpu|copy_)$"
)
_COPY_CALL = re.compile(r"^(?:cuda|hip|cu)Memcpy")
_WAITS = re.compile(
    r"(?i)^(?:cuda|hip|cu|ze)\w*Synchronize|^aten::(?:item|_local_scalar_dense)$|_(?:cuda|xpu)_synchronize"
    r"|^\{method 'item' of 'torch|^Tensor\.item$"
)


def _clocks(view: View) -> dict[str, Metric]:
    return {m.name: m for m in view.metrics if m.unit == "seconds" and m.cost_key == m.self_key}


def copies(view: View, _: Metric) -> Iterator[Finding]:
    for clock in _clocks(view).values():
        cost = view.weights(view.table, clock, own=True) * _matching(view, _COPIES)
        if clock.name == "host":
            yield from _kind_of_work("copy", view, clock, cost - _blocked(view, clock))
        elif clock.name == "device":
            on_device = cost * has_kind(view.table.frames, DEVICE)
            yield from _kind_of_work("copy", view, clock, on_device if on_device.any() else cost)


def waits(view: View, _: Metric) -> Iterator[Finding]:
    if host := _clocks(view).get("host"):
        cost = view.weights(view.table, host, own=True) * _matching(view, _WAITS)
        yield from _kind_of_work("sync", view, host, cost + _blocked(view, host))


def _matching(view: View, pattern: re.Pattern[str]) -> Mask:
    return np.array([bool(pattern.search(frame.name)) for frame in view.table.frames], bool)


def _blocked(view: View, host: Metric) -> Floats:
    """By row, the host time of copies that are long on the host and short on the device."""
    table, is_call = view.table, _matching(view, _COPY_CALL)
    own = view.weights(table, host, own=True) * is_call
    if WAITING in table.values:
        return own - view.work(table, host) * is_call
    # A table has only the sums to go by.
    on_device = zeroed(table.column("self_device"))[
        _matching(view, _COPIES) & has_kind(table.frames, DEVICE)
    ].sum()
    calls = zeroed(table.column("calls"))
    is_blocking = own > np.maximum(BLOCKING_RATIO * on_device, calls * SLOW_CALL / 1e9)
    return np.where(is_blocking & (on_device > 0), own, 0.0)


def _kind_of_work(kind: str, view: View, metric: Metric, cost: Floats) -> Iterator[Finding]:
    whole, cost = view.total(metric), np.maximum(cost, 0)
    if view.group not in COARSE_GROUPS and whole and cost.sum() >= NOTABLE * whole:
        yield Finding(kind, view.table.frames[int(cost.argmax())], float(cost.sum()), metric, whole)


def host_and_device(view: View, _: Metric) -> Iterator[Finding]:
    clocks = _clocks(view)
    if "host" not in clocks or "device" not in clocks:
        return
    on_host, on_device = view.total(clocks["host"]), view.total(clocks["device"])
    if on_host and on_device:
        top = next(own_costs(view, clocks["device"], 1), None)
        causes = [Cause(top.subject, top.cost, Link.IN), *top.causes] if top and top.subject else []
        subject = top.subject if top else None
        figures = {"host": on_host}
        yield Finding("device", subject, on_device, clocks["device"], causes=causes, figures=figures)


def busy(view: View, _: Metric) -> Iterator[Finding]:
    device, found = _clocks(view).get("device"), judged_device(view)
    # The export of a trace has no events, only these sums.
    sums = [p.profile.meta["device_time"] for p in view.pooled or [view] if "device_time" in p.profile.meta]
    if found and (time := found.verdicts[0].time):
        figures = {"busy": time.window - time.idle, "idle": time.idle}
    elif sums:
        figures = {key: float(np.median([each.get(key, 0.0) for each in sums])) for key in sums[0]}
    else:
        return
    if device:
        top = next(iter(own_costs(view, device, 1)), None)
        cost, idle = figures.pop("busy", 0.0), figures.pop("idle", 0.0)
        yield Finding("busy", top.subject if top else None, cost, device, cost + idle, figures=figures)
