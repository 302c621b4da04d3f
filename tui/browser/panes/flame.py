"""An icicle chart: callers above, callees below, each as wide as its cost."""

from bisect import bisect_right
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ....analysis.frames.names import grouper_of
from ....analysis.trees.outline import Siblings
from ....analysis.views.view import STACKS
from ....model.frames import GROUP, Frame
from ....model.keys import Aspect
from ....model.profile import values_at
from ....model.text import printable
from ...text.labels import fit
from ...text.lines import Line, clip, pad, plain
from ...text.styles import DIM, FLAME_CURSOR, FLAME_MATCH, FLAME_OTHER, FLAME_PACKAGES, PLAIN
from ..action import Hint
from ..state import State
from .base import FAR, Destination
from .nodes import NodePane, follow_path, frames_to, structure_note


class _Cell(NamedTuple):
    left: float
    right: float
    node: int


class FlamePane(NodePane):
    """Only the levels on the screen, and the nodes at least a column wide, are laid out."""

    name, help = "flame", "Flame chart"
    siblings: Siblings

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self.node = self.root = -1
        self.top = 0
        self._levels: list[list[_Cell]] = []
        self._laid_out_for: tuple[int, int] | None = None
        self._colours: dict[str, str] = {}

    def rebuild(self) -> None:
        view = self.state.view
        path, zoomed = (self.call_path(), self.zoom_path()) if self.node >= 0 else ([], [])
        self.tree = view.tree(self.state.folded)
        # In a comparison too, width is cost; the sign and colour give the change.
        self.weight = np.maximum(view.costs(self.tree, self.state.metric), 0)
        self.siblings = Siblings(self.tree, self.weight)
        self.root, self._laid_out_for = self._find(zoomed), None
        self.go_to(node if (node := self._find(path)) >= 0 else int(self.siblings.of(-1)[0]))

    def _find(self, path: list[Frame]) -> int:
        return follow_path(self.tree, self.weight, path)

    def exact_bookmark(self) -> Callable[[], None]:
        place = self.node, self.root, self.top

        def put_back() -> None:
            self.node, self.root, self.top = place

        return put_back

    def _under(self, cell: _Cell) -> list[_Cell]:
        """The children that are at least a column wide."""
        children = self.siblings.of(cell.node)
        weights = self.weight[children]
        whole = max(weights.sum(), self.weight[cell.node] if cell.node >= 0 else 0)
        if not whole:
            return []
        edges = (cell.left + np.cumsum(weights[: self.width]) * (cell.right - cell.left) / whole).tolist()
        cells = map(_Cell, [cell.left, *edges], edges, children[: self.width].tolist())
        return [c for c in cells if round(c.right) > round(c.left) and c.right - c.left >= 0.5]

    def _level(self, level: int) -> list[_Cell]:
        if self._laid_out_for != (self.root, self.width):
            self._laid_out_for, whole = (self.root, self.width), _Cell(0, self.width, self.root)
            self._levels = [[whole] if self.root >= 0 else self._under(whole)]
        while len(self._levels) <= level and self._levels[-1]:
            self._levels.append([child for cell in self._levels[-1] for child in self._under(cell)])
        return self._levels[level] if 0 <= level < len(self._levels) else []

    def _level_of(self, node: int) -> int:
        return int(self.tree.depth[node] - (self.tree.depth[self.root] if self.root >= 0 else 0))

    def _is_drawn(self, node: int) -> bool:
        return any(cell.node == node for cell in self._level(self._level_of(node)))

    def go_to(self, place: int) -> None:
        """Select a node. If it is outside the chart or too narrow for it, zoom so that it shows."""
        self.node = node = place
        if not self._is_drawn(node):
            wide_enough = (n for n in self.tree.path(node) if self.weight[n] <= self.weight[node] * self.width / 8)
            for self.root in (-1, next(wide_enough, node), node):
                if self._is_drawn(node):
                    break

    def selection(self) -> Frame:
        return self.tree.frame_at(self.node)

    def call_path(self) -> list[Frame]:
        return frames_to(self.tree, self.node)

    def values(self) -> dict[str, float]:
        return values_at(self.tree.values, self.node)

    def _package(self, node: int) -> str:
        if self.tree.frame_at(node).kind == GROUP:
            is_grouping = self.state.view.structure != STACKS
            return self.tree.frame_at(self.tree.path(node)[0] if is_grouping else node).name
        return grouper_of(self.state.view.profile).package(self.tree.frame_at(node))

    def _colour(self, package: str) -> str:
        if package.startswith("["):
            return FLAME_OTHER
        return self._colours.setdefault(package, FLAME_PACKAGES[len(self._colours) % len(FLAME_PACKAGES)])

    def _header(self) -> list[Line]:
        return structure_note(self.state) if self.height > 5 else []

    def render(self) -> list[Line]:
        header = self._header()
        room, level = max(self.height - len(header) - 1, 1), self._level_of(self.node)
        if not self.top <= level < self.top + room:
            self.top = max(level - room // 2, 0)
        levels = [self._level(index) for index in range(self.top, self.top + room)]
        packages = {cell.node: self._package(cell.node) for cells in levels for cell in cells}
        lines = [self._line(cells, packages) for cells in levels]
        legend: Line = [("zoomed  ", DIM)] if self.root >= 0 else []
        if self.top > 0:
            legend.append((f"from level {self.top + 1}  ", DIM))
        for package in dict.fromkeys(packages.values()):
            legend += [("▏", self._colour(package)), (f" {printable(package)}  ", DIM)]
        return [*(clip(line, self.width) for line in (*header, legend)), *lines]

    def _line(self, cells: list[_Cell], packages: dict[int, str]) -> Line:
        line, x = [], 0
        delta = self.tree.values.get(Aspect.DELTA.of(self.state.metric.total_key))
        for left, right, node in cells:
            start, frame = max(round(left), x), self.tree.frame_at(node)
            if node == self.node:
                edge, style = "▸", FLAME_CURSOR
            elif frame in self.state.matches:
                edge, style = "*", FLAME_MATCH
            else:
                edge, style = "▏", self._colour(packages[node])
            sign = ""
            if delta is not None and abs(delta[node]) > 0:
                sign = "-" if delta[node] < 0 else "+"
            width = round(right) - start
            name = sign + self._name(frame, width - len(edge + sign)) if width > 3 else ""
            text = plain(pad([(edge + name, PLAIN)], width))
            line += [(" " * (start - x), PLAIN), (text, style)]
            x = round(right)
        return line

    def _name(self, frame: Frame, width: int) -> str:
        """By line, several cells have one name, and the number is what tells them apart."""
        number = f":{frame.line}" if self.state.query.group == "line" and frame.line else ""
        if len(number) > width:
            return ""
        return fit(self.name_of(frame)[:500], width - len(number)) + number

    def hints(self) -> list[Hint]:
        return [
            Hint("down", "callee"),
            Hint("up", "caller"),
            Hint("right", "along", "h l"),
            Hint("enter", "zoom"),
            Hint("hot_path", "hot path"),
            Hint("callers", "callers"),
        ]

    def click(self, x: int, y: int) -> None:
        cells = self._level(self.top + y - len(self._header()) - 1) if y > len(self._header()) else []
        index = bisect_right([round(cell.left) for cell in cells], x) - 1
        if index >= 0 and x < round(cells[index].right):
            self.node = cells[index].node

    def _descend(self, levels: int) -> None:
        for _ in range(levels):
            below = [
                c.node for c in self._level(self._level_of(self.node) + 1) if self.tree.parent[c.node] == self.node
            ]
            if not below:
                return
            self.node = below[0]

    def _ascend(self, levels: int) -> None:
        path = self.tree.path(self.node)
        self.node = path[-1 - min(levels, self._level_of(self.node))]

    def _step(self, by: int) -> None:
        nodes = [cell.node for cell in self._level(self._level_of(self.node))]
        if self.node in nodes:
            self.node = nodes[max(0, min(nodes.index(self.node) + by, len(nodes) - 1))]

    def move(self, by: int, with_page: bool = False) -> None:
        self._descend(by)
        self._ascend(max(-by, 0))

    def left(self) -> None:
        self._step(-1)

    def right(self) -> None:
        self._step(1)

    def hot_path(self) -> bool:
        self.move(FAR)
        return True

    def zoom_path(self) -> list[Frame]:
        return frames_to(self.tree, self.root)

    def zoom_to(self, path: list[Frame]) -> None:
        self.root, self.top = self._find(path), 0
        self.go_to(self.node)

    def enter(self) -> Destination | None:
        return None if self.node == self.root else Destination(self.name, zoom=True)

    def zoom_in(self) -> None:
        self.root, self.top = self.node, 0
