"""Columns that are filled from batches of decoded events."""

import struct
from array import array
from collections.abc import Callable
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....model.arrays import Ints, Mask
from ....model.frames import Interned


class Batches:
    """Columns that grow a batch at a time."""

    def __init__(self, **types: str) -> None:
        self._columns: dict[str, array[Any]] = {name: array(code) for name, code in types.items()}

    def add(self, **columns: NDArray[Any]) -> None:
        for name, column in columns.items():
            self._columns[name].frombytes(column.astype(self._columns[name].typecode, copy=False).tobytes())

    def absorb(self, other: "Batches", **changes: Callable[[NDArray[Any]], NDArray[Any]]) -> None:
        """Append another's columns, each through its function in `changes` if it has one."""
        for name in self._columns:
            column = other.pop(name)
            self.add(**{name: changes[name](column) if name in changes else column})

    def __len__(self) -> int:
        return len(next(iter(self._columns.values())))

    def peek(self, name: str) -> NDArray[Any]:
        """The columns cannot grow while this is in use."""
        column = self._columns[name]
        return np.frombuffer(column, column.typecode) if column else np.zeros(0, column.typecode)

    def pop(self, name: str) -> NDArray[Any]:
        """Hand a column over, so that its memory is freed when the caller is done with it."""
        column = self.peek(name)
        del self._columns[name]
        return column


def column_of(values: list[Any], code: str) -> NDArray[Any]:
    """struct converts a list twice as fast as numpy does."""
    return np.frombuffer(bytearray(struct.pack(f"{len(values)}{code}", *values)), code)


def ids_of(values: list[int]) -> Ints:
    try:
        return column_of(values, "q")
    except struct.error:
        return column_of([value % (1 << 63) for value in values], "q")


class Spellings(Interned[bytes]):
    """Numbers pieces of JSON without decoding them. 0 is for an absent one."""

    def __init__(self) -> None:
        super().__init__({b"": 0})

    def numbers(self, pieces: list[Any]) -> Ints:
        """Joining and splitting makes bytes of them twice as fast as converting each. JSON holds no NUL."""
        joined = b"\0".join(pieces)
        if len(joined) < len(pieces):
            return np.zeros(len(pieces), np.int32)
        return column_of(list(map(self.__getitem__, joined.split(b"\0"))), "i")

    def renumbering(self, other: "Spellings") -> Callable[[Ints], Ints]:
        return np.array([self[key] for key in other], np.int32).__getitem__


def whole_number(value: int | str) -> int:
    """JAX and ROCm quote their numbers. -1 if it is none."""
    if isinstance(value, int):
        return value
    return int(value) if value.isdecimal() and len(value) < 19 else -1


def pick(items: list[Any], is_wanted: Mask) -> list[Any]:
    return list(compress(items, is_wanted.tobytes()))
