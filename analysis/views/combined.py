"""Views of several runs: joined, and pooled into medians.

Each run answers by itself, and the answers are joined by frame or by path. So every median is one of
measured values, never a sum of other medians.
"""

from abc import abstractmethod
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ...model.arrays import Columns, Floats, Ints, appended, zeroed
from ...model.frames import Frame, Interned
from ...model.keys import FIGURES, SPREAD, Aspect, is_sum, statistic_of
from ...model.profile import Table
from ...model.statistics import OUTLIER_SCORE, Samples, median
from ...model.tree import Tree, merge_paths
from ..memo import remembered
from ..metrics import Metric
from ..trees.estimated.tree import ESTIMATED
from ..trees.transforms import FOLDED
from .columns import Column
from .ragged import Ragged
from .view import GROUPED, STACKS, View

_ROUNDING = 1.001


def _join(frames_by_part: Sequence[Sequence[Frame]]) -> tuple[list[Frame], Ints]:
    """All the frames, and where the parts' are among them, end to end. Repeats within a part pair up in order."""
    union: Interned[Frame | tuple[Frame, int]] = Interned()
    places: list[int] = []
    for frames in frames_by_part:
        if len(set(frames)) == len(frames):
            places += map(union.__getitem__, frames)
            continue
        seen: Counter[Frame] = Counter()
        for frame in frames:
            places.append(union[(frame, seen[frame]) if seen[frame] else frame])
            seen[frame] += 1
    return [key if isinstance(key, Frame) else key[0] for key in union], np.array(places, np.int32)


def _join_tables(tables: Sequence[Table]) -> tuple[list[Frame], Ragged]:
    frames, rows = _join([table.frames for table in tables])
    return frames, Ragged([table.values for table in tables], rows, list(map(len, tables)), len(frames))


class Combined(View):
    """Several views, with their rows joined by frame and their nodes by path."""

    def __init__(self, parts: Sequence[View]) -> None:
        self.parts = parts
        self.profile, self.group = parts[-1].profile, parts[-1].group
        structures = {part.structure for part in parts}
        self.structure = structures.pop() if len(structures) == 1 else GROUPED
        self.is_estimated = self.structure == STACKS and any(part.is_estimated for part in parts)

    @abstractmethod
    def _combine(self, by_part: Ragged) -> Columns: ...

    @cached_property
    def _rows(self) -> tuple[list[Frame], Ragged]:
        return _join_tables([part.table for part in self.parts])

    @cached_property
    def _table(self) -> Table:
        frames, by_part = self._rows
        return Table(frames, self._combine(by_part))

    @property
    def table(self) -> Table:
        return self._table

    def series(self, key: str, row: int) -> Floats:
        by_part = self._rows[1]
        is_zero = self._is_missing_zero and is_sum(key) and not np.isnan(by_part.of_item(key, row)).all()
        return by_part.of_item(key, row, 0.0 if is_zero else np.nan)

    def part_column(self, key: str, part: int) -> Floats:
        by_part = self._rows[1]
        column = by_part.of_part(key, part)
        if self._is_missing_zero and is_sum(key):
            column[(by_part.listed_by(part) == 0) & ~np.isnan(self.table.column(key))] = 0
        return column

    @property
    def _is_missing_zero(self) -> bool:
        return False

    def neighbours(self, path: Sequence[Frame], upward: bool, folded: bool) -> Table:
        frames, by_part = _join_tables([part.neighbours(path, upward, folded) for part in self.parts])
        return Table(frames, self._combine(by_part))

    def grouping_tree(self) -> Tree:
        return self._join_trees([part.grouping_tree() for part in self.parts])

    def _stack_tree(self, folded: bool) -> Tree:
        return self._join_trees([part.tree(folded) for part in self.parts])

    def _join_trees(self, trees: Sequence[Tree]) -> Tree:
        frames: Interned[Frame] = Interned()
        offsets = np.cumsum([0, *map(len, trees)])
        parent = [np.where(t.parent < 0, -1, t.parent + offset) for t, offset in zip(trees, offsets, strict=False)]
        frame = [np.array(list(map(frames.__getitem__, tree.frames)), np.int32)[tree.frame] for tree in trees]
        depth = np.concatenate([tree.depth for tree in trees])
        shape, node = merge_paths(list(frames), np.concatenate(parent), np.concatenate(frame), depth)
        by_part = Ragged([tree.values for tree in trees], node, list(map(len, trees)), len(shape))
        marks = {key: zeroed(by_part.extremes(key, np.fmax)) for key in (FOLDED, ESTIMATED) if key in by_part.keys}
        by_part.keys = [key for key in by_part.keys if key not in marks]
        return shape.with_values(self._combine_nodes(shape, by_part) | marks)

    def _combine_nodes(self, shape: Tree, by_part: Ragged) -> Columns:
        return self._combine(by_part)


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
        return self._are_unlike

    @cached_property
    def _are_unlike(self) -> bool:
        if len({part.profile.meta.get("label") for part in self.parts}) > 1:
            return True
        return any(self._has_row_over_the_whole(metric) for metric in self.metrics if metric.name != "calls")

    def _has_row_over_the_whole(self, metric: Metric) -> bool:
        whole = self.total(metric)
        if not whole or self.is_per_step:
            return False
        keys = [
            metric.inclusive_key(p.table.values) if p.structure == STACKS else metric.cost_key for p in self.parts
        ]
        costs = zeroed(np.concatenate([p.table.column(key) for p, key in zip(self.parts, keys, strict=True)]))
        if not (costs > whole).any():
            return False
        frames, by_part = self._rows
        distinct: Interned[Frame] = Interned()
        frame = np.array([distinct[each] for each in frames], np.int32)[by_part.row_items]
        listings = np.bincount(frame)
        suspects = np.bincount(frame[costs > whole], minlength=len(listings)) * 2 >= listings
        rare = np.flatnonzero(suspects & (listings < len(self.parts)))
        return any(np.median(costs[frame == each]) > whole * _ROUNDING for each in rare)

    @property
    def _is_missing_zero(self) -> bool:
        return self.is_per_step or self.parts[0].times_every_call or self.are_unlike

    def _combine_nodes(self, shape: Tree, by_part: Ragged) -> Columns:
        is_missing_zero, key = self._is_missing_zero, self.metrics[0].total_key
        if not is_missing_zero and key in by_part.keys:
            usual = np.empty(by_part.count)
            for items, matrix in by_part.blocks(key):
                usual[items] = median(matrix)
            is_missing_zero = bool((usual > appended(usual, np.inf)[shape.parent] * _ROUNDING).any())
        return _medians(by_part, is_missing_zero)

    def _combine(self, by_part: Ragged) -> Columns:
        return _medians(by_part, self._is_missing_zero)

    def table_columns(self, metric: Metric) -> list[Column]:
        make, cost = self.column_maker(self.table, metric), metric.cost_key
        spread = [make.plain(each.of(cost), each.value) for each in SPREAD if each.of(cost) in self.table.values]
        first = make.with_share(make.plain(cost, self.pooling))
        return [*first, *spread, make.plain("runs"), *make.remaining([cost, "runs"])]

    @remembered
    def total(self, metric: Metric) -> float | None:
        totals = np.array([part.total(metric) for part in self.parts], np.float64)
        return None if np.isnan(totals).all() else float(np.nanmedian(totals))

    def wall_time(self) -> float | None:
        return self._wall_time

    @cached_property
    def _wall_time(self) -> float | None:
        times = [time for part in self.parts if (time := part.wall_time()) is not None]
        return float(np.median(times)) if times else None

    def covered(self, metric: Metric) -> float | None:
        shares = [share for part in self.parts if (share := part.covered(metric)) is not None]
        return float(np.median(shares)) if shares else None


