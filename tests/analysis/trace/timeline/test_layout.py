"""Levels, folding and the ways between events, against a walk of the parents."""

import json
import random

import numpy as np
import pytest
from profwalk.analysis.frames.names import Grouper
from profwalk.analysis.trace.spans import Spans
from profwalk.analysis.trace.timeline.calls import call_extent, calls_of, launched_by, with_lines_joined
from profwalk.analysis.trace.timeline.gaps import Gaps
from profwalk.analysis.trace.timeline.layout import Layout
from profwalk.analysis.trace.timeline.threads import busiest_first, short_names
from profwalk.model.window import Window
from profwalk.parsers.loading import read_input
from support import GPU_EVENTS, event
from traces import calls, with_events


def random_events(seed):
    rng = random.Random(seed)

    def call(depth):
        return rng.choice("abw"), rng.randint(1, 9), *(call(depth + 1) for _ in range(rng.randint(0, 5 - depth)))

    threads = [calls(0, call(2), call(1), tid=tid)[0] for tid in range(rng.randint(1, 3))]
    return with_events([each for thread in threads for each in thread]).events


def names(events, chosen):
    return [events.frames[events.frame[each]].name for each in chosen]


@pytest.mark.parametrize("seed", range(20))
def test_levels_paths_and_children(seed):
    events = random_events(seed)
    layout = Layout(events, np.array([frame.name == "w" for frame in events.paths.shaped.frames]))
    paths = {-1: []}
    for each, (parent, name) in enumerate(zip(events.parent, names(events, range(len(events))), strict=True)):
        paths[each] = paths[parent] if name == "w" and parent >= 0 else [*paths[parent], each]
    shown = [each for each in range(len(events)) if paths[each][-1] == each]
    assert [layout.path(each) for each in range(len(events))] == [paths[each] for each in range(len(events))]
    for thread in range(len(events.threads)):
        rows = {}
        for each in shown:
            if events.thread[each] == thread:
                rows.setdefault(len(paths[each]) - 1, []).append(each)
        assert [row.items.tolist() for row in layout.rows(thread)] == [rows[level] for level in sorted(rows)]
    for each in shown:
        length = {c: events.end[c] - events.start[c] for c in shown if paths[c][-2:-1] == [each]}
        assert layout.child(each, *events.span[:2]) == max(length, key=length.get, default=None)
        assert [layout.child(each, *events.span[:2], int(events.start[c])) for c in length] == list(length)


def test_the_holder_is_the_innermost_call_with_enough_of_the_stretch():
    events = with_events(calls(0, ("a", 10, ("b", 10, ("c", 30), ("d", 50))))[0]).events
    layout = Layout(events, np.zeros(len(events.paths.shaped.frames), bool))
    assert names(events, [layout.holder(0, 0, 100_000, share) for share in (0.5, 0.6, 0.95)]) == ["d", "b", "a"]
    assert layout.holder(0, 90_000, 200_000, 0.5) is None


def test_a_call_launches_what_its_callees_do():
    events = with_events(GPU_EVENTS).events
    launched = {names(events, [each])[0]: names(events, launched_by(events, each)) for each in range(6)}
    assert launched["layer"] == ["gemm", "Memcpy HtoD", "ncclDevKernel_AllReduce"]
    assert launched["aten::mm"] == launched["cudaLaunchKernel"] == ["gemm"]


def test_a_kernel_counts_in_the_step_of_its_launch():
    events = with_events(GPU_EVENTS).events
    is_gemm = np.array([frame.name == "gemm" for frame in events.frames])
    assert calls_of(events, is_gemm, Window(0, 100_000, by_launch=True))[1].tolist() == [50_000]
    assert calls_of(events, is_gemm, Window(0, 100_000))[1].tolist() == []


def test_a_call_that_was_cut_is_one_call():
    events = with_events([event("range", 10, 100, "user_annotation"), event("enter", 0, 30)]).events
    is_enter = np.array([frame.name == "enter" for frame in events.frames])
    assert calls_of(events, is_enter, None)[1].tolist() == [30_000]
    assert [call_extent(events, each) for each in np.flatnonzero(is_enter[events.frame])] == [(0, 30_000)] * 2


@pytest.mark.parametrize("seed", range(10))
def test_joining_lines_gives_what_sampling_functions_would(seed):
    rng = random.Random(seed)
    stacks = [[rng.randrange(4) for _ in range(rng.randint(0, 4))] for _ in range(80)]

    def sampled(line_of):
        frames = [{"name": "fg"[n // 2], "file": "a.py", "line": line_of(n)} for n in range(4)]
        profile = {"type": "sampled", "unit": "milliseconds", "samples": stacks, "weights": [1] * len(stacks)}
        document = {"shared": {"frames": frames}, "profiles": [{"name": "main", **profile}]}
        return read_input(json.dumps(document).encode(), "speedscope", keep_events=True)[0].events

    def listed(events):
        columns = names(events, range(len(events))), events.start, events.end, events.parent
        return list(zip(*columns, strict=True))

    by_line, by_function = sampled(lambda n: n + 1), sampled(lambda n: 1)
    assert len(by_line) > len(by_function)
    assert listed(with_lines_joined(by_line, Grouper(True, False))) == listed(by_function)


def test_gaps_are_ranked_inside_the_window():
    gaps = Gaps(Spans.covering(np.array([10, 25, 60]), np.array([20, 30, 90])), Window(2, 70))
    assert [gaps.ranked(rank) for rank in range(len(gaps))] == [(30, 60), (2, 10), (20, 25)]


def test_a_thread_that_waits_for_a_lock_is_not_the_busiest():
    lock = ("<built-in method acquire of _thread.lock object at 0x1>", 90)
    threads = ("wait", 10, lock), ("little", 20), ("much", 50)
    events = with_events([each for tid, tree in enumerate(threads) for each in calls(0, tree, tid=tid)[0]]).events
    assert names(events, events.bounds[list(busiest_first(events))]) == ["much", "little", "wait"]


def test_short_names_are_roles_names_or_numbers():
    titles = {1: "python", 2: "python", 3: "pin_memory", 4: "worker", 5: "worker"}
    naming = [
        {"ph": "M", "name": "thread_name", "pid": 1, "tid": tid, "args": {"name": f"thread {tid} ({title})"}}
        for tid, title in titles.items()
    ]
    backward = event("autograd::engine::evaluate_function: MmBackward0", 0, 5, tid=2)
    events = with_events([*GPU_EVENTS, backward, *(event("f", 0, 5, tid=t) for t in (3, 4, 5)), *naming]).events
    assert short_names(events) == [
        "main",
        "autograd",
        "pin_memory",
        "4 worker",
        "5 worker",
        "stream 7",
        "stream 8",
    ]
