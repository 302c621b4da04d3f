"""A view answers every question that a screen or a command asks of some runs."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ...model.arrays import Floats, Mask, zeroed
from ...model.frames import Frame
from ...model.keys import Aspect, short_label_of, unit_of
from ...model.profile import Edges, Profile, Table
from ...model.samples import SAMPLES
from ...model.tree import Tree
from ...model.window import Window
from ..memo import remembered
from ..metrics import Metric, amount, with_share
from ..trees import flat
from ..trees.printed_callers import has_printed_stacks
from .columns import Column, ColumnMaker
from .groups import KIND_GROUPS

if TYPE_CHECKING:
    from ..trace.trace import Trace

# What the tree of a view is made from.
STACKS, GROUPED = "stacks", "groups"
WAITING = "self_waiting"  # the part of `self` in which a thread only waits for another, or for the device


class View(ABC):
    """One run, several pooled, or two sides compared. `profile` is the one that describes them."""

    profile: Profile
    group: str
    structure: str
    base: "View | None" = None  # what it is compared against
    parts: Sequence["View"] = ()  # the runs or the two sides that it is made of
    pooled: Sequence["View"] = ()  # the runs that its values are the medians of
    pooling = "median"  # or "sum"
    trace: "Trace | None" = None  # of a single run that has events
    window: Window | None = None  # the part of that recording, if not all
    is_estimated = False  # its tree is worked out from edges
    is_per_step = False  # its values are medians over steps

    @property
    @abstractmethod
    def metrics(self) -> list[Metric]: ...

    @property
    @abstractmethod
    def table(self) -> Table: ...

    @abstractmethod
    def total(self, metric: Metric) -> float | None:
        """What shares are of, or None where the report gives no such number."""

    @abstractmethod
    def neighbours(self, path: Sequence[Frame], upward: bool, folded: bool) -> Table:
        """The callers or callees at the end of a path that starts at the function in question."""

    @abstractmethod
    def grouping_tree(self) -> Tree: ...

    @abstractmethod
    def _stack_tree(self, folded: bool) -> Tree: ...

    def tree(self, folded: bool) -> Tree:
        return self._tree(folded and self.structure == STACKS)

    @remembered
    def _tree(self, folded: bool) -> Tree:
        return self._stack_tree(folded) if self.structure == STACKS else self.grouping_tree()

    @property
    def edges(self) -> Edges | None:
        return None

    @property
    def has_true_stacks(self) -> bool:
        """Then its rows come from its tree, and none is left out."""
        return self.structure == STACKS and not self.is_estimated

    def as_profile(self) -> Profile:
        tree = self.tree(folded=False) if self.has_true_stacks else None
        return replace(self.profile, rows=self.table, tree=tree, edges=self.edges, by_shape=None)

    def unit(self, key: str) -> str:
        return unit_of(key, self.profile.meta.get("units", {}))

    def weights(self, values: Table | Tree, metric: Metric, own: bool = False) -> Floats:
        """How much each row or node matters: what orders, opens and ranks them."""
        key = metric.cost_key if own else metric.inclusive_key(values.values)
        column = values.values.get(key, np.zeros(len(values)))
        if isinstance(values, Tree) and key == "calls" and not own:
            return values.subtree_sums(column)
        return zeroed(column)

    def costs(self, values: Table | Tree, metric: Metric) -> Floats:
        """What each row or node costs with its callees, even in a comparison."""
        return self.weights(values, metric)

    def relevance(self, metric: Metric) -> Floats:
        """What orders the rows that a search finds."""
        return self.weights(self.table, metric)

    def is_listed(self, metric: Metric) -> Mask:
        """All rows but a trace's stand-ins for another metric, such as the idle time outside recorded code."""
        table = self.table
        has_samples = "calls" in table.values and f"total_{SAMPLES}" in table.values  # An export keeps those.
        if not (self.pooled[0] if self.pooled else self).trace and not (has_samples and self.has_true_stacks):
            return np.ones(len(table), bool)
        keys = ("calls", "total", "total_device", metric.total_key)
        listed: Mask = np.any([zeroed(table.column(key)) != 0 for key in keys], axis=0)
        return listed

    def scale(self, metric: Metric) -> float | None:
        """What `weights` are shares of, if anything."""
        return self.total(metric)

    def work(self, values: Table | Tree, metric: Metric) -> Floats:
        """Each row's or node's own cost, less the time in which it only waits."""
        own = self.weights(values, metric, own=True)
        if metric.name != "host" or WAITING not in values.values:
            return own
        work: Floats = np.maximum(own - zeroed(values.values[WAITING]), 0)
        return work

    @property
    def times_every_call(self) -> bool:
        """Whether every call was timed, and not sampled."""
        return not self.is_estimated and self.profile.tree is not None and "calls" in self.profile.tree.values

    @property
    def are_unlike(self) -> bool:
        """Whether the pooled runs did such different things that their medians say little."""
        return False

    def wall_time(self) -> float | None:
        """How long it took by the clock, however many threads ran."""
        return None

    def extent(self, metric: Metric) -> float | None:
        """The one number for the whole: the host's wall time where that is known, else the total."""
        wall = self.wall_time() if metric.name == "host" else None
        return self.total(metric) if wall is None else wall

    def extents(self, metric: Metric) -> tuple[float | None, float | None]:
        """Of the base, and of this view: what a comparison is judged by."""
        return None, self.extent(metric)

    def total_before(self, metric: Metric) -> float | None:
        return self.base.total(metric) if self.base else None

    def growth(self, metric: Metric) -> float | None:
        """How much the whole grew over that of `base`, in percent."""
        before, after = self.extents(metric)
        if before is None or after is None:
            return None
        if not before:
            return np.inf if after else 0.0
        return 100 * (after - before) / before

    def series(self, key: str, row: int) -> Floats:
        """A row's value in each run or side."""
        return self.table.column(key)[[row]]

    def part_column(self, key: str, part: int) -> Floats:
        """One run's or side's values, for the rows of the table."""
        return self.table.column(key)

    def column_maker(self, data: Table | Tree, metric: Metric) -> ColumnMaker:
        return ColumnMaker(data, metric, self.unit, self.total(metric))

    def table_columns(self, metric: Metric) -> list[Column]:
        """Every column of the flat table, those of the metric first. The first is the default order."""
        make = self.column_maker(self.table, metric)
        columns = [make.plain(metric.cost_key), *make.remaining([metric.cost_key])]
        return [each for column in columns for each in make.with_share(column)]

    def tree_columns(self, data: Tree | Table, metric: Metric) -> list[Column]:
        """The columns beside a tree, or beside callers. The first is the default order."""
        make, key = self.column_maker(data, metric), metric.inclusive_key(data.values)
        total = make.plain(key, "sum" if self.structure == GROUPED else short_label_of(key))
        if isinstance(data, Tree) and key == "calls":
            total = total._replace(label="all calls", values=self.weights(data, metric))
            return [*make.with_share(total), make.plain("calls")._replace(key=Aspect.OWN.of("calls"))]
        if metric.name == "idle" and self.structure != GROUPED:
            total = total._replace(label="idle")
        columns = make.with_share(total) + make.parts()
        if metric.self_key in data.values and metric.self_key != key and self.structure != GROUPED:
            columns.append(make.plain(metric.self_key, "self"))
        if "calls" in data.values and key != "calls":
            columns.append(make.plain("calls"))
        return columns

    def brief_keys(self, metric: Metric) -> list[str]:
        """The one or two values to show where there is no room for columns."""
        return [key for key in dict.fromkeys((metric.total_key, metric.cost_key)) if key in self.table.values]

    def value_text(self, values: Mapping[str, float], key: str, metric: Metric) -> str:
        """One of a row's values, for a sentence that names it."""
        whole = self.total(metric) if key in (metric.self_key, metric.total_key) else None
        return with_share(values[key], self.written_unit(key), whole)

    def written_unit(self, key: str) -> str:
        """A count's label already says what is counted."""
        return "" if self.unit(key) in ("calls", "runs") else self.unit(key)

    def covered(self, metric: Metric) -> float | None:
        """The part of the total that the listed rows hold."""
        whole = self.total(metric)
        if not whole or metric.self_key not in self.table.values:
            return None
        return min(flat.listed_cost(self.table, metric.self_key) / whole, 1.0)

    def coverage(self, metric: Metric) -> str:
        """Says so if the report lists only a part of what was recorded."""
        share, functions = self.covered(metric), self.profile.meta.get("functions")
        if share is None or self.has_true_stacks:
            return ""
        # pstats prints milliseconds, so rows that are all there can still fall short of the total.
        rounding = self.profile.traits.rounds_averages and not functions
        slack = 0.0005 * len(self.table) / (self.total(metric) or 1) if rounding else 0.0
        if share + slack > 0.995 and not functions:
            return ""
        rows = len(self.table if self.group in KIND_GROUPS else self.profile.rows)
        listed = f"{rows} of {functions} functions" if functions else f"{rows} row{'s' * (rows != 1)}"
        return f"The report lists only {listed}, with {amount(100 * share, 'percent')}% of the {metric.noun}."


@remembered
def has_callers(view: View) -> bool:
    return view.structure == STACKS or view.profile.edges is not None or has_printed_stacks(view.profile.rows)
