"""What is asked of a study. The browser and the commands make the same query, and so cannot disagree."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from ...model.frames import Frame
from ..memory.moments import PEAK, Moment
from ..trace.periods import Period

Runs = tuple[int, ...]


class Transform(NamedTuple):
    """A change to what is counted."""

    verb: str  # focus, merge, drop, recursion or mine
    targets: frozenset[Frame] = frozenset()
    group: str = "function"  # what the targets are
    label: str = ""


MINE = Transform("mine", label="my code")


@dataclass(frozen=True)
class Query:
    """An empty `group`, `pooling` or `metric` is one that the user has not chosen: `with_defaults` fills it in."""

    runs: Runs
    group: str = ""
    transforms: tuple[Transform, ...] = ()
    base: Runs | None = None  # the runs to compare against
    period: Period | None = None  # Without one, a comparison of runs that have steps is of typical steps.
    base_period: Period | None = None  # of the base, where that is not `period`
    pooling: str = ""  # median or sum
    moment: Moment = PEAK  # at which live memory is counted
    sleepers: bool = False  # whether threads that only sleep are counted
    merged: bool = False  # whether one run's threads and processes that do the same job share their rows
    metric: str = ""
    folded: bool = True

    @property
    def all_runs(self) -> Runs:
        return *(self.base or ()), *self.runs

    @property
    def merges_jobs(self) -> bool:
        """The threads of several runs are paired by their own names."""
        return self.merged and len(self.all_runs) == 1

    @property
    def counted(self) -> "Query":
        """Without the metric and the folding, since one view holds all of those."""
        return replace(self, metric="", folded=True)

    def or_plainer(self) -> "list[Query]":
        """Itself, and what to show in turn of runs that lack its stacks or its part of the time."""
        base = None if self.base_period else self.base
        whole = replace(self, period=None, base_period=None, moment=PEAK, base=base)
        return list(dict.fromkeys([self, replace(self, transforms=()), whole, replace(whole, transforms=())]))
