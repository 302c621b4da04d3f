"""`profwalk callers`: one step up and one step down from a function."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace

import numpy as np

from ....analysis.frames.names import location
from ....analysis.views.columns import neighbour_columns
from ....analysis.views.groups import KIND_GROUPS
from ....analysis.views.lens import Lens
from ...session.lookup import frames_named
from ..command import Command
from ..options import add_printing_options
from ..printing import Printed, printing
from ..rows import is_for_reading, name_columns, records, row_limit, title
from ..sheets import Sheet, Texts


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="a function's name, or 'NAME FILE:LINE'")
    add_printing_options(parser)


def answer(lens: Lens, options: Namespace) -> Printed:
    # By shape, each stack of a function is a row of its own. By kind, a kernel would have no operator above it.
    if lens.query.group in ("shape", *KIND_GROUPS) and not options.group:
        lens = lens.asking(replace(lens.query, group="function"))
    view, metric = lens.view, lens.metric
    frame, *others = frames_named(view, options.name)
    folded = lens.can_fold_around(frame)
    sides = {}
    for side in ("callers", "callees"):
        table = view.neighbours([frame], side == "callers", folded)
        sides[side] = table, np.argsort(-view.weights(table, metric), kind="stable")[: row_limit(options)].tolist()
    sheets = []
    for side, (table, rows) in sides.items():
        texts = name_columns([table.frames[row] for row in rows], options)
        notes = [
            f"{side.capitalize()} of {frame.name} {location(frame, short=True)}".strip()
            + (":" if rows else ": none")
        ]
        texts = texts if is_for_reading(options) else [Texts("side", [side[:-1]] * len(rows)), *texts]
        sheets.append(
            Sheet(neighbour_columns(view.tree_columns(table, metric), side == "callers"), rows, texts, notes)
        )
    sheets[0] = sheets[0]._replace(notes=[*title(lens), *sheets[0].notes])
    remarks = []
    if others:
        example = f"{others[0].name} {location(others[0], short=True)}".strip()
        remarks.append(f"{len(others) + 1} functions match; this is the costliest. Name another like {example!r}")
    return Printed(lens, sheets, lambda: {side: records(*found) for side, found in sides.items()}, remarks)


COMMAND = Command("NAME FILE...", "who calls a function, and what it calls", add_arguments, printing(answer))
