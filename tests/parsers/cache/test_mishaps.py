"""Whatever happens to the cache or to the file, the answer is that of the file. And the cache stays private."""

import os
import random
import shutil
import subprocess
import sys
import time

import pytest
from profwalk.parsers.cache import entries, stamps
from profwalk.parsers.sources import inputs, shelf
from support import FIXTURES, ROOT

TRACE = FIXTURES / "torch-trace-shapes-memory.json"
# The real program, to which any file is slow.
KEEPING = (
    "import sys; from profwalk.parsers.sources import inputs; inputs.SLOW_SECONDS = 0; "
    "from profwalk.parsers.cache import stamps; stamps._STARTED = 10**30; "
    "from profwalk.tui.cli import main; sys.exit(main())"
)


@pytest.fixture
def cut(saved):
    """A trace that has a warning."""
    return saved(TRACE.read_bytes()[:-2000])


def answers(cli, path, *options):
    return [cli(command, path, "--format", "json", *options) for command in ("summary", "export")]


def test_a_damaged_entry_is_replaced(cli, cache, cut):
    fresh, chance = answers(cli, cut), random.Random(1)
    assert "warning" in fresh[0].err and len(cache.entries()) == 2

    def flipped(data, place):
        return data[:place] + bytes([data[place] ^ 1]) + data[place + 1 :]

    for damage in (
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: data + b"\0",
        lambda data: flipped(data, 5),
        lambda data: flipped(data, data.index(b"aten::") + 1),
        lambda data: flipped(data, len(data) - chance.randrange(5, 500)),
        lambda data: data[:-3000] + bytes(3000),
    ):
        for entry in cache.entries():
            entry.write_bytes(damage(entry.read_bytes()))
        cache.take_parsed()
        assert answers(cli, cut) == fresh and len(cache.take_parsed()) == 1


def test_events_that_are_gone_from_the_cache_are_read_again(cli, cache, cut):
    fresh = cli("top", cut, "--at", "end")
    cli("summary", cut)
    cache.entries(".runs")[0].unlink()
    assert cli("top", cut, "--at", "end") == fresh and len(cache.take_parsed()) == 2 and cache.entries(".runs")


def test_a_file_that_was_changed_behind_its_size_and_time(cli, cache, saved):
    padding = "main;rest 1\n" * 10_000
    path = saved(f"{padding}main;old 5\n{padding}")
    before = path.stat()
    assert "old" in cli("top", path).out
    time.sleep(0.02)
    path.write_text(f"{padding}main;new 5\n{padding}")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "new" in cli("top", path).out and len(cache.entries()) == 1


def test_a_file_that_changes_while_it_is_read_is_not_kept(cli, cache, saved, monkeypatch):
    path, read_input = saved("main;old 5\n"), shelf.read_input

    def overtaken(*arguments):
        path.write_text("main;newer 5\n")
        return read_input(*arguments)

    monkeypatch.setattr(shelf, "read_input", overtaken)
    assert "newer" in cli("top", path).out and not cache.entries()


def test_a_file_that_could_change_within_one_tick_of_its_clock_is_not_kept(cli, cache, saved, monkeypatch):
    monkeypatch.setattr(stamps, "_CLOCK_TICK", 60 * 10**9)
    assert not cli("top", saved("main;work 5\n")).status and not cache.entries()


def test_the_reading_options_are_in_the_key(cli, cache):
    fresh = cli("top", TRACE, "--input-format", "speedscope")
    assert not cli("top", TRACE).status
    assert cli("top", TRACE, "--input-format", "speedscope") == fresh and fresh.status


def test_a_quick_file_is_not_kept(cli, cache, monkeypatch):
    monkeypatch.setattr(inputs, "SLOW_SECONDS", 100)
    assert not cli("summary", TRACE).status and not cache.folder.exists()


def test_a_full_disk_leaves_nothing_behind(cli, cache, cut, monkeypatch):
    def fill(self, file):
        file.write(b"half")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(entries.EncodedEntry, "write", fill)
    assert answers(cli, cut) == answers(cli, cut, "--no-cache") and not cache.entries()


@pytest.mark.parametrize("obstacle", ["file", "read-only", "no home"])
def test_a_folder_that_cannot_be_used(cli, cache, cut, obstacle, monkeypatch):
    if obstacle == "file":
        cache.folder.write_text("mine")
    elif obstacle == "read-only":
        cache.folder.mkdir(0o500)
    else:
        monkeypatch.chdir(cut.parent)
        monkeypatch.setenv("XDG_CACHE_HOME", "relative")
        monkeypatch.setenv("HOME", "relative")
    assert answers(cli, cut) == answers(cli, cut) == answers(cli, cut, "--no-cache")
    assert list(cut.parent.iterdir()) == [cut]


