"""A profile that is still being recorded, as the browser sees it."""

from typing import Protocol

from ...model.profile import Run


class Feed(Protocol):
    """Unlike a followed log, which adds runs, a feed replaces its one run with a fuller one."""

    title: str
    is_paused: bool
    has_ended: bool

    def poll(self) -> list[Run]:
        """The whole recording if it has grown or just ended, else nothing. It does not wait."""
