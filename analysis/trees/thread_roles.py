"""Names a trace's threads by what they do, so that those of different processes can be paired."""

import numpy as np

from ...model.arrays import zeroed
from ...model.frames import AUTOGRAD_THREAD, DEVICE, MAIN_THREAD_LABEL, STEP, THREAD, Frame, is_thread_called
from ...model.tree import Tree
from ..frames.purposes import BACKWARD_PREFIX, Purpose, purpose_of

MAIN_THREAD, AUTOGRAD_THREADS = Frame("main thread", kind=THREAD), Frame("autograd threads", kind=THREAD)
_UNLAUNCHED = Frame("device work without a recorded launch", kind=THREAD)
_COLLECTIVES, _OTHERS = Frame("collective threads", kind=THREAD), Frame("other threads", kind=THREAD)


def thread_roles(tree: Tree) -> dict[Frame, Frame]:
    """What each thread of a trace is for. Ids and their order differ from one process to the next."""
    roots = [node for node in tree.children(-1).tolist() if tree.frame_at(node).kind == THREAD]
    if not roots or "calls" not in tree.values:
        return {}

    kinds = np.array(
        [[f == STEP, f.name.startswith("aten::"), f.name.startswith(BACKWARD_PREFIX)] for f in tree.frames]
    )
    is_step, is_operator, is_backward = kinds[tree.frame].T
    calls, in_backward = zeroed(tree.values["calls"]), tree.covering(is_backward) > 0
    steps, forward, backward = (
        tree.subtree_sums(calls * chosen) for chosen in (is_step, is_operator & ~in_backward, in_backward)
    )
    is_main = {root: is_thread_called(tree.frame_at(root), MAIN_THREAD_LABEL) for root in roots}
    main = max(roots, key=lambda root: (steps[root], is_main[root], forward[root]))
    if not steps[main] and not is_main[main] and not forward[main]:
        return {}
    roles = {}
    for root in roots:
        first = tree.frame_at(min(root + 1, tree.end[root] - 1))
        if root == main:
            role = MAIN_THREAD
        elif backward[root] > forward[root] or is_thread_called(tree.frame_at(root), AUTOGRAD_THREAD):
            role = AUTOGRAD_THREADS
        elif first.kind == DEVICE:
            role = _UNLAUNCHED
        else:
            role = _COLLECTIVES if purpose_of(first) == Purpose.COLLECTIVE else _OTHERS
        roles[tree.frame_at(root)] = role
    return roles
