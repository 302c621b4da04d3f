"""The one memo: what has been worked out about a view, a tree or some events, for as long as they exist."""

from collections.abc import Callable, Hashable
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar, cast
from weakref import WeakKeyDictionary

from ..model import cancelling

Subject = TypeVar("Subject")
Arguments = ParamSpec("Arguments")
Answer = TypeVar("Answer")

_answers: WeakKeyDictionary[Any, dict[Hashable, Any]] = WeakKeyDictionary()


def remembered(
    work: Callable[Concatenate[Subject, Arguments], Answer],
) -> Callable[Concatenate[Subject, Arguments], Answer]:
    """For a function or method whose first argument never changes.

    Neither the answer nor another argument may refer to that subject, or it would never be freed. Each new
    answer is a stage before which the work can be cancelled.
    """

    @wraps(work)
    def answer(subject: Subject, /, *arguments: Any, **named: Any) -> Answer:
        answers, key = _answers.setdefault(subject, {}), (work, *arguments, *named.items())
        if key not in answers:
            cancelling.check()
            answers[key] = work(subject, *arguments, **named)
        return cast("Answer", answers[key])

    return answer
