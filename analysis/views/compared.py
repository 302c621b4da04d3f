"""The view of two sides, before against after."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from ...model.arrays import Columns, Floats, zeroed
from ...model.keys import Aspect, aspect_of, is_sum
from ...model.profile import Table
from ...model.tree import Tree
from ..errors import NotAvailableError
from ..metrics import Metric, quantity
from .columns import Column
from .combined import Combined
from .ragged import Ragged
from .view import WAITING, View

_NOISE_WEIGHT = 1e-6


class Compared(Combined):
    """Two sides. Plain columns are the values after, and the aspects BEFORE and DELTA go with them."""

    def __init__(self, before: View, after: View) -> None:
        super().__init__([before, after])
        self.before, self.after, self.base = before, after, before
        self.is_per_step = before.is_per_step and after.is_per_step
        ours, theirs = before.metrics[0], after.metrics[0]
        if ours.name == theirs.name and ours.unit != theirs.unit:
            raise NotAvailableError(
                f"One side is in {ours.unit} and the other in {theirs.unit}: they cannot be compared"
            )
        if not any(metric.name != "calls" for metric in self.metrics) and "calls" not in (ours.name, theirs.name):
            raise NotAvailableError(
                f"One side has {ours.cost_key} and the other {theirs.cost_key}: they cannot be compared"
            )
        if not self.metrics:
            raise NotAvailableError("The two sides measure nothing in common, so they cannot be compared")

    @cached_property
    def metrics(self) -> list[Metric]:
        shared = []
        for metric in self.after.metrics:
            keys = [
                key
                for key in (metric.cost_key, metric.total_key)
                if all(key in p.table.values for p in self.parts)
            ]
            if keys and self.before.unit(keys[0]) == metric.unit:
                shared.append(metric._replace(cost_key=keys[0]))
        return shared

    @cached_property
    def _unlisted(self) -> list[float]:
        """For each side, the share of its total that no row holds."""
        shares = [part.covered(part.metrics[0]) if not part.has_true_stacks else 1.0 for part in self.parts]
        return [0.0 if share is None or share > 0.995 else 1 - share for share in shares]

    def _combine(self, sides: Ragged) -> Columns:
        listed = np.array([sides.listed_by(side) for side in (0, 1)])
        by_part = {key: np.array([sides.of_part(key, side) for side in (0, 1)]) for key in sides.keys}
        columns = {Aspect.LISTED.of("before"): listed[0], Aspect.LISTED.of("after"): listed[1]}
        # What a whole report does not list cost nothing. What a cut one does not list is unknown.
        is_zero = (listed == 0) & (np.array(self._unlisted) == 0)[:, None]
        for key, matrix in by_part.items():
            if aspect_of(key) or key == "runs" or self.before.unit(key) != self.after.unit(key):
                continue
            before, after = np.where(is_zero, 0.0, matrix) if is_sum(key) else matrix
            if is_sum(key) and self.has_true_stacks:  # A frame that was never on top has no self time.
                given = ~np.isnan(matrix).all(axis=0)
                before, after = np.where(given, zeroed(matrix), np.nan)
            columns |= {key: matrix[1], Aspect.BEFORE.of(key): matrix[0], Aspect.DELTA.of(key): after - before}
            if Aspect.LOW.of(key) in by_part:
                other = matrix[::-1]
                within = (by_part[Aspect.LOW.of(key)] <= other) & (other <= by_part[Aspect.HIGH.of(key)])
                columns[Aspect.NOISE.of(key)] = 1.0 * (within.any(axis=0) & (after != before))
        return columns

    def weights(self, values: Table | Tree, metric: Metric, own: bool = False) -> Floats:
        key = metric.cost_key if own else metric.inclusive_key(values.values)
        if key not in values.values:
            return np.zeros(len(values))
        change = np.abs(values.values[Aspect.DELTA.of(key)])
        if self.before.is_per_step or self.after.is_per_step:
            change = self._beyond_chance(values, key, change)
        # A row on one side only changed by at least what the other side's unlisted time cannot explain.
        unlisted = max(
            share * (part.total(metric) or 0) for share, part in zip(self._unlisted, self.parts, strict=True)
        )
        floor = np.fmax(values.values[key], values.values[Aspect.BEFORE.of(key)]) - unlisted
        return np.where(np.isnan(change), np.maximum(zeroed(floor), 0), change)

    def _beyond_chance(self, values: Table | Tree, key: str, change: Floats) -> Floats:
        """Waiting only echoes a change elsewhere, and noise is none: such rows come after the real ones."""
        waiting = values.values.get(Aspect.DELTA.of(WAITING)) if key == "self" else None
        if waiting is not None:
            change = np.minimum(change, np.abs(values.values[Aspect.DELTA.of(key)] - zeroed(waiting)))
        noise = values.values.get(Aspect.NOISE.of(key))
        return change if noise is None else np.where(noise > 0, change * _NOISE_WEIGHT, change)

    def total(self, metric: Metric) -> float | None:
        return self.after.total(metric)

    def covered(self, metric: Metric) -> float | None:
        return self.after.covered(metric)

    def extents(self, metric: Metric) -> tuple[float | None, float | None]:
        if all(side.is_per_step or side.window for side in self.parts):
            return self.before.extent(metric), self.after.extent(metric)
        return self.before.total(metric), self.after.total(metric)

    def work(self, values: Table | Tree, metric: Metric) -> Floats:
        return self.weights(values, metric, own=True)

    def costs(self, values: Table | Tree, metric: Metric) -> Floats:
        return self.after.weights(values, metric)

    def relevance(self, metric: Metric) -> Floats:
        return self.weights(self.table, metric, own=True)

    def scale(self, metric: Metric) -> float | None:
        return None

    def table_columns(self, metric: Metric) -> list[Column]:
        make = self.column_maker(self.table, metric)
        return make.change(metric.cost_key, self.relevance(metric)) + make.further_changes()

    def tree_columns(self, data: Tree | Table, metric: Metric) -> list[Column]:
        return self.column_maker(data, metric).change(
            metric.inclusive_key(data.values), self.weights(data, metric)
        )

    def brief_keys(self, metric: Metric) -> list[str]:
        return [Aspect.DELTA.of(metric.cost_key), metric.cost_key]

    def value_text(self, values: Mapping[str, float], key: str, metric: Metric) -> str:
        sides = values.get(Aspect.BEFORE.of(key)), values.get(key)
        return " → ".join(quantity(value, self.written_unit(key)) or "none" for value in sides)
