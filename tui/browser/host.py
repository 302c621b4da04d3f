"""What the browser needs from the terminal around it."""

from collections.abc import Callable
from typing import Protocol

from ..source.files import Source

BackgroundWork = Callable[[], Callable[[], None] | None]


class Host(Protocol):
    def leave(self) -> None: ...
    def pause(self) -> None: ...
    def edit(self, source: Source) -> None: ...
    def copy_to_clipboard(self, text: str) -> None: ...
    def in_background(self, work: BackgroundWork) -> None:
        """Run `work` in a thread, and then what it returns in the browser's own."""
