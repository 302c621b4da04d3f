"""The help page: the keys that matter here, the marks, and then all other keys."""

from collections.abc import Mapping, Sequence
from typing import Any

from ...text.lines import Line, wrap
from ...text.styles import ACCENT, BOLD, PLAIN
from ..action import Action
from ..state import State
from .pages import Page

_LABEL = 10  # cells
_MARKS = [
    ("self", "The cost in a function's own code"),
    ("total", "The cost with all that it calls"),
    ("a › … › c", "A chain of calls in one row, with c's numbers; l opens it"),
    ("~", "An estimate. A blank is a value that the profile does not give"),
]


def help_page(state: State, first: Sequence[Action[Any]], rest: Mapping[str, Sequence[Action[Any]]]) -> Page:
    sections = {"": [(action.label, action.help) for action in first], "Words and marks": _MARKS}
    for title, actions in rest.items():
        sections[title] = [(action.label, action.help) for action in actions if action not in first]

    def lay_out(width: int) -> list[Line]:
        lines: list[Line] = []
        for title, entries in sections.items():
            lines += [[], [(title, BOLD)]] if title and entries else []
            for label, meaning in entries:
                for number, text in enumerate(wrap(meaning, width - _LABEL - 2)):
                    lines.append([(("" if number else label).rjust(_LABEL) + "  ", ACCENT), (text, PLAIN)])
        return lines

    return Page(state, "Keys for this view", lay_out)
