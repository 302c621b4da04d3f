"""Windows against an oracle that walks the trace a microsecond at a time."""

import random
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from profwalk.analysis.trace.windows import trace_window, windowed
from profwalk.model import clipping
from profwalk.model import events as model
from profwalk.model.aggregate import Charges, aggregate
from profwalk.model.frames import Frame
from profwalk.model.window import Window
from pytest import approx
from support import GPU_EVENTS, event, paths, rows
from traces import with_events

LENGTH = 120


def random_trace(rng):
    """Python calls on two threads, with launches and kernels, and steps that cross the calls."""
    events = [event("main", 0, LENGTH, "python_function")]

    def fill(start, end, tid, depth):
        edges = sorted(rng.sample(range(start + 1, end), min(end - start - 1, 6)))
        for low, high in pairwise(edges):
            if rng.random() < 0.3:
                continue
            if high - low < 4 or depth > 3:
                link = len(events)
                events.append(event("launch", low, high - low, "cuda_runtime", tid=tid, correlation=link))
                stream = rng.choice([7, 8])
                events.append(
                    event("k", low + rng.randint(0, 30), rng.randint(1, 9), "kernel", 0, stream, correlation=link)
                )
            else:
                events.append(event(rng.choice("fg") + str(tid), low, high - low, "python_function", tid=tid))
                fill(low, high, tid, depth + 1)

    for tid in (1, 2):
        fill(0, LENGTH, tid, 0)
    edges = sorted(rng.sample(range(1, LENGTH), 4))
    for number, (low, high) in enumerate(pairwise(edges)):
        events.append(event(f"ProfilerStep#{number}", low, high - low, "user_annotation"))
    rng.shuffle(events)
    return events


def oracle(events, low, high, by_launch):
    """By name: self, total and device time in microseconds. At any instant, the shortest call is the innermost."""
    own, total, device = Counter(), Counter(), 0
    host = [e for e in events if e["cat"] != "kernel"]
    for time in range(low, high):
        for tid in (1, 2):
            running = [e for e in host if e["tid"] == tid and e["ts"] <= time < e["ts"] + e["dur"]]
            running.sort(key=lambda e: (-e["dur"], e["ts"]))
            names = ["ProfilerStep*" if "#" in e["name"] else e["name"] for e in running]
            total.update(set(names))
            own.update(names[-1:])
    launched = {e["args"]["correlation"]: e["ts"] for e in host if e["name"] == "launch"}
    for kernel in (e for e in events if e["cat"] == "kernel"):
        if by_launch:
            device += kernel["dur"] if low <= launched[kernel["args"]["correlation"]] < high else 0
        else:
            device += max(min(kernel["ts"] + kernel["dur"], high) - max(kernel["ts"], low), 0)
    return dict(own), dict(total), device


def microseconds(profile, key):
    found = {f.name: values.get(key, 0) * 1e6 for f, values in profile.rows if f.kind != "thread"}
    return {name: value for name, value in found.items() if abs(value) > 1e-6}


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(clipping, "_BATCH", 7)
    for module in (clipping, model):
        monkeypatch.setattr(module, "BLOCK", 4)


@pytest.mark.parametrize("seed", range(40))
def test_a_window_agrees_with_the_oracle(seed):
    rng = random.Random(seed)
    events, by_launch = random_trace(rng), seed % 2 == 0
    low, high = sorted(rng.sample(range(LENGTH + 20), 2))
    part = windowed(with_events(events), Window(low * 1000, high * 1000, by_launch))
    own, total, device = oracle(events, low, high, by_launch)
    assert microseconds(part, "self") == approx(own) and microseconds(part, "total") == approx(total)
    assert microseconds(part, "total_device").get("k", 0) == approx(device)
    assert part.meta["duration"] == approx((high - low) * 1e-6)


@pytest.mark.parametrize("seed", range(20))
def test_the_parts_of_any_split_add_up_to_the_whole(seed):
    rng = random.Random(seed)
    events = random_trace(rng)
    events += [
        {"ph": "i", "name": "[memory]", "pid": 1, "tid": 2, "ts": rng.randrange(LENGTH), "args": {"Bytes": size}}
        for size in range(-5, 20)
    ]
    whole = with_events(events)
    edges = [0, *sorted(rng.choices(range(LENGTH * 1000), k=5)), 2 * LENGTH * 1000]
    parts = [windowed(whole, Window(low, high, seed % 2 == 0)) for low, high in pairwise(edges)]
    for key in ("self", "total", "self_device", "total_device", "self_memory", "total_memory"):
        added = Counter()
        for part in parts:
            added.update({path: value for path, value in paths(part.tree, key).items() if value == value})
        expected = {path: np.nan_to_num(value) for path, value in paths(whole.tree, key).items()}
        assert {path: added[path] for path in expected} == approx(expected, abs=1e-11) and set(added) <= set(
            expected
        )


def test_the_window_runs_from_the_first_step_until_the_device_ends():
    steps = [event(f"ProfilerStep#{n}", 10 + 40 * n, 40, "user_annotation", tid=2) for n in range(2)]
    profiler = event("PyTorch Profiler (0)", -500, 9000, "Trace", "Spans", "PyTorch Profiler")
    events = with_events([*GPU_EVENTS, *steps, profiler]).events
    assert trace_window(events) == Window(10_000, 300_000)
    assert trace_window(with_events([*GPU_EVENTS, profiler]).events) == Window(0, 300_000)


def test_a_window_keeps_shapes_apart_and_has_its_own_statistics():
    events = [event("mm", 10 * n, n + 1, **{"Input Dims": [[n % 2]]}) for n in range(5)]
    part = windowed(with_events(events), Window(10_000, 32_000))
    assert [rows(part)["mm"][key] for key in ("calls", "total_min", "total_max")] == approx([3, 2e-6, 3e-6])
    assert {frame.detail: values["calls"] for frame, values in part.by_shape.rows} == {"[[0]]": 1, "[[1]]": 2}


def test_an_empty_window_has_no_rows():
    part = windowed(with_events([event("a", 0, 1), event("b", 10, 1)]), Window(3000, 5000))
    assert len(part.rows) == len(part.tree) == 0


def test_charges_become_a_metric_on_events_leaves_and_roots():
    events = with_events([event("a", 0, 10), event("b", 2, 3), event("c", 20, 5)]).events
    labels = [Frame("[queued]"), Frame("[outside]")]
    idle = Charges(np.array([1, 1, 0, -1, -1]), np.array([1.0, 2, 4, 8, 16]), np.array([-1, -1, 0, 1, 1]), labels)
    sums = aggregate(events, Window(0, 1000), {"idle": idle})
    assert paths(sums.tree, "total_idle") == {"a": 7, "a;b": 3, "a;[queued]": 4, "[outside]": 24}
    assert rows(sums.rows)["a"]["self"] == 1e-6 and "self" not in rows(sums.rows)["b"]
