"""Callers for a table that has no tree, but prints a stack beside each row."""

from collections.abc import Sequence

import numpy as np

from ...model.arrays import sum_known
from ...model.frames import Frame, Interned, printed_stack
from ...model.keys import adds_up
from ...model.profile import Table


def has_printed_stacks(table: Table) -> bool:
    return any(map(printed_stack, table.frames))


def printed_callers(table: Table, path: Sequence[Frame]) -> Table:
    """Who calls `path[-1]` on the way to `path[0]`, with the cost of `path[0]` through each.

    `table` has a row for each stack. `path[0]` is one of those rows or, without its detail, all of one name.
    """
    callers: Interned[Frame] = Interned()
    rows, groups = [], []
    subject, *between = path
    for row, frame in enumerate(table.frames):
        if subject in (frame, frame._replace(detail="")):
            stack = printed_stack(frame)
            if len(stack) > len(between) and stack[: len(between)] == between:
                rows.append(row)
                groups.append(callers[stack[len(between)]])
    group = np.array(groups, np.intp)
    sums = {
        key: sum_known(group, column[rows], len(callers)) for key, column in table.values.items() if adds_up(key)
    }
    return Table(list(callers), sums)
