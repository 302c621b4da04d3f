"""Sets aside the time of threads that only sleep on a lock, a queue or a selector, while others work."""

import re
from dataclasses import replace

import numpy as np

from ...model.arrays import Ints, Mask, add_up, appended, nearest, zeroed
from ...model.frames import THREAD, Frame, Interned, has_kind
from ...model.keys import is_sum, is_total, self_key_of, statistic_of, total_key
from ...model.meta import without
from ...model.profile import Profile, Table, tabulate
from ...model.tree import Tree
from ..frames.entries import EntryKind, entry_of
from ..frames.names import bare_name
from ..frames.ownership import is_own_code
from ..frames.waits import Wait, wait_of
from ..memo import remembered
from .thread_roles import MAIN_THREAD, thread_roles

_ASLEEP = 0.9  # of a thread's time
_ENOUGH_WORK = 0.2  # of the longest thread. With less, the waiting itself is the story.
_SLEEPS = (Wait.THREAD, Wait.IO, Wait.SLEEP, Wait.FOR_WORK)
# These work if they are quick, and otherwise wait for a pipe, a socket or the driver.
_MAY_BLOCK = re.compile(
    r"f?read|recv(?:from|msg)?|ioctl|f?get[cs]|getline|msgrcv|sig\w*wait\w*|waitid|pthread_\w+"
)
_BLOCKED = 0.05  # seconds a call
_HOST_TIMES = ("self", "self_waiting", "self_cpu", "self_wait", "self_gil")


def has_sleepers(profile: Profile) -> bool:
    return bool(_sleeping(profile).any())


def without_sleepers(profile: Profile) -> Profile:
    """Only host time changes. A profile without sleepers comes back as it is."""
    return _awake(profile) if has_sleepers(profile) else profile


@remembered
def _awake(profile: Profile) -> Profile:
    asleep, meta = _sleeping(profile), without(profile.meta, "self_total")
    if profile.tree is None:
        return replace(profile, rows=profile.rows.take(np.flatnonzero(~asleep)), meta=meta)
    tree = _awake_tree(profile.tree, asleep)
    by_shape = profile.by_shape and without_sleepers(profile.by_shape)
    return replace(profile, rows=_awake_rows(profile.rows, tree), tree=tree, meta=meta, by_shape=by_shape)


@remembered
def _sleeping(profile: Profile) -> Mask:
    """The nodes, or in a flat report the rows, whose own time is such sleep."""
    if profile.traits.sums_idle_threads:
        calls = np.array([wait_of(frame) is Wait.SYSTEM_CALL for frame in profile.rows.frames], bool)
        return calls if zeroed(profile.rows.column("self"))[~calls].any() else np.zeros(0, bool)
    if profile.tree is None or "self" not in profile.tree.values or profile.traits.is_snapshot:
        return np.zeros(0, bool)
    return _helpers_asleep(profile.tree) if profile.traits.times_system_calls else _sleeping_nodes(profile.tree)


def _helpers_asleep(tree: Tree) -> Mask:
    """The waits that other threads than the main one make outside any range."""
    roles = thread_roles(tree)
    if not roles:
        return np.zeros(len(tree), bool)
    kinds = np.array(
        [
            (
                roles.get(f, MAIN_THREAD) != MAIN_THREAD,
                wait_of(f) is Wait.SYSTEM_CALL,
                bool(_MAY_BLOCK.fullmatch(f.name)),
            )
            for f in tree.frames
        ]
    )
    is_helper, waits, may_block = kinds[tree.frame].T
    own = zeroed(tree.values["self"])
    sleeps = waits | (may_block & (own > _BLOCKED * tree.values["calls"]))
    found: Mask = sleeps & (own > 0) & appended(is_helper, False)[tree.parent]
    return found


def _starts_thread(frame: Frame) -> bool:
    return (frame.file or "").endswith("threading.py") and bare_name(frame) in ("run", "_bootstrap_inner")


