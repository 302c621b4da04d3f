"""The fixed table of classes that an entry may hold: those that some roots' declared fields lead to."""

import re
import sys
from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from enum import Enum
from functools import cache
from typing import Any, ForwardRef, get_args, get_origin


@cache
def field_names(kind: type) -> tuple[str, ...]:
    """Of a dataclass or a NamedTuple."""
    return tuple(field.name for field in fields(kind)) if is_dataclass(kind) else getattr(kind, "_fields", ())


def name_of(kind: type) -> str:
    return f"{kind.__module__}.{kind.__qualname__}"


@cache
def record_table(*roots: type) -> dict[str, type]:
    """Dataclasses, NamedTuples and enums, by name. One that is imported only for type checking must be a root."""
    table: dict[str, type] = {}
    pending = list(roots)
    while pending:
        kind = pending.pop()
        if name_of(kind) not in table and (field_names(kind) or issubclass(kind, Enum)):
            table[name_of(kind)] = kind
            for base in kind.__mro__:
                for annotation in getattr(base, "__annotations__", {}).values():
                    pending += _classes_in(annotation, vars(sys.modules[base.__module__]))
    return table


def _classes_in(annotation: object, names: dict[str, Any]) -> Iterator[type]:
    if isinstance(annotation, ForwardRef):
        annotation = annotation.__forward_arg__
    if isinstance(annotation, str):
        for word in re.findall(r"\w+", annotation):
            if not isinstance(named := names.get(word), str):
                yield from _classes_in(named, names)
    elif origin := get_origin(annotation):
        for part in (origin, *get_args(annotation)):
            yield from _classes_in(part, names)
    elif isinstance(annotation, type):
        yield annotation
