"""The Timeline's name and keys. Nothing here imports the code that draws it."""

from ...action import Action
from ..base import Pane

_ZOOM = 2


class TimelineKeys(Pane):
    """What the pane and its stand-in share."""

    name, help = "timeline", "Timeline of threads and device streams"
    has_headline = shows_changes = shows_costs = False
    shows_places = True
    actions = (
        Action("zoom_in", "+ W", "Zoom in", lambda pane: pane.camera.zoom(1 / _ZOOM)),
        Action("zoom_out", "- S", "Zoom out", lambda pane: pane.camera.zoom(_ZOOM)),
        Action("pan_left", "< A shift+left", "Pan to earlier", lambda pane: pane.camera.pan(-1)),
        Action("pan_right", "> shift+right", "Pan to later", lambda pane: pane.camera.pan(1)),
        Action("fit", "F", "Fit the selection; a collective on all its ranks", lambda pane: pane.fit()),
        Action("show_whole", "0", "Show the whole recording", lambda pane: pane.camera.show_whole()),
        Action("previous_event", ",", "Previous event, however small", lambda pane: pane.camera.to_neighbour(-1)),
        Action("next_event", ".", "Next event, however small", lambda pane: pane.camera.to_neighbour(1)),
        Action("next_lane", "J", "Next lane", lambda pane: pane.camera.to_lane(1)),
        Action("previous_lane", "K", "Previous lane", lambda pane: pane.camera.to_lane(-1)),
        Action("link", "L", "From a launch to its kernel and back; from a gap to its cause", lambda p: p.link()),
        Action("next_gap", "g", "Next idle gap, the longest first", lambda pane: pane.next_gap(1)),
        Action("previous_gap", "G", "Previous idle gap", lambda pane: pane.next_gap(-1)),
        Action("mark", "V", "Begin a range at the selection; move, and Enter ends it", lambda pane: pane.mark()),
        Action("count_screen", "R", "Count only the time on the screen", lambda pane: pane.count_screen()),
    )

    def has_content(self) -> bool:
        profiles = (self.state.study.runs[run].profile for run in self.state.query.runs)
        return any(each.events or each.shelved or (each.memory and each.memory.end > 1) for each in profiles)
