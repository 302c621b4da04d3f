"""Views of several runs: joined, and pooled into medians.

Each run answers by itself, and the answers are joined by frame or by path. So every median is one of
measured values, never a sum of other medians.
"""

from abc import abstractmethod
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import TypeVar

import numpy as np

from ..parsers.model.arrays import Columns, Floats, Ints, sum_known, zeroed
from ..parsers.model.frames import Frame, Interned
from ..parsers.model.keys import FIGURES, SPREAD, Aspect, is_sum, statistic_of
from ..parsers.model.profile import Table
from ..parsers.model.tree import Tree, merge_paths
from .columns import Column
from .estimated.tree import ESTIMATED
from .metrics import Metric
from .statistics import OUTLIER_SCORE, deviation, median, quantile
from .transforms import FOLDED
from .view import GROUPED, STACKS, View

_ROUNDING = 1.001
Key = TypeVar("Key", bound=Hashable)


def _join(keys_by_part: Sequence[Sequence[Key]]) -> tuple[list[Key], list[Ints]]:
    """All the keys, and where each part's are among them. Repeats within a part pair up in order."""
    union: Interned[tuple[Key, int]] = Interned()
    places = []
    for keys in keys_by_part:
        seen: Counter[Key] = Counter()
        place = []
        for key in keys:
            place.append(union[key, seen[key]])
            seen[key] += 1
        places.append(np.array(place, np.int32))
    return [key for key, _ in union], places


class Combined(View):
    """Several views, with their rows joined by frame and their nodes by path."""

    def __init__(self, parts: Sequence[View]) -> None:
        self.parts = parts
        self.profile, self.group = parts[-1].profile, parts[-1].group
        structures = {part.structure for part in parts}
        self.structure = structures.pop() if len(structures) == 1 else GROUPED
        self.is_estimated = self.structure == STACKS and any(part.is_estimated for part in parts)

    @abstractmethod
    def _combine(self, by_part: dict[str, Floats], listed: Floats) -> Columns:
        """Each matrix has a row for each part. `listed` is 1 where the part has the item."""

    def _spread(self, columns: Sequence[Columns], places: Sequence[Ints], count: int) -> tuple[Columns, Floats]:
        listed = np.zeros((len(columns), count))
        by_part: Columns = {}
        for part, (values, place) in enumerate(zip(columns, places, strict=True)):
            listed[part, place] = 1
            for key, column in values.items():
                if key not in by_part:
                    by_part[key] = np.full(listed.shape, np.nan)
                by_part[key][part] = sum_known(place, column, count)
        return by_part, listed

    def _join_tables(self, tables: Sequence[Table]) -> tuple[Table, Columns]:
        frames, places = _join([table.frames for table in tables])
        by_part, listed = self._spread([table.values for table in tables], places, len(frames))
        return Table(frames, self._combine(by_part, listed)), by_part

    @cached_property
    def _table_and_series(self) -> tuple[Table, Columns]:
        return self._join_tables([part.table for part in self.parts])

    @property
    def table(self) -> Table:
        return self._table_and_series[0]

    def series(self, key: str) -> Floats:
        return self._table_and_series[1].get(key, np.full((len(self.parts), len(self.table)), np.nan))

    def neighbours(self, path: Sequence[Frame], upward: bool, folded: bool) -> Table:
        return self._join_tables([part.neighbours(path, upward, folded) for part in self.parts])[0]

    def grouping_tree(self) -> Tree:
        return self._join_trees([part.grouping_tree() for part in self.parts])

    def _stack_tree(self, folded: bool) -> Tree:
        return self._join_trees([part.tree(folded) for part in self.parts])

    def _join_trees(self, trees: Sequence[Tree]) -> Tree:
        frames: Interned[Frame] = Interned()
        offsets = np.cumsum([0, *map(len, trees)])
        parent = [np.where(t.parent < 0, -1, t.parent + offset) for t, offset in zip(trees, offsets, strict=False)]
        frame = [np.array([frames[f] for f in tree.frames], np.int32)[tree.frame] for tree in trees]
        depth = np.concatenate([tree.depth for tree in trees])
        shape, node = merge_paths(list(frames), np.concatenate(parent), np.concatenate(frame), depth)
        by_part, listed = self._spread([tree.values for tree in trees], np.split(node, offsets[1:-1]), len(shape))
        marks = {key: zeroed(by_part.pop(key)).max(axis=0) for key in (FOLDED, ESTIMATED) if key in by_part}
        return shape.with_values(self._combine_nodes(shape, by_part, listed) | marks)

    def _combine_nodes(self, shape: Tree, by_part: Columns, listed: Floats) -> Columns:
        return self._combine(by_part, listed)


