"""Joins what cProfile recorded in each process into one .prof file."""

import marshal
from collections.abc import Iterable
from pstats import add_func_stats  # type: ignore[attr-defined]
from typing import Any

from .own_frames import is_own

Function = tuple[str, int, str]


def joined_stats(dumps: Iterable[bytes]) -> bytes:
    """The dumps are the injected recorder's, from a private folder, so `marshal` can be trusted with them."""
    joined: dict[Function, Any] = {}
    for dump in dumps:
        for function, entry in _without_recorder(marshal.loads(dump)).items():
            joined[function] = add_func_stats(joined[function], entry) if function in joined else entry
    return marshal.dumps(joined)


def _without_recorder(stats: dict[Function, Any]) -> dict[Function, Any]:
    """Its functions go, and the built-ins that only they called."""
    own = {function for function in stats if is_own(function[0])}
    kept = {}
    for function, (*numbers, callers) in stats.items():
        others = {caller: cost for caller, cost in callers.items() if caller not in own}
        if function not in own and (others or not callers):
            kept[function] = (*numbers, others)
    return kept
