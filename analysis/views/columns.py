"""The columns that a table or a tree shows, on the screen and in print."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ...model.arrays import Floats, Ints, without_noise
from ...model.keys import FIGURES, Aspect, aspect_of, is_total, label_of, self_key_of, short_label_of, with_aspect
from ...model.profile import Table
from ...model.tree import Tree
from ..metrics import Metric, amount, percent_of
from ..trees.estimated.tree import ESTIMATED


class Column(NamedTuple):
    """One number for each row or node, with what is needed to write it and to sort by it."""

    key: str
    label: str
    unit: str
    values: Floats
    signed: bool = False
    rank: Floats | None = None  # what sorting goes by, if not the values
    estimated: Floats | None = None  # above 0 where a value is shared out, and not measured

    @property
    def is_share(self) -> bool:
        return aspect_of(self.key) is Aspect.SHARE

    def text(self, index: int) -> str:
        return self.written(self.values.item(index), index)

    def written(self, value: float, rows: int | Ints) -> str:
        """A value of one row, or one that is made from several."""
        text = amount(value, self.unit, self.signed)
        return f"~{text}" if text and self.estimated is not None and (self.estimated[rows] > 0).any() else text

    def sort_key(self, descending: bool = True) -> Floats:
        """Larger comes first, and blank last."""
        values = without_noise(self.values if self.rank is None else self.rank)
        return np.where(np.isnan(values), -np.inf, values if descending else -values)

    def order(self, descending: bool = True) -> Ints:
        return np.argsort(-self.sort_key(descending), kind="stable")


class ColumnMaker(NamedTuple):
    """Makes the columns of one table or tree, for one metric."""

    data: Table | Tree
    metric: Metric
    unit: Callable[[str], str]
    whole: float | None  # what shares are of

    def plain(self, key: str, label: str | None = None) -> Column:
        values = self.data.values.get(key)
        if values is None:
            values = np.full(len(self.data), np.nan)
        estimated = self.data.values.get(ESTIMATED) if is_total(key) else None
        is_change = aspect_of(key) is Aspect.DELTA
        return Column(key, label or label_of(key), self.unit(key), values, is_change, estimated=estimated)

    def with_share(self, column: Column) -> list[Column]:
        metric = self.metric
        if not self.whole or column.key not in (metric.self_key, metric.total_key) or metric.unit == "percent":
            return [column]
        return [column, Column(Aspect.SHARE.of(column.key), "%", "percent", percent_of(column.values, self.whole))]

    def remaining(self, taken: Sequence[str]) -> list[Column]:
        """A rate, the metric's total and its parts, the calls, the metric's statistics, then the rest."""
        metric = self.metric
        keys = [key for key in with_aspect(self.data.values, None) if key not in taken]
        first = ["flops_per_second", metric.total_key, *self._part_keys(), "calls"]
        keys.sort(key=lambda key: ([*first, key].index(key), self_key_of(key) != metric.self_key))
        return [self.plain(key) for key in keys]

    def _part_keys(self) -> list[str]:
        parts = (key for key, figure in FIGURES.items() if figure.part_of == self.metric.total_key)
        return [key for key in parts if key in self.data.values]

    def parts(self) -> list[Column]:
        """What the metric's total divides into, such as a module's forward and backward time."""
        return [self.plain(key) for key in self._part_keys()]

    def change(self, key: str, rank: Floats) -> list[Column]:
        what = short_label_of(key)
        before, after = self.plain(Aspect.BEFORE.of(key), f"{what} was"), self.plain(key, f"{what} now")
        change = self.plain(Aspect.DELTA.of(key), f"{what} +/-")._replace(rank=rank)
        ratio = Column(Aspect.RATIO.of(key), "ratio", "ratio", _ratio(after.values, before.values))
        return [change, before, after, ratio]

    def further_changes(self) -> list[Column]:
        metric, values, was = self.metric, self.data.values, Aspect.BEFORE.of
        columns = []
        if "calls" in values and metric.name != "calls":
            before, after = self.plain(was("calls"), "calls was"), self.plain("calls", "calls now")
            each_before = _ratio(self.plain(was(metric.cost_key)).values, before.values)
            each_after = _ratio(self.plain(metric.cost_key).values, after.values)
            columns += [
                before,
                after,
                Column(was("per_call"), "/call was", metric.unit, each_before),
                Column("per_call", "/call now", metric.unit, each_after),
            ]
        if metric.total_key != metric.cost_key and metric.total_key in values:
            columns += [
                self.plain(was(metric.total_key), "total was"),
                self.plain(metric.total_key, "total now"),
                self.plain(Aspect.DELTA.of(metric.total_key), "total +/-"),
            ]
        return columns


def neighbour_columns(columns: list[Column], upward: bool) -> list[Column]:
    """Beside a caller stand the costs of the function that it calls, and not its own. The labels say so."""
    if not upward:
        return columns
    return [c._replace(label=f"its {c.label}") if c.label in ("total", "self") else c for c in columns]


def _ratio(top: Floats, bottom: Floats) -> Floats:
    return top / np.where(bottom != 0, bottom, np.nan)
