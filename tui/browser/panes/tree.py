"""The call tree, or for a flat report the outline that stands in for one."""

from typing import Any

import numpy as np

from ....analysis.columns import tree_columns
from ....analysis.combined import Compared
from ....analysis.metrics import amount
from ....analysis.outline import Outline
from ....analysis.transforms import FOLDED
from ....analysis.view import EDGES, GROUPS
from ....parsers.model.arrays import Ints
from ....parsers.model.frames import Frame
from ....parsers.model.profile import values_at
from ...text.lines import Line, bar, frame_label
from ...text.styles import BAR, DIM, PLAIN
from ..state import State
from .base import Hint, SortedPane, cell_width, cells, header_cells, status_tag
from .nodes import child_with, follow_path, frames_to, heaviest_places, structure_note

_CARRIED_ROWS = 3000


class TreePane(SortedPane):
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
        tree = view.tree(state.folded)
        weight = view.weights(tree, state.metric)
        whole = None if isinstance(view, Compared) else view.total(state.metric)
        self.outline = outline = Outline(tree, weight, whole, state.threshold)
        self.set_columns(tree_columns(view, tree, state.metric))
        if (self.sort_key, self.descending) != (self.columns[0].key, True):
            self._sort()
        shape = state.scope.steps, state.scope.group, state.folded, state.metric, state.scope.base, view.structure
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

    def go_to(self, node: int) -> None:
        self.outline.reveal(node)
        self._go(node)

    def places(self, frame: Frame) -> Ints:
        return heaviest_places(self.outline.tree, self.outline.weight, frame)

    def select(self, frame: Frame) -> bool:
        if frame != self.selection() and len(nodes := self.places(frame)):
            self.go_to(int(nodes[0]))
        return frame == self.selection()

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
        fit = 1 if self.width < 50 else 2 if self.width < 70 else 3 if self.width < 100 else len(self.columns)
        self.shown = [c for i, c in enumerate(self.columns) if i < fit or c.key == self.sort_key]
        self._bar = (
            0 if self.width < 70 or isinstance(self.state.view, Compared) else 6 if self.width < 110 else 10
        )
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
        notes = ["zoomed"] * (self.outline.root >= 0) + [f"from depth {self._base + 1}"] * (self._base > 0)
        return [*self._note(), [*line, ("  " + ", ".join(notes), DIM)]]

    def click_header(self, x: int) -> None:
        before_bar = sum(map(cell_width, self.shown[:2]))
        super().click_header(x if x < before_bar else max(x - self._bar - bool(self._bar), before_bar - 1))

    def click(self, x: int, y: int) -> None:
        before = self.cursor
        super().click(x, y)
        if self.cursor == before == self.top + y - self.header_height:
            self.do_toggle()

    def row(self, index: int) -> Line:
        outline, view = self.outline, self.state.view
        node = outline.node_at(index)
        if outline.is_gathering(node):
            return self._gathering_row(node)
        line = self._numbers(cells(self.shown, node), outline.weight[node])
        frame = outline.tree.frame_at(node)
        mark = "▾ " if outline.is_open[node] else "▸ "
        line.append((self._guides(node) + (mark if outline.has_children(node) else "  "), DIM))
        if isinstance(view, Compared):
            line += status_tag(values_at(outline.tree.values, node), self.columns[0].key.removeprefix("delta:"))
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
        if self.state.view.structure == GROUPS:
            return [("right", "open"), ("view_table", "table"), ("drop", "drop")]
        fold = [] if self.state.view.structure == EDGES else [("fold", "unfold" if self.state.folded else "fold")]
        return [
            ("hot_path", "hot path"),
            ("callers", "callers"),
            ("drop", "drop"),
            *fold,
            ("enter", "zoom"),
            ("focus", "focus"),
            ("sort", "sort"),
        ]

    def do_right(self) -> None:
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

    def do_left(self) -> None:
        outline, node = self.outline, self.node
        if outline.is_open[node] and outline.has_children(node) and not outline.is_gathering(node):
            outline.set_open(node, False)
            self._go(node)
        elif node != outline.root and outline.tree.parent[node] >= 0:
            self.cursor = outline.row_of(int(outline.tree.parent[node]))

    def do_toggle(self) -> None:
        if self.outline.is_gathering(self.node) or not self.outline.is_open[self.node]:
            self.do_right()
        elif self.outline.has_children(self.node):
            self.do_left()

    def _set_open(self, nodes: slice, is_open: bool) -> None:
        node = self.node
        self.outline.set_open(nodes, is_open)
        self._go(node)

    def do_open_subtree(self) -> None:
        self._set_open(slice(self.node, int(self.outline.tree.end[self.node])), True)

    def do_open_all(self) -> None:
        self._set_open(slice(None), True)

    def do_close_all(self) -> None:
        self._set_open(slice(None), False)

    def do_hot_path(self) -> None:
        self.go_to(self.outline.hot_path_end(self.node))

    def zoom_path(self) -> list[Frame]:
        return frames_to(self.outline.tree, self.outline.root)

    def zoom_to(self, path: list[Frame]) -> None:
        outline, node = self.outline, self.node
        outline.zoom(follow_path(outline.tree, outline.siblings, outline.weight, path))
        self.go_to(node)

    def zoom(self) -> bool:
        outline, node = self.outline, self.node
        if outline.is_gathering(node):
            self.do_right()
        elif node != outline.root and outline.has_children(node):
            outline.zoom(node)
            outline.open_expensive(self.room)
            self._go(node)
            return True
        return False
