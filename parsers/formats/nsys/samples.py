"""The CPU samples of an export, with their stacks."""

from typing import NamedTuple

import numpy as np

from ....model import limits
from ....model.arrays import Ints, appended, look_up, numbered, run_starts
from ....model.frames import Frame, Interned
from ....model.stacks import EMPTY_STACK
from ....model.tree import Tree, merge_paths
from .database import Database, Rows, taken
from .tables import ID_BITS, ID_MASK, by_process

_SAMPLES, _STACKS = "COMPOSITE_EVENTS", "SAMPLING_CALLCHAINS"


class SampledStacks(NamedTuple):
    stacks: Tree
    by_process: dict[int, Rows]  # `time`, `thread` and `leaf`, in time order


def read_samples(database: Database) -> SampledStacks | None:
    if not database.has(_SAMPLES, "id", "start", "globalTid") or not database.has(_STACKS, "id", "stackDepth"):
        return None
    # A row without cycles is a context switch.
    where = f"globalTid IS NOT NULL AND ifnull({database.optional(_SAMPLES, 'cpuCycles')}, 1) != 0"
    rows = database.numbers(_SAMPLES, where, stack="id", time="start", id="globalTid")
    if not len(rows["time"]):
        return None
    rows = taken(rows, np.argsort(rows["time"], kind="stable"))
    stacks, leaf = _stacks(database, rows["stack"])
    columns = {"time": rows["time"], "thread": rows["id"] & ID_MASK, "leaf": leaf}
    return SampledStacks(stacks, dict(by_process(columns, rows["id"] >> ID_BITS)))


def _stacks(database: Database, wanted: Ints) -> tuple[Tree, Ints]:
    """Bare addresses say only which library ran, so those in a row are one frame."""
    symbol = f"CASE WHEN {database.optional(_STACKS, 'unresolved')} THEN -1 ELSE symbol END"
    module = database.optional(_STACKS, "module")
    rows = database.numbers(_STACKS, id="id", depth="stackDepth", symbol=symbol, module=module)
    limits.check(len(rows["id"]), limits.STACK_FRAMES, "frames in stacks")
    order = np.lexsort((-rows.pop("depth"), rows["id"]))
    order = order[np.isin(rows["id"], wanted)[order]]
    stack = rows.pop("id")[order]
    symbols, modules, pair = numbered(*(np.clip(rows.pop(name)[order] + 1, 0, 1 << 31) for name in list(rows)))
    limits.check(len(symbols), limits.NAMES, "names")
    frames = Interned({EMPTY_STACK: 0})
    named = zip((symbols - 1).tolist(), (modules - 1).tolist(), strict=True)
    frame = np.array([frames[_frame(database, *each)] for each in named], np.int32)[pair]
    is_kept = run_starts(stack) | run_starts(frame) | (symbols[pair] > 0)
    stack, frame = stack[is_kept], frame[is_kept]
    is_root, place = run_starts(stack), np.arange(len(stack), dtype=np.int32)
    depth = place - np.maximum.accumulate(place * is_root)
    limits.check(int(depth.max(initial=0)), limits.DEPTH, "levels of depth")
    # The last item stands for the samples that have no stack.
    parent = appended(np.where(is_root, -1, place - 1), -1)
    tree, node = merge_paths(list(frames), parent, appended(frame, 0), appended(depth, 0))
    leaves = np.flatnonzero(np.roll(is_root, -1))
    return tree, node[look_up(stack[leaves], leaves, wanted)]


def _frame(database: Database, symbol: int, module: int) -> Frame:
    library = (
        database.string(module).replace("\\", "/").rpartition("/")[2].strip("[]") if module >= 0 else "unknown"
    )
    name = database.string(symbol) if symbol >= 0 else f"[{library}]"
    return Frame(name, None if name.startswith("[") else f"<{library}>")
