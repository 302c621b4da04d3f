"""A view answers every question that a screen or a command asks of some runs."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from ..parsers.model.arrays import Floats, zeroed
from ..parsers.model.frames import Frame, Interned
from ..parsers.model.profile import Edges, Profile, Table, tabulate
from ..parsers.model.tree import Tree, regroup
from . import callers, flat, transforms
from .errors import NotAvailableError
from .metrics import Metric, amount, metrics_of, unit_of
from .names import COARSE_GROUPS, Grouper
from .plumbing import plumbing_mask

# What the tree of a view is made from.
STACKS, EDGES, GROUPS = "stacks", "edges", "groups"
STRUCTURE_NOTES = {
    EDGES: "Measured edges, not stacks: a row covers every path to its caller",
    GROUPS: "Grouped by package and module, not a call tree: the report has no stacks",
}


def grouper_of(profile: Profile) -> Grouper:
    return Grouper(bool(profile.meta.get("running_lines")), profile.format == "importtime")


class View(ABC):
    """One run, several pooled, or two sides compared. `profile` is the one that describes them."""

    profile: Profile
    group: str
    structure: str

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
        structure = GROUPS if additive and self.structure == EDGES else self.structure
        key = structure, folded and structure == STACKS
        if key not in self._trees:
            if structure == STACKS:
                self._trees[key] = self._stack_tree(folded)
            elif structure == EDGES and self.edges is not None and len(self.table):
                self._trees[key] = flat.edge_walk(self.table, self.edges)
            else:
                self._trees[key] = self.grouping_tree()
        return self._trees[key]

    def unit(self, key: str) -> str:
        return unit_of(key, self.profile)

    def weights(self, values: Table | Tree, metric: Metric, own: bool = False) -> Floats:
        """How much each row or node matters: what orders, opens and ranks them."""
        key = metric.cost_key if own or metric.total_key not in values.values else metric.total_key
        column = values.values.get(key, np.zeros(len(values)))
        if isinstance(values, Tree) and key == "calls" and not own and self.structure != EDGES:
            return values.subtree_sums(column)
        return zeroed(column)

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
    def __init__(
        self, profile: Profile, group: str, patterns: Sequence[str], aliases: Mapping[Frame, Frame]
    ) -> None:
        """`aliases` rename frames to what other runs call them."""
        self.profile, self.group = profile, group
        self.structure = STACKS if profile.tree is not None else GROUPS if profile.edges is None else EDGES
        self._patterns, self._aliases, self._grouper = patterns, aliases, grouper_of(profile)
        if group in COARSE_GROUPS and self.structure == EDGES:
            self.structure = GROUPS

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
        if self.profile.format == "pstats-text":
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
        if tree is None or f"{metric.self_key}_total" in self.profile.meta or metric.name == "calls":
            return flat.flat_total(self.profile, metric)
        totals = tree.values.get(metric.total_key)
        return None if totals is None else float(np.nansum(totals[tree.parent < 0]))

    def as_profile(self) -> Profile:
        tree = self.tree(folded=False) if self.structure == STACKS else None
        return replace(self.profile, rows=self.table, tree=tree, edges=self.edges, by_shape=None)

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
