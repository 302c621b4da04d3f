"""Pages that cover the view until Esc: help, source, details and warnings."""

from collections.abc import Callable, Sequence

from ....analysis.names import location, printable
from ....parsers.model.frames import Frame
from ...source_files import Source
from ...text.lines import Line, as_cursor, clip, clip_start, wrap
from ...text.styles import ACCENT, BOLD, DIM, PLAIN, WARNING
from ..keys import SECTIONS
from ..panes.base import Hint, Pane, value_parts
from ..state import State

_INTRODUCTION = (
    "What is slowest? The top line says, and 2 lists every function. Who calls it? Select it and press c. "
    "What is left without it? Press d, then u to undo. 6 sums up what stands out."
)
_LEGEND = (
    "self is a function's own cost; total includes its callees. A blank is a value that the report does not "
    "give. ⋯2 marks two folded frames above a row, ‹2 and 2› two more levels up or down, and ↻ recursion."
)


class Page(Pane):
    def __init__(self, state: State, title: str, lay_out: Callable[[int], Sequence[Line]]) -> None:
        super().__init__(state)
        self.title, self._lay_out = title, lay_out
        self.top = 0
        self.marked: int | None = None
        self.source: Source | None = None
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
        return [("back", "close"), ("down", "scroll"), *([("edit", "edit")] if self.source else [])]


def text_page(state: State, title: str, paragraphs: Sequence[str]) -> Page:
    return Page(
        state, title, lambda width: [[(t, PLAIN)] for p in paragraphs for t in wrap(printable(p), width, "  ")]
    )


def help_page(state: State) -> Page:
    def lay_out(width: int) -> list[Line]:
        lines: list[Line] = [[(text, PLAIN)] for text in wrap(_INTRODUCTION, width)]
        for title, keys in SECTIONS.items():
            lines += [[], [(title, BOLD)]]
            for key in keys:
                for number, text in enumerate(wrap(key.meaning, width - 12)):
                    lines.append([(("" if number else key.label).rjust(10) + "  ", ACCENT), (text, PLAIN)])
        return [*lines, [], *([(text, PLAIN)] for text in wrap(_LEGEND, width))]

    return Page(state, "Help", lay_out)


def details_page(state: State, frame: Frame, values: dict[str, float], path: Sequence[Frame]) -> Page:
    paragraphs = [frame.name, *filter(None, (location(frame), *frame.detail.split(" < "))), ""]
    paragraphs += [f"{label:<16}{text}" for label, text in value_parts(state, values)]
    if path:
        paragraphs += ["", "Call path:", *(f"  {step.name}  {location(step)}" for step in path)]
    return text_page(state, "Details", paragraphs)


def source_page(state: State, source: Source) -> Page:
    from rich.syntax import Syntax

    code = "\n".join(printable(line.expandtabs(4)[:1000]) for line in source.text.split("\n"))
    # Colouring takes about a second for every 15,000 lines.
    lexer = Syntax.guess_lexer(source.path) if len(code) < 400_000 else "text"
    coloured = Syntax(code, lexer, theme="ansi_light").highlight(code)
    styles = [PLAIN] * len(coloured.plain)
    for start, stop, style in coloured.spans:
        styles[start:stop] = [_readable(str(style))] * (stop - start)
    lines: list[Line] = [[(source.doubt.capitalize(), WARNING)]] if source.doubt else []
    start = 0
    for number, text in enumerate(coloured.plain.split("\n"), 1):
        lines.append([(f"{number:>5} ", DIM), *zip(text, styles[start : start + len(text)], strict=True)])
        start += len(text) + 1
    page = Page(state, source.path + (" (differs)" if source.doubt else ""), lambda _: lines)
    page.source, page.marked = source, source.line - 1 + bool(source.doubt)
    page.top = max(page.marked - 4, 0)
    return page


def _readable(style: str) -> str:
    """Blue is lost on a dark background, and yellow and white on a light one."""
    for weak, strong in (("bright_", ""), ("blue", "magenta"), ("yellow", "green"), ("white", "default")):
        style = style.replace(weak, strong)
    return "" if style == "none" else style
