"""Reports without stacks: their groups, their transforms, and the outline that stands in for a tree."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from ...model.arrays import Columns, Ints, Mask, sum_known, zeroed
from ...model.frames import DEVICE, GROUP, OVERLAY, Frame, Interned, has_kind
from ...model.keys import FIGURES, is_self, is_sum, with_statistic
from ...model.meta import Meta, stated_total, states_total, with_total, without
from ...model.profile import Edges, Profile, Table
from ...model.tree import Tree, depths_of, merge_paths
from ..errors import NotAvailableError
from ..frames.names import Grouper
from ..metrics import Metric, metrics_of

NO_STACKS = (
    "This report has no call stacks. Record them with torch's export_chrome_trace, "
    "cProfile -o FILE, pyinstrument or uftrace graph"
)


def is_self_sum(key: str) -> bool:
    return is_self(key) and is_sum(key)


def listed_cost(table: Table, key: str) -> float:
    """The rows' own costs added up. Device time stands on an operator and on its kernel, and counts once."""
    own = zeroed(table.column(key))
    if key != "self_device":
        return float(own.sum())
    kernels = has_kind(table.frames, DEVICE)
    return float(max(own[kernels].sum(), own[~kernels & ~has_kind(table.frames, OVERLAY)].sum()))


def flat_total(profile: Profile, metric: Metric) -> float | None:
    if states_total(profile.meta, metric.self_key):
        return stated_total(profile.meta, metric.self_key)
    if metric.name == "calls":
        return float(profile.meta.get("calls") or listed_cost(profile.rows, "calls"))
    if metric.self_key not in profile.rows.values:
        return None
    # The list may have been cut, and then an outer function's total knows more than the sum.
    largest = zeroed(profile.rows.column(metric.total_key)).max(initial=0) if metric.unit != "bytes" else 0.0
    if profile.edges is not None and metric.name == "host" and metric.total_key not in profile.rows.values:
        largest = zeroed(profile.edges.values.get(metric.total_key, np.zeros(0))).max(initial=0)
    return max(listed_cost(profile.rows, metric.self_key), float(largest))


def with_edge_costs(profile: Profile) -> Profile:
    """A listing of callers gives functions no values, but the edges into one add up to its own."""
    edges = profile.edges
    if edges is None or profile.rows.values:
        return profile
    count = len(profile.rows)
    values: Columns = {
        key: sum_known(edges.callee, edges.values[key], count) for key in ("self", "calls") if key in edges.values
    }
    meta = profile.meta | Meta(note="values are sums over the listed edges")
    return replace(profile, rows=Table(profile.rows.frames, values), meta=meta)


def group_rows(table: Table, frames: Sequence[Frame], is_coarse: bool) -> tuple[Table, Ints]:
    """Merge the rows that get the same frame. Totals add up only within one function, where they cannot nest."""
    groups: Interned[Frame] = Interned()
    group = np.array([groups[frame] for frame in frames], np.int32)
    counts = ~has_kind(table.frames, OVERLAY) if is_coarse else np.ones(len(table), bool)
    values = {}
    for key, column in table.values.items():
        is_count = key in FIGURES and FIGURES[key].adds_up
        if is_self_sum(key) or is_count or (is_sum(key) and not is_coarse):
            values[key] = sum_known(group[counts], column[counts], len(groups))
    if not is_coarse and table.frames and table.frames[0].line is not None:
        values.pop("calls", None)  # The hits of a function's lines are not its calls.
    return Table(list(groups), values), group


def kinds_with_device_time(rows: Table, chosen: Mask) -> frozenset[str]:
    has_time = chosen & (zeroed(rows.column("self_device")) != 0)
    return frozenset(rows.frames[row].kind for row in np.flatnonzero(has_time).tolist())


