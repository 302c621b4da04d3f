"""The messages of pprof's profile.proto."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, pairwise

import numpy as np

from ....model import limits
from ....model.arrays import Ints, appended, ranges, run_starts
from ....model.errors import ProfileError
from ....model.frames import Frame, Interned
from ....model.meta import Meta
from ....model.profile import Profile, tree_profile
from ....model.stacks import EMPTY_STACK
from ....model.tree import Tree, depths_of, merge_paths, with_totals
from ....model.units import base_unit
from .paths import SortedStacks
from .wire import SIZED, Fields, each_field, fields_of

# Fields of the Profile message.
_SAMPLE_TYPE, _SAMPLE, _LOCATION, _FUNCTION, _STRING, _DURATION, _DEFAULT_TYPE = 1, 2, 4, 5, 6, 10, 14
_MESSAGE_FIELDS = {1, 2, 3, 4, 5, 6, 11, 13}
_MOST_TYPES = 32
_BATCH_BYTES = limits.MIB // 4  # of samples; their arrays then stay in the processor's cache


def has_known_fields(head: bytes) -> bool:
    tags: list[int] = []
    try:
        with suppress(IndexError):
            tags.extend(tag for tag, _, _ in islice(each_field(head), 40))
    except ValueError:
        return False
    fields = ((tag >> 3, tag & 7 == SIZED) for tag in tags)
    return len(tags) >= 3 and all(n <= 15 and (n == 13 or sized == (n in _MESSAGE_FIELDS)) for n, sized in fields)


def read_profiles(data: bytes) -> list[Profile]:
    try:
        return [_profile(fields) for fields in _documents(fields_of(data))]
    except (LookupError, ValueError):
        raise ProfileError("the pprof profile is cut off or damaged") from None


def _documents(fields: Fields) -> list[Fields]:
    """Joined files are valid protobuf, but each numbers its own strings and locations.

    A table of strings starts with the empty one. A writer starts each of its files with the same field.
    """
    tables = np.flatnonzero((fields.number == _STRING) & (fields.start == fields.stop))
    ids = fields.only(_LOCATION).inner().last(1) if len(tables) > 1 else tables
    if len(np.unique(ids)) == len(ids):
        return [fields]
    starts = np.flatnonzero(run_starts(fields.number) & (fields.number == fields.number[0]))
    if fields.number[0] == _STRING:
        starts = tables
    if (
        len(starts) != len(tables)
        or (np.searchsorted(starts, tables, "right") != np.arange(len(starts)) + 1).any()
    ):
        raise ProfileError("several pprof profiles are joined here and cannot be told apart; open them as files")
    return [fields.take(slice(start, stop)) for start, stop in pairwise([*starts.tolist(), None])]


def _keys(names: list[str], units: list[str], default: int) -> list[str]:
    """`self` is the time, or else the samples. Every other type is a metric under its own name."""
    keys = ["self_" + re.sub(r"\W", "_", name) for name in names]
    timed = [index for index, unit in enumerate(units) if unit == "seconds"]
    if timed:
        keys[default if default in timed else timed[-1]] = "self"
    elif units[default] == "bytes":
        keys[default] = "self_memory"
    else:
        keys[default] = "self"
    return [key if keys.index(key) == index else f"{key}_{index}" for index, key in enumerate(keys)]


def _profile(profile: Fields) -> Profile:
    texts = profile.only(_STRING)
    spans = zip(texts.start.tolist(), texts.stop.tolist(), strict=True)
    strings = [texts.data[start:stop].tobytes().decode(errors="replace") for start, stop in spans]
    types = profile.only(_SAMPLE_TYPE).inner()
    if not 0 < types.messages <= _MOST_TYPES:
        raise ValueError
    names = [strings[number] for number in types.last(1).tolist()]
    units, scales = zip(*(base_unit(strings[number]) for number in types.last(2).tolist()), strict=True)
    wanted = strings[profile.last(_DEFAULT_TYPE)[0]]
    keys = _keys(names, list(units), names.index(wanted) if wanted in names else len(names) - 1)
    locations = _Locations(profile, strings)
    paths, values = SortedStacks(), []
    for samples in _batches(profile.only(_SAMPLE)):
        numbers, counts = samples.repeated(2)
        if (counts != len(keys)).any():
            raise ValueError
        values.append(numbers.reshape(-1, len(keys)) * scales)
        paths.add(*locations.stacks(*samples.repeated(1)))
    if not values:
        raise ProfileError("the profile has no samples")
    shape, leaves = locations.tree(*paths.build())
    tree = with_totals(shape, leaves, dict(zip(keys, np.concatenate(values).T, strict=True)))
    meta: Meta = {
        "units": {
            key: name if unit == "count" else unit for key, name, unit in zip(keys, names, units, strict=True)
        },
        "names": dict(zip(keys, names, strict=True)),
        "running_lines": True,
    }
    if duration := int(profile.last(_DURATION)[0]):
        meta["duration"] = duration / 1e9
    return tree_profile("pprof", tree, meta)


def _batches(samples: Fields) -> Iterator[Fields]:
    limits.check(int((samples.stop - samples.start).max(initial=0)), limits.SAMPLE_BYTES, "bytes in one sample")
    starts = np.flatnonzero(run_starts(samples.start // _BATCH_BYTES)).tolist()
    return (samples.take(slice(start, stop)).inner() for start, stop in pairwise([*starts, None]))


class _Index:
    """Finds messages by their ids, which are usually 1, 2, 3 and so on."""

    def __init__(self, ids: Ints) -> None:
        self._order = np.argsort(ids, kind="stable")
        self._ids = ids[self._order]
        self._is_counted = np.array_equal(self._ids, np.arange(1, len(ids) + 1))

    def __getitem__(self, ids: Ints) -> Ints:
        places = ids - 1 if self._is_counted else np.searchsorted(self._ids, ids)
        if (self._ids[places] != ids).any():
            raise ValueError
        return self._order[places]


class _Locations:
    """Each location's frames, from the innermost inlined function out."""

    def __init__(self, profile: Fields, strings: list[str]) -> None:
        self.frames: Interned[Frame] = Interned()
        functions, locations = profile.only(_FUNCTION).inner(), profile.only(_LOCATION).inner()
        self._index = _Index(locations.last(1))
        listed = locations.only(4)
        lines = listed.inner()
        function = _Index(functions.last(1))[lines.last(1)]
        name = np.where(functions.last(2), functions.last(2), functions.last(3))[function]
        places = zip(name.tolist(), functions.last(4)[function].tolist(), lines.last(2).tolist(), strict=True)
        ids = [
            self.frames[Frame(strings[name], strings[file] or None, line or None)] for name, file, line in places
        ]
        counts = np.bincount(listed.message, minlength=locations.messages)
        bare = np.flatnonzero(counts == 0)  # without symbols
        self._first = np.cumsum(counts) - counts
        self._first[bare] = len(ids) + np.arange(len(bare))
        ids += [self.frames[Frame(hex(address))] for address in locations.last(3)[bare].view(np.uint64).tolist()]
        # One more location stands for an empty stack.
        self._first, self._count = appended(self._first, len(ids)), appended(np.maximum(counts, 1), 1)
        self._frame = np.array([*ids, self.frames[EMPTY_STACK]], np.int32)

    def stacks(self, ids: Ints, sizes: Ints) -> tuple[Ints, Ints]:
        """Stacks of ids as stacks of locations."""
        locations = np.insert(self._index[ids], np.cumsum(sizes)[sizes == 0], len(self._count) - 1)
        return locations, np.maximum(sizes, 1)

    def tree(self, parent: Ints, location: Ints, leaves: Ints) -> tuple[Tree, Ints]:
        """Paths of locations as a tree of frames, and the leaves' nodes in it."""
        counts = self._count[location]
        innermost = np.cumsum(counts) - 1
        limits.check(int(innermost[-1]), limits.STACK_FRAMES, "frames in distinct stacks")
        path, level = ranges(np.zeros_like(counts), counts)
        frame = self._frame[(self._first[location] + counts - 1)[path] - level]
        above = np.where(level > 0, np.arange(len(path)) - 1, appended(innermost, -1)[parent][path])
        shape, node = merge_paths(list(self.frames), above, frame, depths_of(above))
        return shape, node[innermost[leaves]]
