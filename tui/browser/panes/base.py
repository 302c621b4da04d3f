"""What the browser asks of a pane. It never asks which one it has."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np

from ....analysis.frames.names import location
from ....analysis.memory.moments import Moment
from ....analysis.views.imports import Namer, namer
from ....analysis.views.lens import Lens
from ....analysis.views.query import Runs
from ....model.arrays import Ints
from ....model.frames import Frame
from ....model.text import printable
from ....model.window import Window
from ...text.facts import value_text
from ...text.labels import crumbs, fit
from ...text.lines import Line, Span, clip_start, text_width
from ...text.styles import BOLD, DIM, PLAIN
from ..action import Action, Hint
from ..state import State

FAR = 1 << 40  # a move that reaches either end


class Destination(NamedTuple):
    """Where a key leads. Esc comes back from there."""

    pane: str | None = None  # None: the tree where there are stacks, else the table
    frame: Frame | None = None  # None: the function that the user last chose
    runs: Runs | None = None
    metric: str | None = None
    zoom: bool = False  # in on the pane's selection
    window: Window | None = None  # None: the time on show stays
    step: int | None = None  # a step, by its number
    group: str | None = None
    moment: Moment | None = None


class Pane:
    """Draws the state as lines. The browser sets its size and calls `sync` before it asks anything else."""

    name: ClassVar[str] = ""
    help: ClassVar[str] = ""
    # While the pane is in front, these go before the browser's keys. A handler may return a Destination.
    actions: ClassVar[Sequence[Action[Any]]] = ()
    has_headline: ClassVar[bool] = True
    has_detail: ClassVar[bool] = True
    shows_functions: ClassVar[bool] = True  # so that a search result can be shown in it
    shows_places: ClassVar[bool] = False  # one function at several places, which `n` walks
    shows_costs: ClassVar[bool] = True  # of the chosen metric and group, as opposed to events in time
    shows_changes: ClassVar[bool] = True

    def __init__(self, state: State) -> None:
        self.state = state
        self.width, self.height = 80, 18
        self._signature: tuple[Any, ...] | None = None

    @property
    def tab(self) -> str:
        return self.name.title()

    def has_content(self) -> bool:
        """Whether this profile gives it anything to show. Otherwise it has no tab, and its digit says why."""
        return True

    @property
    def name_of(self) -> Namer:
        return namer(self.state.view)

    def loaded(self) -> "Pane":
        """The pane that can draw, where this one only stands in for it."""
        return self

    def prepare(self, lens: Lens) -> None:
        """Work out the slow part of what `rebuild` will ask. It must change nothing, since it can be cancelled."""

    def sync(self) -> None:
        if self._signature != self.state.signature:
            self._signature = self.state.signature
            self.rebuild()

    def rebuild(self) -> None:
        """Take up the state's numbers, and keep the selection where it can be kept."""

    def render(self) -> list[Line]:
        raise NotImplementedError

    def hints(self) -> list[Hint]:
        return []

    def detail(self) -> list[Line]:
        frame = self.selection()
        if frame is None:
            return []
        name_of, width = self.name_of, self.detail_width
        if path := self.call_path():
            room = max(width - 2 - text_width(value_text(self.state, self.values())), width // 3)
            place = clip_start(printable(location(frame)), room) + "  " if frame.file else ""
            values = self.values_in(width - text_width(place))
            return [[(crumbs([name_of(step) for step in path[-60:]], width), PLAIN)], [(place, PLAIN), values]]
        name = fit(name_of(frame), self.width)
        place = clip_start(printable(location(frame)), max(self.width - text_width(name) - 2, 20))
        rest = "  ".join(filter(None, (place, printable(frame.detail[:500]))))
        return [[(name, BOLD), (f"  {rest}".rstrip(), PLAIN)], [self.values_in(width)]]

    @property
    def detail_width(self) -> int:
        """Every cursor move sends the detail lines anew, so on a wide screen they stop short."""
        return min(self.width, max(80, 2 * self.width // 3))

    def values_in(self, width: int) -> Span:
        """As many of the selection's values as fit whole. `i` shows them all."""
        text = value_text(self.state, self.values())
        while text_width(text) > width and " · " in text:
            text = text.rpartition(" · ")[0]
        return text, DIM

    # What is selected

    def selection(self) -> Frame | None:
        return None

    def subject(self) -> Frame | None:
        """What a transform is about."""
        return self.selection()

    def handed_on(self, chosen: Frame) -> Frame | None:
        """What the next pane should show, given the function that the user last chose."""
        return chosen

    def values(self) -> dict[str, float]:
        return {}

    def call_path(self) -> list[Frame]:
        return []

    def selected_runs(self) -> Runs:
        return self.state.query.runs

    def selected_step(self) -> int | None:
        period = self.state.query.period
        return period.step if period else None

    def select(self, frame: Frame) -> bool:
        return False

    def places(self, frame: Frame) -> Ints:
        """Where the function is, the heaviest first."""
        return np.zeros(0, np.int32)

    def go_to(self, place: int) -> None:
        """Select one of `places`."""

    # Going elsewhere

    def enter(self) -> Destination | None:
        frame = self.selection()
        return Destination("tree", frame) if frame else None

    def arrive(self, destination: Destination) -> None:
        if destination.frame:
            self.select(destination.frame)

    def bookmark(self) -> Callable[[], object]:
        """Returns what puts the pane back as it is now."""
        return lambda: None

    # Keys. A pane leaves out those that mean nothing in it.

    @property
    def room(self) -> int:
        """How many rows a page has."""
        return self.height

    def move(self, by: int, with_page: bool = False) -> None:
        raise NotImplementedError

    def turn_page(self, pages: float) -> None:
        rows = max(int(abs(pages) * self.room), 1)
        self.move(rows if pages > 0 else -rows, with_page=True)

    def click(self, x: int, y: int) -> None:
        """`y` counts from the pane's first line."""

    def hot_path(self) -> bool:
        """False if the pane has no paths to follow."""
        return False

    def right(self) -> None: ...

    def left(self) -> None: ...

    def toggle(self) -> None: ...

    def open_subtree(self) -> None: ...

    def open_all(self) -> None: ...

    def close_all(self) -> None: ...

    def sort_by_next(self) -> None: ...

    def reverse(self) -> None: ...

    # Typing

    def prompt(self) -> Line | None:
        """What has been typed so far, if the pane takes text. It then gets the keys, through `type_key`."""
        return None

    def type_key(self, key: str) -> None: ...

    def type_text(self, text: str) -> None: ...
