"""From what py-spy and the system tell to each thread's samples."""

import json
import random

import numpy as np
import pytest
from profwalk.model.thread_states import ThreadState
from profwalk.recording.pace import Pace
from profwalk.recording.sampler import Sampling
from profwalk.recording.stacks import StackTable, read_changes, read_counts
from profwalk.recording.tracks import coarsened, correct_states, joined, lengths

COMPUTING, SLEEP = ThreadState.COMPUTING, ThreadState.SLEEP


def seconds(stretches, stack, state):
    return lengths(stretches)[(stretches["stack"] == stack) & (stretches["state"] == state)].sum()


def test_forks_that_share_a_thread_id_stay_apart():
    def events(phase, pid, ts, function):
        names = [f'process {pid}:"/bin/python job.py"', f"thread ({pid}): MainThread", function]
        places = [{"filename": "job.py" if name == function else "", "line": 0} for name in names]
        found = [
            {"args": a, "name": n, "ph": phase, "pid": pid, "tid": 5, "ts": ts}
            for n, a in zip(names, places, strict=True)
        ]
        return found if phase == "B" else found[::-1]

    closing = [event | {"pid": 8} for event in events("E", 7, 20, "plan")]
    trace = json.dumps([*events("B", 7, 10, "plan"), *closing, *events("B", 8, 20, "work")])
    table = StackTable()
    found = [(label.pid, table.leaves()[stack].name) for label, _, stack in read_changes(trace, table)]
    assert found == [(7, "plan"), (8, "work")]


def test_counts_are_the_innermost_processs_whatever_its_command_holds():
    raw = 'process 1:"sh -c a;b\n 3";process 2:"python";thread (2): MainThread;f (a.py:1);g (a.py:2) 4\n'
    assert read_counts(raw) == {(2, "2", "g (a.py:2)"): 4}


def test_a_sample_weighs_the_time_until_the_next_however_late_that_is():
    stretches = joined([(0.0, 1), (0.01, 2), (4.0, 1)], [(0.0, COMPUTING), (3.0, SLEEP)], 0.0, 5.0)
    found = [seconds(stretches, *each) for each in ((1, COMPUTING), (2, COMPUTING), (2, SLEEP), (1, SLEEP))]
    assert found == pytest.approx([0.01, 2.99, 1, 1])


def by_turns():
    """Line 1 computes for 40% of the time and line 2 sleeps, but the two samplers never agree on the instant."""
    generator = random.Random(1)
    stacks = [(tick / 100, generator.choice([1, 1, 2, 2, 2])) for tick in range(1000)]
    states = [(tick / 100 - 0.005, generator.choice([COMPUTING] * 2 + [SLEEP] * 3)) for tick in range(1000)]
    return joined(stacks, states, 0.0, 10.0)


def test_waiting_goes_to_the_line_that_is_never_seen_running():
    stretches = by_turns()
    assert seconds(stretches, 1, SLEEP) > 2
    correct_states(stretches, stretches["stack"], {1: 200})
    assert seconds(stretches, 1, SLEEP) < 0.3 and seconds(stretches, 2, SLEEP) > 5.5


def test_coarsening_keeps_every_sum_and_the_order_of_time():
    fine = by_turns()
    coarse = coarsened(fine, 1.0)
    assert len(coarse) <= 40 and (np.diff(coarse["start"]) > 0).all() and coarse["end"][-1] == pytest.approx(10)
    assert seconds(coarse, 1, SLEEP) == pytest.approx(seconds(fine, 1, SLEEP))


def test_the_pace_slows_for_many_threads_and_for_costly_samples():
    pace = Pace(Sampling(100, pauses=True))
    assert pace.fitting(threads=1, seconds_still=0) == (100, True)
    assert pace.fitting(threads=1, seconds_still=2) == (100, False)
    assert pace.fitting(threads=500, seconds_still=0) == (10, False)
    for second in range(4):
        pace.measure(second, cpu_seconds=3.0 * second)
    assert pace.is_far_from(pace.fitting(threads=1, seconds_still=0))
