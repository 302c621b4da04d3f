"""The call tree, or for a flat report the outline that stands in for one."""

from typing import Any

import numpy as np

from ....analysis.metrics import amount
from ....analysis.outline import Outline
from ....analysis.transforms import FOLDED
from ....analysis.view import EDGES, GROUPED
from ....parsers.model.frames import Frame
from ....parsers.model.keys import plain_key
from ....parsers.model.profile import values_at
from ...text.lines import Line, bar, by_size, frame_label
from ...text.styles import BAR, DIM, PLAIN
from ..action import Hint
from ..state import State
from .base import Destination
from .cells import cell_width, cells, header_cells, status_tag
from .lists import SortedPane
from .nodes import NodePane, child_with, follow_path, frames_to, structure_note

_CARRIED_ROWS = 3000


class TreePane(NodePane, SortedPane):
    """Rows that open and close, with the expensive ones open at first."""

    name, help = "tree", "Tree"
    outline: Outline

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._is_built = False
        self._shape: Any = None
        self._version = 0
        self._base, self._step, self._levels, self._bar = 0, 2, 1, 0

    def sync(self) -> None:
        super().sync()
        if self.outline.threshold != self.state.threshold:
            node = self.node
            self.outline.set_threshold(self.state.threshold)
            self._go(node)

    def rebuild(self) -> None:
        state, view = self.state, self.state.view
        old = self.outline if self._is_built else None
        path, zoomed = (self.call_path(), frames_to(old.tree, old.root)) if old else ([], [])
        self.tree = tree = view.tree(state.folded)
        self.weight = weight = view.weights(tree, state.metric)
        self.outline = outline = Outline(tree, weight, view.scale(state.metric), state.threshold)
        self.set_columns(view.tree_columns(tree, state.metric))
        if (self.sort_key, self.descending) != (self.columns[0].key, True):
            self._sort()
        shape = (
            state.scope.transforms,
            state.scope.group,
            state.folded,
            state.metric,
            state.scope.base,
            view.structure,
        )
        is_new_subject = old is None or self._shape[0] != shape[0]
        if zoomed and not is_new_subject:
            outline.zoom(follow_path(tree, outline.siblings, weight, zoomed))
        if old and shape == self._shape and len(old) < _CARRIED_ROWS:
            self._open_like(old)
        else:
            outline.open_expensive(self.room)
        self._is_built, self._shape = True, shape
        node = follow_path(tree, outline.siblings, weight, path)
        if node >= 0:
            outline.reveal(node)
        self.place_cursor(outline.row_of(node) if node >= 0 else 0)
        self._version += 1

    def _open_like(self, old: Outline) -> None:
        new, twin = self.outline, {-1: -1}
        for node in [*old.tree.path(old.root)[:-1], *old.nodes().tolist()]:
            parent = twin.get(int(old.tree.parent[node]))
            if parent is not None and (old.is_open[node] or node < old.root):
                match = child_with(new.tree, new.siblings, parent, old.tree.frame_at(node))
                if match is not None:
                    twin[node] = match
        new.copy_state(old, twin)

    @property
    def node(self) -> int:
        return self.outline.node_at(min(self.cursor, len(self.outline) - 1))

    def _go(self, node: int) -> None:
        self.cursor = self.outline.row_of(node)
        self._version += 1

    def go_to(self, place: int) -> None:
        self.outline.reveal(place)
        self._go(place)

    def selection(self) -> Frame | None:
        return None if self.outline.is_gathering(self.node) else self.outline.tree.frame_at(self.node)

    def call_path(self) -> list[Frame]:
        path = frames_to(self.outline.tree, self.node)
        return path[:-1] if self.outline.is_gathering(self.node) else path

    def values(self) -> dict[str, float]:
        return values_at(self.outline.tree.values, self.node)

    def detail(self) -> list[Line]:
        if self.selection() is None:
            return [[(f"{len(self.outline.gathered(self.node))} small rows, gathered; l shows them", DIM)]]
        return super().detail()

    def count(self) -> int:
        return len(self.outline)

    def _sort(self) -> None:
        self.outline.sort((self.sort_column() or self.columns[0]).sort_key(self.descending))

    def resort(self) -> None:
        node = self.node
        self._sort()
        self._go(node)

    @property
    def header_height(self) -> int:
        return 1 + len(self._note())

    def _note(self) -> list[Line]:
        return structure_note(self.state) if self.height > 5 else []

    def layout(self) -> Any:
        """Numbers on the left, and an indentation that re-bases so that any depth leaves room for names."""
        fit = by_size(self.width, {0: 1, 50: 2, 70: 3, 100: len(self.columns)})
        self.shown = [c for i, c in enumerate(self.columns) if i < fit or c.key == self.sort_key]
        self._bar = by_size(self.width, {0: 0, 70: 6, 110: 10}) if self.columns[0].rank is None else 0
        room = self.width - sum(map(cell_width, self.shown)) - self._bar - 5
        budget = max(room - 36, room // 3, 4)
        depths = self.outline.tree.depth[self.outline.nodes(self.top, self.top + self.room)]
        least, most, here = int(depths.min()), int(depths.max()), int(self.outline.tree.depth[self.node])
        self._step = 2 if 2 * (most - least) <= budget else 1
        self._levels = budget // self._step
        if most - least <= self._levels:
            self._base = least
        elif not (least <= self._base <= here <= self._base + self._levels <= most):
            self._base = max(least, min(here - self._levels // 2, most - self._levels))
        return self._version, self._base, self._step, self.sort_key

    def header(self) -> list[Line]:
        line = header_cells(self.shown[:2], self.sort_key, self.descending)
        line += [
            (" " * (self._bar + bool(self._bar)), DIM),
            *header_cells(self.shown[2:], self.sort_key, self.descending),
        ]
        notes = ["zoomed"] if self.outline.root >= 0 else []
        if self._base > 0:
            notes.append(f"from depth {self._base + 1}")
        return [*self._note(), [*line, ("  " + ", ".join(notes), DIM)]]

    def click_header(self, x: int) -> None:
        before_bar = sum(map(cell_width, self.shown[:2]))
        super().click_header(x if x < before_bar else max(x - self._bar - bool(self._bar), before_bar - 1))

    def click(self, x: int, y: int) -> None:
        before = self.cursor
        super().click(x, y)
        if self.cursor == before == self.top + y - self.header_height:
            self.toggle()

    def row(self, index: int) -> Line:
        outline, view = self.outline, self.state.view
        node = outline.node_at(index)
        if outline.is_gathering(node):
            return self._gathering_row(node)
        line = self._numbers(cells(self.shown, node), outline.weight[node])
        frame = outline.tree.frame_at(node)
        mark = "▾ " if outline.is_open[node] else "▸ "
        line.append((self._guides(node) + (mark if outline.has_children(node) else "  "), DIM))
        line += status_tag(values_at(outline.tree.values, node), plain_key(self.columns[0].key))
        line += frame_label(frame, frame in self.state.matches)
        if FOLDED in outline.tree.values and (folded := int(outline.tree.values[FOLDED][node])):
            line.append((f"  ⋯{folded}", DIM))
        elif view.structure == EDGES and not outline.has_children(node) and not outline.tree.outermost[node]:
            line.append(("  ↻", DIM))
        return line

    def _numbers(self, numbers: Line, weight: float) -> Line:
        drawn = [(" " + bar(weight / self.outline.whole if self.outline.whole else 0, self._bar), BAR)]
        return [*numbers[:2], *(drawn if self._bar else []), *numbers[2:], ("  ", PLAIN)]

    def _gathering_row(self, node: int) -> Line:
        nodes, numbers = self.outline.gathered(node), []
        for column in self.shown:
            values = column.values[nodes]
            adds_up = column.unit != "ratio" and column.key not in ("self", "calls") and not np.isnan(values).all()
            text = amount(float(np.nansum(values)), column.unit, column.signed) if adds_up else ""
            numbers.append((text.rjust(cell_width(column)), DIM))
        label = f"{self._guides(node)}▸ {len(nodes):,} more"
        return [*self._numbers(numbers, float(self.outline.weight[nodes].sum())), (label, DIM)]

    def _guides(self, node: int) -> str:
        tree, is_last = self.outline.tree, self.outline.is_last
        level = int(tree.depth[node]) - self._base
        if level <= 0:
            return f"‹{-level} " if level else ""
        if level > self._levels:
            return f"{level - self._levels}› ".rjust(self._levels * self._step + 1)
        guides = ["└" if is_last[node] else "├"]
        for _ in range(level - 1):
            node = tree.parent.item(node)
            guides.append(" " if is_last[node] or self._step == 1 else "│")
        return "".join(guide.ljust(self._step) for guide in reversed(guides))

    def hints(self) -> list[Hint]:
        if self.state.view.structure == GROUPED:
            return [Hint("right", "open"), Hint("view_table", "table"), Hint("drop", "drop")]
        fold = Hint("fold", "unfold" if self.state.folded else "fold")
        return [
            Hint("hot_path", "hot path"),
            Hint("callers", "callers"),
            Hint("drop", "drop"),
            *([] if self.state.view.structure == EDGES else [fold]),
            Hint("enter", "zoom"),
            Hint("focus", "focus"),
            Hint("sort", "sort"),
        ]

    def right(self) -> None:
        outline, node = self.outline, self.node
        if outline.is_gathering(node):
            first = int(outline.gathered(node)[0])
            outline.scatter(node)
            self._go(first)
        elif outline.has_children(node) and outline.is_open[node]:
            self.cursor += 1
        elif outline.has_children(node):
            outline.set_open(node, True)
            self._go(node)

    def left(self) -> None:
        outline, node = self.outline, self.node
        if outline.is_open[node] and outline.has_children(node) and not outline.is_gathering(node):
            outline.set_open(node, False)
            self._go(node)
        elif node != outline.root and outline.tree.parent[node] >= 0:
            self.cursor = outline.row_of(int(outline.tree.parent[node]))

    def toggle(self) -> None:
        if self.outline.is_gathering(self.node) or not self.outline.is_open[self.node]:
            self.right()
        elif self.outline.has_children(self.node):
            self.left()

    def _set_open(self, nodes: slice, is_open: bool) -> None:
        node = self.node
        self.outline.set_open(nodes, is_open)
        self._go(node)

    def open_subtree(self) -> None:
        self._set_open(slice(self.node, int(self.outline.tree.end[self.node])), True)

    def open_all(self) -> None:
        self._set_open(slice(None), True)

    def close_all(self) -> None:
        self._set_open(slice(None), False)

    def hot_path(self) -> bool:
        self.go_to(self.outline.hot_path_end(self.node))
        return True

    def zoom_path(self) -> list[Frame]:
        return frames_to(self.outline.tree, self.outline.root)

    def zoom_to(self, path: list[Frame]) -> None:
        outline, node = self.outline, self.node
        outline.zoom(follow_path(outline.tree, outline.siblings, outline.weight, path))
        self.go_to(node)

    def enter(self) -> Destination | None:
        outline, node = self.outline, self.node
        if outline.is_gathering(node):
            self.right()
        elif node != outline.root and outline.has_children(node):
            return Destination(self.name, zoom=True)
        return None

    def zoom_in(self) -> None:
        node = self.node
        self.outline.zoom(node)
        self.outline.open_expensive(self.room)
        self._go(node)
