"""What stands out in a profile. Each rule is general, and each finding has a measured cost."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..parsers.model.arrays import Mask, add_up, nearest, zeroed
from ..parsers.model.frames import DEVICE, OVERLAY, THREAD, Frame, has_kind
from ..parsers.model.profile import values_at
from ..parsers.model.tree import Tree
from .callers import places
from .combined import Compared, Pooled, change_status
from .metrics import Metric, amount, quantity, with_share
from .names import COARSE_GROUPS, bare_name, describe
from .outliers import outliers, unlisted_change
from .view import EDGES, GROUPS, STACKS, View, grouper_of

_NOTABLE = 0.01  # of the total
_SPREAD_SHARE = 0.05  # of the total, missed by looking at the largest call site alone
_MANY_CALLS, _CHEAP_SECONDS = 10_000, 20e-6
_CLOCKS = {"duration": "duration", "cpu_time": "CPU time"}
_COPIES = re.compile(
    r"(?i)^mem(?:cpy|set)\b|^(?:cuda|hip|cu)Memcpy|^aten::(?:copy_|_to_copy|to)$"
    r"|^\{method '(?:to|cuda|cpu|copy_)' of 'torch|^(?:Tensor|Parameter)\.(?:to|cuda|cpu|copy_)$"
)
_WAITS = re.compile(
    r"(?i)^(?:cuda|hip|cu|ze)\w*Synchronize|^aten::(?:item|_local_scalar_dense)$|_(?:cuda|xpu)_synchronize"
    r"|^\{method 'item' of 'torch|^Tensor\.item$"
)


class Finding(NamedTuple):
    kind: str
    text: str
    value: float
    frame: Frame | None = None  # the evidence
    metric: Metric | None = None
    run: int | None = None


def hottest(view: View, metric: Metric, count: int = 1, folded: bool = True) -> list[Finding]:
    table = view.table
    found: list[Finding] = []
    weight = view.weights(table, metric, own=True)
    if metric.name == "device":
        weight = weight * ~has_kind(table.frames, OVERLAY)
        # The kernels repeat their operators' time.
        operators = weight * ~has_kind(table.frames, DEVICE)
        weight = operators if operators.max(initial=0) >= 0.99 * weight.max(initial=0) else weight
    for row in np.argsort(-weight, kind="stable")[:count].tolist():
        if weight[row] <= 0 or (found and weight[row] < _NOTABLE * (view.total(metric) or 0)):
            break
        frame = table.frames[row]
        if isinstance(view, Compared):
            values = values_at(table.values, row)
            change, status = values.get(f"delta:{metric.cost_key}"), change_status(values, metric.cost_key)
            text = " ".join(filter(None, (quantity(change, metric.unit, signed=True), status and f"({status})")))
            found.append(Finding("change", f"{describe(frame)}  {text}", change or weight[row], frame, metric))
            continue
        is_sum = metric.cost_key in (metric.self_key, metric.total_key)
        cost = with_share(weight[row], metric.unit, view.total(metric) if is_sum else None)
        if metric.cost_key != metric.self_key:
            cost += f" {metric.cost_key.replace('_', ' ')}"
        cause = _cause(view, metric, frame, folded) if view.group not in COARSE_GROUPS else ""
        name = describe(frame) + (f":{frame.line}" if view.group == "line" and frame.line else "")
        text = f"{name}  {cost}{cause}"
        found.append(Finding("self", text, weight[row], frame, metric))
    return found


def _cause(view: View, metric: Metric, frame: Frame, folded: bool) -> str:
    """The outermost caller that holds the frame's cost and consists mostly of it, or else its main caller."""
    if view.structure == GROUPS:
        return ""
    if view.structure == STACKS and metric.name != "calls":
        tree = view.tree(folded)
        nodes = places(tree, frame)
        if not len(nodes) or metric.self_key not in tree.values:
            return ""
        own, total = zeroed(tree.values[metric.self_key][nodes]), view.weights(tree, metric)
        for ancestor in tree.path(int(nodes[np.argmax(own)]))[1:-1]:
            held = own[(nodes > ancestor) & (nodes < tree.end[ancestor])].sum()
            above = tree.frame_at(ancestor)
            # What holds most of the program explains nothing.
            is_specific = total[ancestor] < 0.6 * (view.total(metric) or 0) and above != frame
            if held >= 0.9 * own.sum() and held >= 0.5 * total[ancestor] and is_specific:
                return f", under {describe(above)}"
    callers = view.neighbours([frame], upward=True, folded=folded)
    weight = view.weights(callers, metric, own=True)
    whole = max(weight.sum(), view.weights(view.table, metric, own=True)[view.table.frames.index(frame)])
    if weight.max(initial=0) <= 0.5 * whole or (caller := callers.frames[int(np.argmax(weight))]).kind == THREAD:
        return ""
    return f", {'mostly ' * bool(weight.max() < 0.9 * whole)}under {describe(caller)}"


