"""How an export or a report is opened, and what is said of one that cannot be."""

import gzip
import os
import signal
import sqlite3
import struct
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from itertools import pairwise

import pytest
from nsight import GEMM, Capture, training
from profwalk.model import limits
from profwalk.parsers import ProfileError, load

KERNELS = "CUPTI_ACTIVITY_KIND_KERNEL"
REPORT = b"NVIDIA Tegra Profiler Report 2025\n"
ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i AS start, i AS end FROM n"


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """The folder for temporary files."""
    (folder := tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr(tempfile, "tempdir", None)
    return folder


def gemm_time(source):
    (profile,) = load(source)
    return next(round(values["self_device"], 9) for frame, values in profile.rows if frame.name == GEMM)


def test_nothing_is_written_beside_an_export(tmp_path):
    path = training().save(tmp_path / "odd ?#%41.sqlite")
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA journal_mode = WAL")
    before, changed = path.read_bytes(), tmp_path.stat().st_mtime_ns
    assert gemm_time(path) == 0.045
    assert (path.read_bytes(), tmp_path.stat().st_mtime_ns) == (before, changed)


def test_a_packed_export_opens_and_its_copy_never_has_a_name(tmp_path, scratch):
    path = training().save(tmp_path / "a.sqlite", "CREATE TABLE filler AS SELECT randomblob(3000000)")
    packed, seen = gzip.compress(path.read_bytes(), 1), []
    load(packed, progress=lambda _: seen.extend(scratch.iterdir()))
    assert gemm_time(packed) == 0.045 and not seen and not list(scratch.iterdir())


def test_a_cut_or_damaged_export_says_so(tmp_path):
    data = training().save(tmp_path / "a.sqlite").read_bytes()
    with pytest.raises(ProfileError, match=f"cut off: it has 9,000 of its {len(data):,} bytes"):
        load(data[:9000])
    for broken in (data[:4096] + b"\xff" * (len(data) - 4096), data[:16] + bytes(range(200))):
        with pytest.raises(ProfileError, match="database is damaged"):
            load(broken)


@pytest.mark.parametrize(
    ("statements", "message"),
    [
        (["DROP TABLE StringIds"], "SQLite database of some other program"),
        (["ALTER TABLE StringIds RENAME TO StringTable"], "nvprof -i"),
        ([f"UPDATE {KERNELS} SET start = '1,2'"], "no whole number"),
        ([f"UPDATE {KERNELS} SET start = ''"], "no whole number"),
        ([f"UPDATE {KERNELS} SET end = 1.5"], "no whole number"),
        ([f"ALTER TABLE {KERNELS} RENAME COLUMN streamId TO other"], "damaged.*streamId"),
        (["DROP TABLE StringIds", f"CREATE VIEW StringIds (id, value) AS {ENDLESS}"], "some other program"),
        (
            [
                f"ALTER TABLE {KERNELS} RENAME COLUMN start TO other",
                f"ALTER TABLE {KERNELS} ADD COLUMN start AS (other + 1)",
            ],
            "damaged.*prohibited",
        ),
    ],
)
def test_a_database_that_is_no_sound_export_is_refused(tmp_path, statements, message):
    with pytest.raises(ProfileError, match=message):
        load(training().save(tmp_path / "a.sqlite", *statements))


def test_views_and_triggers_are_never_run(tmp_path):
    trigger = f"CREATE TRIGGER t AFTER INSERT ON StringIds BEGIN DELETE FROM {KERNELS}; END"
    assert (
        gemm_time(training().save(tmp_path / "a.sqlite", f"CREATE VIEW OSRT_API AS {ENDLESS}", trigger)) == 0.045
    )


@pytest.mark.parametrize(
    ("limit", "value"),
    [
        ("EVENTS", 9),
        ("NAMES", 2),
        ("NAME_BYTES", 9),
        ("TABLES", 2),
        ("THREADS", 1),
        ("SQL_INSTRUCTIONS", (0, 1e9)),
    ],
)
def test_a_flood_meets_a_limit(tmp_path, monkeypatch, limit, value):
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(ProfileError, match=r"past the limit|more than its size allows"):
        load(training(steps=2000).save(tmp_path / "a.sqlite"))


def test_pages_that_make_a_table_endless_are_refused(tmp_path):
    path = training(steps=3000).save(tmp_path / "a.sqlite")
    with closing(sqlite3.connect(path)) as database:
        database.executescript("PRAGMA page_size = 512; VACUUM")
        (root,) = database.execute("SELECT rootpage FROM sqlite_master WHERE name = ?", [KERNELS]).fetchone()
    data = bytearray(path.read_bytes())
    inner = [page for page in range(2, len(data) // 512) if data[(page - 1) * 512] == 5 and page != root]
    # Every child of each inner page becomes the next inner page.
    for page, child in pairwise([root, *inner[-8:]]):
        at = (page - 1) * 512
        cells = struct.unpack_from(f">{struct.unpack_from('>H', data, at + 3)[0]}H", data, at + 12)
        for offset in (8, *cells):
            struct.pack_into(">I", data, at + offset, child)
    with pytest.raises(ProfileError, match="more than its size allows"):
        load(bytes(data))


def test_batches_lose_no_row(tmp_path, monkeypatch):
    monkeypatch.setattr("profwalk.parsers.formats.nsys.database._BATCH", 16)
    spread = f"UPDATE {KERNELS} SET rowid = rowid * -1000000007"
    assert gemm_time(training(steps=50).save(tmp_path / "a.sqlite", spread)) == 0.45


def test_work_without_a_time_is_counted_in_a_warning(tmp_path):
    (profile,) = load(training().save(tmp_path / "a.sqlite", f"UPDATE {KERNELS} SET end = 0 WHERE rowid = 1"))
    assert profile.warnings == ["Events that have no valid time were skipped: 1."]


def test_a_capture_without_kernels_names_the_cause(tmp_path):
    capture = Capture()
    with pytest.raises(ProfileError, match="no CUDA events, NVTX ranges or CPU samples"):
        load(capture.save(tmp_path / "empty"))
    capture.system("poll", 0, 1)
    capture.add("DIAGNOSTIC_EVENT", 2, b"No CUDA events collected. \xff")
    with pytest.raises(ProfileError, match="capture failed: nsys collected no CUDA events"):
        load(capture.save(tmp_path / "failed"))
    capture.call("cudaMalloc_v3020", 2, 3)
    assert "the program launched none" in load(capture.save(tmp_path / "calls"))[0].warnings[0]
    capture.call("cudaLaunchKernel_v7000", 4, 5)
    assert "Kernels were launched, but" in load(capture.save(tmp_path / "launches"))[0].warnings[0]


@pytest.fixture
def stand_in(tmp_path, monkeypatch, scratch):
    """Puts a script in the place of nsys, which gets `export -t sqlite -o OUT FILE`. Returns a report's path."""

    def install(script):
        (program := tmp_path / "bin/nsys").parent.mkdir()
        program.write_text(f"#!/bin/sh\n{script}\n")
        program.chmod(0o755)
        monkeypatch.setenv("PATH", f"{program.parent}:{os.defpath}")
        (report := tmp_path / "reports/-run").parent.mkdir()
        report.write_bytes(REPORT + training().save(tmp_path / "a.sqlite").read_bytes())
        return report

    return install


def test_without_nsys_a_report_gives_the_command(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    (report := tmp_path / "a b.nsys-rep").write_bytes(REPORT)
    with pytest.raises(ProfileError, match=f"`nsys export -t sqlite '{report}'`"):
        load(report)


@pytest.mark.slow
def test_a_report_is_exported_in_private(stand_in, scratch):
    report = stand_in(
        'touch "$6.lock" "$TMPDIR/own"; ls -ld "$TMPDIR" | grep ^drwx------ && tail -n +2 "$6" > "$5"'
    )
    assert gemm_time(report) == gemm_time(gzip.compress(report.read_bytes())) == 0.045
    assert list(report.parent.iterdir()) == [report] and not list(scratch.iterdir())


@pytest.mark.slow
def test_a_failed_export_gives_the_words_of_nsys(stand_in, scratch):
    with pytest.raises(ProfileError, match=r"could not export.*: Bad magic in FILE"):
        load(stand_in('echo "Bad magic in $6" >&2; touch "$5"; exit 1'))
    assert not list(scratch.iterdir())


def soon(is_true):
    deadline = time.monotonic() + 30
    while not is_true() and time.monotonic() < deadline:
        time.sleep(0.02)
    return is_true()


@pytest.mark.slow
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_an_export_that_is_stopped_leaves_nothing(stand_in, scratch, tmp_path, ending):
    started = tmp_path / "pid"
    report = stand_in(f'touch "$5"; echo $$ > {started}.new; mv {started}.new {started}; exec sleep 60')
    code = "import signal as s, sys; s.signal(2, s.default_int_handler); from profwalk.tui.cli import main; main()"
    with subprocess.Popen([sys.executable, "-c", code, "summary", report]) as process:
        assert soon(started.exists)
        process.send_signal(ending)
    assert soon(lambda: not list(scratch.iterdir()))
    with pytest.raises(ProcessLookupError):
        os.kill(int(started.read_text()), 0)
