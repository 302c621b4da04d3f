"""`profwalk tree`: the call tree."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from ....analysis.trees.estimated.tree import ESTIMATED
from ....analysis.trees.outline import Outline
from ....analysis.trees.transforms import FOLDED
from ....analysis.views.lens import Lens
from ....analysis.views.view import STACKS
from ....model.profile import values_at
from ....parsers import Frame
from ...text.facts import ESTIMATE_NOTE, STRUCTURE_NOTES, counted
from ..command import Command
from ..options import add_printing_options, at_least, percent
from ..printing import Printed, printing
from ..rows import is_for_reading, name_columns, row_record, title
from ..sheets import Sheet, Texts


def add_arguments(parser: ArgumentParser) -> None:
    add_printing_options(parser)
    add = parser.add_argument
    add("--depth", type=partial(at_least, 1), metavar="N", help="at most N levels")
    add("--min-percent", type=percent, metavar="P", help="leave out smaller nodes (default: 1 for text, else 0)")


def answer(lens: Lens, options: Namespace) -> Printed:
    view, metric = lens.view, lens.metric
    shown = view.tree(lens.folded)
    least = options.min_percent
    if least is None:
        least = 1.0 if is_for_reading(options) else 0.0
    outline = Outline(shown, view.weights(shown, metric), view.total(metric))
    outline.set_subtree_open(-1, True)
    left_out = (np.abs(outline.weight) < least / 100 * outline.whole) | (shown.depth >= (options.depth or np.inf))
    nodes = outline.nodes()
    wanted = nodes[shown.covering(left_out)[nodes] == 0]
    nodes = wanted[: options.n or None]
    position = np.full(len(shown) + 1, -1)
    position[nodes] = np.arange(len(nodes))
    rows, parents, depths = nodes.tolist(), position[shown.parent[nodes]].tolist(), shown.depth[nodes].tolist()
    frames = [shown.frame_at(node) for node in rows]
    notes = title(lens)
    if FOLDED in shown.values:
        notes[0] += " · with hidden frames"
    if least:
        notes[0] += f" · nodes under {least:g}% left out"
    if options.depth and (shown.depth >= options.depth).any():
        notes[0] += f" · {counted(options.depth, 'level')}"
    if len(nodes) < len(wanted):
        notes[0] += f" · the first {len(nodes):,} of {counted(len(wanted), 'node')}"
    is_estimated = ESTIMATED in shown.values
    if is_estimated or view.structure != STACKS:
        notes.append(ESTIMATE_NOTE if is_estimated else STRUCTURE_NOTES[view.structure])
    if is_for_reading(options):
        texts = name_columns(frames, options, _indented(frames, parents, depths))
    else:
        texts = [Texts("parent", [str(p + 1 or "") for p in parents]), Texts("depth", list(map(str, depths)))]
        texts = [Texts("node", [str(n + 1) for n in range(len(rows))]), *texts, *name_columns(frames, options)]

    def document() -> dict[str, Any]:
        records = (
            {"parent": p, **row_record(f, values_at(shown.values, n))}
            for n, p, f in zip(rows, parents, frames, strict=True)
        )
        structure = {"structure": "edges", "estimated": True} if is_estimated else {"structure": view.structure}
        return {"tree": list(records), **structure}

    return Printed(lens, [Sheet(view.tree_columns(shown, metric), rows, texts, notes)], document)


def _indented(frames: Sequence[Frame], parents: Sequence[int], depths: Sequence[int]) -> list[str]:
    last_child = {parent: position for position, parent in enumerate(parents)}
    guides: list[str] = []
    names = []
    for position, (frame, parent, depth) in enumerate(zip(frames, parents, depths, strict=True)):
        is_last = last_child[parent] == position
        guides[depth:] = ["  " if is_last else "│ "]
        # Past 60 levels the indentation would be all that shows.
        lead = "".join(guides[1:-1]) if depth <= 60 else f"{depth + 1}›".rjust(118)
        branch = "└ " if is_last else "├ "
        names.append(lead + branch + frame.name if depth else frame.name)
    return names


COMMAND = Command("FILE...", "the call tree", add_arguments, printing(answer))
