"""The time of each node that is not yet assigned to a callee, and the search for one that a call fits in."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from operator import attrgetter
from typing import NamedTuple

from ...frames.names import library_path
from .growing import Routes

_NEAREST_FOLDERS = 6


class Origin(NamedTuple):
    """How a node was reached."""

    share: float  # of the last function that is new on this path: the part of its total that lies here
    edge: int  # the last edge from a function that is not recursive


@dataclass(eq=False)
class Budget:
    """A node, and how much of its time is left for callees."""

    node: int
    left: float
    origin: Origin
    routes: Routes


class OpenBudgets:
    """Those of recursive functions, by the functions that they lead to and the file that entered them."""

    def __init__(self) -> None:
        self._by_place: dict[tuple[int, str], list[Budget]] = {}
        self._nearby = cache(_nearby)
        self.steps = 0  # a measure of the work done

    def add(self, budget: Budget, caller: int, file: str) -> None:
        for place in self._nearby(file):
            self._by_place.setdefault((caller, place), []).append(budget)

    def holding(self, time: float, caller: int, file: str) -> Iterator[Budget]:
        """Those with that much left: the nearest first, as code mostly calls code nearby, then the largest."""
        for place in self._nearby(file):
            if budgets := self._by_place.get((caller, place)):
                self.steps += len(budgets) + 32
                yield from sorted(
                    (budget for budget in budgets if budget.left >= time), key=attrgetter("left"), reverse=True
                )


def _nearby(file: str) -> list[str]:
    """The file, the folders around it from the inside out, and anywhere."""
    file = library_path(file)  # Two libraries are not near each other for being installed in one folder.
    folders = [file[: mark.end()] for mark in re.finditer(r"(?<=.)/", file)]
    return [file, *folders[: -_NEAREST_FOLDERS - 1 : -1], ""]
