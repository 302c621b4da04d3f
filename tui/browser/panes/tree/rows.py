"""How the rows of an outline are drawn."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .....analysis.trees.outline import Outline, Standing
from .....analysis.trees.transforms import FOLDED
from .....analysis.views.columns import Column
from .....analysis.views.imports import Namer, module_name
from .....model.arrays import Ints
from .....model.frames import Frame
from .....model.keys import plain_key
from .....model.profile import values_at
from .....model.text import printable
from ....text.labels import Label, labelled
from ....text.lines import Line, bar, clip, text_width, width_of
from ....text.styles import BAR, DIM, PLAIN
from ..cells import cell_width, cells, status_tag

BEFORE_BAR = 2  # columns
_NAMED = 0.02  # of the imports


@dataclass(frozen=True)
class TreeRows:
    """Numbers, a bar, guide lines and then the name, which gets all that is left of the width."""

    outline: Outline
    columns: Sequence[Column]
    bar_width: int
    has_signs: bool  # some weights are negative

    def draw(
        self,
        nodes: Sequence[int],
        guides: Sequence[str],
        width: int,
        name_of: Namer,
        stressed: Collection[Frame],
        matches: Collection[Frame],
    ) -> list[Line]:
        outline, frame_at = self.outline, self.outline.tree.frame_at
        lines, labels = [], {}
        for row, (node, guide) in enumerate(zip(nodes, guides, strict=True)):
            if outline.is_gathering(node):
                lines.append(self._gathering(node, guide, width))
                continue
            lines.append(self._start(node, guide))
            way, frame = [frame_at(caller) for caller in outline.way_to(node)], frame_at(node)
            labels[row] = Label(frame, width - width_of(lines[row]), way, frame in stressed)
        for row, label in zip(labels, labelled(list(labels.values()), name_of, matches), strict=True):
            lines[row] += label
            if width_of(lines[row]) + text_width(ending := self._ending(nodes[row], labels[row])) <= width:
                lines[row].append((ending, DIM))
        return lines

    def _start(self, node: int, guide: str) -> Line:
        outline, mark = self.outline, "▸"
        if not outline.has_children(node):
            mark = " "
        elif outline.is_open[node]:
            mark = "▾"
        tag = status_tag(values_at(outline.tree.values, node), plain_key(self.columns[0].key))
        numbers = cells(self.columns, node)
        return [*self._numbers(numbers, outline.weight[node]), (f"{guide}{mark} ", DIM), *tag]

    def _ending(self, node: int, label: Label) -> str:
        values = self.outline.tree.values
        is_import = label.frame.name.startswith("<module")  # which is always reached through plumbing
        folded = int(values[FOLDED][node]) if FOLDED in values else 0
        return f"  ({folded} hidden)" if folded and not (label.way or is_import) else ""

    @cached_property
    def _full_bar(self) -> float:
        """Gains and losses are shares of nothing, so there the largest sets the scale."""
        return float(self.outline.size.max()) if self.has_signs else self.outline.whole

    def _numbers(self, numbers: Line, weight: float) -> Line:
        if not self.bar_width:
            return [*numbers, ("  ", PLAIN)]
        share, sign = weight / self._full_bar if self._full_bar else 0, ""
        if self.has_signs:
            sign = {-1: "-", 1: "+"}.get(np.sign(share), " ")
        drawn = f" {sign}{bar(share, self.bar_width - len(sign))}"
        after = numbers[BEFORE_BAR:]
        return [*numbers[:BEFORE_BAR], (drawn, BAR), *after, ("  " if after else " ", PLAIN)]

    def _gathering(self, node: int, guide: str, width: int) -> Line:
        nodes, numbers = self.outline.gathered(node), []
        is_imports = self.outline.standing[node] == Standing.IMPORTS
        for column in self.columns:
            values = column.values[nodes]
            adds_up = column.unit != "ratio" and column.key != "self" and not np.isnan(values).all()
            text = column.written(float(np.nansum(values)), nodes) if adds_up else ""
            numbers.append((text.rjust(cell_width(column)), PLAIN if is_imports else DIM))
        line = [
            *self._numbers(numbers, float(self.outline.weight[nodes].sum())),
            (f"{guide}▸ ", DIM),
        ]
        if is_imports:
            return clip([*line, ("imports", PLAIN), (self._packages(nodes), DIM)], width)
        return [*line, (f"{len(nodes):,} more", DIM)]

    def _packages(self, nodes: Ints) -> str:
        """The costliest few. `nodes` are in order of cost."""
        size, frame_at = self.outline.size[nodes], self.outline.tree.frame_at
        names = [module_name(frame_at(node)).partition(".")[0] for node in nodes.tolist()]
        named = list(dict.fromkeys(names[: max(int((size >= _NAMED * size.sum()).sum()), 1)]))[:4]
        return printable(": " + ", ".join(named) + (" …" if set(names) - set(named) else ""))
