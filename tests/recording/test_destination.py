"""Where recordings may be saved, and where not."""

import os
import stat
import tempfile
from pathlib import Path

import pytest
from profwalk.recording.command import named_inputs
from profwalk.recording.destination import OutputFiles
from profwalk.recording.errors import RecordingError
from profwalk.recording.series import Series


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))


@pytest.mark.parametrize(
    ("output", "words"),
    [
        ("job.py", ["job.py"]),
        ("package/module.py", ["-m", "package.module"]),
        ("job", ["./job"]),
        ("data.prof", ["job.py", "data.prof"]),
        ("a b.yaml", ["job.py", "--config=a b.yaml"]),
        ("data.csv", ["sh", "-c", "python job.py <data.csv"]),
        ("data/1.csv", ["job.py", "data"]),
    ],
)
def test_force_never_replaces_what_the_program_reads(saved, output, words):
    saved("precious", output)
    os.symlink(output, "link")
    for path in (output, "link"):
        with pytest.raises(RecordingError, match="never replaced"):
            OutputFiles(path, "job", True, named_inputs(words))


@pytest.mark.parametrize(("output", "words"), [("kept", ["pytest", "."]), ("out/a.prof", ["job.py", "out"])])
def test_force_replaces_an_earlier_recording_in_a_folder_of_the_programs(saved, output, words):
    path = saved("old", output)
    OutputFiles(output, "job", True, named_inputs(words)).save(b"new", ".prof")
    assert path.read_text() == "new"


def test_force_spares_a_file_that_the_program_makes_of_an_argument(saved):
    destination = OutputFiles("out.json", "job", True, named_inputs(["job.py", "out.json"]))
    result = saved("result", "out.json")
    destination.save(b"new", ".prof")
    assert result.read_text() == "result" and destination.saved == ["out-2.json"]


def test_a_recording_whose_folder_has_gone_is_kept_in_a_private_one():
    os.mkdir("gone")
    destination = OutputFiles("gone/out", "job")
    os.rmdir("gone")
    destination.save(b"new", ".prof")
    (path,) = map(Path, destination.saved)
    assert path.read_text() == "new" and stat.S_IMODE(path.parent.stat().st_mode) == 0o700
    assert "could not write gone/out" in destination.failures[0]


def add_run(series, content):
    run = series.destination(1)
    run.save(content, ".prof")
    series.add(run)


def test_earlier_runs_are_refused_or_replaced_and_never_mixed_in():
    add_run(Series("runs", "job.py", False, []), b"old")
    with pytest.raises(RecordingError, match="earlier runs"):
        Series("runs", "job.py", False, [])
    series = Series("runs", "job.py", True, [])
    assert [path.read_text() for path in Path("runs").iterdir()] == ["old"]
    add_run(series, b"new")
    assert [path.read_text() for path in Path("runs").iterdir()] == ["new"]


def test_force_removes_no_other_file_from_a_folder_of_runs(saved):
    saved("precious", "runs/mine.prof")
    with pytest.raises(RecordingError, match=r"mine\.prof would be read"):
        Series("runs", "job.py", True, [])
