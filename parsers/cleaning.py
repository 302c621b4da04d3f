"""Makes every string of a profile printable, whichever reader made it and wherever in the profile it stands."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import fields, is_dataclass, replace
from itertools import chain, filterfalse
from operator import itemgetter
from typing import Any

import numpy as np

from ..model.errors import ProfileError
from ..model.frames import Frame
from ..model.profile import Profile
from ..model.text import printable

_FRAME_TEXTS = [itemgetter(place) for place, name in enumerate(Frame._fields) if name != "line"]
_WITHOUT_TEXT = frozenset({int, float, bool, type(None), np.ndarray})


def cleaned(profile: Profile) -> Profile:
    """A profile that is clean already is returned as it is."""
    odd = {text for text in filterfalse(str.isprintable, _strings(profile)) if printable(text) != text}
    if not odd:
        return profile
    try:
        clean: Profile = _respelled(profile, _spellings(odd, set(_strings(profile))))
    except RecursionError:
        raise ProfileError("the file is damaged: its values are nested too deeply") from None
    return clean


def _strings(profile: Profile) -> Iterator[str]:
    return chain.from_iterable(_groups_of_strings(profile))


def _groups_of_strings(profile: Profile) -> Iterator[Iterable[str]]:
    pending: list[Any] = [profile]
    seen_tables: list[list[Frame]] = []
    while pending:
        value = pending.pop()
        if type(value) in _WITHOUT_TEXT:
            continue
        if isinstance(value, str):
            yield (value,)
        elif isinstance(value, dict):
            pending += chain(value, value.values())
        elif isinstance(value, list) and value and type(value[0]) is Frame:
            # There can be millions, and the rows, the tree and the events mostly have the same ones.
            if value not in seen_tables:
                seen_tables.append(value)
                yield from (filter(None, map(field, value)) for field in _FRAME_TEXTS)
        elif isinstance(value, (list, tuple)):
            pending += value
        elif is_dataclass(value):
            pending += [getattr(value, field.name) for field in fields(value)]


def _spellings(odd: set[str], taken: set[str]) -> dict[str, str]:
    """The new spelling of each odd string.

    Strings that differ stay different, by a number if need be. So no frames, keys or threads fall together, and
    every index and sum in the profile still holds.
    """
    spellings: dict[str, str] = {}
    uses: Counter[str] = Counter()
    for text in sorted(odd):
        spelling = plain = printable(text)
        while spelling in taken:
            uses[plain] += 1
            spelling = f"{plain} #{uses[plain] + 1}"
        taken.add(spelling)
        spellings[text] = spelling
    return spellings


def _respelled(value: Any, spellings: Mapping[str, str]) -> Any:
    if isinstance(value, str):
        return spellings.get(value, value)
    if isinstance(value, Frame) and spellings.keys().isdisjoint(value):
        return value
    if isinstance(value, dict):
        return {_respelled(key, spellings): _respelled(item, spellings) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        items = [_respelled(item, spellings) for item in value]
        return getattr(value, "_make", type(value))(items)
    if is_dataclass(value) and not isinstance(value, type):
        return replace(value, **{f.name: _respelled(getattr(value, f.name), spellings) for f in fields(value)})
    return value
