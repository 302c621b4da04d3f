"""Which runs are looked at, and how."""

from dataclasses import dataclass
from typing import NamedTuple

from ...model.frames import Frame
from ..memory.moments import PEAK, Moment
from ..trace.periods import Period

Runs = tuple[int, ...]


class Transform(NamedTuple):
    """A change to what is counted."""

    verb: str  # focus, merge, drop, recursion, mine or sleepers
    targets: frozenset[Frame] = frozenset()
    group: str = "function"  # what the targets are
    label: str = ""


@dataclass(frozen=True)
class Query:
    """All that decides a view. Without a period, a comparison of runs that have steps is of typical steps."""

    runs: Runs
    group: str
    transforms: tuple[Transform, ...] = ()
    base: Runs | None = None  # the runs to compare against
    period: Period | None = None
    pooling: str | None = None  # median or sum. None: medians, but stack dumps are added up
    base_period: Period | None = None  # of the base, where that is not `period`
    moment: Moment = PEAK  # at which live memory is counted


MINE = Transform("mine", label="my code")
SLEEPERS = Transform("sleepers", label="sleeping threads set aside")
