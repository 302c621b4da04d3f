"""A call graph's times, completed where the file gives only counts or lists only a part."""

from dataclasses import dataclass

import numpy as np

from ....model.arrays import Floats, Ints, Mask, add_up, appended, without_noise, zeroed
from ....model.profile import Edges, Table
from .cycles import cycles

CLOSE = 1e-3  # Times that differ by less than this share are the same.
LOST = 0.01  # of the whole: this much may be missing from a complete recording
_STRONG = 0.1  # of a caller's total
_ROUNDING = 0.02  # Where no counts say so, a smaller share that has no caller is not taken for a root.
_FITTING_ROUNDS = 40


@dataclass(frozen=True, eq=False)
class Graph:
    """Functions and the edges between them, with no value absent or below 0.

    An edge from -1 enters the program. A function's calls to itself are left out, so `is_recursive` means that it
    is entered again through others. An edge's total counts once for each stack, so its edges overlap.
    """

    is_cut: bool  # whether the self times fall short of the largest total
    own: Floats  # by function
    total: Floats
    unlisted: Floats  # the part of the total that is in callees which the file leaves out
    in_cycle: Mask
    is_recursive: Mask
    caller: Ints  # by edge
    callee: Ints
    edge_own: Floats  # 0 where it is not known, or is spread over several depths of one stack
    edge_total: Floats
    edge_calls: Floats
    is_measured: Mask  # whether the file gives or implies the edge's total
    leads_back: Mask  # whether much of the callee's time is spent in the caller again


class _Links:
    """Who calls whom, without the times."""

    def __init__(self, count: int, caller: Ints, callee: Ints) -> None:
        self.count, self.caller, self.callee = count, caller, callee
        self.has_caller: Mask = np.bincount(callee, minlength=count) > 0
        self.cycle = cycles(count, caller, callee)
        self.in_cycle: Mask = np.bincount(self.cycle)[self.cycle] > 1

    def by_caller(self, column: Floats) -> Floats:
        return add_up(self.caller, column, self.count)

    def by_callee(self, column: Floats) -> Floats:
        return add_up(self.callee, column, self.count)


def graph_of(rows: Table, edges: Edges) -> Graph:
    count, kept = len(rows), edges.caller != edges.callee
    caller, callee = edges.caller[kept].astype(np.int64), edges.callee[kept].astype(np.int64)
    links = _Links(count, caller, callee)
    calls, edge_own, edge_total = (_clean(_column(edges, key)[kept]) for key in ("calls", "self", "total"))
    own_in_edges = add_up(edges.callee, _clean(_column(edges, "self")), count)
    own = np.where(np.isnan(rows.column("self")), own_in_edges, _clean(rows.column("self")))
    # The pure-Python profiler lists itself as the first caller, with no time.
    given_total = np.where(~links.has_caller & (rows.column("total") == 0), np.nan, rows.column("total"))
    total, is_given = np.maximum(_clean(given_total), own), ~np.isnan(given_total)
    if "total" not in edges.values:
        is_reentered = links.in_cycle & (rows.column("calls") > rows.column("primitive_calls"))
        edge_total = _fitted_times(
            links, np.maximum(calls, 1), own, np.where(is_given, total, np.nan), is_reentered
        )
    total = np.where(is_given, total, _implied_totals(links, own, edge_total))
    if "primitive_calls" not in edges.values:
        total = _counted_once(links, own, total, edge_total)
    edge_total = np.minimum(edge_total, total[callee])

    entered, spent = links.by_callee(edge_total), own + links.by_caller(edge_total)
    is_recursive = links.in_cycle & (np.maximum(entered, spent) > total * (1 + CLOSE))
    if "primitive_calls" not in edges.values:  # Where totals count at each depth, no overlap shows recursion.
        is_recursive |= links.in_cycle & (np.bincount(links.cycle, is_recursive)[links.cycle] == 0)
    if is_cut := bool(own.sum() < (1 - LOST) * total.max()):  # The edges that would overlap may be missing.
        is_recursive |= links.in_cycle & (rows.column("calls") > rows.column("primitive_calls"))
    unlisted = np.where(total - spent > CLOSE * total, total - spent, 0)
    if own.sum() >= max((1 - CLOSE) * np.maximum(total - entered, 0).sum(), total.max()):
        unlisted[:] = 0  # All time is accounted for.

    outside_calls = rows.column("calls") - add_up(edges.callee, _clean(_column(edges, "calls")), count)
    if "calls" not in edges.values or "total" not in rows.values:  # Without totals, rows are sums of the edges.
        outside_calls[:] = np.nan
    whole = float((own + unlisted).sum())
    adds_up = is_given & (not is_cut)
    outside = _from_outside(links, total, total - entered, outside_calls, is_recursive & adds_up, whole, is_given)
    certain = np.where(is_given, total, 0)  # An implied total may hold overlap; an edge does not.
    np.maximum.at(certain, caller, np.minimum(edge_total, total[caller]))
    top = int((certain * is_recursive).argmax())
    is_outermost = is_recursive[top] and certain[top] == certain.max() > np.delete(outside, top).max(initial=0)
    if is_outermost and not adds_up[top] and not outside_calls[top] <= 0:
        outside[top] = certain[top]  # The listed times do not add up to it, but nothing larger can be above it.
    roots = np.flatnonzero(~links.has_caller | (outside > 0))

    edge_own = np.where(is_recursive[caller] & is_recursive[callee], 0, np.minimum(edge_own, edge_total))
    edge_own *= np.minimum(ratio(own, links.by_callee(edge_own)), 1)[callee]
    outside_own = np.clip(own - own_in_edges, 0, outside) if "self" in edges.values else np.zeros(count)
    is_strong = is_recursive[caller] | (edge_total >= _STRONG * total[caller])
    strong_cycle = cycles(count, caller[is_strong], callee[is_strong])
    is_measured = (np.bincount(callee, minlength=count)[callee] == 1) | ("total" in edges.values)
    return Graph(
        is_cut,
        own,
        total,
        unlisted,
        links.in_cycle,
        is_recursive,
        caller=appended(caller, np.full(len(roots), -1)),
        callee=appended(callee, roots),
        edge_own=appended(edge_own, outside_own[roots]),
        edge_total=appended(edge_total, outside[roots]),
        edge_calls=appended(calls, np.fmax(outside_calls[roots], 1)),
        is_measured=appended(is_measured, np.ones(len(roots), bool)),
        leads_back=appended(strong_cycle[caller] == strong_cycle[callee], np.zeros(len(roots), bool)),
    )


