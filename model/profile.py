"""What every parser returns."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from .arrays import Columns, Floats, Ints, add_up, sum_known, zeroed
from .frames import DEVICE, THREAD, Frame, has_kind
from .keys import includes_callees
from .meta import Meta
from .tree import Tree

if TYPE_CHECKING:
    from .events import Events
    from .memory import MemoryHistory
    from .shelved import Shelved
    from .thread_samples import ThreadSamples


def columns_from(rows: Sequence[Mapping[str, float]]) -> Columns:
    keys = dict.fromkeys(key for row in rows for key in row)
    return {key: np.array([row.get(key, math.nan) for row in rows], np.float64) for key in keys}


def values_at(columns: Columns, index: int) -> dict[str, float]:
    values = ((key, column.item(index)) for key, column in columns.items())
    return {key: value for key, value in values if not math.isnan(value)}


@dataclass(frozen=True, eq=False)
class Table:
    """The flat rows. Iterating gives `(frame, values)`, where a value that is absent has no key."""

    frames: Sequence[Frame]
    values: Columns  # NaN where the report gives no value

    def __len__(self) -> int:
        return len(self.frames)

    def __iter__(self) -> Iterator[tuple[Frame, dict[str, float]]]:
        return ((frame, values_at(self.values, row)) for row, frame in enumerate(self.frames))

    def column(self, key: str) -> Floats:
        return self.values[key] if key in self.values else np.full(len(self), np.nan)

    def take(self, rows: Ints) -> "Table":
        frames = [self.frames[row] for row in rows.tolist()]
        return Table(frames, {key: column[rows] for key, column in self.values.items()})


@dataclass(frozen=True, eq=False)
class Edges:
    """Measured calls between rows. They are not a tree: nothing says which path led to a call."""

    caller: Ints
    callee: Ints
    values: Columns

    def __len__(self) -> int:
        return len(self.caller)


class Traits(NamedTuple):
    """What the analysis must know of a format, so that it never asks for the name."""

    names_are_modules: bool = False  # each frame is a module being imported
    rounds_averages: bool = False  # costs per call are printed with too few digits to use
    is_snapshot: bool = False  # each thread's stack at one moment, not a cost
    sums_allocations: bool = False  # its memory is what each call took less what it freed, not what was live
    times_the_program: bool = False  # its duration is the program's, and not how long a sampler was told to run
    sums_idle_threads: bool = False  # it lists the system calls in which helper threads sleep
    times_system_calls: bool = False  # it has those calls too, but each on its thread


@dataclass(frozen=True, eq=False)
class Profile:
    """One report or recording. It always has rows, and what else the format gives."""

    format: str
    rows: Table
    tree: Tree | None = None
    edges: Edges | None = None
    meta: Meta = field(default_factory=lambda: Meta())
    warnings: list[str] = field(default_factory=list)
    by_shape: "Profile | None" = None  # the same recording, with operators split by input shape
    events: "Events | None" = None  # only where the format has time order, and the load was asked to keep it
    memory: "MemoryHistory | None" = None  # of a memory snapshot, whose tree is one of its states
    shelved: "Shelved | None" = None  # in place of `events`
    samples: "ThreadSamples | None" = None  # of profwalk's own recordings, with each thread's state
    traits: Traits = Traits()  # noqa: RUF009


class Run(NamedTuple):
    """One profile, and the file or pipe that it came from."""

    profile: Profile
    source: str


def tabulate(tree: Tree, credit_launchers: bool = True) -> Table:
    """One row for each frame in the tree, with recursion counted once in the totals."""
    count = len(tree.frames)
    values = {}
    for key, column in tree.values.items():
        if includes_callees(key):
            values[key] = sum_known(tree.frame[tree.outermost], column[tree.outermost], count)
        else:
            values[key] = sum_known(tree.frame, column, count)
    if credit_launchers and "self_device" in values:
        # As in torch's own table, a kernel's time also stands on the operator that launched it. A stream is none.
        kernels = np.flatnonzero(has_kind(tree.frames, DEVICE)[tree.frame] & (tree.parent >= 0))
        kernels = kernels[~has_kind(tree.frames, THREAD)[tree.frame[tree.parent[kernels]]]]
        launched = zeroed(tree.values["self_device"][kernels])
        values["self_device"] += add_up(tree.frame[tree.parent[kernels]], launched, count)
    return Table(tree.frames, values).take(np.flatnonzero(np.bincount(tree.frame, minlength=count)))


def tree_profile(format: str, tree: Tree, meta: Meta | None = None, warnings: list[str] | None = None) -> Profile:
    return Profile(format, tabulate(tree), tree, meta=meta or {}, warnings=warnings or [])
