"""An entry gives back exactly what was stored, and can make nothing but plain data."""

import io
import json
import math
import re
import sys
import zlib
from collections import Counter
from dataclasses import dataclass, fields, is_dataclass
from enum import Enum
from typing import NamedTuple

import numpy as np
import pytest
from caching import assert_same, every_profile
from profwalk.analysis.trace.trace import TraceSummary
from profwalk.analysis.views.stages import summarised
from profwalk.model.frames import Frame
from profwalk.parsers import ProfileError
from profwalk.parsers.cache.cached_file import storable_classes
from profwalk.parsers.cache.entries import EncodedEntry, read_entry
from profwalk.parsers.cache.records import record_table
from profwalk.parsers.loading import read_input

KEY = b"key\n"


class Colour(Enum):
    RED = 1


class Inner(NamedTuple):
    colour: Colour


@dataclass
class Outer:
    inner: "dict[Frame, list[Inner]] | None"


def read_back(data, table, folder):
    (folder / "entry").write_bytes(data)
    with open(folder / "entry", "rb") as file:
        file.readline()
        return read_entry(file, KEY, table)


def round_trip(value, table, folder):
    entry, data = EncodedEntry(KEY, value, table), io.BytesIO()
    entry.write(data)
    assert entry.size == data.tell()
    return read_back(data.getvalue(), table, folder)


@pytest.mark.parametrize("path", every_profile())
def test_all_that_is_read_and_summarised_can_be_stored(path, tmp_path):
    try:
        profiles = read_input(path, keep_events=True)
    except ProfileError:
        return
    assert_same(profiles, round_trip(profiles, storable_classes(), tmp_path))
    summaries = [summarised(profile) for profile in profiles if profile.events]
    assert_same(summaries, round_trip(summaries, storable_classes(TraceSummary), tmp_path))


def test_odd_values_keep_their_types(tmp_path):
    value = [
        Outer({Frame("\udc80\n", line=2**70): [Inner(Colour.RED)]}),
        (math.nan, -math.inf, -0.0, 1.0, 1, True, None, np.float32(0.1), np.int8(-3), np.True_, ["same", 0]),
        [np.arange(12).reshape(3, 4)[:, ::2], np.zeros((0, 3)), np.array([True])],
        [Frame("a"), Frame("b", line=np.int64(1))],
        [Frame("a"), ("a", None)],
        {1: frozenset({2}), "1": set()},
    ]
    assert_same(value, round_trip(value, record_table(Outer), tmp_path))


def test_what_was_one_object_is_one_again(tmp_path):
    frames, column = [Frame("a")], np.arange(3)
    back = round_trip([frames, column, (frames, column), frames * 2], record_table(Frame), tmp_path)
    assert back[0] is back[2][0] and back[1] is back[2][1] and back[0][0] is back[3][1]


@pytest.mark.parametrize("value", [print, Counter(), np.array([None]), np.array(["a"]), Inner(Colour.RED), b""])
def test_what_would_not_come_back_the_same_is_refused(value):
    with pytest.raises(TypeError):
        EncodedEntry(KEY, [value], record_table(Frame))


def test_a_class_that_is_imported_only_for_type_checking_is_a_root_of_the_table():
    table = storable_classes(TraceSummary).values()
    known = {kind.__name__ for kind in table} | {"None", "Shelved"}  # What is stored has no shelf.
    for kind in table:
        for annotation in getattr(kind, "__annotations__", {}).values():
            text = getattr(annotation, "__forward_arg__", annotation)
            named = set(re.findall(r"\b[A-Z]\w+", text)) if isinstance(text, str) else set()
            assert named - vars(sys.modules[kind.__module__]).keys() <= known, "add it to `storable_classes`"


def test_the_storable_classes_only_hold_their_fields():
    for name, kind in storable_classes(TraceSummary).items():
        assert name.startswith(("profwalk.model.", "profwalk.analysis.")) and not hasattr(kind, "__post_init__")
        assert not is_dataclass(kind) or all(field.init for field in fields(kind))


@pytest.mark.parametrize(
    "document",
    [
        [[], ["record", "builtins.dict", []]],
        [[], ["rows", "os.stat_result", [[]], [0]]],
        [[], ["enum", "signal.Signals", "SIGINT"]],
        [[], ["bytearray", []]],
        [[], ["number", "O", 1]],
        [[["O", [0]]], ["array", 0]],
    ],
)
def test_an_entry_cannot_name_another_class(document, tmp_path):
    data = KEY + json.dumps(document).encode() + b"\n"
    with pytest.raises((KeyError, ValueError), match=r"\.|bytearray|no type of number"):
        read_back(data + zlib.crc32(data).to_bytes(4, "little"), storable_classes(), tmp_path)
