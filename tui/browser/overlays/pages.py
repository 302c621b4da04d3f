"""Pages that cover the pane until Esc."""

from collections.abc import Callable, Sequence

from ....analysis.frames.names import location
from ....model.frames import Frame
from ....model.text import printable
from ...text.facts import value_parts
from ...text.launches import launch_of, launch_parts
from ...text.lines import Line, as_cursor, clip, clip_start, wrap
from ...text.styles import BOLD, DIM, PLAIN
from ..action import Hint
from ..panes.base import Pane
from ..state import State


class Page(Pane):
    """Lines to scroll through, laid out again whenever the width changes."""

    has_detail = False

    def __init__(self, state: State, title: str, lay_out: Callable[[int], Sequence[Line]]) -> None:
        super().__init__(state)
        self.title, self._lay_out = title, lay_out
        self.top = 0
        self.marked: int | None = None
        self._lines: tuple[int, Sequence[Line]] = (-1, [])

    @property
    def lines(self) -> Sequence[Line]:
        if self._lines[0] != self.width:
            self._lines = self.width, self._lay_out(self.width)
        return self._lines[1]

    @property
    def room(self) -> int:
        return max(self.height - 1, 1)

    def move(self, by: int, with_page: bool = False) -> None:
        self.top = max(0, min(self.top + by, len(self.lines) - self.room))

    def render(self) -> list[Line]:
        self.move(0)
        shown = range(self.top, min(self.top + self.room, len(self.lines)))
        more = f"  {shown.start + 1}-{shown.stop} of {len(self.lines)}" if len(shown) < len(self.lines) else ""
        title = [(clip_start(printable(self.title), self.width - len(more)), BOLD), (more, DIM)]
        return [title, *((as_cursor if y == self.marked else clip)(self.lines[y], self.width) for y in shown)]

    def hints(self) -> list[Hint]:
        return [Hint("back", "close"), Hint("down", "scroll")]


def text_page(state: State, title: str, paragraphs: Sequence[str]) -> Page:
    return Page(
        state, title, lambda width: [[(t, PLAIN)] for p in paragraphs for t in wrap(printable(p), width, "  ")]
    )


def details_page(state: State, frame: Frame, values: dict[str, float], path: Sequence[Frame]) -> Page:
    paragraphs = [frame.name, *filter(None, (location(frame), *frame.detail.split(" < "))), ""]
    paragraphs += [f"{label:<16}{text}" for label, text in value_parts(state, values)]
    if launched := launch_of(state.view, frame):
        title = (
            f"The costliest of its {launched.configs} ways of launching:"
            if launched.configs > 1
            else "Launched with:"
        )
        paragraphs += ["", title, *(f"{label:<16}{text}" for label, text in launch_parts(launched))]
    if path:
        paragraphs += ["", "Call path:", *(f"  {step.name}  {location(step)}" for step in path)]
    return text_page(state, "Details", paragraphs)
