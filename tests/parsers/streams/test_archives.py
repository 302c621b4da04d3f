import gzip
import io
import subprocess
import tarfile
import zipfile
from contextlib import suppress

import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st
from profwalk.model import limits
from profwalk.parsers import ProfileError, detection
from profwalk.parsers.registry import Format, Signature
from support import CUDA_TABLE, FIXTURES, GPU_EVENTS, PROFILES, PROFWALK, numbers, one, read, trace

TRACE = trace(GPU_EVENTS).encode()
RANKS = {f"run/rank{rank}.json": TRACE for rank in (10, 9, 2)}


def tarred(files, mode="w"):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode=mode) as archive:
        for name, content in files.items():
            info = tarfile.TarInfo(name)
            info.size = len(content)
            archive.addfile(info, io.BytesIO(content))
    return data.getvalue()


def zipped(files, method=zipfile.ZIP_DEFLATED):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, method)
    return data.getvalue()


ARCHIVES = {
    "tar": tarred,
    "tar.gz": lambda files: tarred(files, "w:gz"),
    "tar.zst": lambda files: zstandard.compress(tarred(files)),
    "zip": zipped,
    "zip.gz": lambda files: gzip.compress(zipped(files)),
    "stored zip": lambda files: zipped(files, zipfile.ZIP_STORED),
    "bz2 zip": lambda files: zipped(files, zipfile.ZIP_BZIP2),
    "lzma zip": lambda files: zipped(files, zipfile.ZIP_LZMA),
}


def members(profiles):
    return [profile.meta["member"] for profile in profiles]


@pytest.mark.parametrize("kind", ["tar", "stored zip"])
def test_every_format_reads_the_same_inside_an_archive(kind):
    files = {name: (FIXTURES / name).read_bytes() for name in PROFILES}
    profiles = read(ARCHIVES[kind](files))
    for name, content in files.items():
        assert numbers([p for p in profiles if p.meta["member"] == name]) == numbers(read(content)), name


@pytest.mark.parametrize("kind", ARCHIVES)
def test_members_are_runs_in_natural_order_and_the_unreadable_are_named(kind):
    others = {"notes.txt": b"hello", "__MACOSX/._rank2.json": b"\0\5", "inner.zip": zipped({"log": CUDA_TABLE})}
    profiles = read(ARCHIVES[kind]({**RANKS, **others, "run/z.gz": gzip.compress(TRACE)}))
    assert members(profiles) == [
        "inner.zip/log",
        "run/rank2.json",
        "run/rank9.json",
        "run/rank10.json",
        "run/z.gz",
    ]
    (warning,) = [warning for profile in profiles for warning in profile.warnings]
    assert "not read: 1 ('notes.txt': no profile found" in warning


@pytest.mark.parametrize("kind", ["zip", "tar.zst"])
def test_runs_from_a_pipe_are_labelled_by_member(kind):
    output = subprocess.check_output([*PROFWALK, "runs", "-"], input=ARCHIVES[kind](RANKS)).decode()
    assert [line.split()[-1] for line in output.splitlines()[-3:]] == ["rank2.json", "rank9.json", "rank10.json"]


def test_a_zip_file_is_not_held_in_memory(saved, monkeypatch):
    monkeypatch.setattr(limits, "DOCUMENT_BYTES", 100)
    assert len(read(saved(zipped(RANKS)))) == 3


def test_zstd_frames_skippable_joined_and_cut_off():
    log = b"".join(b"step %d\n" % step for step in range(300_000))
    skippable = b"\x50\x2a\x4d\x18\2\0\0\0ab"
    frames = skippable + zstandard.compress(log) + skippable + zstandard.compress(CUDA_TABLE.encode())
    assert one(frames).meta["line"] == 300_002 and not one(frames).warnings
    assert "zstd data is cut off" in one(zstandard.compress(CUDA_TABLE.encode() + log)[:-99]).warnings[0]


def test_joined_archives_lose_nothing_in_silence():
    assert members(read(tarred({"a": TRACE}) + tarred({"b": TRACE}))) == ["a", "b"]
    first = zipped({"a": TRACE})
    assert f"were not read: {len(first)}." in one(first + zipped({"b": TRACE})).warnings[0]


def test_damage_is_told():
    tar = tarred(RANKS)
    second = tar.index(b"run/rank9.json")
    for cut in (second, second + 100, second + 900):
        assert "tar archive is cut off" in read(tar[:cut])[-1].warnings[-1]
    changed = read(zipped(RANKS, zipfile.ZIP_STORED).replace(b'"dur": 100', b'"dur": 900', 1))
    assert len(changed) == 2 and "'run/rank10.json': the zip data is damaged" in changed[0].warnings[0]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (zipped({}), "it holds no files"),
        (zipped(RANKS)[:-30], "zip archive is cut off"),
        (tarred({"perf.data": b"PERFILE2" + bytes(99)}), "perf script"),
        (zipped({"a": TRACE}).replace(b"\x14\0\0\0\x08", b"\x14\0\1\0\x08"), "encrypted"),
        (gzip.compress(tarred(RANKS))[:-8] + bytes(8), "gzip data is damaged"),
        (b"\x28\xb5\x2f\xfd" + b"junk" * 9, "zstd data is damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_errors_name_the_cause(data, cause):
    with pytest.raises(ProfileError, match=cause):
        read(data)


@pytest.mark.parametrize("kind", ["zip", "bz2 zip", "lzma zip", "tar.zst"])
def test_members_count_together_against_the_limits(kind, monkeypatch):
    monkeypatch.setattr(limits, "PACKING_GRACE_BYTES", 2 * limits.MIB)
    monkeypatch.setattr(limits, "PACKING_RATIO", 100)
    with pytest.raises(ProfileError, match="each packed byte"):
        read(ARCHIVES[kind]({"first": TRACE, **dict.fromkeys("abc", b"a" * limits.MIB)}))


def test_packing_has_a_bounded_depth():
    data = TRACE
    for _ in range(limits.PACKING_LAYERS + 1):
        data = zipped({"a": data})
    with pytest.raises(ProfileError, match="layers of packing"):
        read(data)


SAMPLES = [pack({"a" * 120: TRACE, "b": CUDA_TABLE.encode()}) for pack in ARCHIVES.values()]


@settings(max_examples=max(settings().max_examples, 300))
@given(st.sampled_from(SAMPLES), st.lists(st.tuples(st.integers(-300, 1600), st.integers(0, 255)), max_size=4))
def test_fuzzed_archives(sample, changes):
    data = bytearray(sample)
    for place, byte in changes:
        data[place % len(data)] = byte
    with suppress(ProfileError):
        assert all(len(profile.rows) for profile in read(bytes(data)))


def test_a_kind_of_zip_can_be_a_format(monkeypatch):
    profiles = read(TRACE)
    monkeypatch.setattr(detection, "REGISTRY", [Format("mine", Signature(rb"PK\x03\x04", rb"mine\.bin"), "")])
    monkeypatch.setattr(Format, "read", lambda format, stream: profiles)
    assert [each.rows for each in read(zipped({"mine.bin": b""}))] == [each.rows for each in profiles]
    with pytest.raises(ProfileError, match="this zip archive"):
        read(zipped({"other.bin": b""}))
