"""A flame graph drawn by flamegraph.pl or inferno (py-spy). Titles give the counts, and geometry the callers."""

import bisect
import io
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple
from xml.etree.ElementTree import Element, ParseError

import numpy as np
from defusedxml import DefusedXmlException
from defusedxml.ElementTree import iterparse

from ...model import limits
from ...model.arrays import Floats, Ints
from ...model.errors import ProfileError
from ...model.frames import HIDDEN, THREAD, Frame, Interned
from ...model.keys import total_key
from ...model.meta import Meta
from ...model.profile import Profile, tree_profile
from ...model.stacks import StackBuilder, without_lone_thread
from ...model.tree import Tree, depths_of, merge_paths, with_totals
from ...model.units import base_unit
from ..streams.stream import Stream
from .collapsed import parse_frame

# A differential graph adds the change, and its oldest form puts the change first.
_COUNT = re.compile(
    r" \((?:-?\d+ sample weight, )?(\d[\d,]{0,30}(?:\.\d{1,9})?) ([^(),]{1,60}), [\d.]+%(; [-+]?[\d.]+%)?\)$"
)
_OLD_TITLE = re.compile(r"s\('(.*)'\)", re.DOTALL)
_INFERNO = "{http://github.com/jonhoo/inferno}"
_NOT_DRAWN = Frame("[no stack, or too narrow to draw]", kind=HIDDEN)
# Where programs and threads start.
_ENTRY = re.compile(
    r"_start|__libc_start_(?:call_)?main.*|(?:__)?clone3?|start_thread|thread_start|runtime\.goexit"
    r"|<module>|_bootstrap|_run_module_as_main|java[./]lang[./]Thread[.:]+run"
)


class _Box(NamedTuple):
    left: float
    width: float
    name: str
    cost: float | None  # None where the title was replaced by a text of the author's
    unit: str
    is_change: bool


def _title(element: Element) -> str | None:
    if (title := element.find("{*}title")) is not None:
        return title.text
    old = _OLD_TITLE.fullmatch(element.get("onmouseover", ""))
    return old[1] if old else None


def _boxes(text: str) -> Iterator[tuple[float, _Box]]:
    """Each box, with its height on the page."""
    limits.check(text.count("<"), limits.SVG_TAGS, "tags in an SVG")
    depth = 0
    for event, element in iterparse(
        io.StringIO(text.lstrip()), ("start", "end"), forbid_entities=True, forbid_external=True
    ):
        if event == "start":
            limits.check(depth := depth + 1, limits.DEPTH, "levels of depth")
            continue
        depth -= 1
        tag = element.tag.rpartition("}")[2]
        if tag not in ("g", "a", "rect") or not (title := _title(element)):
            continue
        shape = element if tag == "rect" else element.find("{*}rect")
        if shape is None:
            continue
        # inferno also gives the place in counts, which no rounding blurs.
        place = (_INFERNO + "x", _INFERNO + "w") if shape.get(_INFERNO + "x") else ("x", "width")
        left, width, height = (float(shape.get(key, "0").rstrip("%")) for key in (*place, "y"))
        if count := _COUNT.search(title):
            number = float(count[1].replace(",", ""))
            yield height, _Box(left, width, title[: count.start()], number, count[2], bool(count[3]))
        else:
            yield height, _Box(left, width, title, None, "", False)
        element.clear()


def _first_picture(stream: Stream) -> str:
    data = stream.whole()
    following = data.find(b"<?xml", max(data.find(b"</svg>"), 1))
    closing = data.rfind(b"</svg>", 0, following if following > 0 else None)
    end = closing + len(b"</svg>") if closing > 0 else len(data)
    stream.put_back(data[end:])
    return data[:end].decode(errors="replace")


def _levels(stream: Stream) -> list[list[_Box]]:
    """The boxes by depth, each level from left to right. The first level is the one box that spans all."""
    by_height: defaultdict[float, list[_Box]] = defaultdict(list)
    try:
        for height, box in _boxes(_first_picture(stream)):
            by_height[height].append(box)
    except DefusedXmlException:
        raise ProfileError("the SVG declares XML entities, which are never expanded") from None
    except (ParseError, ValueError) as error:
        raise ProfileError(f"the flame graph is cut off or damaged: {error}") from None
    limits.check(len(by_height), limits.DEPTH, "levels of depth")
    levels = [sorted(by_height[height], key=lambda box: box[:2]) for height in sorted(by_height)]
    for ordered in (levels, levels[::-1]):
        if (
            ordered
            and len(ordered[0]) == 1
            and ordered[0][0].cost
            and ordered[0][0].name in ("all", "all samples")
        ):
            return ordered
    raise ProfileError("the SVG is not a flame graph of flamegraph.pl or inferno: it has no box `all`")


