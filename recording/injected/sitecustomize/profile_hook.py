"""A thread has one profiling hook, which the recorder and the program may both want."""

from __future__ import annotations

import sys

TYPE_CHECKING = False  # `typing` is slow to import.
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

current_hook: Callable[[], Any] = sys.getprofile


def hide_hook() -> object:
    """Returns the hook that the recorder has just set, of which `sys.getprofile` will say nothing.

    Programs put the hook that they found back with `sys.setprofile`, and fail on one that was set from C.
    """
    own = current_hook()
    vars(sys)["getprofile"] = lambda: None if current_hook() is own else current_hook()
    return own


def sparing_other_hook(own: object, stop: Callable[[], None]) -> None:
    """Calls `stop`, which clears the hook even if that is the program's by now, and puts that one back."""
    other = current_hook()
    is_cprofile = hasattr(other, "getstats")
    if other is own or not (is_cprofile or callable(other)):
        stop()
        return
    # A profiler does not see a call through `__call__`. It would wait for the return, which it cannot see.
    set_hook: Any = sys.setprofile
    set_hook.__call__(None)
    try:
        stop()
    finally:
        other.enable() if is_cprofile else set_hook(other)
