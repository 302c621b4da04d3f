"""The time that calls of recursive functions have yet to fill, and the choice of a place for a single call."""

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
    """What a node takes over from the path that leads to it."""

    share: float  # the part of its total that the last new function has on this path
    edge: int  # the last edge from a function that is not recursive


@dataclass(eq=False)
class Room:
    """A node of a recursive function, with the time that no callee has taken yet."""

    node: int
    left: float
    origin: Origin
    routes: Routes


class Rooms:
    """Open rooms, by the functions that they lead to and the file that they were entered from."""

    def __init__(self) -> None:
        self._near: dict[tuple[int, str], list[Room]] = {}
        self._places = cache(_places)
        self.looks = 0

    def add(self, room: Room, caller: int, file: str) -> None:
        for place in self._places(file):
            self._near.setdefault((caller, place), []).append(room)

    def holding(self, time: float, caller: int, file: str) -> Iterator[Room]:
        """Those with that much left: the nearest first, as code mostly calls code nearby, then the largest."""
        for place in self._places(file):
            if rooms := self._near.get((caller, place)):
                self.looks += len(rooms) + 32
                yield from sorted(
                    (room for room in rooms if room.left >= time), key=attrgetter("left"), reverse=True
                )


def _places(file: str) -> list[str]:
    """The file, the folders around it from the inside out, and anywhere."""
    file = library_path(file)  # Two libraries are not near each other for being installed in one folder.
    folders = [file[: mark.end()] for mark in re.finditer(r"(?<=.)/", file)]
    return [file, *folders[: -_NEAREST_FOLDERS - 1 : -1], ""]
