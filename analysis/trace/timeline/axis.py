"""The stretch of time on the screen, and its columns."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ....model.arrays import Ints

SHORTEST = 1000  # nanoseconds across the screen


@dataclass(frozen=True)
class Axis:
    """`length` nanoseconds from `start`, over some columns. Columns go on beyond both edges."""

    start: int
    length: int
    columns: int

    @property
    def end(self) -> int:
        return self.start + self.length

    def time(self, column: int) -> int:
        """Where a column begins."""
        return self.start + column * self.length // self.columns

    def middle(self, column: int) -> int:
        return (self.time(column) + self.time(column + 1)) // 2

    def column(self, time: int) -> int:
        """The column that holds an instant."""
        return ((time - self.start + 1) * self.columns - 1) // self.length

    @cached_property
    def edges(self) -> Ints:
        return np.array([self.time(column) for column in range(self.columns + 1)])

    def covered(self, start: int, end: int) -> range:
        """The columns whose middles lie in a stretch. If there are none, the one that it starts in."""
        left, right = (self.column(time) + (self.middle(self.column(time)) < time) for time in (start, end))
        return range(left, right) if right > left else range(self.column(start), self.column(start) + 1)

    def visible(self, start: int, end: int) -> range:
        """Those of the `covered` columns that are on the screen. A stretch that reaches into it has one."""
        if not self.shows(start, end):
            return range(0)
        columns = self.covered(start, end)
        left = min(max(columns.start, 0), self.columns - 1)
        return range(left, max(min(columns.stop, self.columns), left + 1))

    def shows(self, start: int, end: int) -> bool:
        """Whether any of a stretch is on the screen."""
        return start < self.end and (end > self.start or start >= self.start)

    def centre_of(self, start: int, end: int) -> int:
        """The middle of the part of a stretch that is on the screen."""
        return (min(max(start, self.start), self.end) + max(min(end, self.end), self.start)) // 2

    def moved(self, by: int) -> "Axis":
        return replace(self, start=self.start + by)

    def zoomed(self, factor: float, anchor: int) -> "Axis":
        """`factor` times as long. The instant `anchor` stays where it is on the screen."""
        length = max(round(self.length * factor), SHORTEST)
        return Axis(anchor - (anchor - self.start) * length // self.length, length, self.columns)

    def fitted(self, start: int, end: int, share: float) -> "Axis":
        """With a stretch in the middle, taking a share of the screen."""
        length = max(round((end - start) / share), SHORTEST)
        return Axis((start + end - length) // 2, length, self.columns)

    def holding(self, start: int, end: int) -> "Axis":
        """Moved as little as it takes to hold a stretch, or else as much of it as fits."""
        return replace(self, start=sorted((start, self.start, max(end, start + 1) - self.length))[1])

    def inside(self, start: int, end: int) -> "Axis":
        """Cut and moved, so that it shows nothing beyond a stretch."""
        length = max(min(self.length, end - start), SHORTEST)
        return Axis(max(min(self.start, end - length), start), length, self.columns)

    def ticks(self, zero: int, least_columns: int) -> range:
        """Round times from `zero`: multiples of 1, 2 or 5 times a power of ten, some columns apart."""
        least = max(least_columns * self.length / self.columns, 1)
        power = 10 ** (len(str(int(least))) - 1)
        step = next(power * digit for digit in (1, 2, 5, 10) if power * digit >= least)
        return range(-((zero - self.start) // step) * step, self.end - zero, step)
