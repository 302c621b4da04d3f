"""Rules about where a program's own cost lies."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import compress, islice

import numpy as np

from ...model.arrays import Mask, add_up, nearest, without_noise, zeroed
from ...model.frames import DEVICE, GROUP, OVERLAY, THREAD, Frame, has_kind
from ...model.stacks import EMPTY_STACK
from ...model.tree import Tree
from ..frames.names import COARSE_GROUPS, grouper_of
from ..memo import remembered
from ..metrics import NOTABLE, Metric
from ..trees.callers import frame_mask, places
from ..views.imports import import_mask, is_loader
from ..views.view import GROUPED, STACKS, View
from .finding import Cause, Counted, Evidence, Finding, Link, Place, Prominence

_SPREAD_SHARE = 0.05  # of the total, missed by looking at the largest call site alone
_EVERYTHING = 0.95
_MANY_CALLS, _CHEAP_SECONDS = 10_000, 20e-6


def _is_label(frame: Frame) -> bool:
    """What stands above the code, or in its place, is no function that anyone could speed up."""
    return frame.kind == THREAD or frame == EMPTY_STACK


def costliest_rows(view: View, metric: Metric, count: int) -> Iterator[tuple[int, float]]:
    """Rows with their own cost, which waiting is not. After the first, only those that are notable."""
    table = view.table
    weight = without_noise(view.work(table, metric))
    if metric.name == "device":
        weight = weight * ~has_kind(table.frames, OVERLAY)
        # The kernels repeat their operators' time.
        operators = weight * ~has_kind(table.frames, DEVICE)
        if operators.max(initial=0) >= 0.99 * weight.max(initial=0):
            weight = operators
    rows = (row for row in np.argsort(-weight, kind="stable").tolist() if not _is_label(table.frames[row]))
    for rank, row in enumerate(islice(rows, count)):
        if weight[row] <= 0 or (rank and weight[row] < NOTABLE * (view.total(metric) or 0)):
            return
        yield row, weight[row]


def own_costs(view: View, metric: Metric, count: int = 3) -> Iterator[Finding]:
    whole = view.total(metric) if metric.cost_key in (metric.self_key, metric.total_key) else None
    for place, (row, cost) in enumerate(costliest_rows(view, metric, count), 1):
        frame = view.table.frames[row]
        causes, counted = _causes(view, metric, frame), Counted(frozenset([frame]))
        yield Finding("self", frame, cost, metric, whole, causes, figures={"place": place}, counted=counted)


@remembered
def _causes(view: View, metric: Metric, frame: Frame) -> list[Cause]:
    """The outermost caller that holds the frame's cost and consists mostly of it, or else its main caller."""
    if view.structure == GROUPED or view.group in COARSE_GROUPS:
        return []
    if view.structure == STACKS and metric.name != "calls":
        tree = view.tree(folded=True)
        nodes = places(tree, frame)
        if not len(nodes) or metric.self_key not in tree.values:
            return []
        own, total = zeroed(tree.values[metric.self_key][nodes]), view.weights(tree, metric)
        for ancestor in tree.path(int(nodes[np.argmax(own)]))[1:-1]:
            held = own[(nodes > ancestor) & (nodes < tree.end[ancestor])].sum()
            above = tree.frame_at(ancestor)
            # What holds most of the program explains nothing.
            is_specific = total[ancestor] < 0.6 * (view.total(metric) or 0) and above != frame
            is_specific &= above.kind != THREAD
            if held >= 0.9 * own.sum() and held >= 0.5 * total[ancestor] and is_specific:
                return [Cause(above, held, Link.UNDER)]
    callers = view.neighbours([frame], upward=True, folded=True)
    weight = view.weights(callers, metric, own=True)
    whole = max(weight.sum(), view.weights(view.table, metric, own=True)[view.table.frames.index(frame)])
    if weight.max(initial=0) <= 0.5 * whole or (caller := callers.frames[int(np.argmax(weight))]).kind == THREAD:
        return []
    held = view.weights(view.table, metric)[frame_mask(view.table.frames, caller)].sum()
    if held >= _EVERYTHING * (view.total(metric) or np.inf) > whole:
        return []  # That it is under the whole program is no news.
    return [Cause(caller, weight.max(), Link.MOSTLY_UNDER if weight.max() < 0.9 * whole else Link.UNDER)]


