"""Events that are not held, but can be read again."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .events import Events

Digest = Mapping[Hashable, Any]


@dataclass(eq=False)
class Shelved:
    """Stands for the events of one of many large runs. `digest` has what was worked out from them."""

    digest: Digest
    read: "Callable[[Callable[[int], None]], Events]"  # takes a function to report progress to
    fetch: "Callable[[Sequence[Shelved]], None]"  # fills in the events of several at once, or raises ProfileError
    events: "Events | None" = None
