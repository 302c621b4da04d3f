"""How a slow key is given up: it first builds what it will show, and only then changes anything."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from ...model.cancelling import CancelledError, cancellable


class CancelFlag:
    """The browser's thread works under it, and the terminal's thread sets it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._is_set = self._has_changed = self.can_cancel = False

    def begin_key(self) -> None:
        self._is_set = self._has_changed = False

    def note_change(self) -> None:
        """The screen will differ from now on, so the rest of this key is seen through."""
        self._has_changed = True

    def set(self) -> bool:
        """True if the key will end with nothing changed, False if it is too late or too soon for that."""
        with self._lock:
            self._is_set = self.can_cancel
            return self._is_set

    def is_set(self) -> bool:
        return self._is_set

    @contextmanager
    def aside(self) -> Iterator[None]:
        """For work that changes nothing of the browser. It ends in CancelledError if the flag is set meanwhile."""
        if self._has_changed or self.can_cancel:
            yield
            return
        self.can_cancel = True
        try:
            with cancellable(self.is_set):
                yield
        finally:
            with self._lock:
                self.can_cancel = False
            if self.is_set():
                raise CancelledError
