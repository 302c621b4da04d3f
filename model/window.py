"""A stretch of time. It stands apart from the events, which a plain report need not import."""

from typing import NamedTuple


class Window(NamedTuple):
    """In nanoseconds. Host events are clipped to it."""

    start: int
    end: int
    # As in a step: a device event belongs, whole, to the window of its launch. Otherwise it is clipped too.
    by_launch: bool = False
