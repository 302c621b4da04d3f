"""Events that are not held, but can be read again."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .events import Events


@dataclass(eq=False)
class Shelved:
    """Stands for the events of one of many large runs."""

    summary: Any  # what the analysis has worked out from them
    read: "Callable[[Callable[[int], None]], Events]"  # takes a function to report progress to
    fetch: "Callable[[Sequence[Shelved]], None]"  # fills in the events of several at once, or raises ProfileError
    events: "Events | None" = None