def transform_flat(profile: Profile, verb: str, chosen: Mask, dropped_kinds: frozenset[str]) -> Profile:
    """`dropped_kinds` are those of all rows with device time that were dropped, now or before."""
    rows, edges, meta = profile.rows, profile.edges, without(profile.meta, "functions")
    if verb not in ("focus", "drop"):
        raise NotAvailableError(NO_STACKS)
    kept = chosen.copy() if verb == "focus" else ~chosen
    picked = rows.take(np.flatnonzero(chosen))
    for metric in metrics_of(profile):
        own, whole = metric.self_key, flat_total(profile, metric)
        if verb == "focus":
            # The totals of several functions may lie inside each other.
            is_one = len({frame[:3] for frame in picked.frames}) == 1
            meta = with_total(meta, own, float(np.nansum(picked.column(metric.total_key))) if is_one else None)
        elif whole is not None and verb == "drop" and own in rows.values:
            # A kernel and an operator may hold the same time, and the table does not say.
            is_unknown = metric.name == "device" and {"", DEVICE} <= dropped_kinds
            meta = with_total(meta, own, None if is_unknown else max(whole - listed_cost(picked, own), 0.0))
    if verb == "drop":
        meta["note"] = "without stacks, only a dropped row's self cost is taken off"
    if edges is not None:
        edges = _kept_edges(edges, kept)
    return replace(profile, rows=rows.take(np.flatnonzero(kept)), edges=edges, meta=meta)


def _kept_edges(edges: Edges, kept: Mask) -> Edges:
    stays, row = kept[edges.caller] & kept[edges.callee], np.cumsum(kept) - 1
    values = {key: column[stays] for key, column in edges.values.items()}
    return Edges(row[edges.caller[stays]], row[edges.callee[stays]], values)


@lru_cache(maxsize=4096)  # Thousands of runs list the same rows.
def _groups_above(frame: Frame, grouper: Grouper) -> tuple[Frame, ...]:
    if frame.kind == GROUP:
        return ()
    if grouper.running_lines and frame.line is not None:
        return (Frame(frame.name, frame.file, kind=GROUP),)
    return tuple(
        Frame(name, kind=GROUP) for name in dict.fromkeys((grouper.package(frame), grouper.module(frame)))
    )


def grouping_tree(table: Table, grouper: Grouper, metrics: Sequence[Metric]) -> Tree:
    """Rows under their package and module. A group's total is the sum of its rows' own costs."""
    frames: Interned[Frame] = Interned()
    parents: list[int] = []
    ids: list[int] = []
    leaves: list[int] = []
    for frame in table.frames:
        for level, step in enumerate((*_groups_above(frame, grouper), frame)):
            parents.append(len(ids) - 1 if level else -1)
            ids.append(frames[step])
        leaves.append(len(ids) - 1)
    parent = np.array(parents, np.int32)
    shape, node = merge_paths(list(frames), parent, np.array(ids, np.int32), depths_of(parent))
    values: Columns = {}
    is_group = shape.end - np.arange(len(shape)) > 1
    counts = ~has_kind(shape.frames, OVERLAY)[shape.frame]
    for metric in metrics:
        own = sum_known(node[leaves], table.column(metric.cost_key), len(shape))
        adds_up = metric.cost_key == metric.self_key or (grouper.running_lines and metric.name != "calls")
        sums = shape.subtree_sums(own * counts) if adds_up else np.nan
        if metric.name != "calls":
            values[metric.total_key] = np.where(is_group, sums, own)
        if metric.cost_key == metric.self_key:
            values[metric.self_key] = own
    return shape.with_values(values)


def with_finer_averages(rows: Table) -> Table:
    """pstats prints the cost per call to three decimals, which is mostly 0.000. The sums have more digits."""
    values = dict(rows.values)
    calls = rows.column("calls")
    primitive = np.where(np.isnan(rows.column("primitive_calls")), calls, rows.column("primitive_calls"))
    for key, count in (("self", calls), ("total", primitive)):
        if (printed := values.get(with_statistic(key, "avg"))) is not None:
            cost = rows.column(key)
            values[with_statistic(key, "avg")] = np.divide(
                cost, count, out=printed.copy(), where=(count > 0) & (cost > 0)
            )
    return Table(rows.frames, values)
