"""Turns values into JSON and arrays of numbers, and back, with their exact types.

None, booleans, numbers and strings stand for themselves. Anything else is a JSON list that starts with its kind.
An entry names a class only as a key of the table that the caller gives.
"""

from collections.abc import Iterable, Mapping, Sequence
from enum import Enum
from functools import partial
from itertools import chain, count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .records import field_names, name_of

NUMBER_KINDS = "biuf"  # of numpy's types. Others could hold pointers.
_PLAIN = frozenset({type(None), bool, int, float, str})
_COLLECTIONS: dict[str, type] = {kind.__name__: kind for kind in (list, tuple, set, frozenset)}


class Encoder:
    """Raises TypeError for a value that would not come back the same."""

    def __init__(self, table: Mapping[str, type]) -> None:
        self.arrays: list[NDArray[Any]] = []
        self._names = {kind: name for name, kind in table.items()}
        self._places: dict[int, int] = {}  # by `id`, since a tree and its events share their frames
        self._row_places: dict[int, int] = {}

    def encode(self, value: Any) -> Any:
        if type(value) in _PLAIN:
            return value
        if id(value) in self._places:
            return ["same", self._places[id(value)]]
        encoded = self._parts(value)
        self._places[id(value)] = len(self._places)
        return encoded

    def _all(self, values: Iterable[Any]) -> list[Any]:
        return [self.encode(value) for value in values]

    def _parts(self, value: Any) -> list[Any]:
        kind: type = type(value)
        if kind is np.ndarray and value.dtype.kind in NUMBER_KINDS:
            self.arrays.append(value)
            return ["array", len(self.arrays) - 1]
        if isinstance(value, np.generic) and value.dtype.kind in NUMBER_KINDS:
            return ["number", value.dtype.str, value.item()]
        if kind is list and self._are_rows(value):
            places = self._row_places
            new = list({id(row): row for row in value if id(row) not in places}.values())
            places.update(zip(map(id, new), count(len(places))))
            return ["rows", self._names[type(value[0])], new, list(map(places.__getitem__, map(id, value)))]
        if kind in _COLLECTIONS.values():
            return [kind.__name__, self._all(value)]
        if kind is dict:
            return ["dict", self._all(value), self._all(value.values())]
        if kind not in self._names:
            raise TypeError(f"a {name_of(kind)} cannot be stored")
        if isinstance(value, Enum):
            return ["enum", self._names[kind], value.name]
        return ["record", self._names[kind], self._all(getattr(value, name) for name in field_names(kind))]

    def _are_rows(self, values: list[Any]) -> bool:
        """NamedTuples of one class and of plain values, such as frames, of which there can be millions."""
        return (
            bool(values)
            and isinstance(values[0], tuple)
            and type(values[0]) in self._names
            and len(set(map(type, values))) == 1
            and _PLAIN.issuperset(map(type, chain.from_iterable(values)))
        )


class Decoder:
    def __init__(self, table: Mapping[str, Any], arrays: Sequence[NDArray[Any]]) -> None:
        self._table, self._arrays = table, arrays
        self._values: list[Any] = []
        self._rows: list[Any] = []

    def decode(self, encoded: Any) -> Any:
        if type(encoded) is not list:
            return encoded
        if encoded[0] == "same":
            return self._values[encoded[1]]
        self._values.append(self._built(encoded))
        return self._values[-1]

    def _all(self, encoded: list[Any]) -> list[Any]:
        return [self.decode(each) for each in encoded]

    def _built(self, encoded: list[Any]) -> Any:
        match encoded:
            case ["record", name, values]:
                kind = self._table[name]
                return kind(**dict(zip(field_names(kind), self._all(values), strict=True)))
            case ["array", place]:
                return self._arrays[place]
            case ["number", kind, value]:
                return number_type(kind).type(value)
            case ["rows", name, new, places]:
                self._rows += map(partial(tuple.__new__, self._table[name]), new)
                return list(map(self._rows.__getitem__, places))
            case ["dict", keys, values]:
                return dict(zip(self._all(keys), self._all(values), strict=True))
            case ["enum", name, member]:
                return self._table[name][member]
        kind, values = encoded
        return _COLLECTIONS[kind](self._all(values))


def number_type(name: str) -> "np.dtype[Any]":
    found = np.dtype(name)
    if found.kind not in NUMBER_KINDS:
        raise ValueError(f"{name} is no type of number")
    return found
