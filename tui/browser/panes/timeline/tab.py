"""Most profiles have no timeline, and its many modules would slow their start."""

from ..base import Pane
from .keys import TimelineKeys


class TimelineTab(TimelineKeys):
    """Stands in for the TimelinePane until that is first shown."""

    def loaded(self) -> Pane:
        from .pane import TimelinePane

        return TimelinePane(self.state)
