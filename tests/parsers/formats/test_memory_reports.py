import random
import subprocess
import sys

import damage
import pytest
from profwalk.parsers import ProfileError
from support import FIXTURES, numbers, one, read

MIB = 1 << 20
FOLDER = FIXTURES / "memory"
LINES = (FOLDER / "memory-profiler-two-functions.txt").read_text()
STATISTICS = (FOLDER / "tracemalloc-then-compared.txt").read_text()


def by_line(profile):
    return {frame.line: values for frame, values in profile.rows if frame.file.endswith("albums.py")}


def test_memory_profiler_adds_up_calls_and_leaves_out_the_size_at_entry():
    profile = one(LINES)
    lines = by_line(profile)
    assert {line: values.get("self_memory") for line, values in lines.items()} == {
        **{13: None, 14: 1.5 * MIB},
        **{17: None, 18: 6 * MIB, 19: 0, 20: 1.5 * MIB, 21: 0, 23: -6 * MIB},
    }
    assert lines[14]["calls"] == 3 and lines[14]["size"] == round(30.3 * MIB)
    assert {frame.name for frame in profile.rows.frames} == {"main", "remember"} and not profile.warnings


def test_memory_profiler_before_it_counted_and_cut_off():
    profile = one(
        "Line #    Mem usage    Increment   Line Contents\n"
        "     3   38.816 MiB    0.000 MiB   @profile\n"
        "     4                             def f():\n"
        "     5   46.492 MiB    7.500 MiB       1 + g()\n"
        "     6  199.1"
    )
    assert [(f.name, f.detail, v.get("self_memory")) for f, v in profile.rows] == [
        ("f", "@profile", None),
        ("f", "1 + g()", 7.5 * MIB),
    ]
    assert "cut off" in profile.warnings[0]


def test_each_list_of_tracemalloc_is_a_run():
    first, compared = read(STATISTICS)
    assert by_line(first) == {14: {"self_memory": MIB, "self_count": 3}}
    assert by_line(compared) == {14: {"self_memory": 2.5 * MIB, "self_count": 9, "self_grown_memory": 1.5 * MIB}}
    assert first.rows.frames[0].file == "/srv/my app/albums.py"


@pytest.mark.parametrize("text", [LINES, STATISTICS], ids=["memory_profiler", "tracemalloc"])
@pytest.mark.parametrize("kind", [*damage.SPACING, *damage.PREFIXES, "colours", "noise"])
def test_reports_read_the_same_out_of_a_log(text, kind):
    change = (damage.SPACING | damage.PREFIXES | damage.INSIDE)[kind]
    assert numbers(read(change(text, random.Random(0)))) == numbers(read(text))


@pytest.fixture(scope="module", params=[[], ["--no-compress"], ["--aggregate"]], ids=str)
def capture(request, tmp_path_factory):
    pytest.importorskip("memray")
    path = tmp_path_factory.mktemp("memray") / "capture.bin"
    command = [sys.executable, "-m", "memray", "run", "-q", *request.param, "-o", path, FOLDER / "albums.py"]
    subprocess.run(command, check=True)
    return path


def test_a_capture_gives_what_was_live_at_the_peak(capture, cli):
    from memray import FileReader

    profile = one(capture.read_bytes())
    lines = by_line(profile)
    assert profile.format == "memray" and not profile.warnings
    assert profile.meta["memory"]["peak"] == FileReader(capture).metadata.peak_memory
    assert lines[18]["total_memory"] == pytest.approx(6 * MIB, abs=2000)
    assert lines[18]["total_unfreed_memory"] < 2000
    assert lines[14]["self_memory"] == pytest.approx(1.5 * MIB, abs=2000)
    assert "albums.py:10" in cli("summary", capture, "--format", "json").json["findings"][1]["text"]


def test_a_cut_capture_is_refused_or_warned_of(capture):
    data = capture.read_bytes()
    # A cut after a byte that is the same as the trailer's looks whole at its end.
    for size in (30, len(data) // 2, data.index(b"\x01", len(data) // 3) + 1):
        try:
            assert one(data[:size]).warnings
        except ProfileError as error:
            assert "capture" in str(error) and "profwalk-" not in str(error)


def test_without_memray_the_error_says_how_to_get_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "memray", None)
    with pytest.raises(ProfileError, match="pip install memray, or pipx inject profwalk memray"):
        read(b"memray\0\x0c\0\0\0")


def test_a_crash_of_memrays_reader_is_an_error(tmp_path, monkeypatch):
    (tmp_path / "memray.py").write_text("import os, signal\nos.kill(os.getpid(), signal.SIGKILL)\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(ProfileError, match="probably damaged"):
        read(b"memray\0\x0c\0\0\0")