def findings(view: View, metric: Metric, run_names: Sequence[str] = ()) -> list[Finding]:
    """Odd runs first, then the metric's findings by cost, then those of other metrics."""
    if isinstance(view, Compared):
        return [*hidden_change(view, metric), *hottest(view, metric, 8)]
    found = [f._replace(text=f"Own cost: {f.text}") for f in hottest(view, metric, 3)]
    timed = {m.name: m for m in view.metrics if m.unit == "seconds" and m.cost_key == m.self_key}
    if view.group not in COARSE_GROUPS:
        found += _spread(view, metric)
        if metric.name == "host":
            found += [*_imports(view, metric), *_cheap_calls(view, metric)]
        for each in timed.values():
            found += _named(view, each, _COPIES, "copy", "Copies")
        if "host" in timed:
            found += _named(view, timed["host"], _WAITS, "sync", "Waiting for the device")
    found.sort(key=lambda finding: (finding.metric != metric, -finding.value))
    if "host" in timed and "device" in timed:
        found += _host_and_device(view, timed["host"], timed["device"])
    return [*odd_runs(view, metric, run_names), *found]


def hidden_change(view: View, metric: Metric) -> Iterator[Finding]:
    if isinstance(view, Compared) and (cause := unlisted_change(view, metric)):
        text = f"Not listed: {quantity(cause.excess, metric.unit, signed=True)} under {describe(cause.frame)}"
        yield Finding("change", text, cause.excess, cause.frame, metric)


def odd_runs(view: View, metric: Metric, run_names: Sequence[str]) -> Iterator[Finding]:
    for odd in outliers(view, metric)[:5] if isinstance(view, Pooled) else ():
        name = run_names[odd.part] if run_names else f"run {odd.part + 1}"
        text = f"Outlier: {name}, {quantity(odd.value, metric.unit)} (median {quantity(odd.median, metric.unit)})"
        frame = odd.causes[0].frame if odd.causes else None
        text += f": {odd.explanation()}" if odd.causes else ""
        yield Finding("outlier", text, odd.value - odd.median, frame, metric, odd.part)


def _table_value(view: View, frame: Frame, key: str) -> float:
    return float(view.table.column(key)[view.table.frames.index(frame)])


