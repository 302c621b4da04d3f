"""The panes, in the order of their tabs. A new one is a module here and a line in `PANES`."""

from .base import Pane
from .callers import CallersPane
from .flame import FlamePane
from .runs import RunsPane
from .summary import SummaryPane
from .table import TablePane
from .timeline.tab import TimelineTab
from .tree.pane import TreePane

PANES: list[type[Pane]] = [
    TreePane,
    TablePane,
    CallersPane,
    FlamePane,
    RunsPane,
    SummaryPane,
    TimelineTab,
]
