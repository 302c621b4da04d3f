"""Other processes do the work that they should, and nothing is lost when they fail."""

import gzip
import json
import os
import signal
import subprocess
import sys
import time

import pytest
from profwalk.parsers.formats.chrome_trace import parts
from profwalk.parsers.loading import read_input
from profwalk.parsers.sources import inputs
from profwalk.parsers.sources.workers import Workers
from profwalk.parsers.streams import intake, packing, stream
from support import CUDA_TABLE, event, numbers, read, rows, trace

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")

# A program of its own, since the test runner's threads rule a fork out. Its runs are named for their process.
LOADING = """
import json, os, signal, sys
from profwalk.parsers.sources import inputs, shelf

inputs.processors = lambda: 2
parent, read_input = os.getpid(), shelf.read_input

def read_and_tell(path, *arguments, **options):
    if "fatal" in path and os.getpid() != parent:
        os.kill(os.getpid(), signal.SIGKILL)
    profiles = read_input(path, *arguments, **options)
    profiles[0].meta["note"] = "parent" if os.getpid() == parent else "worker"
    return profiles

shelf.read_input = read_and_tell
{setup}
loader = inputs.Loader(sys.argv[1:], is_busy={is_busy})
loader.finished.wait()
print(json.dumps([run.profile.meta["note"] for run in loader.runs] + loader.errors))
"""


def readers_of(*paths, is_busy=False, setup=""):
    code = LOADING.format(is_busy=is_busy, setup=setup)
    done = subprocess.run([sys.executable, "-c", code, *paths], capture_output=True, timeout=60)
    assert not done.stderr
    return json.loads(done.stdout)


@linux_only
def test_a_small_file_is_parsed_beside_the_start_up(saved):
    log = saved("chatter\n" * 20_000 + CUDA_TABLE)
    assert readers_of(log, saved(CUDA_TABLE), is_busy=True) == ["worker", "parent"]
    assert readers_of(log, is_busy=False) == ["parent"]


@linux_only
def test_a_killed_worker_loses_no_file(saved):
    setup = "inputs.PARALLEL_BYTES = 0"
    good, fatal = saved(CUDA_TABLE), saved(CUDA_TABLE, "fatal")
    assert readers_of(fatal, good, good, good, setup=setup) == ["parent", "worker", "worker", "worker"]
    assert readers_of(fatal, fatal, good, good, setup=setup) == ["parent"] * 4


@linux_only
def test_ctrl_c_at_a_workers_first_moment_is_left_to_the_parent(saved):
    setup = "inputs.PARALLEL_BYTES = 0; os.register_at_fork(after_in_child=lambda: signal.raise_signal(2))"
    assert readers_of(saved(CUDA_TABLE), saved(CUDA_TABLE), setup=setup) == ["worker", "worker"]


@linux_only
@pytest.mark.parametrize("setup", ["", "threading.Thread(target=time.sleep, args=[99]).start()"])
def test_workers_end_with_their_parent(setup):
    code = f"""
import os, threading, time
from profwalk.parsers.sources.workers import Workers
{setup}
workers = Workers(2)
workers.start(2)
print(*(worker.pid for worker in workers._started), flush=True)
time.sleep(99)
"""
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) as parent:
        pids = parent.stdout.readline().decode().split()
        parent.send_signal(signal.SIGKILL)

    def is_running(pid):
        try:
            with open(f"/proc/{pid}/stat") as stat:
                return stat.read().rpartition(")")[2].split()[0] != "Z"
        except OSError:
            return False

    deadline = time.monotonic() + 30
    while any(map(is_running, pids)) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert len(pids) == 2 and not any(map(is_running, pids))


def test_files_load_where_no_process_can_start(saved, monkeypatch):
    monkeypatch.setattr(inputs, "PARALLEL_BYTES", 0)
    monkeypatch.setattr(sys, "platform", "other")
    monkeypatch.setattr(sys, "executable", "/no/such/python")
    loader = inputs.Loader([str(saved(CUDA_TABLE)), str(saved(CUDA_TABLE))])
    assert loader.finished.wait(30) and len(loader.runs) == 2


@pytest.fixture(scope="module")
def workers():
    pool = Workers(2, depth=2)
    pool._dismiss_if_idle = lambda: None  # Each test needs them ready from its first item.
    ready = pool.submit(callable)
    pool.start(2)
    assert ready.wait()
    yield pool
    pool.close()


@pytest.fixture
def small_parts(monkeypatch):
    for module, name in ((intake, "CHUNK"), (packing, "CHUNK"), (stream, "CHUNK"), (parts, "PART_BYTES")):
        monkeypatch.setattr(module, name, 5000)


def test_map_keeps_the_order_and_uses_other_processes(workers):
    assert list(workers.map(abs, range(0, -99, -1))) == list(range(99))
    assert set(workers.map(eval, ["__import__('os').getpid()"] * 20)) - {os.getpid()}


def long_trace(name="f", **args):
    return trace([event(f"{name}{n % 7}", n * 10, 5, **args) for n in range(2000)]).encode()


TRACES = {
    "plain": long_trace(),
    "cut off": long_trace()[:-1000],
    "gzip": gzip.compress(long_trace()),
    "joined": long_trace() + long_trace("g") + b"bye",
    "false boundaries": long_trace(stack=[{"name": "a"}, {"name": "b"}]),
    "damaged": long_trace().replace(b'"ts": 9000,', b'"ts": NaN,'),
}


@pytest.mark.parametrize("kind", TRACES)
@pytest.mark.parametrize("keep_events", [False, True])
def test_a_trace_in_parts_reads_as_it_does_whole(kind, keep_events, workers, request):
    alone, spread_parts = read(TRACES[kind]), []

    def spread(function, items):
        for result in workers.map(function, items):
            spread_parts.append(result)
            yield result

    request.getfixturevalue("small_parts")
    together = read_input(TRACES[kind], keep_events=keep_events, spread=spread)
    assert numbers(together) == numbers(alone) and len(spread_parts) > 10
    assert [profile.warnings for profile in together] == [profile.warnings for profile in alone]


def test_a_trace_that_is_replaced_while_it_loads_is_not_blended(workers, saved, small_parts):
    path, later = saved(long_trace("old")), saved(long_trace("new"))

    def replace(done):
        if done > 50_000 and later.exists():
            later.replace(path)

    (profile,) = read_input(path, progress=replace, spread=workers.map)
    assert not later.exists() and sorted(rows(profile)) == [f"old{n}" for n in range(7)]


def test_workers_leave_after_a_long_map_and_come_back_for_the_next():
    workers = Workers(1, depth=2)
    try:
        for _ in range(2):
            results = workers.map(abs, range(-60, 0))
            assert next(results) == 60
            (worker,) = workers._started
            assert list(results) == list(range(59, 0, -1))
            deadline = time.monotonic() + 30
            while not worker.is_gone and time.monotonic() < deadline:
                time.sleep(0.01)
            assert worker.is_gone
    finally:
        workers.close()