def _spread(view: View, metric: Metric) -> Iterator[Finding]:
    """Functions that are large only when their call sites are added up, so that no branch shows them."""
    whole = view.total(metric)
    if view.structure != STACKS or not whole or metric.name == "calls":
        return
    tree = view.tree(folded=True)
    nodes, count = np.flatnonzero(tree.outermost), len(tree.frames)
    weight, own = view.weights(tree, metric), view.weights(tree, metric, own=True)
    frame = tree.frame[nodes]
    total, largest = add_up(frame, weight[nodes], count), np.zeros(count)
    np.maximum.at(largest, frame, weight[nodes])
    is_spread = (total - largest >= _SPREAD_SHARE * whole) & (largest <= 0.75 * total)
    shown = 0
    for index in sorted(np.flatnonzero(is_spread).tolist(), key=lambda index: -total[index]):
        sites = nodes[frame == index]
        called = sites[tree.parent[sites] >= 0]
        through = add_up(tree.frame[tree.parent[called]], weight[called], count)
        caller = int(np.argmax(through))
        # In a chain that only hands the work down, the first link stands for the rest.
        if is_spread[caller] and through[caller] >= 0.9 * max(total[caller], total[index]):
            continue
        function = tree.frames[index]
        value = _table_value(view, function, metric.total_key)
        inside = np.zeros(len(tree), bool)
        inside[sites] = True
        inside = tree.covering(inside) > 0
        if add_up(tree.frame[inside], own[inside], count).max() >= 0.9 * value:
            continue  # One function's own cost already tells.
        cost = with_share(value, metric.unit, whole)
        text = f"Adds up: {describe(function)}  {cost} over {len(sites)} call sites"
        yield Finding("spread", text, value, function, metric)
        if (shown := shown + 1) == 3:
            return


def _is_module(frame: Frame) -> bool:
    return frame.name in ("<module>", "<module?>")


def _imports(view: View, metric: Metric) -> Iterator[Finding]:
    whole, table = view.total(metric), view.table
    loaders = [row for row, frame in enumerate(table.frames) if bare_name(frame) == "_find_and_load"]
    value = float(zeroed(table.column(metric.total_key))[loaders].max(initial=0))
    evidence, packages = table.frames[loaders[0]] if loaders else None, ""
    if view.structure == STACKS:
        tree = view.tree(folded=False)
        is_module = np.array([_is_module(f) or view.profile.format == "importtime" for f in tree.frames])[
            tree.frame
        ]
        is_import = np.array([bare_name(f) == "_find_and_load" for f in tree.frames])[tree.frame]
        if not loaders:  # pyinstrument hides importlib; the first module on a stack is the script.
            is_import = is_module & (tree.covering(is_module) > (view.profile.format != "importtime"))
        outer, total = tree.outermost_of(np.flatnonzero(is_import)), view.weights(tree, metric)
        if len(outer):
            value = value if loaders else float(total[outer].sum())
            inside = tree.covering(is_import) > 0
            packages = _heaviest_packages(view, metric, tree, is_module & inside)
            modules = np.flatnonzero(is_module & inside)
            evidence = tree.frame_at(int(modules[np.argmax(total[modules])])) if len(modules) else evidence
    if whole and value >= _NOTABLE * whole:
        yield Finding(
            "imports", f"Imports: {with_share(value, metric.unit, whole)}{packages}", value, evidence, metric
        )


def _heaviest_packages(view: View, metric: Metric, tree: Tree, is_module: Mask) -> str:
    """Time counts for the package whose module was the last to start loading."""
    total, owner = view.weights(tree, metric), nearest(tree.parent, is_module)
    own = (total - tree.child_sums(total))[owner >= 0]
    by_frame = add_up(tree.frame[owner[owner >= 0]], own, len(tree.frames))
    by_package: dict[str, float] = {}
    for index in np.flatnonzero(by_frame).tolist():
        package = grouper_of(view.profile).package(tree.frames[index])
        by_package[package] = by_package.get(package, 0.0) + by_frame[index]
    heaviest = sorted(by_package.items(), key=lambda item: -item[1])[:3]
    return (
        "; most in " + ", ".join(f"{n} {quantity(cost, metric.unit)}" for n, cost in heaviest) if heaviest else ""
    )


def _cheap_calls(view: View, metric: Metric) -> Iterator[Finding]:
    whole, table = view.total(metric), view.table
    calls, cost = zeroed(table.column("calls")), view.weights(table, metric, own=True)
    is_cheap = (
        (calls >= _MANY_CALLS) & (cost <= _CHEAP_SECONDS * calls) & (cost >= _NOTABLE * (whole or cost.sum()))
    )
    for row in sorted(np.flatnonzero(is_cheap).tolist(), key=lambda row: -cost[row])[
        : 2 * (metric.unit == "seconds")
    ]:
        each, frame = quantity(cost[row] / calls[row], metric.unit), table.frames[row]
        text = f"{quantity(calls[row], 'calls')} of {each}, {with_share(cost[row], metric.unit, whole)}"
        yield Finding("calls", f"Many cheap calls: {describe(frame)}  {text}", cost[row], frame, metric)


