"""A call graph's times, completed where the file gives only counts or lists only a part."""

from dataclasses import dataclass

import numpy as np

from ...parsers.model.arrays import Floats, Ints, Mask, add_up, zeroed
from ...parsers.model.profile import Edges, Table
from .cycles import cycles

CLOSE = 1e-3  # Times that differ by less than this share are the same.
_STRONG = 0.1  # of a caller's total
_FITTING_ROUNDS = 40


@dataclass(frozen=True, eq=False)
class Graph:
    """Functions and the edges between them, with no value absent or below 0.

    An edge from -1 enters the program. A function's calls to itself are left out, so `is_recursive` means that it
    is entered again through others. An edge's total counts once for each stack, so its edges overlap.
    """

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


def graph_of(rows: Table, edges: Edges) -> Graph:
    count, kept = len(rows), edges.caller != edges.callee
    caller, callee = edges.caller[kept].astype(np.int64), edges.callee[kept].astype(np.int64)
    given = {key: _clean(column[kept]) for key, column in edges.values.items()}
    calls = given.get("calls", np.zeros(len(caller)))
    cycle = cycles(count, caller, callee)
    in_cycle = np.bincount(cycle)[cycle] > 1
    own = _clean(rows.column("self"))
    total = np.maximum(_clean(rows.column("total")), own)
    if "total" in given:
        edge_total = given["total"]
        implied = np.maximum(add_up(callee, edge_total, count), own + add_up(caller, edge_total, count))
        total = np.where(np.isnan(rows.column("total")), implied, total)
    else:
        is_reentered = in_cycle & (rows.column("calls") > rows.column("primitive_calls"))
        edge_total = _fitted_to_totals(caller, callee, np.maximum(calls, 1), own, total, is_reentered)
    edge_total = np.minimum(edge_total, total[callee])
    entered, below = add_up(callee, edge_total, count), add_up(caller, edge_total, count)
    is_recursive = in_cycle & (np.maximum(entered, own + below) > total * (1 + CLOSE))
    unlisted = np.where(total - own - below > CLOSE * total, total - own - below, 0)
    if own.sum() >= (1 - CLOSE) * np.maximum(total - entered, 0).sum() and own.sum() >= total.max():
        unlisted[:] = 0  # All time is accounted for.

    outside_calls = rows.column("calls") - add_up(edges.callee, _clean(_column(edges, "calls")), count)
    has_caller = np.bincount(callee, minlength=count) > 0
    outside = _from_outside(total, entered, outside_calls, has_caller, is_recursive, (own + unlisted).sum())
    roots = np.flatnonzero(~has_caller | (outside > 0))

    edge_own = np.minimum(given.get("self", np.zeros(len(caller))), edge_total)
    edge_own[is_recursive[caller] & is_recursive[callee]] = 0
    edge_own *= np.minimum(ratio(own, add_up(callee, edge_own, count)), 1)[callee]
    outside_own = np.clip(own - add_up(edges.callee, _clean(_column(edges, "self")), count), 0, outside)
    is_strong = is_recursive[caller] | (edge_total >= _STRONG * total[caller])
    strong_cycle = cycles(count, caller[is_strong], callee[is_strong])
    is_measured = (np.bincount(callee, minlength=count)[callee] == 1) | ("total" in given)
    return Graph(
        own,
        total,
        unlisted,
        in_cycle,
        is_recursive,
        caller=np.append(caller, np.full(len(roots), -1)),
        callee=np.append(callee, roots),
        edge_own=np.append(edge_own, outside_own[roots] if "self" in given else np.zeros(len(roots))),
        edge_total=np.append(edge_total, outside[roots]),
        edge_calls=np.append(calls, np.fmax(outside_calls[roots], 1)),
        is_measured=np.append(is_measured, np.ones(len(roots), bool)),
        leads_back=np.append(strong_cycle[caller] == strong_cycle[callee], np.zeros(len(roots), bool)),
    )


def ratio(part: Floats, whole: Floats) -> Floats:
    """0 where there is no whole."""
    return np.divide(part, whole, out=np.zeros(len(part)), where=whole > 1e-200)


def _clean(column: Floats) -> Floats:
    return np.maximum(zeroed(column), 0)


def _column(edges: Edges, key: str) -> Floats:
    return edges.values.get(key, np.zeros(len(edges)))


def _fitted_to_totals(
    caller: Ints, callee: Ints, calls: Floats, own: Floats, total: Floats, is_reentered: Mask
) -> Floats:
    """Times for edges that have only counts: scaled in turn to fill their callers and their callees."""
    most = np.minimum((total - own)[caller], total[callee])
    times = np.where(
        is_reentered[callee],
        most,
        (total * ratio(np.ones(len(own)), add_up(callee, calls, len(own))))[callee] * calls,
    )
    for _ in range(_FITTING_ROUNDS):
        for end, wanted in ((caller, total - own), (callee, total)):
            scale = ratio(wanted, add_up(end, times, len(own)))
            times = np.minimum(times * np.where(is_reentered, np.maximum(scale, 1), scale)[end], most)
    return times


def _from_outside(
    total: Floats, entered: Floats, calls: Floats, has_caller: Mask, is_recursive: Mask, whole: float
) -> Floats:
    """Each function's time in calls from outside the recording. `calls` counts those, or is NaN."""
    missing = np.maximum(total - entered, 0)
    is_called = np.where(np.isnan(calls), missing > 0.01 * total, calls > 0)
    outside = np.where(is_called | ~has_caller, missing, 0)
    # A root that is also called from below, as `exec` is, has those calls inside its total, not beside it.
    rest = whole - outside.sum()
    candidates = np.flatnonzero(is_recursive & (is_called | (np.isnan(calls) & (rest > 0.01 * whole))))
    for function in candidates[np.argsort(-total[candidates], kind="stable")].tolist():
        more = min(total[function] - outside[function], rest)
        if more > 1e-9 * whole:
            outside[function] += more
            rest -= more
    return outside
