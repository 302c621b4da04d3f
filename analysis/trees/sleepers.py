"""Samples of threads that only sleep on a lock, a queue or a selector, while others work."""

import re

import numpy as np

from ...model.arrays import Ints, Mask, add_up, nearest, zeroed
from ...model.frames import THREAD, Frame, Interned, has_kind
from ...model.keys import is_self, total_key
from ...model.tree import Tree
from ..frames.names import bare_name
from ..frames.ownership import is_own_code

_ASLEEP = 0.9  # of a thread's samples
_ENOUGH_WORK = 0.2  # of the longest thread. With less, the waiting itself is the story.
# Where a sampler finds a sleeping thread. A wait in C shows as the Python function that made it.
_BEDS = {
    "threading.py": "wait wait_for join acquire _wait_for_tstate_lock _shutdown",
    "queue.py": "get put",
    "selectors.py": "select",
    "socket.py": "accept",
    "thread.py": "_worker",
    "connection.py": "_recv wait poll",
    "synchronize.py": "__enter__",
    "pool.py": "_handle_tasks",
    "popen_fork.py": "poll",
    "resource_tracker.py": "main",
    "subprocess.py": "_try_wait",
}
_SLEEPING_NAMES = frozenset(" ".join(_BEDS.values()).split())
_BUILT_IN = re.compile(r"(?:lock|RLock)\.acquire$|SimpleQueue\.get$|^e?poll\.poll$|'acquire' of '_thread")


def _file(frame: Frame) -> str:
    return (frame.file or "").replace("\\", "/").rpartition("/")[2]


def _sleeps(frame: Frame) -> bool:
    name = bare_name(frame)
    if name in _SLEEPING_NAMES and name in _BEDS.get(_file(frame), "").split():
        return True
    return (name in ("acquire", "get", "poll") or "'" in frame.name) and bool(_BUILT_IN.search(frame.name))


def _threads(tree: Tree) -> tuple[Ints, Ints]:
    """For each node, the node that its thread starts at or -1, and a number for that thread.

    Where threads are not labelled, each function that one starts in stands for a thread, whatever its line.
    """
    runs = np.array(
        [_file(f) == "threading.py" and bare_name(f) in ("run", "_bootstrap_inner") for f in tree.frames]
    )
    is_label = has_kind(tree.frames, THREAD)[tree.frame]
    is_start, label = is_label | np.append(runs[tree.frame], False)[tree.parent], nearest(tree.parent, is_label)
    threads: Interned[tuple[object, ...]] = Interned()
    number = np.zeros(len(tree) + 1, np.int32)
    for node in np.flatnonzero(is_start).tolist():
        number[node] = 1 + threads[label[node], tree.frame_at(node)[:2]]
    start = nearest(tree.parent, is_start)
    return start, number[start]


def sleeping(tree: Tree) -> Mask:
    """The nodes whose own samples are such sleep. A busy thread's wait in the user's code is a real cost."""
    none = np.zeros(len(tree), bool)
    sleeps = np.array([_sleeps(frame) for frame in tree.frames], bool)[tree.frame]
    if "self" not in tree.values or "calls" in tree.values or not sleeps.any():
        return none
    (start, thread), own = _threads(tree), zeroed(tree.values["self"])
    whole, asleep = (add_up(thread, weights, len(tree) + 1) for weights in (own, own * sleeps))
    is_mine = np.array([is_own_code(frame) for frame in tree.frames], bool)[tree.frame]
    is_idle = (start >= 0) & (nearest(tree.parent, is_mine) < start)
    found: Mask = sleeps & (own > 0) & ((asleep >= _ASLEEP * whole)[thread] | is_idle)
    has_work = np.count_nonzero(whole) > 1 and own[~found].sum() >= _ENOUGH_WORK * whole.max()
    return found if has_work else none


def without_sleep(tree: Tree) -> Tree:
    asleep, values = sleeping(tree), dict(tree.values)
    for key in filter(is_self, tree.values):
        values[key] = np.where(asleep, 0, tree.values[key])
        values[total_key(key)] = np.maximum(
            tree.values[total_key(key)] - tree.subtree_sums(tree.values[key] * asleep), 0
        )
    kept = values["total"] > 1e-9 * values["total"].max()
    return tree.keeping(kept).with_values({key: column[kept] for key, column in values.items()})