def ratio(part: Floats, whole: Floats) -> Floats:
    """0 where there is no whole."""
    return np.divide(part, whole, out=np.zeros(len(part)), where=whole > 1e-200)


def _clean(column: Floats) -> Floats:
    return np.maximum(without_noise(zeroed(column)), 0)


def _column(edges: Edges, key: str) -> Floats:
    return edges.values.get(key, np.zeros(len(edges)))


def _fitted_times(links: _Links, calls: Floats, own: Floats, total: Floats, is_reentered: Mask) -> Floats:
    """Times for edges that have only counts, scaled in turn to fill their callers and their callees."""
    most = np.fmin((total - own)[links.caller], zeroed(total)[links.callee])
    by_calls = ratio(zeroed(total), links.by_callee(calls))[links.callee] * calls
    times = np.where(is_reentered[links.callee], most, by_calls)
    for _ in range(_FITTING_ROUNDS):
        for end, wanted in ((links.caller, total - own), (links.callee, total)):
            scale = np.nan_to_num(ratio(wanted, add_up(end, times, links.count)), nan=1)
            times = np.minimum(times * np.where(is_reentered, np.maximum(scale, 1), scale)[end], most)
    return times


def _implied_totals(links: _Links, own: Floats, edge_total: Floats) -> Floats:
    """For functions that have no row. In a cycle, the larger sum of edges is the one that overlaps."""
    entered, spent = links.by_callee(edge_total), own + links.by_caller(edge_total)
    total = np.where(links.in_cycle, np.minimum(entered, spent), np.where(links.has_caller, entered, spent))
    for end in (links.caller, links.callee):
        np.maximum.at(total, end, edge_total)
    return np.maximum(total, own)


def _counted_once(links: _Links, own: Floats, total: Floats, edge_total: Floats) -> Floats:
    """Some profilers count a total again at each depth. None can be above the time in and below its cycle."""
    leaves_cycle = links.cycle[links.caller] != links.cycle[links.callee]
    spent = add_up(links.cycle, own + links.by_caller(edge_total * leaves_cycle), links.count)[links.cycle]
    entered = add_up(links.cycle, links.by_callee(edge_total * leaves_cycle), links.count)[links.cycle]
    return np.where(links.in_cycle, np.minimum(total, np.maximum(spent, entered)), total)


def _from_outside(
    links: _Links, total: Floats, missing: Floats, calls: Floats, is_recursive: Mask, whole: float, is_given: Mask
) -> Floats:
    """Each function's time in calls from outside the recording. `calls` counts those, or is NaN."""
    beyond_rounding = _ROUNDING * np.where(is_given, total, whole)
    is_called = np.where(np.isnan(calls), missing > beyond_rounding, calls > 0)
    outside = np.where(is_called | ~links.has_caller, np.maximum(missing, 0), 0)
    # A root that is also called from below, as `exec` is, has those calls inside its total, not beside it.
    rest = whole - outside.sum()
    candidates = np.flatnonzero(is_recursive & (is_called | np.isnan(calls)))
    for function in candidates[np.argsort(-total[candidates], kind="stable")].tolist():
        more = min(total[function] - outside[function], rest)
        if more > 0 and rest > whole * (1e-9 if is_called[function] else _ROUNDING):
            outside[function] += more
            rest -= more
    return outside
