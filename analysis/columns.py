"""The columns that a table or a tree shows, on the screen and in print."""

from typing import NamedTuple

import numpy as np

from ..parsers.model.arrays import Floats, Ints
from ..parsers.model.profile import Table
from ..parsers.model.tree import Tree
from .combined import Compared, Pooled
from .metrics import Metric, amount, self_key_of
from .view import EDGES, GROUPS, View

_LABELS = {"primitive_calls": "primitive", "function_percent": "% of fn", "flops": "FLOPs", "node_id": "node"}
_SHORT_WORDS = {"device": "dev", "memory": "mem", "stdv": "std %"}


class Column(NamedTuple):
    key: str
    label: str
    unit: str
    values: Floats
    signed: bool = False
    rank: Floats | None = None  # what sorting goes by, if not the values

    def text(self, index: int) -> str:
        return amount(self.values.item(index), self.unit, self.signed)

    def sort_key(self, descending: bool = True) -> Floats:
        """Larger comes first, and blank last."""
        values = self.values if self.rank is None else self.rank
        return np.where(np.isnan(values), -np.inf, values if descending else -values)

    def order(self, descending: bool = True) -> Ints:
        return np.argsort(-self.sort_key(descending), kind="stable")


def label_of(key: str) -> str:
    return _LABELS.get(key) or " ".join(_SHORT_WORDS.get(word, word) for word in key.split("_"))


def _plain(view: View, data: Table | Tree, key: str, label: str | None = None) -> Column:
    values = data.values.get(key)
    values = np.full(len(data), np.nan) if values is None else values
    return Column(key, label or label_of(key), view.unit(key), values, key.startswith("delta:"))


def _share(view: View, column: Column, metric: Metric) -> list[Column]:
    whole = view.total(metric)
    is_sum = column.key in (metric.self_key, metric.total_key)
    if not whole or not is_sum or metric.unit == "percent":
        return []
    return [Column(f"share:{column.key}", "%", "percent", 100 * column.values / whole)]


def _ratio(top: Floats, bottom: Floats) -> Floats:
    return top / np.where(bottom != 0, bottom, np.nan)


def _change(view: View, data: Table | Tree, metric: Metric, key: str, own: bool) -> list[Column]:
    before, after = _plain(view, data, f"before:{key}", "before"), _plain(view, data, key, "after")
    change = _plain(view, data, f"delta:{key}", "change")._replace(rank=view.weights(data, metric, own))
    return [change, before, after, Column(f"ratio:{key}", "ratio", "ratio", _ratio(after.values, before.values))]


def table_columns(view: View, metric: Metric) -> list[Column]:
    """Every column of the flat table, those of the metric first. The first is the default order."""
    table, cost = view.table, metric.cost_key
    if isinstance(view, Compared):
        return _change(view, table, metric, cost, own=True) + _more_changes(view, metric)
    columns = [_plain(view, table, cost, "median" if isinstance(view, Pooled) else None)]
    columns += _share(view, columns[0], metric)
    if isinstance(view, Pooled):
        columns += [
            _plain(view, table, f"{n}:{cost}", n) for n in ("min", "max", "p95") if f"{n}:{cost}" in table.values
        ]
        columns.append(_plain(view, table, "runs"))
    rest = [key for key in table.values if ":" not in key and key not in (cost, "runs")]
    rest.sort(key=lambda key: (key != metric.total_key, key != "calls", self_key_of(key) != metric.self_key))
    for key in rest:
        columns.append(_plain(view, table, key))
        if key == metric.total_key and not isinstance(view, Pooled):
            columns += _share(view, columns[-1], metric)
    return columns


def _more_changes(view: Compared, metric: Metric) -> list[Column]:
    table, columns = view.table, []
    if "calls" in table.values and metric.name != "calls":
        calls = [_plain(view, table, "before:calls", "calls was"), _plain(view, table, "calls", "calls now")]
        columns += calls
        for side, count, label in zip(("before:", ""), calls, ("/call was", "/call now"), strict=True):
            each = _ratio(table.column(side + metric.cost_key), count.values)
            columns.append(Column(f"{side}per_call", label, metric.unit, each))
    if metric.total_key != metric.cost_key and metric.total_key in table.values:
        sides = (("before:", "total was"), ("", "total now"), ("delta:", "total +/-"))
        columns += [_plain(view, table, side + metric.total_key, label) for side, label in sides]
    return columns


def tree_columns(view: View, data: Tree | Table, metric: Metric) -> list[Column]:
    """The columns beside a tree, or beside callers. The first is the default order."""
    key = metric.total_key if metric.total_key in data.values else metric.cost_key
    if isinstance(view, Compared):
        return _change(view, data, metric, key, own=False)
    total = _plain(view, data, key, "sum" if view.structure == GROUPS else key.partition("_")[0])
    if isinstance(data, Tree) and key == "calls" and view.structure != EDGES:
        total = total._replace(label="all calls", values=view.weights(data, metric))
        return [total, *_share(view, total, metric), _plain(view, data, "calls")._replace(key="own:calls")]
    columns = [total, *_share(view, total, metric)]
    if metric.self_key in data.values and metric.self_key != key and view.structure != GROUPS:
        columns.append(_plain(view, data, metric.self_key, "self"))
    if "calls" in data.values and key != "calls":
        columns.append(_plain(view, data, "calls"))
    return columns
