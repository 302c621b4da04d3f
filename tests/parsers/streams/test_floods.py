"""Files that hold far too much of one thing are refused by a limit's name. The limits are lowered here."""

import gzip
import io
import json
import zipfile

import pytest
from allocator import dumped, training
from profwalk.model import limits
from profwalk.parsers import ProfileError
from support import FIXTURES, event, read, trace

GECKO = b'{"meta": {"interval": 1}, "shared": {"stackTable": {}}, "threads": ['
SNAPSHOT = b"\x80\x04}(\x8c\x08segments]\x8c\x0ddevice_traces]"
PPROF = b"\x0a\x04\x08\x01\x10\x01\x32\x00\x32\x01a"
PAGE = b'<!doctype html><html><script>const EMBEDDED_DATA = {"a": ['
MANY = 20_000


def speedscope(threads):
    entry = {"type": "sampled", "samples": [[0]], "weights": [1]}
    return json.dumps({"$schema": "https://www.speedscope.app/file-format-schema.json"} | {
        "shared": {"frames": [{"name": "f"}]}, "profiles": [entry] * threads
    })  # fmt: skip


FLOODS = {
    "objects": ("JSON_CONTAINERS", "JSON objects and arrays", GECKO + b"{}," * MANY + b"{}]}"),
    "nesting": ("JSON_CONTAINERS", "JSON objects and arrays", GECKO + b"[" * MANY),
    "no signature": ("JSON_CONTAINERS", "JSON objects and arrays", b'{"a": [' + b"{}," * limits.MIB),
    "arrays in a page": ("JSON_CONTAINERS", "JSON objects and arrays", PAGE + b"[]," * MANY),
    "strings": ("JSON_STRINGS", "JSON strings", GECKO + b'"ab",' * MANY + b"0]}"),
    "numbers": ("JSON_VALUES", "JSON values", GECKO + b"0," * MANY + b"0]}"),
    "tags": ("PAGE_PARTS", "tags and texts", PAGE + b"]}</script>" + b"<b>" * MANY),
    "marks": ("PICKLE_RUN", "opcodes in a row", SNAPSHOT + b"(" * MANY + b"u."),
    "references": ("PICKLE_RUN", "opcodes in a row", SNAPSHOT + b"\x94" + b"h\0" * 2 * MANY + b"u."),
    "nones in dicts": ("PICKLE_OPCODES", "opcodes in", SNAPSHOT + b"}" + b"(NNu" * MANY + b"u."),
    "empty events": ("TRACE_EVENTS", "trace events in", b'{"traceEvents": [{"ph": "X"},' + b"{}," * MANY),
    "numbers as events": ("DAMAGED_EVENTS", "damaged", b'{"traceEvents": [{"ph": "X"},' + b"1," * MANY),
    "broken events": ("DAMAGED_EVENTS", "damaged", b'{"traceEvents": [{"ph": "X"},' + b'{"ph"x},' * 500),
    "gzip parts": ("PACKED_PARTS", "gzip parts", gzip.compress(b"a 1\n") * 200),
    "nones after a tuple": ("INTERPRETED_OPCODES", "opcodes for", SNAPSHOT + b")\x85" + b"N" * MANY + b"u."),
    "empty samples": ("PROTOBUF_FIELDS", "fields in", PPROF + b"\x12\x00" * MANY),
    "one long sample": ("SAMPLE_BYTES", "bytes in one sample", PPROF + b"\x12\x80\x20" + b"\x08\x01" * 2048),
    "trace threads": ("THREADS", "threads", trace([event("f", 0, 1, tid=n) for n in range(3001)])),
    "speedscope threads": ("THREADS", "threads", speedscope(3001)),
}


def lower(monkeypatch, name):
    limit = getattr(limits, name)
    monkeypatch.setattr(limits, name, limit._replace(free=100) if isinstance(limit, limits.Density) else 3000)


@pytest.mark.parametrize("flood", FLOODS)
def test_a_flood_is_refused(flood, monkeypatch):
    limit, what, data = FLOODS[flood]
    lower(monkeypatch, limit)
    with pytest.raises(ProfileError, match=rf"past the limit of [\d,]+ {what}"):
        read(data)


def test_real_files_are_far_less_dense(monkeypatch):
    for name in ("PICKLE_RUN", "PICKLE_OPCODES", "TRACE_EVENTS"):
        lower(monkeypatch, name)
    assert read(dumped(training(steps=30))) and read(FIXTURES / "node-idle.cpuprofile")
    assert read(trace([{"ph": "X", "name": "f", "ts": n, "dur": 1} for n in range(MANY)]))


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_zip_of_too_many_files_is_refused_before_any_is_read(pack, monkeypatch):
    monkeypatch.setattr(limits, "DOCUMENTS", 5)
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for number in range(6):
            archive.writestr(f"{number}.txt", "a;b 1\n")
    monkeypatch.setattr(zipfile.ZipFile, "open", None)
    with pytest.raises(ProfileError, match="past the limit of 5 files"):
        read(pack(packed.getvalue()))
