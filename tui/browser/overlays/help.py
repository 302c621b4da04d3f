"""The help page."""

from collections.abc import Mapping, Sequence
from typing import Any

from ...text.lines import Line, wrap
from ...text.styles import ACCENT, BOLD, PLAIN
from ..action import Action
from ..state import State
from .pages import Page

_INTRODUCTION = (
    "What is slowest? The top line says, and 2 lists every function. Who calls it? Select it and press c. "
    "What is left without it? Press d, then u to undo. 6 sums up what stands out."
)
_LEGEND = (
    "self is a function's own cost; total includes its callees. A blank is a value that the report does not "
    "give. A row such as a › … › c is a chain of calls that only hand their cost down: its numbers are c's, and l "
    "opens it. ▿ marks a row whose smallest callees are left out until you press l. ⋯2 marks two folded frames "
    "above a row, ‹2 and 2› two more levels up or down, and ~ an estimate."
)


def help_page(state: State, sections: Mapping[str, Sequence[Action[Any]]]) -> Page:
    def lay_out(width: int) -> list[Line]:
        lines: list[Line] = [[(text, PLAIN)] for text in wrap(_INTRODUCTION, width)]
        for title, actions in sections.items():
            lines += [[], [(title, BOLD)]]
            for action in actions:
                for number, text in enumerate(wrap(action.help, width - 12)):
                    lines.append([(("" if number else action.label).rjust(10) + "  ", ACCENT), (text, PLAIN)])
        return [*lines, [], *([(text, PLAIN)] for text in wrap(_LEGEND, width))]

    return Page(state, "Help", lay_out)
