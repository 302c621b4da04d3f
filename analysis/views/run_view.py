"""The view of one run."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ...model.frames import Frame, Interned
from ...model.meta import states_total
from ...model.profile import Edges, Profile, Table, tabulate
from ...model.tree import Tree, regroup
from ...model.window import Window
from ..errors import NotAvailableError
from ..frames.names import COARSE_GROUPS, grouper_of
from ..frames.plumbing import plumbing_mask
from ..memo import remembered
from ..metrics import DEVICE_TIME, Metric, metrics_of
from ..trees import callers, flat, transforms
from ..trees.estimated.tree import can_be_estimated, estimated_tree
from ..trees.printed_callers import has_printed_stacks, printed_callers
from .groups import KIND_GROUPS, frame_grouping, rows_of_kind, with_unlaunched, without_bare_launchers
from .view import GROUPED, STACKS, WAITING, View

if TYPE_CHECKING:
    from ..trace.trace import Trace


class RunView(View):
    """One run, grouped."""

    def __init__(
        self,
        profile: Profile,
        group: str,
        patterns: Sequence[str],
        aliases: Mapping[Frame, Frame],
        trace: "Trace | None" = None,
        window: Window | None = None,
    ) -> None:
        """`aliases` rename frames to what other runs call them."""
        self.profile, self.group, self.trace, self.window = profile, group, trace, window
        self._patterns, self.aliases, self._grouper = patterns, aliases, grouper_of(profile)
        self.is_estimated = can_be_estimated(profile)
        self.structure = STACKS if profile.tree is not None or self.is_estimated else GROUPED

    @cached_property
    def metrics(self) -> list[Metric]:
        return [m for m in metrics_of(replace(self.profile, rows=self.table)) if m.self_key != WAITING]

    def _grouped(self, frames: Sequence[Frame]) -> list[Frame]:
        return self._grouper.group_all(frames, frame_grouping(self.group), self.aliases)

    def _group_tree(self, tree: Tree) -> Tree:
        frames: Interned[Frame] = Interned()
        renumber = np.array([frames[frame] for frame in self._grouped(tree.frames)], np.int32)
        if len(frames) == len(tree.frames) and self.group not in COARSE_GROUPS:
            return tree if list(frames) == list(tree.frames) else replace(tree, frames=list(frames))
        values = {key: column for key, column in tree.values.items() if key != transforms.FOLDED}
        tree = regroup(tree.with_values(values), list(frames), renumber)
        return transforms.fold_repeats(tree) if self.group in COARSE_GROUPS else tree

    def grouping_tree(self) -> Tree:
        if self.group == "family":
            return self._family_tree
        return flat.grouping_tree(self.table, self._grouper, self.metrics)

    @cached_property
    def _family_tree(self) -> Tree:
        from ..trees.families import family_tree

        if self.profile.tree is None:
            return family_tree(rows_of_kind(self._rows_and_edges[0], "kernel"))
        return family_tree(self._group_tree(self.profile.tree))

    def _stack_tree(self, folded: bool) -> Tree:
        if self.group == "family":
            return self._family_tree
        stacks = estimated_tree(self.profile) if self.profile.tree is None else self.profile.tree
        if not folded:
            return self._group_tree(stacks)
        # A package has no name to tell plumbing by, so there the folding comes first.
        tree = stacks if self.group in COARSE_GROUPS else self.tree(folded=False)
        tree = transforms.fold(tree, plumbing_mask(tree.frames, self._patterns))
        return self._group_tree(tree) if self.group in COARSE_GROUPS else tree

    @cached_property
    def _rows_and_edges(self) -> tuple[Table, Edges | None]:
        rows, edges = self.profile.rows, self.profile.edges
        if self.profile.traits.rounds_averages:
            rows = flat.with_finer_averages(rows)
        frames = self._grouped(rows.frames)
        # Rows that a table prints alike stay apart, unless the grouping itself merges something.
        if self.group not in COARSE_GROUPS and len(set(frames)) == len(set(rows.frames)):
            return Table(frames, rows.values), edges
        if self.has_true_stacks:
            return tabulate(self.tree(folded=False), credit_launchers=self.group not in COARSE_GROUPS), None
        table, group = flat.group_rows(rows, frames, self.group in COARSE_GROUPS)
        if edges is None or self.group in COARSE_GROUPS:
            return table, None
        return table, Edges(group[edges.caller], group[edges.callee], edges.values)

    @cached_property
    def _table(self) -> Table:
        if self.group == "family":
            tree = self._family_tree
            families = np.flatnonzero(tree.parent < 0)
            values = {"self_device": tree.values["total_device"], "calls": tree.subtree_sums(tree.values["calls"])}
            return Table([tree.frames[each] for each in tree.frame.tolist()], values).take(families)
        rows = self._rows_and_edges[0]
        if self.profile.tree is not None:
            rows = without_bare_launchers(rows)
        if self.group != "operator":
            return rows_of_kind(rows, self.group) if self.group in KIND_GROUPS else rows
        return with_unlaunched(
            rows_of_kind(rows, "operator"), rows_of_kind(rows, "kernel"), self.total(DEVICE_TIME)
        )

    @property
    def table(self) -> Table:
        return self._table

    def wall_time(self) -> float | None:
        """Beside samples, a duration only says how long the sampler ran."""
        return self.profile.meta.get("duration") if self.times_every_call else None

    @property
    def edges(self) -> Edges | None:
        return self._rows_and_edges[1]

    @remembered
    def total(self, metric: Metric) -> float | None:
        tree, own = self.profile.tree, self.profile.rows.column(metric.self_key)
        if metric.unit == "bytes" and (own < 0).any():
            return None  # Frees cancel allocations, so a share of the sum would mean nothing.
        if tree is None or states_total(self.profile.meta, metric.self_key) or metric.name == "calls":
            return flat.flat_total(self.profile, metric)
        totals = tree.values.get(metric.total_key)
        return None if totals is None else float(np.nansum(totals[tree.parent < 0]))

    @remembered
    def covered(self, metric: Metric) -> float | None:
        if not self.has_true_stacks and self.group in COARSE_GROUPS:
            return RunView(self.profile, "shape", (), {}).covered(metric)
        return super().covered(metric)

    def neighbours(self, path: Sequence[Frame], upward: bool, folded: bool) -> Table:
        if self.structure == STACKS and self.edges is None:
            return (callers.tree_callers if upward else callers.tree_callees)(self.tree(folded), path)
        if self.edges is None and has_printed_stacks(self.profile.rows):
            return printed_callers(self.profile.rows, path) if upward else Table([], {})
        if self.edges is None:
            raise NotAvailableError(
                "Callers are measured between functions" if self.profile.edges else flat.NO_STACKS
            )
        return callers.edge_neighbours(self.table, self.edges, path[-1], upward)
