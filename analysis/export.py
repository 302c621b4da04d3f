"""Writes profiles as JSON (see docs/json.md), as collapsed stacks, and for speedscope."""

import json
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from .. import __version__
from ..parsers.formats.collapsed import OWN_HEADER
from ..parsers.formats.profwalk_json import VERSION
from ..parsers.model.arrays import Columns, Floats, levels, zeroed
from ..parsers.model.frames import Frame
from ..parsers.model.profile import Profile, Table
from ..parsers.model.tree import Tree


def number(value: float) -> float | int:
    """Counts stay integers, and times lose the noise of floating-point sums."""
    rounded = round(value, 12) if abs(value) < 1e3 else float(f"{value:.15g}")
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


def as_json(profiles: Sequence[Profile]) -> Iterator[str]:
    yield f'{{"version": {VERSION}, "profiles": ['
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
    shrink = np.append(np.where(overfull, totals / np.where(overfull, below, 1), 1.0), 1.0)
    factor = np.ones(len(tree) + 1)
    for nodes in levels(tree.depth):
        factor[nodes] = factor[tree.parent[nodes]] * shrink[tree.parent[nodes]]
    return totals * factor[:-1]


def _own_weights(tree: Tree, totals: Floats, unit: str) -> tuple[list[float | int], str]:
    """What each node adds to its children. Times become whole nanoseconds, since some readers want integers."""
    totals = zeroed(totals) if unit == "bytes" else fitted_totals(tree, totals)
    own = totals - tree.child_sums(totals)
    own = own if unit == "bytes" else np.maximum(own, 0)
    if unit == "seconds":
        return np.rint(own * 1e9).astype(np.int64).tolist(), "nanoseconds"
    return [number(weight) for weight in own.tolist()], unit


def as_collapsed(tree: Tree, totals: Floats, unit: str, running_lines: bool) -> Iterator[str]:
    weights, unit = _own_weights(tree, totals, unit)
    yield f"{OWN_HEADER}\n# unit: {unit}\n# lines: {'running' if running_lines else 'definitions'}\n"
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
    text = " ".join(text.replace(";", ":").splitlines())
    return f" {text}" if text.startswith("#") else text


def as_speedscope(tree: Tree, totals: Floats, unit: str, running_lines: bool, name: str) -> Iterator[str]:
    """Evented, so that the size follows the nodes and not their depth. The order in time is not real."""
    weights, unit = _own_weights(tree, totals, unit)
    weights = [max(weight, 0) for weight in weights]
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
    thread = {"type": "evented", "name": name, "unit": unit, "startValue": 0, "endValue": sum(weights)}
    yield f'{json.dumps(head)[:-1]},\n"profiles": [{json.dumps(thread)[:-1]}, "events": [\n'
    path: list[int] = []
    now: float = 0
    for node, (frame, depth) in enumerate(zip([*tree.frame.tolist(), -1], [*tree.depth.tolist(), 0], strict=True)):
        while len(path) > depth:
            yield f',\n{{"type": "C", "frame": {path.pop()}, "at": {now}}}'
        if frame >= 0:
            yield (",\n" if node else "") + f'{{"type": "O", "frame": {frame}, "at": {now}}}'
            path.append(frame)
            now += weights[node]
    yield "]}]}\n"
