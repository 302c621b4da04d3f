"""Finds the functions that a name on the command line means."""

from ...analysis.frames.names import bare_name, location
from ...analysis.views.imports import namer
from ...analysis.views.view import View
from ...parsers import Frame
from ..errors import UsageError


def frames_named(view: View, name: str) -> list[Frame]:
    """The frames that a name on the command line means, the costliest first. A near miss is never guessed at."""
    from ...analysis.search import SearchIndex

    table = view.table
    weight = view.weights(table, view.metrics[0])
    ranked = [table.frames[row] for row in (-weight).argsort(kind="stable").tolist()]
    shown_name = namer(view)
    wanted, _, place = name.rpartition(" ")
    for is_meant in (
        lambda frame: frame.name == name,
        lambda frame: shown_name(frame) == name,
        lambda frame: frame.name == wanted and bool(place) and location(frame).endswith(place),
        lambda frame: name in (bare_name(frame), frame.name[1:-1]) or location(frame, short=True) == name,
    ):
        if frames := list(filter(is_meant, ranked)):
            return frames
    if len({frame.name for frame in ranked if name in frame.name}) == 1:
        return [frame for frame in ranked if name in frame.name]
    close = dict.fromkeys(
        table.frames[match.item].name for match in SearchIndex(table.frames, weight).search(name, 5)
    )
    raise UsageError(f"no function is named {name!r}" + (f"; the closest are {', '.join(close)}" if close else ""))
