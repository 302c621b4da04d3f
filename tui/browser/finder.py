"""Showing what a search found, and walking its places afterwards."""

from dataclasses import replace
from functools import partial

from ...analysis.errors import NotAvailableError
from ...analysis.frames.names import describe
from ...analysis.views.view import GROUPED
from .overlays.search import Catalogue, Result, SearchPicker
from .panes.base import Destination
from .workspace import Workspace


def open_search(space: Workspace) -> None:
    state, search = space.state, space.search
    if search.catalogue is None or search.catalogue.signature != (state.view, state.metric):
        with state.cancel.aside():
            catalogue = Catalogue(state)
        search.catalogue = catalogue
    space.overlay = SearchPicker(state, space, search.catalogue, partial(_show_results, space))


def next_place(space: Workspace, by: int) -> None:
    """To the result's next place. A result with only one place gives way to the next result."""
    search = space.search
    if not search.results:
        raise NotAvailableError("Search first, with /")
    frame = search.results[search.result].frame
    if space.state.view.structure != GROUPED:
        space.arrive(Destination(space.tab if space.pane.shows_places else "tree", frame))
        places = space.pane.places(frame)
        if len(places) > 1 or (len(places) and search.place < 0):
            search.place = (max(search.place, -1 if by > 0 else 0) + by) % len(places)
            space.pane.go_to(int(places[search.place]))
            _say_where(space, len(places))
            return
    _reveal(space, search.results, (search.result + by) % len(search.results))
    _say_where(space, 1)


def _show_results(space: Workspace, results: list[Result], chosen: int) -> None:
    _reveal(space, results, chosen)
    space.state.matches = frozenset(result.frame for result in results)


def _reveal(space: Workspace, results: list[Result], index: int) -> None:
    state, search = space.state, space.search
    frame, _, run, metric = results[index]
    if run is not None and frame not in state.view.table.frames:
        state.look_at(replace(state.query, runs=(run,), base=None, transforms=()))
    tab = space.tab
    if not space.panes[tab].shows_functions:
        tab = "table" if state.view.structure == GROUPED else "tree"
    space.arrive(Destination(tab, frame, metric=metric.name if space.panes[tab].shows_costs else None))
    search.results, search.result, search.place = results, index, 0
    if space.pane.shows_places:
        _say_where(space, len(space.pane.places(frame)))
    else:
        search.place = -1


def _say_where(space: Workspace, places: int) -> None:
    search = space.search
    where = f"match {search.result + 1} of {len(search.results)}"
    if places > 1:
        where = f"place {search.place + 1} of {places}"
    frame = search.results[search.result].frame
    space.state.message = space.state.message or f"{where}: {describe(frame, space.pane.name_of(frame))}"
