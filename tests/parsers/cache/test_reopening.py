"""A reopened file answers as a fresh one does, and from as little as it can."""

import os
import random
import shutil
import tarfile

import pytest
import timelines
from caching import every_profile
from driving import KEY_NAMES, PANE_KEY_NAMES, Driver
from nsight import training
from profwalk.parsers import load
from profwalk.parsers.sources import inputs, shelf
from support import CUDA_TABLE, FIXTURES

SLOW_STEP = FIXTURES / "traces/torch-stack-quotes-slow-step.json.gz"
MEMORY = FIXTURES / "torch-trace-shapes-memory.json"
QUESTIONS = ["summary --format json", "summary", "top --format json -n 0", "tree", "steps", "export"]


@pytest.fixture
def traces(saved):
    return {"slow step": SLOW_STEP, "memory": MEMORY, "gpu": saved(timelines.ranks()[0], "rank.json")}


@pytest.mark.parametrize("path", every_profile(pytest.mark.slow))
def test_commands_and_keys_answer_as_they_do_at_first(cli, cache, path, monkeypatch):
    with monkeypatch.context() as once:  # Each fresh answer has a parse of its own only where that is quick.
        once.setenv("PROFWALK_CACHE_MB", "0")
        questions = QUESTIONS if path.stat().st_size < 200_000 else QUESTIONS[::2]
        fresh = [cli(*question.split(), path) for question in questions]
        browser = None if fresh[0].status else Driver(path)
    assert cli(*questions[0].split(), path) == fresh[0]
    cache.take_parsed()
    assert [cli(*question.split(), path) for question in questions] == fresh
    if browser:
        reopened = Driver(path)
        for key in ["", *"1256m7}3u", "enter"]:
            assert reopened.press(key).with_styles() == browser.press(key).with_styles(), key
        assert not cache.take_parsed()


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["slow step", "memory", "gpu"])
def test_any_keys_show_what_they_do_at_first(cache, traces, kind):
    first = Driver(traces[kind])
    first.after_first_screen()
    reopened = Driver(traces[kind])
    assert len(cache.take_parsed()) == 1
    for key in random.Random(3).choices([*KEY_NAMES, *PANE_KEY_NAMES, *"}}mm=7756", "enter", "escape"], k=200):
        assert reopened.press(key).lines == first.press(key).lines, key


@pytest.mark.parametrize("kind", ["slow step", "memory", "gpu"])
def test_the_summary_and_the_first_screen_need_no_events(cli, cache, traces, kind, monkeypatch):
    questions = [("summary", "--format", "json"), ("summary",), ("top",)]
    fresh = [cli(*question, traces[kind], "--no-cache") for question in questions]
    screen = Driver(traces[kind], "--no-cache").screen().lines
    assert not cache.entries()
    cli("summary", traces[kind])
    cache.take_parsed()
    monkeypatch.setattr(shelf, "_fetch", lambda _: pytest.fail("the events were asked for"))
    assert [cli(*question, traces[kind]) for question in questions] == fresh
    assert Driver(traces[kind]).screen().lines == screen and not cache.take_parsed()


def test_top_leaves_the_summary_to_the_next_time(cli, cache):
    first = cli("top", SLOW_STEP)
    assert [entry.suffix for entry in cache.entries()] == [".runs"]
    assert cli("top", SLOW_STEP) == first and cache.entries(".summary")
    assert cli("top", SLOW_STEP) == first and len(cache.take_parsed()) == 1


def test_a_diff_takes_both_sides_from_the_cache(cli, cache, saved):
    before, after = (saved(trace) for trace in timelines.ranks()[:2])
    first = cli("diff", before, after)
    assert cli("diff", before, after) == first and len(cache.take_parsed()) == 2 and not first.status


def test_each_rank_is_kept_and_its_events_come_from_the_cache(cli, cache, tmp_path, monkeypatch):
    job = shutil.copytree(FIXTURES / "gpu/straggler", tmp_path / "job")
    fresh, browser = cli("summary", job, "--no-cache"), Driver(job, "--no-cache")
    monkeypatch.setattr(inputs, "SHELVED_BYTES", 0)
    assert cli("summary", job) == fresh
    assert len(cache.entries(".runs")) == len(cache.entries(".summary")) == len(list(job.iterdir()))
    cache.take_parsed()
    assert cli("summary", job) == fresh
    reopened = Driver(job)
    shutil.rmtree(job)
    assert [reopened.press(key).lines for key in "7]}"] == [browser.press(key).lines for key in "7]}"]
    assert not cache.take_parsed()


def test_an_archive_of_traces_and_a_table(cli, cache, saved, tmp_path):
    with tarfile.open(tmp_path / "job.tar", "w") as archive:
        for number, data in enumerate([CUDA_TABLE, *timelines.ranks()]):
            archive.add(saved(data), f"rank{number}")
    first, browser = cli("summary", archive.name), Driver(archive.name, "--no-cache")
    cache.take_parsed()
    assert cli("summary", archive.name) == first
    reopened = Driver(archive.name)
    assert [reopened.press(key).lines for key in "]7]}["] == [browser.press(key).lines for key in "]7]}["]
    assert cache.entries(".summary") and not cache.take_parsed()


@pytest.mark.slow
def test_nsys_exports_a_report_once(cli, cache, saved, tmp_path, monkeypatch):
    nsys = saved(f'#!/bin/sh\necho run >> {tmp_path}/runs; cp {tmp_path}/a.sqlite "$5"\n', "bin/nsys")
    nsys.chmod(0o755)
    monkeypatch.setenv("PATH", f"{nsys.parent}:{os.defpath}")
    export, report = training().save(tmp_path / "a.sqlite"), saved(b"NVIDIA Tegra Profiler Report\n", "a.nsys-rep")
    for command in ("summary", "steps", "top", "summary"):
        assert cli(command, report, "--format", "json").json == cli(command, export, "--format", "json").json
    assert (tmp_path / "runs").read_text() == "run\n"


def test_a_reopened_browser_outlasts_the_file_and_the_cache(cli, cache, saved):
    path = saved(MEMORY.read_bytes())
    first = Driver(path)
    first.after_first_screen()
    reopened = Driver(path)
    reopened.after_first_screen()
    path.unlink()
    cli("--clear-cache")
    assert reopened.press("7").lines == first.press("7").lines


def test_the_library_call_keeps_nothing(cache):
    assert load(MEMORY) and not cache.folder.exists()
