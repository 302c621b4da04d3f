"""The flame graph page of Python 3.15's sampling profiler."""

from typing import Any

import numpy as np

from ...model.errors import ProfileError
from ...model.frames import Frame, Interned
from ...model.meta import Meta
from ...model.profile import Profile, tree_profile
from ...model.tree import from_preorder
from ..streams.pages import leading_json, script_after
from ..streams.stream import Stream

_WHAT = "Python flame graph page"


def read(stream: Stream) -> list[Profile]:
    data, _ = leading_json(script_after(stream, "const EMBEDDED_DATA", _WHAT), _WHAT)
    try:
        return [_profile(data)]
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError):
        raise ProfileError(f"the {_WHAT} is damaged: it does not hold frames and their samples") from None


def _frame(node: dict[str, Any], strings: list[str]) -> Frame:
    file, line = str(strings[node["filename"]]), int(node["lineno"])
    return Frame(str(strings[node["funcname"]]), None if file == "~" else file, line if line > 0 else None)


def _profile(root: dict[str, Any]) -> Profile:
    frames: Interned[Frame] = Interned()
    parents: list[int] = []
    ids: list[int] = []
    counts = []
    # The root is a function only if one function holds every sample.
    pending = [(node, -1) for node in reversed([root] if "funcname" in root else root["children"])]
    while pending:
        node, parent = pending.pop()
        pending += [(child, len(ids)) for child in reversed(node.get("children", []))]
        parents.append(parent)
        ids.append(frames[_frame(node, root["strings"])])
        counts.append((float(node["value"]), float(node.get("self", "nan"))))
    if not ids:
        raise ProfileError("the profile has no samples")
    tree = from_preorder(list(frames), parents, ids, {})
    total, stated = np.array(counts).T
    rest = total - tree.child_sums(total)
    own = np.where(np.isnan(stated), rest, stated)
    meta: Meta = {"units": {"self": "samples"}, "running_lines": True}
    statistics = root.get("stats", {})
    if statistics.get("duration_sec"):
        meta["duration"] = float(statistics["duration_sec"])
    if statistics.get("is_differential"):
        meta["note"] = "the page compares two runs, and this is the later one"
    elif left_out := float(root["value"]) - own.sum():
        meta["note"] = f"the page leaves out frames under 0.1%, which hold {left_out:,.0f} samples"
    return tree_profile("sampling-html", tree.with_values({"self": own, "total": total}), meta)
