"""What a key does. keys.py lists the actions."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Generic, NamedTuple, TypeVar

Target = TypeVar("Target")
_LABELS = {
    "down": "↓",
    "up": "↑",
    "left": "←",
    "right": "→",
    "escape": "Esc",
    "pagedown": "PgDn",
    "pageup": "PgUp",
}


class OverPage(Enum):
    """What an action does while a page covers the pane."""

    CLOSES_AND_ACTS = auto()
    ONLY_CLOSES = auto()
    ACTS = auto()


@dataclass(frozen=True)
class Action(Generic[Target]):
    """Its handler gets the workspace, or for a pane's own action that pane."""

    name: str
    keys: str  # characters or Textual's names, between spaces
    help: str
    handler: Callable[[Target], object]
    over_page: OverPage = OverPage.CLOSES_AND_ACTS

    @property
    def labels(self) -> list[str]:
        return [_key_label(name) for name in self.keys.split()]

    @property
    def label(self) -> str:
        return " ".join(self.labels)


class Hint(NamedTuple):
    """An action in the footer."""

    action: str
    text: str
    keys: str = ""  # to show in place of the action's first key


def _key_label(name: str) -> str:
    if name in _LABELS or len(name) == 1:
        return _LABELS.get(name, name)
    return name.capitalize().replace("+tab", "+Tab")
