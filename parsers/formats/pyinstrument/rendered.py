"""The output of pyinstrument's JSON renderer."""

import json
import math
import re
from typing import Any, cast

import numpy as np

from ....model import limits
from ....model.errors import ProfileError
from ....model.frames import Frame, Interned
from ....model.meta import Meta
from ....model.profile import Profile, tree_profile
from ....model.tree import Tree, from_preorder
from ...streams.stream import Stream

# Frames nest as deeply as the calls did, past what a recursive JSON decoder can follow.
_STRING = r'"[^"\\]*(?:\\.[^"\\]*)*"'
_TOKEN = re.compile(rf'[{{}}]|"(\w{{1,40}})"\s*:\s*({_STRING}|-?\d[\d.eE+-]{{0,40}}(?=[\s,}}]))?')


def frame_of(function: str, class_name: str | None, file: str | None, line: int | None) -> Frame:
    return Frame(f"{class_name}.{function}" if class_name else function, file or None, line or None)


def session_meta(session: dict[str, Any]) -> Meta:
    names = {"duration": "duration", "cpu_time": "cpu_time", "sample_count": "samples", "program": "program"}
    names["target_description"] = "program"
    return cast(Meta, {names[key]: value for key, value in session.items() if key in names and value is not None})


def uncovered(meta: Meta, tree: Tree) -> str | None:
    """How the tree falls short of the stated duration, if the time after the last sample cannot explain it."""
    duration, samples = meta.get("duration"), meta.get("samples")
    if not isinstance(duration, (int, float)) or not isinstance(samples, int):
        return None
    shown = float(tree.values["total"][tree.parent < 0].sum())
    if shown + 3 * duration / max(samples, 1) + 0.005 < 0.9 * duration:
        return f"the frames hold {shown:.3g} s of the stated {duration:.3g} s"
    return None


def _objects(text: str) -> tuple[list[dict[str, Any]], list[int], bool]:
    """Each object's plain fields, the object that it lies in, and whether all were closed."""
    objects: list[dict[str, Any]] = []
    parents: list[int] = []
    path: list[int] = []
    for token in _TOKEN.finditer(text):
        if token[0] == "{":
            parents.append(path[-1] if path else -1)
            path.append(len(objects))
            objects.append({})
            limits.check(len(objects), limits.NODES, "tree nodes")
        elif token[0] == "}" and path:
            path.pop()
            if not path:
                break
        elif token[2] and path:
            objects[path[-1]][token[1]] = json.loads(token[2], strict=False)
    return objects, parents, not path


def read(stream: Stream) -> list[Profile]:
    frames: Interned[Frame] = Interned()
    parents: list[int] = []
    ids: list[int] = []
    times: list[list[float]] = []
    try:
        objects, outer, is_whole = _objects(stream.whole().decode(errors="replace"))
        node_of = [-1] * (len(objects) + 1)
        for index, fields in enumerate(objects):
            parent = node_of[index] = node_of[outer[index]]
            if "function" not in fields or "time" not in fields:
                continue
            time = float(fields["time"])
            if fields["function"] == "[self]" and parent >= 0:
                times[parent][1] = time + (0.0 if math.isnan(times[parent][1]) else times[parent][1])
                continue
            file = str(fields.get("file_path") or "")
            frame = frame_of(
                str(fields["function"]), fields.get("class_name"), file, int(fields.get("line_no", 0))
            )
            node_of[index] = len(ids)
            parents.append(parent)
            ids.append(frames[frame])
            times.append([time, math.nan])
    except (ValueError, OverflowError) as error:
        raise ProfileError(f"the pyinstrument JSON is damaged: {error}") from None
    if not ids:
        raise ProfileError("the pyinstrument JSON has no frames")
    tree = from_preorder(list(frames), parents, ids, {})
    total, own = np.array(times).T
    is_leaf = (tree.end - np.arange(len(tree)) == 1) & np.isnan(own)
    is_leaf[-1] &= is_whole
    own[is_leaf] = total[is_leaf]
    warnings = [] if is_whole else ["The file is cut off; the frames after the cut are missing."]
    tree = tree.with_values({"self": own, "total": total})
    meta = session_meta(objects[0])
    if gap := uncovered(meta, tree):
        warnings.append(f"{gap.capitalize()}.")
    return [tree_profile("pyinstrument-json", tree, meta, warnings)]
