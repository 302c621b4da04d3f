"""Collects what only some events say: inputs, collectives, sizes of copies, sequence numbers and step numbers."""

import json
from collections.abc import Callable
from typing import Any

import numpy as np

from ...model.arrays import Ints
from ...model.details import Collective, Inputs, Links, Notes
from ...model.events import Role
from ...model.frames import Interned
from .batches import Batches, ids_of, pick
from .decoding import ABSENT, DetailedArgs

_TABLES = ("inputs", "collectives", "copied", "forward", "backward", "step")


class DetailColumns:
    """Tables of a span's row and a number. `forward` and `backward` hold operators' sequence numbers."""

    def __init__(self) -> None:
        self._tables = {name: Batches(row="i", value="q") for name in _TABLES}
        self._inputs: Interned[tuple[bytes, bytes, bytes]] = Interned()
        self._collectives: Interned[Collective] = Interned()

    def add(self, args: list[DetailedArgs], role: Ints, first_row: int) -> None:
        def note(table: str, pairs: list[tuple[int, int]]) -> None:
            if pairs:
                rows, values = zip(*pairs, strict=True)
                self._tables[table].add(row=np.array(rows) + first_row, value=ids_of(list(values)))

        def having(wanted: Any) -> list[tuple[int, DetailedArgs]]:
            rows = np.flatnonzero(wanted)
            return list(zip(rows.tolist(), pick(args, rows), strict=True))

        operators, on_device = (
            having((role == Role.OPERATOR) | (role == Role.ANNOTATION)),
            having(role >= Role.KERNEL),
        )
        inputs, collectives = self._inputs, self._collectives
        note(
            "inputs",
            [
                (row, inputs[bytes(a.shapes or a.old_shapes), bytes(a.types), bytes(a.concrete)])
                for row, a in operators
                if a.shapes is not ABSENT or a.old_shapes is not ABSENT
            ],
        )
        note(
            "collectives",
            [
                (row, collectives[Collective(a.collective, str(a.group), a.seq)])
                for row, a in operators + on_device
                if a.collective
            ],
        )
        note("copied", [(row, a.copied) for row, a in on_device if a.copied >= 0])
        numbered = [(row, a) for row, a in operators if a.sequence >= 0]
        note("forward", [(row, a.sequence) for row, a in numbered if not a.forward_thread])
        note("backward", [(row, a.sequence) for row, a in numbered if a.forward_thread])
        steps = [(row, str(a.step_num)) for row, a in operators if a.step_num is not None]
        note("step", [(row, int(text)) for row, text in steps if text.isdecimal() and len(text) < 19])

    def absorb(self, later: "DetailColumns", rows_before: int) -> None:
        renumbered: dict[str, Callable[[Ints], Ints]] = {
            "inputs": np.array([self._inputs[key] for key in later._inputs], np.int64).__getitem__,
            "collectives": np.array([self._collectives[key] for key in later._collectives], np.int64).__getitem__,
        }
        for name, table in self._tables.items():
            table.absorb(
                later._tables[name], row=lambda row: row + rows_before, value=renumbered.get(name, np.asarray)
            )

    def links(self, table: str, event_of_row: Ints) -> Links:
        """Hand a table over, by event."""
        return Links.of(event_of_row[self._tables[table].pop("row")], self._tables[table].pop("value"))

    def inputs(self, event_of_row: Ints) -> Notes[Inputs]:
        links = self.links("inputs", event_of_row)
        lists = {text: _list(text) for text in {text for texts in self._inputs for text in texts}}
        table = [Inputs(*(lists[text] for text in texts)) for texts in self._inputs]
        return Notes(links.event, links.value.astype(np.int32), table)

    def collectives(self, event_of_row: Ints) -> Notes[Collective]:
        links = self.links("collectives", event_of_row)
        return Notes(links.event, links.value, list(self._collectives))


def _list(text: bytes) -> list[Any]:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return []
    return value if isinstance(value, list) else []