def spread(view: View, metric: Metric) -> Iterator[Finding]:
    """Functions that are large only when their call sites are added up, so that no branch shows them."""
    whole = view.total(metric)
    if view.structure != STACKS or view.group in COARSE_GROUPS or not whole or metric.name == "calls":
        return
    tree = view.tree(folded=True)
    weight, count = view.weights(tree, metric), len(tree.frames)
    is_large = add_up(tree.frame, weight, count) >= _SPREAD_SHARE * whole
    nodes = np.sort(tree.outermost_by_frame(np.flatnonzero(is_large[tree.frame])))
    frame = tree.frame[nodes]
    total, largest = without_noise(add_up(frame, weight[nodes], count)), np.zeros(count)
    np.maximum.at(largest, frame, weight[nodes])
    is_spread = (total - largest >= _SPREAD_SHARE * whole) & (largest <= 0.75 * total)
    is_spread &= ~import_mask(view, tree)
    shown = 0
    for index in sorted(np.flatnonzero(is_spread).tolist(), key=lambda index: -total[index]):
        sites = nodes[frame == index]
        called = sites[tree.parent[sites] >= 0]
        through = add_up(tree.frame[tree.parent[called]], weight[called], count)
        caller = int(np.argmax(without_noise(through)))
        # In a chain that only hands the work down, the first link stands for the rest.
        if is_spread[caller] and through[caller] >= 0.9 * max(total[caller], total[index]):
            continue
        function = tree.frames[index]
        if _is_label(function):
            continue
        # The measured total, unless a listing of callers gives functions none.
        cost = float(
            np.nan_to_num(view.table.column(metric.total_key)[view.table.frames.index(function)], nan=total[index])
        )
        if function.name == "<module>" or cost >= _EVERYTHING * whole:
            continue  # It is only where every thread or forked process starts.
        inside = np.zeros(len(tree), bool)
        inside[sites] = True
        inside = tree.covering(inside) > 0
        own = view.weights(tree, metric, own=True)
        if add_up(tree.frame[inside], own[inside], count).max() >= 0.9 * cost:
            continue  # One function's own cost already tells.
        place, counted = Place(Evidence.CALLERS), Counted(frozenset([function]), with_callees=True)
        yield Finding("spread", function, cost, metric, whole, (), place, {"sites": len(sites)}, counted=counted)
        if (shown := shown + 1) == 3:
            return


def imports(view: View, metric: Metric) -> Iterator[Finding]:
    if metric.name != "host" or view.group in COARSE_GROUPS:
        return
    whole, table = view.total(metric), view.table
    loaders = [row for row, frame in enumerate(table.frames) if is_loader(frame)]
    cost = float(zeroed(table.column(metric.total_key))[loaders].max(initial=0))
    subject, packages = table.frames[loaders[0]] if loaders else None, []
    counted = (
        {frame for frame in table.frames if "importlib._bootstrap" in (frame.file or "")} if loaders else set()
    )
    counted.update(table.frames[row] for row in loaders)
    are_all_imports = view.profile.traits.names_are_modules
    if view.structure == STACKS:
        tree = view.tree(folded=False)
        is_imported = import_mask(view, tree) | are_all_imports
        if is_imported.any():
            counted.update(compress(tree.frames, is_imported))
            is_module, total = is_imported[tree.frame], view.weights(tree, metric)
            # importlib's own frames count too, where the profiler shows them.
            is_import = is_module | np.array([is_loader(frame) for frame in tree.frames])[tree.frame]
            cost = float(total[tree.outermost_of(np.flatnonzero(is_import))].sum())
            if len(modules := np.flatnonzero(is_module)):
                packages = _heaviest_packages(view, metric, tree, is_module)
                subject = tree.frame_at(int(modules[np.argmax(total[modules])]))
    if whole and cost >= NOTABLE * whole:
        # Where every frame is an import, that they are is no news.
        prominence = Prominence.FACT if are_all_imports else Prominence.COST
        found = Finding("imports", subject, cost, metric, whole, packages, prominence=prominence)
        yield replace(found, counted=Counted(frozenset(counted), with_callees=True))


def _heaviest_packages(view: View, metric: Metric, tree: Tree, is_module: Mask) -> list[Cause]:
    """Time counts for the package whose module was the last to start loading."""
    total, owner = view.weights(tree, metric), nearest(tree.parent, is_module)
    own = (total - tree.child_sums(total))[owner >= 0]
    by_frame = add_up(tree.frame[owner[owner >= 0]], own, len(tree.frames))
    by_package: dict[str, float] = {}
    for index in np.flatnonzero(by_frame).tolist():
        package = grouper_of(view.profile).package(tree.frames[index])
        by_package[package] = by_package.get(package, 0.0) + by_frame[index]
    heaviest = sorted(by_package.items(), key=lambda item: -item[1])[:3]
    return [Cause(Frame(package, kind=GROUP), cost, Link.IN) for package, cost in heaviest]


def cheap_calls(view: View, metric: Metric) -> Iterator[Finding]:
    if metric.name != "host" or metric.unit != "seconds" or view.group in COARSE_GROUPS:
        return
    whole, table = view.total(metric), view.table
    calls, cost = zeroed(table.column("calls")), view.work(table, metric)
    is_cheap = (
        (calls >= _MANY_CALLS) & (cost <= _CHEAP_SECONDS * calls) & (cost >= NOTABLE * (whole or cost.sum()))
    )
    for row in sorted(np.flatnonzero(is_cheap).tolist(), key=lambda row: -cost[row])[:2]:
        frame, figures = table.frames[row], {"calls": calls[row]}
        yield Finding(
            "calls", frame, cost[row], metric, whole, figures=figures, counted=Counted(frozenset([frame]))
        )
