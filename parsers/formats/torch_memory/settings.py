"""What a snapshot says of how its allocator was set up, and which pool and stream own each address."""

from bisect import bisect_right
from typing import Any

import numpy as np

from ....model.arrays import Ints
from ....model.frames import Interned
from ....model.memory import AllocatorSettings

_BLOCK_BYTES = 512
_FIRST_INTERVAL, _INTERVALS = 20, 16  # Divisions are set for each power of two from 1 MiB on.
_DEFAULT_POOL = (0, 0)


def _divisions(settings: dict[str, Any]) -> Ints:
    by_size = settings.get("roundup_power2_divisions") or {}
    return np.array([by_size.get(str(1 << interval), 0) for interval in range(_INTERVALS)], np.int64)


def settings_of(settings: dict[str, Any], has_expandable_segments: bool) -> AllocatorSettings:
    """The text is only what was set last, and older versions have no more than that."""
    text = " ".join(value for key, value in settings.items() if key.endswith("ALLOC_CONF"))
    is_named = "roundup_power2_divisions" in text or "max_split_size_mb" in text
    return AllocatorSettings(
        has_expandable_segments or bool(settings.get("expandable_segments")),
        is_named or bool(_divisions(settings).max() > 1) or 0 < settings.get("max_split_size", 0) < 1 << 62,
    )


def rounded_up(size: Ints, settings: dict[str, Any]) -> Ints:
    """The least block that the allocator gives for each request."""
    power = np.frexp(np.maximum(size, 1))[1].astype(np.int64) - 1
    divisions = _divisions(settings)[np.clip(power - _FIRST_INTERVAL, 0, _INTERVALS - 1)]
    is_divided = (divisions > 1) & (size > _BLOCK_BYTES * divisions)
    step = np.where(is_divided, np.maximum((1 << power) // np.maximum(divisions, 1), 1), _BLOCK_BYTES)
    rounded: Ints = -(-size // step) * step
    return rounded


class Pools:
    """Numbers the pools. Only newer versions name the pool in an event, so the segments stand in for that."""

    def __init__(self, segments: list[Any]) -> None:
        self._numbers: Interned[tuple[int, int]] = Interned({_DEFAULT_POOL: 0})
        self._segments = sorted(segments, key=lambda segment: segment["address"])
        self._starts = [segment["address"] for segment in self._segments]

    def _number(self, pool: Any) -> int:
        first, second = pool or _DEFAULT_POOL
        return self._numbers[int(first), int(second)]

    def of_segment(self, segment: Any) -> int:
        return self._number(segment.get("segment_pool_id"))

    def of_event(self, event: Any) -> int:
        if "pool_id" in event:
            return self._number(event["pool_id"])
        address = event.get("addr", -1)
        if (index := bisect_right(self._starts, address) - 1) < 0:
            return 0
        segment = self._segments[index]
        return self.of_segment(segment) if address < segment["address"] + segment["total_size"] else 0