@pytest.mark.parametrize("is_there", [False, True])
def test_only_the_user_can_read_it(cli, cache, is_there):
    before = os.umask(0)
    try:
        if is_there:
            cache.folder.mkdir()
        cli("summary", TRACE)
    finally:
        os.umask(before)
    assert [path.stat().st_mode & 0o777 for path in (cache.folder, *cache.entries())] == [0o700, 0o600, 0o600]


def test_an_entry_that_others_could_write_is_not_used(cli, cache):
    cli("export", TRACE)
    cache.entries()[0].chmod(0o666)
    cli("export", TRACE)
    assert len(cache.take_parsed()) == 2


def test_another_users_folder_is_neither_read_nor_written(cli, cache, cut, monkeypatch):
    cli("export", TRACE)
    monkeypatch.setattr(os, "geteuid", lambda: os.getuid() + 1)
    cli("export", TRACE, cut)
    assert len(cache.take_parsed()) == 3 and len(cache.entries()) == 1


def test_the_least_recently_used_goes_first(cli, cache, saved, monkeypatch):
    monkeypatch.setenv("PROFWALK_CACHE_MB", "1")
    a, b, c, huge = (
        saved("".join(f"main;{'f' * 1000}{n} 1\n" for n in range(count)), name)
        for name, count in (("a", 380), ("b", 380), ("c", 380), ("huge", 1100))
    )
    for path in (a, b, a, c, huge):
        cli("top", path)
        time.sleep(0.02)
    assert sum(entry.stat().st_size for entry in cache.entries()) <= 10**6
    cache.take_parsed()
    cli("top", a, c, b, huge)
    assert cache.take_parsed() == ["b", "huge"]


def test_what_a_killed_writer_left_goes_with_the_next_entry(cli, cache):
    cache.folder.mkdir()
    old, new = (cache.folder / f"{'0' * 16}.runs.{tag}.partial" for tag in "ab")
    old.touch()
    new.touch()
    os.utime(old, (0, 0))
    cli("top", TRACE)
    assert cache.entries(".partial") == [new]


def test_clearing_removes_the_entries_and_nothing_else(cli, cache):
    assert cli("--clear-cache").status == 0
    cli("summary", TRACE)
    (cache.folder / "notes.txt").touch()
    assert f"from {cache.folder}" in cli("--clear-cache").err
    assert [entry.name for entry in cache.entries()] == ["notes.txt"]


def test_the_switches(cli, cache, monkeypatch):
    cli("top", TRACE)
    cli("top", TRACE, "--no-cache")
    monkeypatch.setenv("PROFWALK_CACHE_MB", "0")
    cli("summary", TRACE)
    assert len(cache.take_parsed()) == 3 and len(cache.entries()) == 1
    monkeypatch.setenv("PROFWALK_CACHE_MB", "2G")
    assert cli("top", TRACE).status == 2


def test_the_version_changes_with_any_source_file(cache, tmp_path, monkeypatch):
    for folder in ("model", "parsers", "analysis"):
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.setattr(stamps, "PACKAGE", str(tmp_path))
    versions = [stamps.code_version()]
    assert stamps.code_version() == versions[0]
    for name in ("model/tree.py", "analysis/trace/device/verdict.py", "parsers/formats/new.py"):
        with open(tmp_path / name, "a") as file:
            file.write("\n")
        versions.append(stamps.code_version())
    assert len(set(versions)) == 4
    monkeypatch.setattr(stamps, "_STARTED", (tmp_path / name).stat().st_ctime_ns)
    assert stamps.code_version() is None


def test_other_code_does_not_use_the_entry(cli, cache, monkeypatch):
    cli("top", TRACE)
    monkeypatch.setattr(stamps, "__version__", "99")
    stamps.code_version_at_start.cache_clear()
    cli("top", TRACE)
    assert len(cache.take_parsed()) == 2


@pytest.mark.slow
def test_several_processes_at_once(cli, cache, cut):
    fresh = cli("summary", cut, "--no-cache")
    command = [sys.executable, "-c", KEEPING, "summary", cut]
    started = [
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) for _ in range(4)
    ]
    assert [process.communicate() for process in started] == [(fresh.out, fresh.err)] * 4
    cache.take_parsed()
    assert cli("summary", cut) == fresh and not cache.take_parsed() and len(cache.entries()) == 2
