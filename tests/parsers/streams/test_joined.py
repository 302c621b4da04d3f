"""Nothing after a document's end is lost: it becomes more runs, or a warning with a count."""

import gzip
import json
import lzma

import pytest
from hypothesis import given
from hypothesis import strategies as st
from profwalk.model import limits
from profwalk.parsers import ProfileError
from profwalk.parsers.streams import packing as packing_module
from profwalk.parsers.streams.json_end import JsonEnd
from support import CUDA_TABLE, FIXTURES, GPU_EVENTS, event, numbers, one, read, rows, trace

DOCUMENTS = {
    "trace": trace(GPU_EVENTS).encode(),
    "trace with keys after its events": json.dumps({"traceEvents": GPU_EVENTS, "name": 'a"]}\\'}).encode(),
    "bare array": json.dumps(GPU_EVENTS).encode(),
    **{
        name: (FIXTURES / name).read_bytes()
        for name in (
            "py-spy-sampled.speedscope.json",
            "node-idle.cpuprofile",
            "export-v1.json",
            "cprofile-recursion.prof",
        )
    },
}
PACKINGS = {"plain": bytes, "gzip": gzip.compress, "xz": lzma.compress}


@pytest.mark.parametrize("first", DOCUMENTS)
def test_any_document_can_follow_any_other(first):
    for second in DOCUMENTS.values():
        joined = read(DOCUMENTS[first] + second)
        assert numbers(joined) == numbers(read(DOCUMENTS[first]) + read(second))
        assert [p.warnings for p in joined] == [p.warnings for p in read(DOCUMENTS[first]) + read(second)]


@pytest.mark.parametrize("first", PACKINGS)
@pytest.mark.parametrize("second", PACKINGS)
def test_each_may_be_packed_in_its_own_way_and_keeps_its_own_rank(first, second):
    unranked, ranked = trace([event("a", 0, 1)]), trace([event("b", 0, 2)], distributedInfo={"rank": 1})
    profiles = read(PACKINGS[first](unranked.encode() + b"\n") + PACKINGS[second](ranked.encode()))
    assert [(list(rows(p)), p.meta.get("rank"), p.warnings) for p in profiles] == [
        (["a"], None, []),
        (["b"], 1, []),
    ]


@pytest.mark.parametrize("name", DOCUMENTS)
@pytest.mark.parametrize("packing", PACKINGS)
def test_other_bytes_after_the_end_are_counted(name, packing):
    pack, document = PACKINGS[packing], DOCUMENTS[name]
    for data in (pack(document + b"\nexit 1\n" * 200), pack(document) + b"\nexit 1\n" * 200):
        profiles = read(data)
        assert numbers(profiles) == numbers(read(document))
        assert "Bytes after the end were not read: 1,599 " in profiles[-1].warnings[-1]
    assert read(pack(document + b"\n\0\0 "))[-1].warnings == read(document)[-1].warnings


def test_a_damaged_second_document_leaves_the_first_and_a_report_after_it_is_read():
    cut = DOCUMENTS["node-idle.cpuprofile"][:2000]
    assert "2,000 (the V8 CPU profile is cut off" in one(DOCUMENTS["trace"] + cut).warnings[0]
    assert [p.format for p in read(trace(GPU_EVENTS) + CUDA_TABLE)] == ["chrome-trace", "torch-table"]
    assert "Bytes after its events: 12" in one(trace(GPU_EVENTS)[:-1] + ', "name": "a').warnings[0]


def test_a_wrong_checksum_is_not_taken_for_trailing_bytes():
    packed = gzip.compress(DOCUMENTS["trace"] + b"x\n" * 2 * limits.MIB)
    with pytest.raises(ProfileError, match="gzip data is damaged"):
        read(packed[:-8] + bytes(8))


@pytest.mark.parametrize("name", ["trace", "py-spy-sampled.speedscope.json", "node-idle.cpuprofile"])
def test_the_telling_key_may_come_late(name):
    late = json.dumps({"a": [0] * limits.MIB, **json.loads(DOCUMENTS[name])}, sort_keys=True)
    assert numbers(read(late * 2)) == numbers(read(DOCUMENTS[name])) * 2


TEXTS = st.text('"\\{}[]a', max_size=6)
VALUES = st.recursive(TEXTS, lambda inner: st.lists(inner) | st.dictionaries(TEXTS, inner), max_leaves=8)


@given(st.lists(VALUES), TEXTS, st.integers(1, 9))
def test_the_end_of_json_is_found_in_pieces_of_any_size(value, after, size):
    data, end = (json.dumps(value) + after).encode(), JsonEnd()
    ends = ((start, end.find(data[start : start + size])) for start in range(0, len(data), size))
    assert next(start + cut for start, cut in ends if cut is not None) == len(json.dumps(value))


@pytest.mark.parametrize("library", ["zlib", "isal.isal_zlib"])
def test_gzip_joined_cut_and_damaged_with_either_library(library, monkeypatch):
    module = pytest.importorskip(library)
    monkeypatch.setattr(packing_module, "zlib_library", lambda: module)
    table = gzip.compress(CUDA_TABLE.encode())
    for size in (0, 1, limits.MIB - 1, limits.MIB, limits.MIB + 1, 3 * limits.MIB):
        lines = gzip.compress(b"step 1\n" * (size // 7) + b"\n" * (size % 7), 1)
        profile = one(lines + table + bytes(9))
        assert profile.meta["line"] == size // 7 + size % 7 + 2 and not profile.warnings
    assert "were not read: 3 " in one(table + b"bye").warnings[0]
    assert "cut off" in one(table[:-4]).warnings[0]
    with pytest.raises(ProfileError, match="gzip data is damaged"):
        read(table[:-8] + bytes(8))


@pytest.mark.parametrize("header", [{}, {"schemaVersion": 1, "distributedInfo": {"rank": 1}}])
def test_a_trace_that_is_cut_off_does_not_take_the_next_ones_events(header):
    first, second = (trace([event(name, n, 1) for n in range(9)], **header) for name in "ab")
    cut, whole = read(first[:-40] + second)
    assert rows(cut).keys() == {"a"} and "cut off" in cut.warnings[0]
    assert numbers([whole]) == numbers(read(second)) and whole.meta == one(second).meta
