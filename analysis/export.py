"""Writes profiles as JSON (see docs/json.md), as collapsed stacks, and for speedscope."""

import json
import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from .. import __version__
from ..model.arrays import Columns, Floats, appended, levels, zeroed
from ..model.exports import COLLAPSED_HEADER, END_OF_NAME, JSON_VERSION
from ..model.frames import Frame, split_location
from ..model.profile import Profile, Table
from ..model.tree import Tree
from .metrics import quantity

Warn = Callable[[str], None]
_ENDS_IN_A_COUNT = re.compile(r"\s\d+(?:\.\d*)?$")
_LEAST_TOTAL = 10_000
_LARGEST_SCALE = 10**9


def number(value: float) -> float | int:
    """Counts stay integers, and times lose the noise of floating-point sums."""
    rounded = round(float(value), 12) if abs(value) < 1e3 else float(f"{value:.15g}")
    return int(rounded) if rounded.is_integer() else rounded


def plain_values(values: Mapping[str, float]) -> dict[str, float | int]:
    return {key: number(value) for key, value in values.items() if math.isfinite(value)}


def frame_fields(frame: Frame) -> dict[str, Any]:
    extras = {key: text for key, text in (("kind", frame.kind), ("detail", frame.detail)) if text}
    return {"name": frame.name, "file": frame.file, "line": frame.line, **extras}


def row_records(table: Table) -> Iterator[dict[str, Any]]:
    for frame, values in zip(table.frames, _each_values(table.values, len(table)), strict=True):
        yield {**frame_fields(frame), "values": values}


def _each_values(columns: Columns, count: int) -> Iterator[dict[str, float | int]]:
    if not columns:
        yield from ({} for _ in range(count))
    for start in range(0, count, 10_000):
        for row in zip(*(column[start : start + 10_000].tolist() for column in columns.values()), strict=True):
            yield plain_values(dict(zip(columns, row, strict=True)))


def with_waiting(profile: Profile) -> Profile:
    """An export keeps no events, and without them nothing would tell a trace's waiting from its work."""
    if profile.events is None or profile.events.is_sampled:
        return profile
    from .trace.device.waiting import waiting_charges
    from .trace.windows import windowed

    charges = waiting_charges(profile.events)
    return windowed(profile, None, {"waiting": charges}) if len(charges.event) else profile


def as_json(profiles: Sequence[Profile]) -> Iterator[str]:
    yield f'{{"version": {JSON_VERSION}, "profiles": ['
    for index, profile in enumerate(profiles):
        yield ",\n" if index else "\n"
        yield from _profile_json(profile)
    yield "]}\n"


def _profile_json(profile: Profile) -> Iterator[str]:
    meta = {key: number(value) if isinstance(value, float) else value for key, value in profile.meta.items()}
    yield json.dumps({"format": profile.format, "meta": meta, "warnings": profile.warnings})[:-1]
    yield from _array("rows", row_records(profile.rows))
    nodes = calls = None
    if (tree := profile.tree) is not None:
        fields = [frame_fields(frame) for frame in tree.frames]
        parts = zip(tree.parent.tolist(), tree.frame.tolist(), _each_values(tree.values, len(tree)), strict=True)
        nodes = ({"parent": parent, **fields[frame], "values": values} for parent, frame, values in parts)
    if (edges := profile.edges) is not None:
        ends = zip(
            edges.caller.tolist(), edges.callee.tolist(), _each_values(edges.values, len(edges)), strict=True
        )
        calls = ({"caller": caller, "callee": callee, "values": values} for caller, callee, values in ends)
    yield from _array("tree", nodes)
    yield from _array("edges", calls)
    if profile.by_shape:
        yield ',\n "by_shape": '
        yield from _profile_json(profile.by_shape)
    yield "}"


def _array(key: str, records: Iterable[dict[str, Any]] | None) -> Iterator[str]:
    yield f',\n "{key}": '
    if records is None:
        yield "null"
        return
    yield "["
    for index, record in enumerate(records):
        yield f"{',' if index else ''}\n  {json.dumps(record)}"
    yield "]"


def fitted_totals(tree: Tree, totals: Floats) -> Floats:
    """Totals in which children never exceed their parent, as rounded times and medians can."""
    totals = np.maximum(zeroed(totals), 0)
    below = tree.child_sums(totals)
    overfull = below > totals * (1 + 1e-9)
    if not overfull.any():
        return totals
    shrink = appended(np.where(overfull, totals / np.where(overfull, below, 1), 1.0), 1.0)
    factor = np.ones(len(tree) + 1)
    for nodes in levels(tree.depth):
        factor[nodes] = factor[tree.parent[nodes]] * shrink[tree.parent[nodes]]
    return totals * factor[:-1]