class Pooled(Combined):
    """Medians over the runs that list a row: what a cut table leaves out is not zero.

    A missing row is zero in a trace, which holds every call. So it is wherever the medians would otherwise give
    a row more than the whole or a node more than its parent, which shows that the runs did different things.
    """

    def __init__(self, parts: Sequence[View]) -> None:
        super().__init__(parts)
        self.pooled = parts

    @cached_property
    def metrics(self) -> list[Metric]:
        return list({metric.name: metric for part in self.parts for metric in part.metrics}.values())

    @property
    def are_unlike(self) -> bool:
        return self._has_row_over_the_whole

    @cached_property
    def _has_row_over_the_whole(self) -> bool:
        metric, costs = self.metrics[0], defaultdict(list)
        whole = self.total(metric)
        if not whole or self.is_per_step:
            return False
        for part in self.parts:
            key = metric.inclusive_key(part.table.values) if part.structure == STACKS else metric.cost_key
            for frame, cost in zip(part.table.frames, zeroed(part.table.column(key)).tolist(), strict=True):
                costs[frame].append(cost)
        rare = (each for each in costs.values() if len(each) < len(self.parts) and max(each) > whole)
        return any(np.median(each) > whole * _ROUNDING for each in rare)

    def _combine_nodes(self, shape: Tree, by_part: Columns, listed: Floats) -> Columns:
        if (totals := by_part.get(self.metrics[0].total_key)) is not None:
            usual = median(totals)
            if (usual > np.append(usual, np.inf)[shape.parent] * _ROUNDING).any():
                _count_missing_as_zero(by_part, listed)
        return self._combine(by_part, listed)

    def _combine(self, by_part: Columns, listed: Floats) -> Columns:
        if self.is_per_step or self.parts[0].is_trace or self.are_unlike:
            _count_missing_as_zero(by_part, listed)
        columns = {}
        for key, matrix in by_part.items():
            ordered = np.sort(matrix, axis=0)
            usual = columns[key] = quantile(ordered, 0.5)
            if is_sum(key):
                least, most = quantile(ordered, 0), quantile(ordered, 1)
                reach = OUTLIER_SCORE * deviation(matrix, usual)
                columns |= {
                    Aspect.MIN.of(key): least,
                    Aspect.MAX.of(key): most,
                    Aspect.P95.of(key): quantile(ordered, 0.95),
                }
                columns[Aspect.LOW.of(key)] = np.maximum(least, usual - reach)
                columns[Aspect.HIGH.of(key)] = np.minimum(most, usual + reach)
        return columns | {"runs": listed.sum(axis=0)}

    def table_columns(self, metric: Metric) -> list[Column]:
        make, cost = self.column_maker(self.table, metric), metric.cost_key
        spread = [make.plain(each.of(cost), each.value) for each in SPREAD if each.of(cost) in self.table.values]
        first = make.with_share(make.plain(cost, self.pooling))
        return [*first, *spread, make.plain("runs"), *make.remaining([cost, "runs"])]

    def total(self, metric: Metric) -> float | None:
        totals = np.array([part.total(metric) for part in self.parts], np.float64)
        return None if np.isnan(totals).all() else float(np.nanmedian(totals))

    def wall_time(self) -> float | None:
        times = [time for part in self.parts if (time := part.wall_time()) is not None]
        return float(np.median(times)) if times else None

    def covered(self, metric: Metric) -> float | None:
        shares = [share for part in self.parts if (share := part.covered(metric)) is not None]
        return float(np.median(shares)) if shares else None


def _count_missing_as_zero(by_part: Columns, listed: Floats) -> None:
    for key, matrix in by_part.items():
        if is_sum(key):
            matrix[(listed == 0) & ~np.isnan(matrix).all(axis=0)] = 0


class Summed(Pooled):
    """Runs added up, as the parts of one job: a profile for each test, or a dump for each rank."""

    pooling = "sum"
    _has_row_over_the_whole = False

    def _combine_nodes(self, shape: Tree, by_part: Columns, listed: Floats) -> Columns:
        return self._combine(by_part, listed)

    def _combine(self, by_part: Columns, listed: Floats) -> Columns:
        columns = {}
        for key, matrix in by_part.items():
            if is_sum(key) or (key in FIGURES and FIGURES[key].adds_up):
                columns[key] = np.where(np.isnan(matrix).all(axis=0), np.nan, np.nansum(matrix, axis=0))
            elif extreme := {"min": np.fmin, "max": np.fmax}.get(statistic_of(key)):
                columns[key] = extreme.reduce(matrix)
        return columns | {"runs": listed.sum(axis=0)}

    def total(self, metric: Metric) -> float | None:
        totals = [total for part in self.parts if (total := part.total(metric)) is not None]
        return sum(totals) if totals else None

    def wall_time(self) -> float | None:
        return None


class TypicalStep(Pooled):
    """Medians over steps."""

    is_per_step = True

    def __init__(self, parts: Sequence[View], durations: Floats) -> None:
        """`durations` are those of all whole steps, of which `parts` may be a sample."""
        super().__init__(parts)
        self._durations = durations

    def wall_time(self) -> float | None:
        return None if super().wall_time() is None else float(np.median(self._durations))


def change_status(values: dict[str, float], key: str) -> str:
    """A word for a row of a comparison: new, gone, unlisted (by a cut table), noise, or nothing."""
    for side, word in (("before", "new"), ("after", "gone")):
        if values.get(Aspect.LISTED.of(side)) == 0:
            return word if Aspect.DELTA.of(key) in values else "unlisted"
    return "noise" if values.get(Aspect.NOISE.of(key)) else ""
