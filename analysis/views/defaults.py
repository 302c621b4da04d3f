"""What is shown where the user has not said: the telling device and metric, and rows whose shares add up."""

from dataclasses import replace

from ..memory.moments import LIVE_KEYS, PEAK
from ..trees.flat import listed_cost
from .groups import rows_of_kind
from .query import Query, Runs
from .study import Study
from .view import View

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
    if query.base or len(query.runs) == 1:
        return "median"
    return "sum" if study.view(replace(query, pooling="median")).are_unlike else "median"


def _telling_device(study: Study, runs: Runs) -> Runs:
    """The device of a snapshot that ran out, or else the fullest. A median would be no device's memory."""
    metas = {run: study.runs[run].profile.meta for run in runs}
    devices = {meta.get("device") for meta in metas.values() if "peak" in meta.get("memory", ())}
    if len(devices - {None}) < len(runs) or len({study.runs[run].source for run in runs}) > 1:
        return runs
    return (max(runs, key=lambda run: ("failures" in metas[run], metas[run]["memory"]["peak"])),)


def _telling_metric(view: View, query: Query) -> str:
    metrics = {metric.name: metric for metric in view.metrics}
    live = [metric.name for key in LIVE_KEYS for metric in view.metrics if metric.self_key == key]
    if query.moment != PEAK and live:
        return live[0]
    if "device" not in metrics or "host" not in metrics:
        return view.metrics[0].name
    while view.parts:
        # Of a comparison, the side after. Of pooled tables, their medians.
        if view.pooled and not view.pooled[0].trace:
            break
        view = view.parts[-1] if view.base else view.parts[0]
    if view.trace:
        verdict = view.trace.verdicts(view.window or view.trace.whole)[0]
        if verdict.is_on_device:
            return "device"
        return "idle" if verdict.is_in_idle_tree and "idle" in metrics and not query.base else "host"
    on_host, on_device = view.extent(metrics["host"]), view.total(metrics["device"])
    return "device" if on_host is not None and on_device and on_device >= _BUSY_DEVICE * on_host else "host"


def _telling_kind(view: View, metric: str) -> str:
    """Operators, unless most of the device's time is in kernels that no listed operator launched."""
    if metric != "device":
        return "operator"
    operators, kernels = (
        listed_cost(rows_of_kind(view.table, kind), "self_device") for kind in ("operator", "kernel")
    )
    return "operator" if operators >= kernels / 2 else "kernel"
