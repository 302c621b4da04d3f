"""Rules about work that a host hands to a device."""

import re
from collections.abc import Callable, Iterator
from itertools import compress

import numpy as np

from ...model.arrays import Floats, Mask, zeroed
from ...model.frames import DEVICE, Frame, has_kind
from ...model.kernels import is_transfer
from ..frames.names import COARSE_GROUPS
from ..frames.waits import BLOCKING_RATIO, SLOW_CALL, Wait, wait_of
from ..memo import remembered
from ..metrics import NOTABLE, Metric
from ..views.view import WAITING, View
from .code import own_costs
from .devices import judged_device
from .finding import Cause, Counted, Finding, Link, Prominence

_COPY_CALL = re.compile(r"(?:cuda|hip|cu)Memcpy")
_COPY_OPERATOR = re.compile(
    r"aten::(?:copy_|_to_copy|to)$|\{method '(?:to|cuda|cpu|copy_)' of 'torch"
    r"|(?:Tensor|Parameter)\.(?:to|cuda|cpu|copy_)$"
)
_SLIGHT = 1e-6  # of the total: a smaller row is not looked at, which large profiles would feel


def _clocks(view: View) -> dict[str, Metric]:
    return {m.name: m for m in view.metrics if m.unit == "seconds" and m.cost_key == m.self_key}


def _is_copy_call(frame: Frame) -> bool:
    return bool(_COPY_CALL.match(frame.name))


def _is_copy(frame: Frame) -> bool:
    if frame.kind == DEVICE:
        return is_transfer(frame.name)
    return _is_copy_call(frame) or bool(_COPY_OPERATOR.match(frame.name))


def _waits_for_device(frame: Frame) -> bool:
    return wait_of(frame) in (Wait.DEVICE, Wait.READBACK) and not _is_copy_call(frame)


def _cost_of(view: View, clock: Metric, is_wanted: Callable[[Frame], bool]) -> Floats:
    """By row, the own cost of the wanted ones."""
    own, frames = view.weights(view.table, clock, own=True), view.table.frames
    wanted: Mask = own > _SLIGHT * own.sum()
    wanted[wanted] = [is_wanted(frame) for frame in compress(frames, wanted)]
    return own * wanted


def _copies_only_in_set_up(view: View) -> bool:
    """Loading a model is no cost of the work that the verdict is about."""
    found = judged_device(view)
    verdict = found and found.verdicts[0]
    return bool(
        verdict and verdict.left_out[0] and verdict.time and verdict.time.copies < NOTABLE * verdict.window
    )


def copies(view: View, metric: Metric) -> Iterator[Finding]:
    """On both clocks it is the same copying, so it is told on one."""
    found: list[Finding] = []
    first = Prominence.REPEAT if _copies_only_in_set_up(view) else Prominence.COST
    for clock in sorted(_clocks(view).values(), key=lambda clock: (clock != metric, clock.name != "device")):
        cost = _cost_of(view, clock, _is_copy)
        if clock.name == "host":
            cost = cost - _blocked(view, clock) if cost.any() else cost
        elif clock.name != "device":
            continue
        elif (on_device := cost * has_kind(view.table.frames, DEVICE)).any():
            cost = on_device
        found += _kind_of_work("copy", view, clock, cost, Prominence.REPEAT if found else first)
    return iter(found)


def waits(view: View, metric: Metric) -> Iterator[Finding]:
    """A host that waits for a busy device loses nothing, and a verdict says what its syncs cost an idle one."""
    if host := _clocks(view).get("host"):
        is_told = metric != host and judged_device(view) is not None
        cost = _cost_of(view, host, _waits_for_device) + _blocked(view, host)
        yield from _kind_of_work("sync", view, host, cost, Prominence.REPEAT if is_told else Prominence.COST)


@remembered
def _blocked(view: View, host: Metric) -> Floats:
    """By row, the host time of copies that are long on the host and short on the device."""
    table, own = view.table, _cost_of(view, host, _is_copy_call)
    if WAITING in table.values:
        return own - view.work(table, host) * (own > 0)
    # A table has only the sums to go by.
    is_kernel = (
        np.array([frame.kind == DEVICE and _is_copy(frame) for frame in table.frames], bool)
        if own.any()
        else own > 0
    )
    on_device = zeroed(table.column("self_device"))[is_kernel].sum()
    is_blocking = own > np.maximum(BLOCKING_RATIO * on_device, zeroed(table.column("calls")) * SLOW_CALL / 1e9)
    return np.where(is_blocking & (on_device > 0), own, 0.0)


def _kind_of_work(
    kind: str, view: View, metric: Metric, cost: Floats, prominence: Prominence = Prominence.COST
) -> Iterator[Finding]:
    whole, cost, frames = view.total(metric), np.maximum(cost, 0), view.table.frames
    if view.group not in COARSE_GROUPS and whole and cost.sum() >= NOTABLE * whole:
        counted = Counted(frozenset(compress(frames, cost > 0)))
        subject = frames[int(cost.argmax())]
        yield Finding(kind, subject, float(cost.sum()), metric, whole, prominence=prominence, counted=counted)


def host_and_device(view: View, metric: Metric) -> Iterator[Finding]:
    clocks = _clocks(view)
    if "host" not in clocks or "device" not in clocks:
        return
    on_host, on_device = view.total(clocks["host"]), view.total(clocks["device"])
    if on_host and on_device:
        top = next(own_costs(view, clocks["device"], 1), None)
        causes = [Cause(top.subject, top.cost, Link.IN), *top.causes] if top and top.subject else []
        subject = top.subject if top else None
        figures = {"host": on_host}
        prominence = Prominence.REMARK if metric.name == "host" else Prominence.FACT
        yield Finding(
            "device", subject, on_device, clocks["device"], causes=causes, figures=figures, prominence=prominence
        )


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
        yield Finding(
            "busy",
            top.subject if top else None,
            cost,
            device,
            cost + idle,
            figures=figures,
            prominence=Prominence.FACT,
        )
