"""Holds the terminal, and paints it, while Textual is still being imported."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby
from typing import Any

from rich.color import ColorSystem
from rich.style import Style

from ..text.glyphs import to_ascii
from ..text.lines import Line, plain

if sys.platform != "win32":
    import termios

OTHER_SCREEN = "\x1b[?1049h"
_TAKE = f"{OTHER_SCREEN}\x1b[?25l\x1b[?7l"  # with no cursor, and no wrapping
_GIVE_BACK = "\x1b[?7h\x1b[?1049l\x1b[?25h"
_KEYS, _INPUT_MODES, _LOCAL_MODES = 0, 0, 3


def styled_runs(line: Line, ascii_only: bool) -> Iterator[tuple[str, Style]]:
    for style, run in groupby((span for span in line if span[0]), key=lambda span: span[1]):
        text = plain(list(run))
        yield to_ascii(text) if ascii_only else text, Style.parse(style) if style else Style.null()


class FirstScreen:
    """Keys, Ctrl+C and Ctrl+Z among them, wait unseen in the terminal's own queue until the app reads them.

    So nothing may take long between `hold` and the app's start.
    """

    def __init__(self) -> None:
        self.modes_before: list[Any] | None = None  # while the terminal is held
        self.is_painted = False

    def hold(self) -> None:
        with suppress(termios.error):
            termios.tcdrain(_KEYS)  # A job in the background stops here, and does not read the shell's own modes.
            self.modes_before, modes = termios.tcgetattr(_KEYS), termios.tcgetattr(_KEYS)
            modes[_INPUT_MODES] &= ~(termios.IXON | termios.IXOFF | termios.ICRNL | termios.INLCR | termios.IGNCR)
            modes[_LOCAL_MODES] &= ~(termios.ECHO | termios.ICANON | termios.IEXTEN | termios.ISIG)
            termios.tcsetattr(_KEYS, termios.TCSANOW, modes)

    def paint(self, lines: list[Line], ascii_only: bool) -> None:
        # A terminal that has no other screen still shows the shell's.
        pieces, has_colour = [_TAKE, "\x1b[2J"], not os.environ.get("NO_COLOR")
        for row, line in enumerate(lines, 1):
            pieces.append(f"\x1b[{row}H")
            for text, style in styled_runs(line, ascii_only):
                pieces.append(
                    (style if has_colour else style.without_color).render(text, color_system=ColorSystem.STANDARD)
                )
        self.is_painted = True
        _write("".join(pieces))

    def hand_over(self) -> None:
        """From now on it is for another to restore the terminal."""
        self.modes_before, self.is_painted = None, False

    def give_back(self) -> None:
        if self.is_painted:
            _write(_GIVE_BACK)
        if self.modes_before:
            with suppress(termios.error):  # Keys that were meant for the browser must not reach the shell.
                termios.tcsetattr(
                    _KEYS, termios.TCSAFLUSH if self.is_painted else termios.TCSANOW, self.modes_before
                )
        self.hand_over()


def _write(text: str) -> None:
    data = text.encode(sys.stdout.encoding, "replace")
    with suppress(OSError):  # The terminal is gone, which the app will notice.
        while data:
            data = data[os.write(1, data) :]
