"""A function's source, in colour."""

from ....analysis.names import printable
from ...source_files import Source
from ...text.lines import Line
from ...text.styles import DIM, PLAIN, WARNING
from ..action import Hint
from ..state import State
from .pages import Page


class SourcePage(Page):
    """A whole file, opened at the function's line."""

    def __init__(self, state: State, source: Source) -> None:
        lines = _coloured(source)
        super().__init__(state, source.path + (" (differs)" if source.doubt else ""), lambda _: lines)
        self.marked = source.line - 1 + bool(source.doubt)
        self.top = max(source.line - 5 + bool(source.doubt), 0)

    def hints(self) -> list[Hint]:
        return [*super().hints(), Hint("edit", "edit")]


def _coloured(source: Source) -> list[Line]:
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
    return lines


def _readable(style: str) -> str:
    """Blue is lost on a dark background, and yellow and white on a light one."""
    for weak, strong in (("bright_", ""), ("blue", "magenta"), ("yellow", "green"), ("white", "default")):
        style = style.replace(weak, strong)
    return "" if style == "none" else style
