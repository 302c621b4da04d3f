"""Many large traces cost a summary each, and give the same answers as when their events are kept."""

import gc
import random
import shutil
import sys
import weakref
from itertools import product
from pathlib import Path

import pytest
import timelines
from driving import KEY_NAMES, PANE_KEY_NAMES, Driver
from profwalk.parsers.sources import inputs, shelf
from profwalk.tui.session.opening import SUMMARISER
from support import FIXTURES

JOBS = ["straggler", "gpu", "memory"]


@pytest.fixture
def job(request, tmp_path, saved):
    kind = getattr(request, "param", "gpu")
    if kind == "straggler":
        shutil.copytree(FIXTURES / "gpu/straggler", tmp_path / "job")
    else:
        with_memory = (FIXTURES / "torch-trace-shapes-memory.json").read_bytes()
        for rank, trace in enumerate(timelines.ranks() if kind == "gpu" else [with_memory] * 6):
            saved(trace, f"job/rank{rank}.json")
    return tmp_path / "job"


@pytest.fixture
def shelve(monkeypatch):
    """Makes any files count as large. Returns the files that are read again in this process, with their events."""
    read_again, original = [], shelf.read_input

    def noting(path, *rest, **named):
        profiles = original(path, *rest, **named)
        read_again.append((Path(path).stem, weakref.ref(profiles[0].events)))
        return profiles

    def start():
        monkeypatch.setattr(inputs, "PARALLEL_BYTES", 0)
        monkeypatch.setattr(inputs, "SHELVED_BYTES", 0)
        monkeypatch.setattr(shelf, "read_input", noting)
        return read_again

    return start


@pytest.mark.parametrize(
    ("job", "command"),
    [*product(JOBS, ["summary", "runs", "top"]), ("memory", "top --group shape")],
    indirect=["job"],
)
def test_a_command_is_answered_from_the_summaries(cli, job, shelve, command):
    kept = cli(*command.split(), job, "--format", "json")
    read_again = shelve()
    assert cli(*command.split(), job, "--format", "json") == kept and not read_again
    assert kept.json[{"summary": "findings", "runs": "runs"}.get(command, "rows")]


@pytest.mark.parametrize("job", JOBS, indirect=True)
def test_the_views_of_all_ranks_need_no_events(job, shelve):
    keys = ["", *"123456m2b1", "j", "d", "u"]
    kept = Driver(job)
    expected = [kept.press(key).lines for key in keys]
    shelve()
    shelved = Driver(job)
    shutil.rmtree(job)
    assert [shelved.press(key).lines for key in keys] == expected


@pytest.mark.parametrize("job", JOBS, indirect=True)
@pytest.mark.slow
def test_any_keys_show_what_they_would_with_the_events_kept(job, shelve):
    keys = random.Random(1).choices([*KEY_NAMES, *PANE_KEY_NAMES, *"]]}=7756", "enter", "escape"], k=150)
    kept = Driver(job)
    shelve()
    shelved = Driver(job)
    for key in ["7", *keys]:
        assert shelved.press(key).lines == kept.press(key).lines, key


@pytest.mark.parametrize("job", ["memory"], indirect=True)
def test_events_load_when_a_rank_is_opened_and_only_the_last_few_stay(job, shelve):
    read_again, driver = shelve(), Driver(job)
    driver.press("]")
    assert [name for name, _ in read_again] == ["rank0"]
    driver.press("] ] ] ] ] [")
    gc.collect()
    assert [events() is not None for _, events in read_again] == [False, False, True, True, True, True]


@pytest.mark.parametrize("key", ["]", "}", "7"])
def test_a_file_that_has_changed_is_not_mixed_with_the_old_numbers(job, shelve, key):
    shelve()
    driver = Driver(job, size=(200, 24))
    shutil.copy(job / "rank1.json", job / "rank0.json")
    assert "rank0.json has changed or gone since it was read" in "\n".join(driver.press(key).lines)


def test_no_key_crashes_once_the_files_are_gone(job, shelve):
    shelve()
    driver = Driver(job)
    shutil.rmtree(job)
    for key in random.Random(2).choices([*KEY_NAMES, *PANE_KEY_NAMES, *"567", "enter"], k=200):
        assert len(driver.press(key).lines) == 24


def test_events_are_shelved_even_where_no_process_can_start(job, shelve, monkeypatch):
    shelve()
    monkeypatch.setattr(sys, "platform", "other")
    monkeypatch.setattr(sys, "executable", "/no/such/python")
    loader = inputs.Loader([str(job)], keep_events=True, summariser=SUMMARISER)
    assert loader.finished.wait(30)
    assert [(bool(run.profile.shelved), run.profile.events) for run in loader.runs] == [(True, None)] * 3