def _threads(tree: Tree) -> tuple[Ints, Ints]:
    """For each node, the node that its thread starts at or -1, and a number for that thread.

    Where threads are not labelled, each function that one starts in stands for a thread, whatever its line.
    """
    runs = np.array([_starts_thread(frame) for frame in tree.frames], bool)
    is_label = has_kind(tree.frames, THREAD)[tree.frame]
    is_start, label = is_label | appended(runs[tree.frame], False)[tree.parent], nearest(tree.parent, is_label)
    threads: Interned[tuple[object, ...]] = Interned()
    number = np.zeros(len(tree) + 1, np.int32)
    for node in np.flatnonzero(is_start).tolist():
        number[node] = 1 + threads[label[node], tree.frame_at(node)[:2]]
    start = nearest(tree.parent, is_start)
    return start, number[start]


def _sleeping_nodes(tree: Tree) -> Mask:
    """A busy thread's wait in the user's code is a real cost, and so is any wait of a trace's main thread."""
    none = np.zeros(len(tree), bool)
    if not any(frame.kind == THREAD or _starts_thread(frame) for frame in tree.frames):
        return none
    sleeps = np.array([wait_of(frame) in _SLEEPS for frame in tree.frames], bool)[tree.frame]
    start, thread = _threads(tree)
    if not thread.any():
        return none
    own, has_states = zeroed(tree.values["self"]), "self_wait" in tree.values
    if not sleeps.any() and not has_states:
        return none
    roles = thread_roles(tree)
    whole, asleep = (add_up(thread, weights, len(tree) + 1) for weights in (own, own * sleeps))
    is_mine = np.array([is_own_code(frame) for frame in tree.frames], bool)[tree.frame]
    is_idle = (start >= 0) & (nearest(tree.parent, is_mine) < start)
    if has_states:  # They show the waits of any library, and not only the known ones.
        is_idle = (start >= 0) & _serves_no_one(tree, is_mine, start)
        sleeps |= is_idle & (tree.values["self_wait"] >= _ASLEEP * own)
    is_main = np.array([roles.get(frame) == MAIN_THREAD for frame in tree.frames], bool)[tree.frame]
    found: Mask = (
        sleeps & (own > 0) & ((asleep >= _ASLEEP * whole)[thread] | is_idle) & (tree.covering(is_main) == 0)
    )
    has_work = np.count_nonzero(whole) > 1 and own[~found].sum() >= _ENOUGH_WORK * whole.max()
    if has_states and np.count_nonzero(whole) > 1:  # A server is asked about its requests, however few.
        has_work |= own[~found & ~is_idle].any() and not (found & ~is_idle).any()
    return found if has_work else none


def _serves_no_one(tree: Tree, is_mine: Mask, start: Ints) -> Mask:
    """Where no code of the user's runs inside a thread, a forked worker or a server's loop."""
    is_loop = np.array([entry_of(frame) in (EntryKind.SERVER, EntryKind.FORK) for frame in tree.frames], bool)
    is_idle: Mask = nearest(tree.parent, is_mine) < np.maximum(start, nearest(tree.parent, is_loop[tree.frame]))
    return is_idle


def _awake_tree(tree: Tree, asleep: Mask) -> Tree:
    """A call that only led to sleep goes too."""
    values = dict(tree.values)
    for key in values.keys() & _HOST_TIMES:
        slept = tree.subtree_sums(zeroed(values[key]) * asleep)
        values[key] = np.where(asleep, 0, values[key])
        values[total_key(key)] = np.maximum(values[total_key(key)] - slept, 0)
    kept = tree.subtree_sums(asleep.astype(np.float64)) == 0
    for total in (np.abs(zeroed(column)) for key, column in values.items() if is_total(key)):
        kept |= total > 1e-9 * total.max()
    kept = tree.subtree_sums(kept.astype(np.float64)) > 0
    return tree.keeping(kept).with_values({key: column[kept] for key, column in values.items()})


def _awake_rows(rows: Table, tree: Tree) -> Table:
    """The tree's sums, with what only the rows know: rates, and the statistics of calls that did not sleep."""
    summed, place = tabulate(tree), {frame: row for row, frame in enumerate(rows.frames)}
    before = rows.take(np.array([place[frame] for frame in summed.frames]))
    is_same = np.isclose(before.column("total"), summed.column("total"), rtol=1e-6, atol=0)
    values = {}
    for key, column in before.values.items():
        if statistic_of(key) and self_key_of(key) == "self":
            column = np.where(is_same, column, np.nan)
        values[key] = summed.values.get(key, column) if is_sum(key) else column
    return Table(summed.frames, values)
