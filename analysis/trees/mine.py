"""The user's own code, with each library as no more than the call into it."""

from typing import NamedTuple

import numpy as np

from ...model.arrays import Ints, Mask, appended, nearest
from ...model.frames import STEP, THREAD, has_kind
from ...model.tree import Tree
from ..errors import NotAvailableError
from ..frames.ownership import is_own_code
from ..frames.plumbing import plumbing_mask
from .callers import frame_mask
from .transforms import splice


class Ownership(NamedTuple):
    """By node."""

    is_own: Mask
    owner: Ints  # itself or its nearest ancestor in the user's code, or -1
    is_entry: Mask  # the first call into a library from there, plumbing aside


def ownership(tree: Tree) -> Ownership:
    # A step lies around the calls that the user's loop makes, and is none of them.
    is_plumbing = (plumbing_mask(tree.frames) | frame_mask(tree.frames, STEP))[tree.frame]
    is_own = np.array([is_own_code(frame) for frame in tree.frames], bool)[tree.frame] & ~is_plumbing
    caller = appended(nearest(tree.parent, ~is_plumbing), -1)[tree.parent]
    is_entry = ~is_own & ~is_plumbing & appended(is_own, False)[caller]
    return Ownership(is_own, nearest(tree.parent, is_own), is_entry)


def only_mine(tree: Tree) -> Tree:
    """What runs with none of the user's code above it keeps its outermost frame, so that the total stays."""
    is_own, _, is_entry = ownership(tree)
    if not is_own.any():
        raise NotAvailableError("No function in this profile is in a file of your own")
    is_label = has_kind(tree.frames, THREAD)[tree.frame]
    is_first = appended(is_label, True)[tree.parent] & (tree.subtree_sums(is_own.astype(np.float64)) == 0)
    return splice(tree, ~(is_own | is_entry | is_label | is_first))
