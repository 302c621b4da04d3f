"""What each sampled stack is, in the user's terms: whose code, which endpoint or test, and what it calls."""

from collections.abc import Callable

import numpy as np

from ...model.arrays import Ints, Mask, appended, nearest
from ...model.frames import Frame
from ...model.thread_samples import ThreadSamples
from ...model.thread_states import ThreadState
from ..frames.entries import EntryKind, entry_of, is_in_loop
from ..frames.names import is_anonymous, library_path, named_by_holder
from ..frames.ownership import is_own_code
from ..frames.plumbing import plumbing_mask
from ..memo import remembered

NAMED_ENTRIES = (EntryKind.REQUEST, EntryKind.JOB, EntryKind.TEST, EntryKind.FIXTURE)


class Roles:
    """Columns with an entry for each sample. A node is one of the samples' stacks, or -1 for none.

    Nodes are in pre-order, so of two on one stack, the larger is the inner one.
    """

    def __init__(self, samples: ThreadSamples) -> None:
        tree, self._node = samples.stacks, samples.node
        self.tree = tree
        is_plumbing, in_own_file = plumbing_mask(tree.frames)[tree.frame], self._where(is_own_code)
        # The user's own decorator is plumbing, except on a line that calls no further Python, such as a sleep.
        is_plumbing &= ~(in_own_file & (tree.end == np.arange(len(tree)) + 1))
        is_own = in_own_file & ~is_plumbing
        forked_at = nearest(tree.parent, self._where(lambda frame: entry_of(frame) is EntryKind.FORK))

        def below_fork(nodes: Ints) -> Ints:
            return np.where(nodes > forked_at, nodes, -1)

        self._own = below_fork(nearest(tree.parent, is_own))
        self._named = below_fork(nearest(tree.parent, is_own & ~self._where(is_anonymous)))
        self._below_fork = below_fork
        self.owner: Ints = self._own[self._node]  # the innermost line of the user's
        self.innermost: Ints = nearest(tree.parent, ~is_plumbing)[self._node]
        shown_above = appended(nearest(tree.parent, ~is_plumbing), -1)[tree.parent]
        is_call = ~is_own & ~is_plumbing & appended(is_own, False)[shown_above]
        self.call = self._inside(
            nearest(tree.parent, is_call)[self._node], self.owner
        )  # into a library, from there
        self.is_import: Mask = self.under(EntryKind.IMPORT) > self.owner
        self.is_in_loop: Mask = (self.owner > self.inside(is_in_loop)) & (self.inside(is_in_loop) >= 0)
        # The framework's frame that called the endpoint, the test or the fixture, and that function.
        framework = nearest(tree.parent, self._where(lambda frame: entry_of(frame) in NAMED_ENTRIES))
        is_entry = is_own & (framework > appended(self._own, -1)[tree.parent])
        self.entry: Ints = below_fork(nearest(tree.parent, is_entry))[self._node]
        self._framework = framework

    def _where(self, test: Callable[[Frame], bool]) -> Mask:
        return np.array([test(frame) for frame in self.tree.frames], bool)[self.tree.frame]

    @staticmethod
    def _inside(inner: Ints, outer: Ints) -> Ints:
        return np.where(inner > outer, inner, -1)

    def inside(self, test: Callable[[Frame], bool]) -> Ints:
        """The innermost node that passes the test, of those that ran in the sample's own process."""
        return self._below_fork(nearest(self.tree.parent, self._where(test)))[self._node]

    def under(self, *entries: EntryKind) -> Ints:
        return self.inside(lambda frame: entry_of(frame) in entries)

    def in_library(self, *paths: str) -> Mask:
        """Whether a file whose path starts so lies under the innermost line of the user's."""
        return self.inside(lambda frame: library_path(frame.file or "").startswith(paths)) > self.owner

    def waits_for_a_child(self, state: Ints) -> Mask:
        """These libraries wait for another process on pipes, in selectors and by sleeping."""
        return (state > ThreadState.LOCK) & self.in_library(
            "multiprocessing/", "subprocess.py", "asyncio/subprocess"
        )

    def kind_of_entry(self, node: int) -> EntryKind:
        entry = entry_of(self.tree.frame_at(int(self._framework[node])))
        assert entry
        return entry

    def line(self, node: int) -> Frame:
        """A comprehension or a lambda has the name of the function that holds it."""
        frame = named_by_holder(self.tree.frame_at(node))
        holder = self.tree.frame_at(int(self._named[node])) if self._named[node] >= 0 else frame
        return frame._replace(name=holder.name) if is_anonymous(frame) and holder.file == frame.file else frame

    def caller(self, node: int) -> int:
        """The next function of the user's above the one that holds this node."""
        named = int(self._named[node])
        above = int(self.tree.parent[named]) if named >= 0 else -1
        while above >= 0 and (above := int(self._named[above])) >= 0:
            if self.tree.frame_at(above)[:2] != self.tree.frame_at(named)[:2]:
                break
            above = int(self.tree.parent[above])
        return above


@remembered
def roles_of(samples: ThreadSamples) -> Roles:
    return Roles(samples)
