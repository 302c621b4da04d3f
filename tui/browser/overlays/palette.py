"""Finds an action by its name or its help."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ....analysis.search import SearchIndex, matched_letters
from ....model.frames import Frame
from ...text.lines import Line, marked
from ...text.styles import ACCENT, PLAIN
from ..action import Action
from ..state import State
from .picker import Picker, Stage


class Palette(Picker):
    """Lists every action until something is typed."""

    symbol = ":"

    def __init__(
        self, state: State, stage: Stage, choices: Sequence[Action[Any]], act: Callable[[Action[Any]], None]
    ) -> None:
        frames = [Frame(action.help, detail=action.name.replace("_", " ")) for action in choices]
        super().__init__(state, stage, SearchIndex(frames, np.zeros(len(frames))))
        self._choices, self._act = choices, act
        self.found = self.find("")

    def find(self, query: str, cancelled: Callable[[], bool] = lambda: False) -> list[int]:
        if not (typed := query.strip().lower()):
            return list(range(len(self._choices)))

        def remoteness(choice: int) -> tuple[bool, bool]:
            """An action that is called so comes before one whose help only mentions the word."""
            action = self._choices[choice]
            name = action.name.removeprefix("view_").replace("_", " ")
            return name != typed, not (name.startswith(typed) or action.help.lower().startswith(typed))

        return sorted(super().find(query), key=remoteness)

    def choose(self) -> None:
        self._act(self._choices[self.found[self.cursor]])

    def row(self, index: int) -> Line:
        action = self._choices[self.found[index]]
        letters = matched_letters(Frame(action.help), self.answered)
        return [(action.label.rjust(10) + "  ", ACCENT), *marked(action.help, PLAIN, letters)]
