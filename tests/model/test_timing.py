import random
from collections import Counter

import numpy as np
import pytest
from profwalk.model.aggregate import aggregate
from profwalk.model.events import Thread
from profwalk.model.frames import THREAD, Frame
from profwalk.model.timing import events_from_calls, events_from_samples
from profwalk.model.tree import from_preorder
from profwalk.model.window import Window
from pytest import approx
from support import paths

THREADS = [Thread(Frame(name, kind=THREAD), "") for name in ("one", "two")]
FRAMES = [THREADS[0].frame, THREADS[1].frame, Frame("f"), Frame("g")]
TREE = from_preorder(FRAMES, [-1, 0, 1, 2, 1, 0, -1, 6, 7], [0, 2, 2, 3, 3, 3, 1, 2, 3], {})


def path_of(node):
    return ";".join(TREE.frame_at(step).name for step in TREE.path(node))


def own_values(tree):
    return {path: value for path, value in paths(tree, "self").items() if value > 0}


def test_neighbouring_samples_share_their_callers_and_a_gap_ends_them():
    node, start = np.array([2, 4, 4, 4]), np.array([100, 110, 120, 150])
    events = events_from_samples(TREE, THREADS, np.zeros(4, int), node, start, start + 10)
    names = [events.frames[frame].name for frame in events.frame]
    assert list(zip(names, events.start, events.end, events.parent, strict=True)) == [
        ("f", 0, 30, -1),
        ("f", 0, 10, 0),
        ("g", 10, 30, 0),
        ("f", 50, 60, -1),
        ("g", 50, 60, 3),
    ]
    assert events.origin == 100 and "calls" not in aggregate(events).rows.values


@pytest.mark.parametrize("seed", range(20))
def test_a_window_of_samples_holds_their_time_or_their_weights(seed):
    rng = random.Random(seed)
    samples = [
        (thread, rng.choice(nodes), time, rng.randint(1, 99))
        for thread, nodes in enumerate([[1, 2, 3, 4, 5], [7, 8]])
        for time in [0, *rng.sample(range(10, 300, 10), 20)]
    ]
    rng.shuffle(samples)
    thread, node, start, cycles = map(np.array, zip(*samples, strict=True))
    low, high = sorted(rng.sample(range(300), 2))
    times, weights = Counter(), Counter()
    for _, leaf, time, weight in samples:
        times[path_of(leaf)] += max(min(time + 10, high) - max(time, low), 0) / 1e9
        weights[path_of(leaf)] += weight if low <= time < high else 0
    for expected, given in ((times, None), (weights, {"self": cycles.astype(float)})):
        events = events_from_samples(TREE, THREADS, thread, node, start, start + 10, given)
        assert own_values(aggregate(events, Window(low, high)).tree) == approx(dict(+expected))


def test_samples_at_one_instant_keep_their_weights():
    same = np.zeros(3, int)
    events = events_from_samples(TREE, THREADS, same, np.array([1, 5, 4]), same, same, {"self": np.arange(1.0, 4)})
    assert own_values(aggregate(events).tree) == {"f": 1, "g": 2, "f;g": 3}


def test_of_two_calls_with_the_same_times_the_first_is_the_caller():
    events = events_from_calls(FRAMES, THREADS, np.zeros(2, int), np.array([3, 2]), np.full(2, 5), np.full(2, 9))
    assert paths(aggregate(events).tree) == {"g": 4e-9, "g;f": 4e-9}


def test_nothing_gives_no_events():
    nothing = np.zeros(0, int)
    assert events_from_samples(TREE, THREADS, nothing, nothing, nothing, nothing) is None
