"""A recording's samples in time order, each with what its thread was doing."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .arrays import Floats, Ints
from .stacks import without_lone_thread
from .thread_states import ThreadState
from .tree import Tree, with_totals
from .window import Window


class SampledThread(NamedTuple):
    process: int
    is_main: bool  # the main thread of an outermost process: the program ends when it does
    tasks: int  # the most asyncio tasks that it had at once, or 0 if that is not known


@dataclass(frozen=True, eq=False)
class ThreadSamples:
    """Columns with an entry for each sample, by thread and then by time. Times are in nanoseconds."""

    stacks: Tree  # without values; its roots are the processes, or with one process the threads
    threads: Sequence[SampledThread]
    thread: Ints
    start: Ints
    end: Ints
    node: Ints
    state: Ints
    was_running: bool  # the program had not ended by itself when the recording did

    @property
    def has_states(self) -> bool:
        return bool((self.state != ThreadState.UNKNOWN).any())

    def seconds(self, window: Window | None) -> Floats:
        start, end = (np.clip(times, *window[:2]) if window else times for times in (self.start, self.end))
        seconds: Floats = (end - start) / 1e9
        return seconds

    def tree(self, window: Window | None = None) -> Tree:
        seconds = self.seconds(window)
        own = {"self": seconds}
        if self.has_states:
            own["self_cpu"] = seconds * (self.state == ThreadState.COMPUTING)
            own["self_wait"] = seconds * (self.state > ThreadState.GIL)
            own["self_gil"] = seconds * (self.state == ThreadState.GIL)
        tree = with_totals(self.stacks, self.node, own)
        return without_lone_thread(
            tree.keeping(tree.subtree_sums((tree.values["self"] > 0).astype(np.float64)) > 0)
        )
