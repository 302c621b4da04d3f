"""Events that are not held, but can be had again."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .events import Events


@dataclass(eq=False)
class Shelved:
    """Stands for the events of one of many large runs, or of a run that comes from the cache."""

    summary: Any  # what the analysis has worked out from them
    origin: Any  # where `fetch` finds them
    fetch: "Callable[[Sequence[Shelved]], None]"  # fills in the events of several at once, or raises ProfileError
    events: "Events | None" = None
