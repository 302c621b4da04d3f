"""A view answers every question that a screen or a command asks of some runs."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from ..parsers.model.arrays import Floats, zeroed
from ..parsers.model.frames import Frame, Interned
from ..parsers.model.keys import Aspect, short_label_of, unit_of
from ..parsers.model.meta import states_total
from ..parsers.model.profile import Edges, Profile, Table, tabulate
from ..parsers.model.tree import Tree, regroup
from ..parsers.registry import traits_of
from . import callers, flat, transforms
from .columns import Column, ColumnMaker
from .errors import NotAvailableError
from .metrics import Metric, amount, metrics_of, with_share
from .names import COARSE_GROUPS, Grouper
from .plumbing import plumbing_mask

# What the tree of a view is made from.
STACKS, EDGES, GROUPED = "stacks", "edges", "groups"
STRUCTURE_NOTES = {
    EDGES: "Measured edges, not stacks: a row covers every path to its caller",
    GROUPED: "Grouped by package and module, not a call tree: the report has no stacks",
}


def grouper_of(profile: Profile) -> Grouper:
    return Grouper(bool(profile.meta.get("running_lines")), traits_of(profile.format).names_are_modules)


class View(ABC):
    """One run, several pooled, or two sides compared. `profile` is the one that describes them."""

    profile: Profile
    group: str
    structure: str
    base: "View | None" = None  # what it is compared against
    pooled: Sequence["View"] = ()  # the runs that its values are the medians of

    @property
    @abstractmethod
    def metrics(self) -> list[Metric]: ...

    @property
    @abstractmethod
    def table(self) -> Table: ...

    @property
    @abstractmethod
    def edges(self) -> Edges | None: ...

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

    @cached_property
    def _trees(self) -> dict[tuple[str, bool], Tree]:
        return {}

    def tree(self, folded: bool, additive: bool = False) -> Tree:
        """With `additive`, children never exceed their parent, which rules out a walk of edges."""
        structure = GROUPED if additive and self.structure == EDGES else self.structure
        key = structure, folded and structure == STACKS
        if key not in self._trees:
            if structure == STACKS:
                self._trees[key] = self._stack_tree(folded)
            elif structure == EDGES and self.edges is not None and len(self.table):
                self._trees[key] = flat.edge_walk(self.table, self.edges)
            else:
                self._trees[key] = self.grouping_tree()
        return self._trees[key]

    def as_profile(self) -> Profile:
        tree = self.tree(folded=False) if self.structure == STACKS else None
        return replace(self.profile, rows=self.table, tree=tree, edges=self.edges, by_shape=None)

    def unit(self, key: str) -> str:
        return unit_of(key, self.profile.meta.get("units", {}))

    def weights(self, values: Table | Tree, metric: Metric, own: bool = False) -> Floats:
        """How much each row or node matters: what orders, opens and ranks them."""
        key = metric.cost_key if own else metric.inclusive_key(values.values)
        column = values.values.get(key, np.zeros(len(values)))
        if isinstance(values, Tree) and key == "calls" and not own and self.structure != EDGES:
            return values.subtree_sums(column)
        return zeroed(column)

    def costs(self, values: Table | Tree, metric: Metric) -> Floats:
        """What each row or node costs with its callees, even in a comparison."""
        return self.weights(values, metric)

    def relevance(self, metric: Metric) -> Floats:
        """What orders the rows that a search finds."""
        return self.weights(self.table, metric)

    def scale(self, metric: Metric) -> float | None:
        """What `weights` are shares of, if anything."""
        return self.total(metric)

    def total_before(self, metric: Metric) -> float | None:
        return self.base.total(metric) if self.base else None

    def growth(self, metric: Metric) -> float | None:
        """How much the total grew over that of `base`, in percent."""
        before, after = self.total_before(metric), self.total(metric)
        if before is None or after is None:
            return None
        if not before:
            return np.inf if after else 0.0
        return 100 * (after - before) / before

    def series(self, key: str) -> Floats:
        """A column of the table, as a matrix with a row for each run or side."""
        return self.table.column(key)[None]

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
        if isinstance(data, Tree) and key == "calls" and self.structure != EDGES:
            total = total._replace(label="all calls", values=self.weights(data, metric))
            return [*make.with_share(total), make.plain("calls")._replace(key=Aspect.OWN.of("calls"))]
        columns = make.with_share(total)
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
        if share is None or (share > 0.995 and not functions) or self.structure == STACKS:
            return ""
        rows = len(self.profile.rows)
        listed = f"{rows} of {functions} functions" if functions else f"{rows} rows listed"
        return f"{listed}, {amount(100 * share, 'percent')}% of the {metric.noun}"


class RunView(View):
    """One run, grouped."""

    def __init__(
        self, profile: Profile, group: str, patterns: Sequence[str], aliases: Mapping[Frame, Frame]
    ) -> None:
        """`aliases` rename frames to what other runs call them."""
        self.profile, self.group = profile, group
        self._patterns, self._aliases, self._grouper = patterns, aliases, grouper_of(profile)
        if profile.tree is not None:
            self.structure = STACKS
        else:
            self.structure = GROUPED if profile.edges is None or group in COARSE_GROUPS else EDGES

    @cached_property
    def metrics(self) -> list[Metric]:
        return metrics_of(replace(self.profile, rows=self.table))

    def _grouped(self, frames: Sequence[Frame]) -> list[Frame]:
        renamed = [self._aliases.get(frame, frame) for frame in frames] if self._aliases else frames
        return [self._grouper.group(frame, self.group) for frame in renamed]

    def _group_tree(self, tree: Tree) -> Tree:
        frames: Interned[Frame] = Interned()
        renumber = np.array([frames[frame] for frame in self._grouped(tree.frames)], np.int32)
        if len(frames) == len(tree.frames) and self.group not in COARSE_GROUPS:
            return tree if list(frames) == list(tree.frames) else replace(tree, frames=list(frames))
        values = {key: column for key, column in tree.values.items() if key != transforms.FOLDED}
        tree = regroup(tree.with_values(values), list(frames), renumber)
        return transforms.fold_repeats(tree) if self.group in COARSE_GROUPS else tree

    def grouping_tree(self) -> Tree:
        return flat.grouping_tree(self.table, self._grouper, self.metrics)

    def _stack_tree(self, folded: bool) -> Tree:
        assert self.profile.tree is not None
        if not folded:
            return self._group_tree(self.profile.tree)
        # A package has no name to tell plumbing by, so there the folding comes first.
        tree = self.profile.tree if self.group in COARSE_GROUPS else self.tree(folded=False)
        tree = transforms.fold(tree, plumbing_mask(tree.frames, self._patterns))
        return self._group_tree(tree) if self.group in COARSE_GROUPS else tree

    @cached_property
    def _rows_and_edges(self) -> tuple[Table, Edges | None]:
        rows, edges = self.profile.rows, self.profile.edges
        if traits_of(self.profile.format).rounds_averages:
            rows = flat.with_finer_averages(rows)
        frames = self._grouped(rows.frames)
        # Rows that a table prints alike stay apart, unless the grouping itself merges something.
        if self.group not in COARSE_GROUPS and len(set(frames)) == len(set(rows.frames)):
            return Table(frames, rows.values), edges
        if self.profile.tree is not None:
            return tabulate(self.tree(folded=False), credit_launchers=self.group not in COARSE_GROUPS), None
        table, group = flat.group_rows(rows, frames, self.group in COARSE_GROUPS)
        if edges is None or self.structure != EDGES:
            return table, None
        return table, Edges(group[edges.caller], group[edges.callee], edges.values)

    @property
    def table(self) -> Table:
        return self._rows_and_edges[0]

    @property
    def edges(self) -> Edges | None:
        return self._rows_and_edges[1]

    @cached_property
    def _totals(self) -> dict[Metric, float | None]:
        return {}

    def total(self, metric: Metric) -> float | None:
        if metric not in self._totals:
            self._totals[metric] = self._total(metric)
        return self._totals[metric]

    def _total(self, metric: Metric) -> float | None:
        tree, own = self.profile.tree, self.profile.rows.column(metric.self_key)
        if metric.unit == "bytes" and (own < 0).any():
            return None  # Frees cancel allocations, so a share of the sum would mean nothing.
        if tree is None or states_total(self.profile.meta, metric.self_key) or metric.name == "calls":
            return flat.flat_total(self.profile, metric)
        totals = tree.values.get(metric.total_key)
        return None if totals is None else float(np.nansum(totals[tree.parent < 0]))

    def covered(self, metric: Metric) -> float | None:
        if self.structure != STACKS and self.group in COARSE_GROUPS:
            return RunView(self.profile, "shape", (), {}).covered(metric)
        return super().covered(metric)

    def neighbours(self, path: Sequence[Frame], upward: bool, folded: bool) -> Table:
        if self.structure == STACKS:
            return (callers.tree_callers if upward else callers.tree_callees)(self.tree(folded), path)
        if self.edges is None:
            raise NotAvailableError(
                "Callers are measured between functions" if self.profile.edges else flat.NO_STACKS
            )
        return callers.edge_neighbours(self.table, self.edges, path[-1], upward)