def _medians(by_part: Ragged, is_missing_zero: bool) -> Columns:
    """With the spread of each sum."""
    columns: Columns = defaultdict(lambda: np.empty(by_part.count))
    missing = by_part.part_count - by_part.listings
    for key in by_part.keys:
        for items, matrix in by_part.blocks(key):
            samples = Samples(matrix, missing[items] if is_missing_zero and is_sum(key) else None)
            usual = columns[key][items] = samples.quantile(0.5)
            if is_sum(key):
                least = columns[Aspect.MIN.of(key)][items] = samples.quantile(0)
                most = columns[Aspect.MAX.of(key)][items] = samples.quantile(1)
                columns[Aspect.P95.of(key)][items] = samples.quantile(0.95)
                reach = OUTLIER_SCORE * samples.deviation(usual)
                columns[Aspect.LOW.of(key)][items] = np.maximum(least, usual - reach)
                columns[Aspect.HIGH.of(key)][items] = np.minimum(most, usual + reach)
    return {**columns, "runs": by_part.listings.astype(np.float64)}


class Summed(Pooled):
    """Runs added up, as the parts of one job: a profile for each test, or a dump for each rank."""

    pooling = "sum"
    _are_unlike = _is_missing_zero = False

    def _combine_nodes(self, shape: Tree, by_part: Ragged) -> Columns:
        return self._combine(by_part)

    def _combine(self, by_part: Ragged) -> Columns:
        columns = {}
        for key in by_part.keys:
            if is_sum(key) or (key in FIGURES and FIGURES[key].adds_up):
                columns[key] = by_part.sums(key)
            elif extreme := {"min": np.fmin, "max": np.fmax}.get(statistic_of(key)):
                columns[key] = by_part.extremes(key, extreme)
        return columns | {"runs": by_part.listings.astype(np.float64)}

    @remembered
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
