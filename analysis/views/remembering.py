"""Answers that are worked out once for a view, and go when it does."""

from collections.abc import Callable, Hashable
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar
from weakref import WeakKeyDictionary

from .view import View

Arguments = ParamSpec("Arguments")
Answer = TypeVar("Answer")


def remembered(
    work: Callable[Concatenate[View, Arguments], Answer],
) -> Callable[Concatenate[View, Arguments], Answer]:
    """An answer must not refer to its view, or neither would ever be freed."""
    known: WeakKeyDictionary[View, dict[Hashable, Answer]] = WeakKeyDictionary()

    @wraps(work)
    def answer(view: View, /, *arguments: Any, **named: Any) -> Answer:
        answers, key = known.setdefault(view, {}), (arguments, *named.items())
        if key not in answers:
            answers[key] = work(view, *arguments, **named)
        return answers[key]

    return answer