def _named(view: View, metric: Metric, pattern: re.Pattern[str], kind: str, title: str) -> Iterator[Finding]:
    table, whole = view.table, view.total(metric)
    cost = view.weights(table, metric, own=True)
    rows = [row for row in np.flatnonzero(cost > 0).tolist() if pattern.search(table.frames[row].name)]
    if metric.name == "device":
        rows = [row for row in rows if table.frames[row].kind == DEVICE] or rows
    value = float(cost[rows].sum())
    if whole and value >= _NOTABLE * whole:
        frame = table.frames[max(rows, key=lambda row: cost[row])]
        text = f"{title}: {with_share(value, metric.unit, whole)} of {metric.label}, most in {describe(frame)}"
        yield Finding(kind, text, value, frame, metric)


def _host_and_device(view: View, host: Metric, device: Metric) -> Iterator[Finding]:
    on_host, on_device = view.total(host), view.total(device)
    top = hottest(view, device)
    frame = top[0].frame if top else None
    if on_host and on_device:
        text = f"Host {quantity(on_host, 'seconds')} against device {quantity(on_device, 'seconds')}"
        yield Finding(
            "device", text + (f"; on the device: {top[0].text}" if top else ""), on_device, frame, device
        )
    profiles = [part.profile for part in view.parts] if isinstance(view, Pooled) else [view.profile]
    measured = [profile.meta["device_time"] for profile in profiles if "device_time" in profile.meta]
    if measured:
        time = {key: float(np.median([each.get(key, 0.0) for each in measured])) for key in measured[0]}
        busy, idle = time.pop("busy", 0.0), time.pop("idle", 0.0)
        shares = ", ".join(
            f"{k} {amount(100 * v / (sum(time.values()) or 1), 'percent')}%" for k, v in time.items()
        )
        text = (
            f"Device busy {with_share(busy, 'seconds', busy + idle)}, idle {quantity(idle, 'seconds')}; {shares}"
        )
        yield Finding("busy", text, busy, frame, device)


def recording(view: View, metric: Metric) -> list[str]:
    """What was recorded, and how much of it the report covers."""
    meta, parts = view.profile.meta, [view.profile.format]
    if isinstance(view, Pooled):
        parts.append(f"{len(view.parts)} runs, medians")
    else:
        parts += [str(meta[key]) for key in ("program", "device") if key in meta]
        parts += [quantity(meta[key], key) for key in ("samples", "calls") if key in meta]
        parts += [f"{name} {quantity(meta[key], 'seconds')}" for key, name in _CLOCKS.items() if key in meta]
    totals = [(m, view.total(m)) for m in view.metrics if m.name != "calls"]
    size = f"{len(view.table):,} rows"
    if view.structure == STACKS:
        tree = view.tree(folded=False)
        size += f" in a call tree of {len(tree):,} nodes, {int(tree.depth.max(initial=-1)) + 1} deep"
    else:
        size += " with their measured callers, and no stacks" if view.structure == EDGES else ", with no stacks"
    has_overlaps = view.unit("self") == "seconds" and (view.table.column("self") < -1e-9).any()
    share = view.covered(metric)
    covers = view.coverage(metric) or (
        share and f"own costs account for {amount(100 * share, 'percent')}% of the {metric.noun}"
    )
    return [
        f"{title}: {text}"
        for title, text in (
            ("Recorded", ", ".join(parts)),
            ("Total", ", ".join(f"{m.label} {amount(total, m.unit)}" for m, total in totals if total is not None)),
            ("Holds", size),
            ("Covers", covers),
            ("Note", meta.get("note")),
            ("Note", "self time is negative where callees overlap each other" if has_overlaps else ""),
        )
        if text
    ]
