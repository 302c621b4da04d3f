"""pyinstrument's HTML page. Before version 5 it holds the JSON renderer's output, and since then its own tree."""

from dataclasses import replace
from typing import Any

import numpy as np

from ....model.errors import ProfileError
from ....model.frames import Frame, Interned
from ....model.profile import Profile, tree_profile
from ....model.tree import from_preorder
from ...streams.pages import leading_json, script_after
from ...streams.stream import Stream
from . import rendered, session

_NAME, _WHAT = "pyinstrument-html", "pyinstrument page"


def read(stream: Stream) -> list[Profile]:
    data, text = leading_json(script_after(stream, r"const sessionData|window\.profileSession", _WHAT), _WHAT)
    if "frame_tree" not in data:
        return [replace(each, format=_NAME) for each in rendered.read(Stream(iter([text.encode()])))]
    if data["frame_tree"] is None:
        raise ProfileError("the profile has no samples")
    try:
        return [_profile(data)]
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError):
        raise ProfileError(f"the {_WHAT} is damaged: it does not hold frames and their times") from None


def _profile(data: dict[str, Any]) -> Profile:
    frames: Interned[Frame] = Interned()
    parents: list[int] = []
    ids: list[int] = []
    times = []
    pending = [(data["frame_tree"], -1)]
    while pending:
        node, parent = pending.pop()
        if node["identifier"] == "[self]" and parent >= 0:
            continue
        # Each attribute has the time for which it was seen. One method can run for several classes.
        attributes = node.get("attributes", {})
        spelling = "\x01".join([node["identifier"], *sorted(attributes, key=lambda key: -attributes[key])])
        pending += [(child, len(ids)) for child in reversed(node.get("children", []))]
        parents.append(parent)
        ids.append(frames[session.parse_frame(spelling)])
        times.append(float(node["time"]))
    tree, total = from_preorder(list(frames), parents, ids, {}), np.array(times)
    own = np.maximum(total - tree.child_sums(total), 0.0).round(6)  # Times have six decimals.
    return tree_profile(
        _NAME, tree.with_values({"self": own, "total": total}), rendered.session_meta(data["session"])
    )