def _own_weights(tree: Tree, totals: Floats, unit: str, warn: Warn) -> tuple[Floats, str]:
    """What each node adds to its children. Times become whole nanoseconds, since some readers want integers."""
    totals = zeroed(totals)
    own = totals - tree.child_sums(totals)
    negative = own < -1e-9 * np.abs(totals)
    # Rounded times and medians let children exceed their parent by a little. Bytes are exact.
    is_rounding = unit != "bytes" and totals.min(initial=0) >= 0 and -own[negative].sum() <= 0.01 * own.sum()
    if negative.any() and not is_rounding:
        lost = f"{negative.sum():,} of {len(own):,}, which add up to {quantity(own[negative].sum(), unit)}"
        warn(f"This format cannot hold negative weights, so they were left out: {lost}. JSON keeps them.")
    if unit != "bytes":
        totals = fitted_totals(tree, totals)
        own = totals - tree.child_sums(totals)
    own = np.maximum(own, 0)
    return (np.rint(own * 1e9), "nanoseconds") if unit == "seconds" else (own, unit)


def _whole_counts(weights: Floats) -> tuple[list[int], int]:
    """Weights as integers, and by how much they were multiplied so that rounding keeps their shares."""
    scale = 1
    while scale < _LARGEST_SCALE and weights.sum() * scale < _LEAST_TOTAL and not _are_whole(weights * scale):
        scale *= 10
    # Rounding the running sum keeps every subtree's total within one.
    counts = np.diff(np.rint(np.cumsum(weights * scale)), prepend=0)
    return [int(count) for count in counts.tolist()], scale


def _are_whole(weights: Floats) -> bool:
    return bool(np.allclose(weights, np.rint(weights), rtol=0, atol=1e-6))


def as_collapsed(
    tree: Tree, totals: Floats, unit: str, running_lines: bool, warn: Warn = lambda _: None
) -> Iterator[str]:
    """speedscope skips a line whose count is not a whole number, and flamegraph.pl one whose count is negative."""
    own, unit = _own_weights(tree, totals, unit, warn)
    weights, scale = _whole_counts(own)
    lines = "running" if running_lines else "definitions"
    yield f"{COLLAPSED_HEADER}\n# unit: {unit}\n# lines: {lines}\n"
    if scale > 1:
        warn(f"This format holds whole numbers, so the {unit} were multiplied by {scale:,}.")
        yield f"# scale: {scale}x\n"
    names = [_collapsed_name(frame) for frame in tree.frames]
    path: list[str] = []
    for node, (frame, depth, end) in enumerate(
        zip(*(c.tolist() for c in (tree.frame, tree.depth, tree.end)), strict=True)
    ):
        path[depth:] = [names[frame]]
        if weights[node] or end == node + 1:
            yield f"{';'.join(path)} {weights[node]}\n"


def _collapsed_name(frame: Frame) -> str:
    place = (frame.file or "") + ("" if frame.line is None else f":{frame.line}")
    text = f"{frame.name} ({place})" if place else frame.name
    text = " ".join(text.replace(";", ":").splitlines()).rstrip()
    if not place and (_ENDS_IN_A_COUNT.search(text[-100:]) or split_location(text, is_code=True).name != text):
        text += END_OF_NAME
    return f" {text}" if text.startswith(("#", "```")) else text


def as_speedscope(
    tree: Tree, totals: Floats, unit: str, running_lines: bool, name: str, warn: Warn = lambda _: None
) -> Iterator[str]:
    """Evented, so that the size follows the nodes and not their depth. The order in time is not real."""
    own, unit = _own_weights(tree, totals, unit, warn)
    times = [number(time) for time in appended(0, np.cumsum(own)).tolist()]
    frames = [
        {k: v for k, v in frame._asdict().items() if k in ("name", "file", "line") and v is not None}
        for frame in tree.frames
    ]
    head = {
        "$schema": "https://www.speedscope.app/file-format-schema.json",
        "exporter": f"profwalk@{__version__}",
        "name": name,
        "profwalkRunningLines": running_lines,
        "shared": {"frames": frames},
    }
    unit = unit if unit in ("nanoseconds", "bytes") else "none"
    thread = {"type": "evented", "name": name, "unit": unit, "startValue": 0, "endValue": times[-1]}
    yield f'{json.dumps(head)[:-1]},\n"profiles": [{json.dumps(thread)[:-1]}, "events": [\n'
    path: list[int] = []
    for node, (frame, depth) in enumerate(zip([*tree.frame.tolist(), -1], [*tree.depth.tolist(), 0], strict=True)):
        now = times[node]
        while len(path) > depth:
            yield f',\n{{"type": "C", "frame": {path.pop()}, "at": {now}}}'
        if frame >= 0:
            yield (",\n" if node else "") + f'{{"type": "O", "frame": {frame}, "at": {now}}}'
            path.append(frame)
    yield "]}]}\n"
