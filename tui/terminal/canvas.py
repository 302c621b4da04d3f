"""The one widget. It shows lines through Textual's Line API, and repaints only those that changed."""

from functools import lru_cache

from rich.segment import Segment
from rich.style import Style
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from ..text.lines import Line, width_of
from .first_screen import styled_runs


class Canvas(Widget):
    """Fills the screen with the lines that it was last shown, one to a row from the top."""

    ALLOW_SELECT = False

    def __init__(self, ascii_only: bool) -> None:
        super().__init__()
        self.ascii_only = ascii_only
        self.lines: list[Line] = []

    def show(self, lines: list[Line]) -> None:
        before, self.lines = self.lines, lines
        if len(before) != len(lines):
            self.refresh()
            return
        changed = [
            Region(0, y, max(width_of(old), width_of(new), 1), 1)
            for y, (old, new) in enumerate(zip(before, lines, strict=True))
            if old != new
        ]
        if changed:
            self.refresh(*changed)

    def render_lines(self, crop: Region) -> list[Strip]:
        # The default adds the widget's own colours to every segment, which doubles the bytes sent.
        strips = (self.render_line(y).crop(crop.x, crop.right) for y in crop.line_range)
        if self.app.no_color:
            return [Strip(Segment.remove_color(strip), strip.cell_length) for strip in strips]
        return list(strips)

    def render_line(self, y: int) -> Strip:
        return _strip(tuple(self.lines[y]) if y < len(self.lines) else (), self.size.width, self.ascii_only)


@lru_cache(maxsize=512)
def _strip(spans: tuple[tuple[str, str], ...], width: int, ascii_only: bool) -> Strip:
    segments = [Segment(text, style) for text, style in styled_runs(list(spans), ascii_only)]
    return Strip(segments).adjust_cell_length(width, Style.null())
