"""The call tree, or for a flat report the outline that stands in for one."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

from .....analysis.findings.finding import Finding, Prominence
from .....analysis.findings.ranking import findings
from .....analysis.trees.first_rows import fill
from .....analysis.trees.opener import Opener
from .....analysis.trees.outline import Outline, Standing
from .....analysis.views.imports import import_mask
from .....analysis.views.view import GROUPED, STACKS
from .....model.frames import Frame
from .....model.profile import values_at
from ....text.facts import counted
from ....text.lines import Line, by_size
from ....text.styles import DIM
from ...action import Hint
from ...state import State
from ..base import Destination
from ..cells import cell_width, header_cells
from ..lists import SortedPane
from ..nodes import NodePane, child_with, follow_path, frames_to, structure_note
from .guides import Indent
from .rows import BEFORE_BAR, TreeRows

_CARRIED_ROWS = 3000


class TreePane(NodePane, SortedPane):
    """Rows that open and close. At first they are open toward what the headlines name."""

    name, help = "tree", "Tree"
    outline: Outline
    opener: Opener

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._subject: Any = None
        self._headlined: set[Frame] = set()
        self._parts: list[str] = []  # the columns that the total divides into
        self._indent, self._bar, self._has_signs = Indent(), 0, False

    def sync(self) -> None:
        super().sync()
        if self.outline.threshold != self.state.threshold:
            node = self.node
            self.outline.set_threshold(self.state.threshold)
            self._go(node)

    def rebuild(self) -> None:
        state, view, query = self.state, self.state.view, self.state.query
        old = self.outline if self._subject else None
        # A cursor that is still on the first row stays there, and leaves the new first screen as it is.
        path = self.call_path() if old and (self.cursor or state.is_growing) else []
        zoomed = self.zoom_path() if old and self._subject[0] == query.transforms else []
        self.tree = tree = view.tree(state.folded)
        self.weight = weight = view.weights(tree, state.metric)
        self.outline = outline = Outline(tree, weight, view.scale(state.metric), state.threshold)
        self.opener = Opener(outline, import_mask(view, tree), view.structure != GROUPED)
        self._has_signs = bool(weight.min(initial=0) < 0 and state.metric.unit == "bytes")
        self.set_columns(view.tree_columns(tree, state.metric))
        self._parts = [column.key for column in view.column_maker(tree, state.metric).parts()]
        if (self.sort_key, self.descending) != (self.columns[0].key, True):
            self._sort()
        outline.zoom(follow_path(tree, weight, zoomed))
        subject = (
            query.transforms,
            query.group,
            state.folded,
            state.metric,
            query.base,
            view.structure,
            query.merged,
        )
        targets = self._targets()
        if old and subject == self._subject and len(old) < _CARRIED_ROWS:
            self._open_like(old)
        else:
            fill(self.opener, self.room, targets if outline.root < 0 else ())
        self._subject = subject
        if (node := follow_path(tree, weight, path)) >= 0:
            self.opener.reveal(node)
        self.place_cursor(outline.row_of(node) if node >= 0 else 0)

    def _targets(self) -> list[int]:
        state, view = self.state, self.state.view
        found = findings(state) if view.structure == STACKS and not view.base else []
        found = [each for each in found if each.prominence == Prominence.HOTSPOT or each.slowdown]
        found = [each for each in found if each.place.part is None][:2]
        self._headlined = {finding.subject for finding in found if finding.subject and finding.kind != "imports"}
        return [place for finding in found for place in self._costliest_place(finding)]

    def _costliest_place(self, finding: Finding) -> list[int]:
        """The node where most of a finding's cost is, if the tree has one."""
        view, tree = self.state.view, self.tree
        if finding.subject is None or not len(nodes := self.places(finding.subject)):
            return []
        own = view.weights(tree, finding.metric, own=True)[nodes]
        # In a tree, an operator's own device time stands on its kernels.
        is_own = finding.kind == "self" and own.sum() >= 0.5 * finding.cost
        return [int(nodes[own.argmax() if is_own else 0])]

    def _open_like(self, old: Outline) -> None:
        """Give the same rows to the same calls, as far as this tree has them."""
        new, opener, twin = self.outline, self.opener, {-1: -1}
        fill(opener, 1 + (new.root >= 0))
        for row in old.nodes().tolist():
            calls = [*old.way_to(row), row] if len(twin) > 1 else old.tree.path(row)
            for node in calls[:-1] if old.is_gathering(row) else calls:
                parent = twin.get(int(old.tree.parent[node]))
                if parent is None or (child := child_with(new.tree, parent, old.tree.frame_at(node))) is None:
                    continue
                twin[node] = child
                opener.step(parent, child)
            if old.is_gathering(row) or row not in twin:
                continue
            for caller, callee in pairwise([*old.way_to(row), row]):
                if not new.is_joined[twin[caller]] and len(old.children(caller, Standing.OWN_ROW)) == 1:
                    opener.join(twin[caller], twin[callee])
            if old.is_open[row]:
                new.split([twin[row]])
            else:
                new.set_open(twin[row], False)

    def exact_bookmark(self) -> Callable[[], None]:
        shape, place = self.outline.shape, (self.cursor, self.top, self._indent)
        order, metric = (self.sort_key, self.descending), self.state.metric

        def put_back() -> None:
            self.outline.shape = shape
            if self.state.metric == metric and order != (self.sort_key, self.descending):
                self.sort_key, self.descending = order
                self._sort()
            self.cursor, self.top, self._indent = place

        return put_back

    @property
    def node(self) -> int:
        return self.outline.node_at(min(self.cursor, len(self.outline) - 1))

    def _go(self, node: int) -> None:
        self.cursor = self.outline.row_of(node)

    def go_to(self, place: int) -> None:
        self.opener.reveal(place)
        self._go(place)

    def selection(self) -> Frame | None:
        return None if self.outline.is_gathering(self.node) else self.tree.frame_at(self.node)

    def call_path(self) -> list[Frame]:
        path = frames_to(self.outline.tree, self.node)
        return path[:-1] if self.outline.is_gathering(self.node) else path

    def values(self) -> dict[str, float]:
        return values_at(self.tree.values, self.node)

    def detail(self) -> list[Line]:
        if self.selection() is not None:
            return super().detail()
        kind = "import" if self.outline.standing[self.node] == Standing.IMPORTS else "smaller row"
        return [[(f"{counted(len(self.outline.gathered(self.node)), kind)}, gathered; l shows them", DIM)]]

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
        """A narrow screen has only the cost and its share, so that the names have the room."""
        is_change = self.columns[0].rank is not None
        fit = by_size(self.width, {0: 1, 50: 2, 70: 2 + is_change, 100: len(self.columns)})
        kept = {self.sort_key, *(self._parts if self.width >= 70 else ())}
        self.shown = [c for i, c in enumerate(self.columns) if i < fit or c.key in kept]
        self._bar = 0 if is_change else by_size(self.width, {0: 0, 70: 4 + self._has_signs, 100: 6, 120: 10})
        room = self.width - sum(map(cell_width, self.shown)) - self._bar - 4
        levels = self.outline.levels
        shown, cells = levels[self.top : self.top + self.room], max(room - 46, room // 3, 4)
        self._indent = self._indent.around(shown, int(levels[self.cursor]), cells)
        return self.outline.version, self._indent, self.sort_key

    def header(self) -> list[Line]:
        before, after = (
            header_cells(columns, self.sort_key, self.descending)
            for columns in (self.shown[:BEFORE_BAR], self.shown[BEFORE_BAR:])
        )
        notes = ["zoomed"] if self.outline.root >= 0 else []
        if self._indent.base:
            notes.append(f"from level {self._indent.base + 1}")
        return [*self._note(), [*before, (" " * self._bar_cells, DIM), *after, ("  " + ", ".join(notes), DIM)]]

    @property
    def _bar_cells(self) -> int:
        return self._bar + 1 if self._bar else 0

    def click_header(self, x: int) -> None:
        before_bar = sum(map(cell_width, self.shown[:BEFORE_BAR]))
        super().click_header(x if x < before_bar else max(x - self._bar_cells, before_bar - 1))

    def click(self, x: int, y: int) -> None:
        before = self.cursor
        super().click(x, y)
        if self.cursor == before == self.top + y - self.header_height:
            self.toggle()

    def draw(self, page: range) -> list[Line]:
        outline, state = self.outline, self.state
        rows = TreeRows(outline, self.shown, self._bar, self._has_signs)
        nodes, guides = outline.nodes(page.start, page.stop).tolist(), self._indent.guides(outline.levels, page)
        return rows.draw(nodes, guides, self.width, self.name_of, self._headlined, state.matches)

    def hints(self) -> list[Hint]:
        if self.state.view.structure == GROUPED:
            return [Hint("right", "open"), Hint("view_table", "table"), Hint("drop", "drop")]
        fold = Hint("fold", "hidden frames" if self.state.folded else "hide frames")
        return [
            Hint("hot_path", "hot path"),
            Hint("callers", "callers"),
            Hint("drop", "drop"),
            Hint("right", "open"),
            *([fold] if self.state.hides_frames or not self.state.folded else []),
            Hint("enter", "zoom"),
            Hint("focus", "focus"),
            Hint("sort", "sort"),
        ]

    def right(self) -> None:
        """Open the row, then its chain, and then go down."""
        outline, node = self.outline, self.node
        if outline.is_gathering(node):
            nodes = outline.gathered(node)
            self.opener.scatter(nodes)
            self._go(int(nodes[0]))
        elif outline.has_children(node) and not outline.is_open[node]:
            self.opener.open(node)
        elif way := outline.way_to(node):
            outline.split(way)
            self._go(node)
        elif outline.has_children(node):
            self.opener.recall(node)
            self.cursor += 1

    def _is_open(self) -> bool:
        outline, node = self.outline, self.node
        return bool(outline.is_open[node]) and outline.has_children(node) and not outline.is_gathering(node)

    def left(self) -> None:
        outline, node = self.outline, self.node
        if self._is_open():
            outline.set_open(node, False)
        elif outline.levels[self.cursor]:
            self._go(int(self.tree.parent[[*outline.way_to(node), node][0]]))

    def toggle(self) -> None:
        (self.left if self._is_open() else self.right)()

    def _set_open(self, top: int, is_open: bool) -> None:
        node = self.node
        self.outline.set_subtree_open(top, is_open)
        self._go(node)

    def open_subtree(self) -> None:
        if self.outline.is_gathering(self.node):
            self.right()
        self._set_open(self.node, True)

    def open_all(self) -> None:
        self._set_open(-1, True)

    def close_all(self) -> None:
        self._set_open(-1, False)

    def hot_path(self) -> bool:
        outline, node = self.outline, self.node
        self.go_to(outline.hot_path_end(int(outline.gathered(node)[0]) if outline.is_gathering(node) else node))
        return True

    def zoom_path(self) -> list[Frame]:
        return frames_to(self.outline.tree, self.outline.root)

    def zoom_to(self, path: list[Frame]) -> None:
        node = self.node
        self.outline.zoom(follow_path(self.tree, self.weight, path))
        self.go_to(node)

    def enter(self) -> Destination | None:
        outline, node = self.outline, self.node
        if outline.is_gathering(node) or not outline.has_children(node):
            self.right()
        elif node != outline.root:
            return Destination(self.name, zoom=True)
        return None

    def zoom_in(self) -> None:
        self.outline.zoom(self.node)
        fill(self.opener, self.room)
        self.cursor = 0
