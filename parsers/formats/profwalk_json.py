"""profwalk's own JSON export. Every version that was ever written must open here: see docs/json.md."""

from typing import Annotated, Any, cast

import msgspec
import numpy as np

from ...model.errors import ProfileError
from ...model.exports import JSON_VERSION
from ...model.frames import Frame, Interned
from ...model.meta import Meta
from ...model.profile import Edges, Profile, Table, columns_from
from ...model.tree import Tree, from_preorder
from ..streams.documents import decode_document
from ..streams.stream import Stream


class _Row(msgspec.Struct, gc=False):
    name: str
    values: dict[str, float]
    file: str | None = None
    line: int | None = None
    kind: str = ""
    detail: str = ""
    parent: int = -1

    def frame(self) -> Frame:
        return Frame(self.name, self.file, self.line, self.kind, self.detail)


class _Edge(msgspec.Struct, gc=False):
    caller: int
    callee: int
    values: dict[str, float]


class _Profile(msgspec.Struct):
    format: str
    rows: list[_Row]
    tree: list[_Row] | None = None
    edges: list[_Edge] | None = None
    meta: dict[str, Any] = msgspec.field(default_factory=dict)
    warnings: list[str] = msgspec.field(default_factory=list)
    by_shape: "_Profile | None" = None


class _File(msgspec.Struct):
    version: int
    profiles: list[_Profile]


def read(stream: Stream) -> list[Profile]:
    file = decode_document(stream, _File, "profwalk export")
    if file.version > JSON_VERSION:
        raise ProfileError(f"this export is version {file.version}; it needs a newer profwalk")
    if not file.profiles:
        raise ProfileError("the export holds no profile")
    return [_profile(stored) for stored in file.profiles]


def _profile(stored: _Profile) -> Profile:
    if not stored.rows:
        raise ProfileError("the export holds a profile with no rows")
    _check_meta(stored.meta)
    rows = Table([row.frame() for row in stored.rows], columns_from([row.values for row in stored.rows]))
    return Profile(
        stored.format,
        rows,
        _tree(stored.tree, rows) if stored.tree else None,
        _edges(stored.edges, len(rows)) if stored.edges else None,
        cast(Meta, stored.meta),
        stored.warnings,
        _profile(stored.by_shape) if stored.by_shape else None,
    )


def _check_meta(meta: dict[str, Any]) -> None:
    """The keys that views compute with must have their types."""
    numbers = ("functions", "samples", "duration", "cpu_time", "rank", "step", "calls", "failures")
    try:
        for key, value in meta.items():
            if key in ("units", "names", "device_time"):
                msgspec.convert(value, dict[str, float] if key == "device_time" else dict[str, str])
            elif key == "memory":
                msgspec.convert(value, dict[str, Annotated[int, msgspec.Meta(ge=0, le=1 << 62)]])
            elif key in numbers or key.endswith("_total"):
                msgspec.convert(value, float | None)
    except msgspec.ValidationError as error:
        raise ProfileError(f"the export is damaged: meta.{key}: {error}") from None


def _tree(nodes: list[_Row], rows: Table) -> Tree:
    path: list[int] = []
    for index, node in enumerate(nodes):
        while path and path[-1] != node.parent:
            path.pop()
        if not path and node.parent != -1:
            raise ProfileError(f"the export is damaged: node {index} is not in pre-order")
        path.append(index)
    # In the order of the rows, as in the profile that was exported: that order settles ties.
    used = {node.frame() for node in nodes}
    frames = Interned({frame: n for n, frame in enumerate(dict.fromkeys(filter(used.__contains__, rows.frames)))})
    ids = [frames[node.frame()] for node in nodes]
    return from_preorder(list(frames), [n.parent for n in nodes], ids, columns_from([n.values for n in nodes]))


def _edges(edges: list[_Edge], rows: int) -> Edges:
    if not all(0 <= edge.caller < rows and 0 <= edge.callee < rows for edge in edges):
        raise ProfileError("the export is damaged: an edge names a row that is not there")
    caller, callee = np.array([(edge.caller, edge.callee) for edge in edges], np.int32).T
    return Edges(caller, callee, columns_from([edge.values for edge in edges]))
