"""Collects what only some events say: inputs, collectives, launch configurations, sizes and numbers."""

import json
from collections.abc import Callable
from typing import Any

import numpy as np

from ....model.arrays import Ints, numbered
from ....model.details import Collective, Inputs, LaunchConfig, Links, Notes
from ....model.frames import Interned
from .batches import Batches, Spellings, ids_of, pick, whole_number
from .decoding import DetailedArgs

_TABLES = ("collectives", "copied", "forward", "backward", "step")
_APART = b"\1"  # JSON holds no such byte.


class DetailColumns:
    """Tables of a span's row and a number. `forward` and `backward` hold operators' sequence numbers."""

    def __init__(self) -> None:
        self._tables = {name: Batches(row="i", value="q") for name in _TABLES}
        self._inputs = Batches(row="i", dims="i", types="i", concrete="i")
        self._launches = Batches(row="i", config="i")
        self._configs = Spellings()
        self._spellings = Spellings()  # of types and values; the dims are numbered with the spans' shapes
        self._collectives: Interned[Collective] = Interned()

    def add_operators(self, args: list[DetailedArgs], row: Ints, dims: Ints) -> None:
        if (shaped := dims > 0).any():
            chosen, numbers = pick(args, shaped), self._spellings.numbers
            types, concrete = numbers([a.types for a in chosen]), numbers([a.concrete for a in chosen])
            self._inputs.add(row=row[shaped], dims=dims[shaped], types=types, concrete=concrete)
        sequence = ids_of([a.sequence for a in args])
        if (has_number := sequence >= 0).any():
            is_backward = ids_of([a.forward_thread for a in pick(args, has_number)]) != 0
            for table, chosen in (("forward", ~is_backward), ("backward", is_backward)):
                self._tables[table].add(row=row[has_number][chosen], value=sequence[has_number][chosen])
        if [a for a in args if a.collective or a.step_num != -1]:
            self._add_collectives(args, row)
            self._add("step", row, [whole_number(a.step_num) for a in args])

    def add_kernels(self, args: list[DetailedArgs], row: Ints) -> None:
        self._add("copied", row, [whole_number(a.copied) for a in args])
        self._add_collectives(args, row)
        configs = [_APART.join((a.grid, a.block, a.registers, a.shared_memory, a.occupancy)) for a in args]
        self._launches.add(row=row, config=self._configs.numbers(configs))

    def _add_collectives(self, args: list[DetailedArgs], row: Ints) -> None:
        known = self._collectives
        self._add(
            "collectives",
            row,
            [known[Collective(a.collective, str(a.group), a.seq)] if a.collective else -1 for a in args],
        )

    def _add(self, table: str, row: Ints, values: list[int]) -> None:
        value = ids_of(values)
        self._tables[table].add(row=row[value >= 0], value=value[value >= 0])

    def absorb(self, later: "DetailColumns", rows_before: int, dims: Callable[[Ints], Ints]) -> None:
        def moved(row: Ints) -> Ints:
            return row + rows_before

        spelling = self._spellings.renumbering(later._spellings)
        self._inputs.absorb(later._inputs, row=moved, dims=dims, types=spelling, concrete=spelling)
        self._launches.absorb(later._launches, row=moved, config=self._configs.renumbering(later._configs))
        collective = np.array([self._collectives[key] for key in later._collectives], np.int64).__getitem__
        for name, table in self._tables.items():
            table.absorb(later._tables[name], row=moved, value=collective if name == "collectives" else np.asarray)

    def links(self, table: str, event_of_row: Ints) -> Links:
        """Hand a table over, by event."""
        return Links.of(event_of_row[self._tables[table].pop("row")], self._tables[table].pop("value"))

    def inputs(self, event_of_row: Ints, shapes: Spellings) -> Notes[Inputs]:
        row, dims, types, concrete = map(self._inputs.pop, ("row", "dims", "types", "concrete"))
        shape_lists, lists = [_list(text) for text in shapes], [_list(text) for text in self._spellings]
        types, concrete, pair = numbered(types, concrete)
        pair, dims, note = numbered(pair, dims)
        slots = zip(dims.tolist(), types[pair].tolist(), concrete[pair].tolist(), strict=True)
        table = [Inputs(shape_lists[shape], lists[kind], lists[value]) for shape, kind, value in slots]
        links = Links.of(event_of_row[row], note)
        return Notes(links.event, links.value, table)

    def collectives(self, event_of_row: Ints) -> Notes[Collective]:
        links = self.links("collectives", event_of_row)
        return Notes(links.event, links.value, list(self._collectives))

    def launch_configs(self, event_of_row: Ints) -> Notes[LaunchConfig]:
        row, config = map(self._launches.pop, ("row", "config"))
        is_recorded = np.array([bool(text.strip(_APART)) for text in self._configs])[config]
        links = Links.of(event_of_row[row[is_recorded]], config[is_recorded])
        return Notes(links.event, links.value, [_launch_config(text) for text in self._configs])


def _launch_config(text: bytes) -> LaunchConfig:
    grid, block, registers, shared, occupancy = map(_decoded, (text or _APART * 4).split(_APART))
    return LaunchConfig(_sizes(grid), _sizes(block), _amount(registers), _amount(shared), _amount(occupancy))


def _sizes(value: Any) -> tuple[int, ...] | None:
    is_valid = isinstance(value, list) and 0 < len(value) <= 3 and all(type(size) is int for size in value)
    return tuple(value) if is_valid else None


def _amount(value: Any) -> float | None:
    return value if type(value) in (int, float) and 0 <= value < 1e18 else None


def _decoded(text: bytes) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def _list(text: bytes) -> list[Any]:
    return value if isinstance(value := _decoded(text), list) else []
