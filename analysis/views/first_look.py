"""What to show first, where the user has not said: the metric that matters, and rows whose shares add up."""

from ..trees.flat import listed_cost
from .groups import rows_of_kind
from .view import View

_BUSY_DEVICE = 0.5  # of the host's time, which in a table counts waiting, and threads side by side


def telling_metric(view: View) -> str | None:
    """None where the default is as good as any."""
    metrics = {metric.name: metric for metric in view.metrics}
    if "device" not in metrics or "host" not in metrics or view.is_per_step:
        return None
    part = view.pooled[0] if view.pooled else view
    if part.trace:
        from ..trace.device.causes import Bound
        from ..trace.device.verdict import verdicts

        found = part.trace.ask(verdicts, part.window or part.trace.whole)[0]
        if found.bound in (Bound.DEVICE, Bound.COMMUNICATION, Bound.COPY):
            return "device"
        return "idle" if found.is_in_idle_tree and "idle" in metrics else None
    on_host, on_device = view.extent(metrics["host"]), view.total(metrics["device"])
    if on_host and not view.times_every_call:
        on_host -= float(view.waiting(view.table, metrics["host"]).sum())
    return "device" if on_host is not None and on_device and on_device >= _BUSY_DEVICE * on_host else None


def telling_kind(view: View, metric_name: str | None) -> str:
    """Operators, unless most of the device's time is in kernels that no listed operator launched."""
    if metric_name != "device":
        return "operator"
    operators, kernels = (
        listed_cost(rows_of_kind(view.table, kind), "self_device") for kind in ("operator", "kernel")
    )
    return "operator" if operators >= kernels / 2 else "kernel"
