"""What is shown where the user has not said: the telling device and metric, and rows whose shares add up."""

from dataclasses import replace
from typing import TYPE_CHECKING

from ..memory.moments import LIVE_KEYS, PEAK
from ..metrics import DEVICE_TIME, HOST_TIME
from ..trees.flat import listed_cost
from .groups import rows_of_kind
from .query import Query, Runs
from .study import Study
from .view import View

if TYPE_CHECKING:
    from ..trace.device.verdict import Verdict

_BUSY_DEVICE = 0.5  # of the host's time, which in a table counts waiting, and threads side by side


def with_defaults(study: Study, query: Query) -> Query:
    """The only place that chooses what is shown first, for the browser and for every command."""
    groups = study.groups(query.runs[-1])
    filled = replace(query, group=query.group or groups[0])
    if not query.base and query.pooling != "sum" and len(query.runs) > 1:
        filled = replace(filled, runs=_telling_device(study, query.runs))
    if not query.pooling:
        filled = replace(filled, pooling=default_pooling(study, filled))
    view = study.view(filled)
    filled = replace(filled, metric=query.metric or _telling_metric(view, query))
    if not query.group and filled.group == "function" and "kernel" in groups:
        split = replace(filled, group=_telling_kind(view, filled.metric))
        return split if len(study.view(split).table) else filled
    return filled


def default_pooling(study: Study, query: Query) -> str:
    """Medians, unless the runs are parts of one job: stack dumps, or runs whose medians are mostly zero."""
    if study.runs[query.runs[0]].profile.traits.is_snapshot:
        return "sum"
    sides = [query.runs, *([query.base] if query.base else [])]
    # Sums of more runs on one side would be no comparison.
    if len(query.runs) == 1 or len(sides[-1]) != len(query.runs):
        return "median"
    medians = study.view(replace(query, pooling="median"))
    return "sum" if all(side.are_unlike for side in (medians.parts if query.base else [medians])) else "median"


def _telling_device(study: Study, runs: Runs) -> Runs:
    """The device of a snapshot that ran out, or else the fullest. A median would be no device's memory.

    Of the processes in one recording, those that use a device, and not their loaders or their launcher.
    """
    metas = {run: study.runs[run].profile.meta for run in runs}
    if len({study.runs[run].source for run in runs}) > 1:
        return runs
    if working := tuple(run for run in runs if "device_time" in metas[run]):
        return working
    devices = {meta.get("device") for meta in metas.values() if "peak" in meta.get("memory", ())}
    if len(devices - {None}) < len(runs):
        return runs
    return (max(runs, key=lambda run: ("failures" in metas[run], metas[run]["memory"]["peak"])),)


def _telling_metric(view: View, query: Query) -> str:
    metrics = {metric.name: metric for metric in view.metrics}
    live = [metric.name for key in LIVE_KEYS for metric in view.metrics if metric.self_key == key]
    if query.moment != PEAK and live:
        return live[0]
    if "device" not in metrics or "host" not in metrics:
        return view.metrics[0].name
    if view.base:  # The device's time explains a change only where it holds both sides back.
        return "device" if all(_is_device_bound(side, by_compute=True) for side in view.parts) else "host"
    if _is_device_bound(view):
        return "device"
    verdict = _verdict(view)
    return "idle" if verdict and verdict.is_in_idle_tree and "idle" in metrics else "host"


def _verdict(view: View) -> "Verdict | None":
    """Of the first run. Of a typical step, that of all the steps."""
    part = view.pooled[0] if view.pooled else view
    if not part.trace:
        return None
    return part.trace.verdicts(part.window if part.window and not view.is_per_step else part.trace.whole)[0]


def _is_device_bound(view: View, by_compute: bool = False) -> bool:
    if verdict := _verdict(view):
        return verdict.is_healthy if by_compute else verdict.is_on_device
    on_host, on_device = view.extent(HOST_TIME), view.total(DEVICE_TIME)
    return bool(on_host is not None and on_device and on_device >= _BUSY_DEVICE * on_host)


def _telling_kind(view: View, metric: str) -> str:
    """Operators, unless most of the device's time is in kernels that no listed operator launched."""
    if metric != "device":
        return "operator"
    operators, kernels = (
        listed_cost(rows_of_kind(view.table, kind), "self_device") for kind in ("operator", "kernel")
    )
    return "operator" if operators >= kernels / 2 else "kernel"
