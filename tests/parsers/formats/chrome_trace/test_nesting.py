"""Whatever way calls cross, the events keep their promises and every call keeps its length."""

import random

import numpy as np
import pytest
from profwalk.analysis.trace.windows import windowed
from profwalk.model.window import Window
from pytest import approx
from support import event, rows
from traces import with_events


@pytest.mark.parametrize("seed", range(60))
def test_crossing_calls_are_cut_until_they_nest(seed):
    rng = random.Random(seed)
    kinds = ["python_function", "user_annotation", "cuda_runtime"]
    calls = [
        event(f"f{n}", rng.randrange(40), rng.randrange(25), rng.choice(kinds), tid=rng.choice([1, 2]))
        for n in range(rng.randint(2, 25))
    ]
    profile = with_events(calls)
    events = profile.events
    order = list(zip(events.thread.tolist(), events.start.tolist(), strict=True))
    assert order == sorted(order)
    last_end = {}
    for index, parent in enumerate(events.parent.tolist()):
        start, end, siblings = events.start[index], events.end[index], (events.thread[index], parent)
        assert parent < 0 or (parent < index and events.start[parent] <= start and end <= events.end[parent])
        assert last_end.get(siblings, 0) <= start
        last_end[siblings] = end
    assert np.nanmin(profile.tree.values["self"]) >= 0
    for found in (rows(profile), rows(windowed(profile, Window(0, 10**6)))):
        for call in calls:
            values = [found[call["name"]][key] for key in ("total", "total_avg", "calls")]
            assert values == approx([call["dur"] / 1e6, call["dur"] / 1e6, 1])


def test_concurrent_calls_of_one_function_stay_apart():
    calls = [event("request", 10 * n, 95, "user_annotation") for n in range(20)]
    profile = with_events(calls)
    assert len(profile.tree) == 1 and rows(profile)["request"]["total"] == approx(20 * 95e-6)
    assert rows(windowed(profile, Window(92_000, 93_000)))["request"]["calls"] == 10


def test_a_heap_of_overlapping_calls_is_not_cut_to_shreds():
    profile = with_events([event(f"task {n}", n, 1000 + n % 7, "user_annotation") for n in range(0, 3000, 8)])
    assert len(profile.events) == 375
