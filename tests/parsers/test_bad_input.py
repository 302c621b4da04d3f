"""The only outcomes are a profile or the package's own error. `make fuzz` runs this for much longer."""

import gzip
import io
import pickle
import tracemalloc
import zlib
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from profwalk.analysis.findings.ranking import ranked
from profwalk.analysis.views.lens import Lens
from profwalk.analysis.views.query import Query
from profwalk.analysis.views.study import Run, Study
from profwalk.model import limits
from profwalk.parsers import FORMATS, ProfileError, load
from profwalk.parsers.formats.pyinstrument import report as pyinstrument_text
from profwalk.tui.text.summary import notes
from profwalk.tui.text.wording import worded
from support import CUDA_TABLE, FIXTURES, GPU_EVENTS, PROFILES, exported, read, rows, trace

SAMPLES = [(FIXTURES / name).read_bytes()[:30_000] for name in PROFILES] + [
    CUDA_TABLE.encode(),
    trace(GPU_EVENTS).encode(),
]
SAMPLES = [gzip.decompress(sample) if sample[:2] == b"\x1f\x8b" else sample for sample in SAMPLES]
ODD = [
    b"",
    b"0",
    b"-1",
    b"1e999",
    b"NaN",
    b"9" * 30,
    b"\n",
    b" ",
    b"|",
    b"\xff",
    b"\0",
    b'"',
    b"{",
    b"]",
    b"null",
    b";",
    "٣".encode(),
    b"\\ud800",
]


@st.composite
def mutated(draw):
    data = draw(st.sampled_from(SAMPLES))
    for _ in range(draw(st.integers(1, 4))):
        at, length = draw(st.integers(0, len(data))), draw(st.sampled_from([0, 1, 2, 5, 40, 400, 10**6]))
        other = draw(st.sampled_from(SAMPLES))
        start = draw(st.integers(0, len(other)))
        insert = draw(st.sampled_from(ODD) | st.binary(max_size=4) | st.just(other[start : start + 300]))
        data = data[:at] + insert + data[at + length :]
    return data


@settings(max_examples=max(settings().max_examples, 600))
@given(mutated(), st.sampled_from([None] * 40 + list(FORMATS)))
@pytest.mark.slow
def test_fuzzed_input(data, input_format):
    with suppress(ProfileError):
        profiles = read(data, input_format=input_format)
        assert profiles and all(profile["rows"] for profile in exported(profiles))
        study = Study([Run(profile, "fuzzed") for profile in profiles])
        lens = Lens(study, Query(study.pool(range(len(profiles))), "function"))
        view = lens.view
        assert len(view.tree(folded=True)) and all(map(str.isprintable, notes(lens, [])))
        assert all(worded(finding, lens).text for finding in ranked(view, view.metrics[0]))


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b" \n", "empty"),
        (b"hello\n", "ordinary text"),
        (b'{"a": 1}', "JSON"),
        (b'{"traceEvents": []}', "no timed events"),
        (bytes(range(256)) * 9, "binary data"),
        (b"PERFILE2" + bytes(99), "perf script"),
        (pickle.dumps({}), "pickle"),
        (b"\x1f\x8b" + b"junk" * 9, "gzip data is damaged"),
        (b"{)\x03s\xff\xff\xff\x7f", "cut off or damaged"),
        (b"{)\x03" + b")\x01" * 9999, "cut off or damaged"),
        (CUDA_TABLE[:500].encode(), "no whole row"),
        (b"a;" * 30_000 + b"a 1", "levels of depth"),
    ],
)
def test_one_line_names_the_file_and_the_cause(data, cause, cli, saved):
    path = saved(data)
    status, out, err = cli("top", path)
    assert (status, out, err.count("\n")) == (1, "", 1) and str(path) in err and cause in err


def test_missing_file_and_folders(cli, saved, tmp_path):
    assert cli(tmp_path / "nope")[::2] == (1, f"profwalk: {tmp_path / 'nope'}: no such file or directory\n")
    assert cli("top", tmp_path).status == 1
    saved("", "info"), saved("", "task.txt")
    assert "uftrace graph" in cli("top", tmp_path).err


class Endless(io.RawIOBase):
    """A file that is made as it is read, and counts how much was asked of it."""

    def __init__(self, chunks):
        self.chunks, self.count = iter(chunks), 0

    def read(self, size=-1):
        self.count += 1
        return next(self.chunks, b"")


@pytest.mark.parametrize(
    ("filler", "cause"), [(b"\0", "binary data"), (b"a", "bytes in one line"), (b"a\n", "each packed byte")]
)
@pytest.mark.slow
def test_packed_filler_is_refused_early(filler, cause, monkeypatch):
    monkeypatch.setattr(limits, "PACKING_GRACE_BYTES", 16 * limits.MIB)
    monkeypatch.setattr(limits, "LINE_BYTES", 8 * limits.MIB)
    packer = zlib.compressobj(wbits=31)
    first, block = (packer.compress(filler * 4 * limits.MIB) + packer.flush(zlib.Z_FULL_FLUSH) for _ in range(2))
    source = Endless([first, *[block] * 100_000])
    with pytest.raises(ProfileError, match=cause):
        load(source)
    assert source.count < 1000


def test_a_long_log_is_not_held_in_memory():
    block = b"2024-05-02 10:00:00 INFO step 5 loss 0.123 (lr 0.001)\n" * 20_000
    load(CUDA_TABLE.encode())
    tracemalloc.start()
    (profile,) = load(Endless([*[block] * 60, CUDA_TABLE.encode()]))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert "aten::addmm" in rows(profile) and profile.meta["line"] == 1_200_002 and peak < 15 * len(block)


def test_lines_that_look_like_frames_are_read_once(monkeypatch):
    seen = []
    entries_in = pyinstrument_text._Reader._entries_in
    monkeypatch.setattr(pyinstrument_text._Reader, "_entries_in", lambda *a: seen.append(1) or entries_in(*a))
    assert len(read("`\n" + "1.000 f  a.py:1\n" * 500 + CUDA_TABLE)) == 1
    assert 500 <= len(seen) < 1000
