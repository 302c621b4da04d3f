"""Lets slow work be given up. Work that only builds a new value calls `check` between its stages."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_is_cancelled: ContextVar[Callable[[], bool] | None] = ContextVar("is_cancelled", default=None)


class CancelledError(Exception):
    """Nobody wants the result any more."""


def check() -> None:
    """Outside `cancellable`, this does nothing."""
    if (is_cancelled := _is_cancelled.get()) and is_cancelled():
        raise CancelledError


@contextmanager
def cancellable(is_cancelled: Callable[[], bool]) -> Iterator[None]:
    token = _is_cancelled.set(is_cancelled)
    try:
        yield
    finally:
        _is_cancelled.reset(token)