def _callers(levels: list[list[_Box]]) -> Iterator[int]:
    """For each box but the first, the number of the box in the level before it that lies at its middle."""
    first = 0
    for above, level in pairwise(levels):
        lefts = [box.left for box in above]
        for box in level:
            yield first + max(bisect.bisect_right(lefts, box.left + box.width / 2) - 1, 0)
        first += len(above)


def _own_counts(total: Floats, parent: Ints, warnings: list[str]) -> Floats:
    children = np.bincount(parent + 1, minlength=len(total) + 1)[1:]
    own: Floats = total - np.bincount(parent + 1, total, len(total) + 1)[1:]
    # Each count is rounded to a whole number.
    if overfull := np.count_nonzero(own < -(children + 1) / 2):
        warnings.append(
            f"Boxes whose callees add up to more than they do, so that callers may be wrong: {overfull:,}."
        )
    return np.maximum(own, 0.0)


def _is_reversed(tree: Tree, key: str) -> bool:
    """`--reverse` leaves no mark, but its stacks begin in different functions and end where programs start."""
    is_entry = np.array([bool(_ENTRY.fullmatch(frame.name)) for frame in tree.frames])[tree.frame]
    own = tree.values[key]
    ends = (is_entry | is_entry[tree.parent]) & (tree.depth > 1) & (own > 0)  # A command's name can follow.
    has_callees = tree.end - np.arange(len(tree)) > 2
    started = tree.values[total_key(key)][is_entry & (tree.depth <= 1) & has_callees].sum()
    roots = np.flatnonzero((tree.parent < 0) & (tree.subtree_sums(own * ends) > 0))
    functions = sum(tree.frame_at(root).kind != THREAD for root in roots.tolist())
    return bool(functions > 1 and own[ends].sum() > 0.5 * own.sum() and started < 0.1 * own.sum())


def _turned_over(tree: Tree, key: str) -> Tree:
    builder = StackBuilder([key])
    ids = np.array([builder.frames[frame] for frame in tree.frames])[tree.frame]
    costly = np.flatnonzero(tree.values[key])
    limits.check(int(tree.depth[costly].sum()), limits.STACK_FRAMES, "frames in distinct stacks")
    for node in costly.tolist():
        builder.add(ids[tree.path(node)[::-1]].tolist(), tree.values[key][node])
    return builder.build()


def read(stream: Stream) -> list[Profile]:
    levels = _levels(stream)
    boxes = [box for level in levels for box in level]
    root, warnings = boxes[0], []
    total = np.array([np.nan if box.cost is None else box.cost for box in boxes])
    if (untitled := np.isnan(total)).any():
        total[untitled] = (np.array([box.width for box in boxes]) / root.width * total[0])[untitled].round()
        warnings.append(f"Boxes whose title has no count were measured by their width: {untitled.sum():,}.")
    parent = np.array([-1, *_callers(levels)], np.int32)
    own = _own_counts(total, parent, warnings)
    frames: Interned[Frame] = Interned()
    ids = np.array([frames[_NOT_DRAWN], *(frames[parse_frame(box.name)] for box in boxes[1:])], np.int32)
    # `all` is no function. What it holds beside its callees stands next to them.
    parent[parent == 0] = -1
    if not own[0]:
        parent, ids, own = np.maximum(parent[1:] - 1, -1), ids[1:], own[1:]
    unit, scale = base_unit(root.unit)
    key = "self_memory" if unit == "bytes" else "self"
    shape, node = merge_paths(list(frames), parent, ids, depths_of(parent))
    meta: Meta = {"units": {key: unit}, "running_lines": True}
    meta["note"] = "a callee too narrow to draw counts as its caller's self cost"
    if any(box.is_change for box in boxes):
        meta["note"] = "the graph compares two runs, and this is the one that sets the widths"
    tree = with_totals(shape, node, {key: own * scale})
    if _is_reversed(tree, key):
        tree = _turned_over(tree, key)
        meta["note"] = "a stack whose callers were too narrow to draw starts below them"
        warnings.append("The stacks end where programs start, as with `--reverse`, so they were turned over.")
    return [tree_profile("flamegraph-svg", without_lone_thread(tree), meta, warnings)]
