"""The last line: the keys that matter here, as many as fit."""

from collections.abc import Sequence

from ...model.text import printable
from ..text.lines import Line, clip, spread, width_of
from ..text.styles import ACCENT, BOLD, DIM
from .action import Hint
from .keys import actions_in
from .offers import offers
from .panes.base import Pane
from .workspace import Workspace

_ALWAYS = (Hint("help", "help"), Hint("quit", "quit"))


def footer(space: Workspace, pane: Pane) -> Line:
    width, message = space.width, space.state.message
    if prompt := pane.prompt():
        return spread(prompt, _fitted(pane, pane.hints(), width // 2), width)
    if not space.overlay:
        return _fitted(pane, offers(space, pane), width, _ALWAYS)
    return clip([(printable(message), BOLD)], width) if message else _fitted(pane, pane.hints(), width)


def _fitted(pane: Pane, hints: Sequence[Hint], width: int, always: Sequence[Hint] = ()) -> Line:
    actions = actions_in(pane)

    def spans(hint: Hint) -> Line:
        first_key = actions[hint.action].labels[0]
        return [(hint.keys or first_key, ACCENT), (f" {hint.text}  ", DIM)]

    ending = [span for hint in always for span in spans(hint)]
    line: Line = []
    for hint in hints:
        if width_of(line + spans(hint) + ending) - 2 <= width:
            line += spans(hint)
    line += ending
    return clip([*line[:-1], (line[-1][0].rstrip(), DIM)], width) if line else []
