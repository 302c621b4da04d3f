import random

import numpy as np
import pytest
from profwalk.analysis.errors import NotAvailableError
from profwalk.analysis.frames.names import Grouper
from profwalk.analysis.trace.steps import StepList, steps_by
from profwalk.model.frames import Frame
from profwalk.parsers.loading import read_input
from pytest import approx
from support import FIXTURES, event, rows
from traces import calls, with_events

SLEEP, ACQUIRE = "<built-in function sleep>", "<built-in method acquire of _thread.lock object at 0x7f00>"
LOAD = ("load", 1000, ("decode", 9000))
FORWARD = ("forward", 1000, *[(f"layer{n}", 500, ("aten::mm", 1500)) for n in range(10)])
USUAL = (LOAD, FORWARD, ("backward", 20_000))


def loop(bodies, beside=lambda index, start, end: []):
    """A step for each body, and whatever `beside` adds to it on other threads."""
    events, start = [], 0
    for index, body in enumerate(bodies):
        step, end = calls(start, (f"ProfilerStep#{index + 3}", 100, ("train_step", 100, *body)))
        events += step + beside(index, start, end)
        start = end
    return StepList(with_events(events).events)


def causes(steps):
    assert steps.outliers == [2]
    return {cause.frame.name: round(cause.excess * 1000) for cause in steps.causes(2)}


def with_odd(*body, usual=USUAL, **options):
    return causes(loop([usual, usual, body, usual, usual], **options))


def test_steps_have_their_own_numbers_and_times():
    steps = loop([USUAL] * 3)
    assert steps.steps.number.tolist() == [3, 4, 5] and steps.index_of(4) == 1
    assert steps.start == approx([0, 0.0512, 0.1024]) and steps.duration == approx([0.0512] * 3)
    with pytest.raises(NotAvailableError, match="from 3 to 5"):
        steps.index_of(9)


@pytest.mark.parametrize("seed", range(5))
def test_jitter_is_no_outlier(seed):
    rng = random.Random(seed)
    steps = loop([[("work", rng.choice([50_000] * 5 + [rng.randint(45_000, 60_000)]))] for _ in range(40)])
    assert not steps.outliers and not steps.steps.is_cut.any() and not steps.causes(0)


def test_a_last_step_is_cut_if_it_lacks_the_usual_calls_and_not_if_it_is_quick():
    cut = loop([USUAL, USUAL, [LOAD]])
    assert cut.steps.is_cut.tolist() == [False, False, True] and cut.sample(9) == [0, 1]
    assert not loop([USUAL, USUAL, [LOAD, FORWARD, ("backward", 1)]]).steps.is_cut.any()


def test_the_cause_is_the_outermost_call_that_holds_little_else():
    assert with_odd(*USUAL, ("save", 10, ("serialize", 100_000), ("write", 5, (SLEEP, 200_000)))) == {"save": 300}
    assert with_odd(("load", 1000, ("decode", 109_000)), *USUAL[1:]) == {"load": 100}


def test_a_built_in_gives_way_to_its_caller_and_plumbing_to_its_callee():
    assert with_odd(("load", 1000, ("decode", 9000), (SLEEP, 90_000)), *USUAL[1:]) == {"load": 90}
    assert with_odd(*USUAL, ("wrapper", 1, ("evaluate", 1, (SLEEP, 90_000)))) == {"evaluate": 90}
    assert with_odd(*USUAL, (SLEEP, 90_000)) == {SLEEP: 90}


def test_two_causes_are_both_named():
    assert with_odd(*USUAL, ("save", 60_000), ("evaluate", 90_000)) == {"evaluate": 90, "save": 60}


def test_a_function_that_grew_at_many_places_is_one_cause():
    slow = ("forward", 1000, *[(f"layer{n}", 500, ("aten::mm", 1500), ("log", 9000)) for n in range(10)])
    assert with_odd(LOAD, slow, USUAL[2]) == {"log": 90}


def test_a_wait_for_another_thread_is_put_down_to_that_threads_work():
    def worker(index, start, end):
        return calls(start + 300, ("compress", 90_000 if index == 2 else 1000), tid=2)[0]

    usual = [("result", 10, (ACQUIRE, 1000)), *USUAL]
    assert with_odd(("result", 10, (ACQUIRE, 90_000)), *USUAL, usual=usual, beside=worker) == {"compress": 89}


@pytest.mark.parametrize("name", [SLEEP, ACQUIRE, "spin"])
def test_a_thread_that_is_always_there_is_no_cause(name):
    def bystander(index, start, end):
        return [event(name, start, end - start, "python_function", tid=2)]

    assert with_odd(*USUAL, ("save", 90_000), beside=bystander) == {"save": 90}


def test_a_wait_for_the_device_is_put_down_to_the_operator_of_the_slow_kernel():
    events, start = [], 0
    for index in range(5):
        length = 90_000 if index == 2 else 10_000
        events += [
            event(f"ProfilerStep#{index}", start, length + 50_000, "user_annotation"),
            event("aten::sort", start + 10, 100),
            event("cudaLaunchKernel", start + 20, 10, "cuda_runtime", correlation=index),
            event("sort_kernel", start + 200, length, "kernel", 0, 7, correlation=index),
            event("aten::item", start + 200, length + 20),
            event("cudaStreamSynchronize", start + 210, length, "cuda_runtime"),
        ]
        start += length + 50_000
    steps = StepList(with_events(events).events)
    assert causes(steps) == {"aten::sort": 80}
    (cause,) = steps.causes(2)
    assert cause.on_device and steps.events.end[cause.event] - steps.events.start[cause.event] == 90_000_000


def test_any_function_can_be_the_step_wherever_it_is_called_from():
    token = ("token", 100, ("token", 100), ("attend", 5000))
    odd = ("prefill", 10, (*token, ("compile", 40_000)))
    events = with_events(calls(0, ("main", 10, token, token, odd, token, ("token", 3000), ("done", 1)))[0]).events
    steps = StepList(events, steps_by(events, {Frame("token")}, Grouper(False, False)))
    assert steps.steps.number.tolist() == [1, 2, 3, 4, 5] and not steps.steps.is_cut.any()
    assert causes(steps) == {"compile": 40}
    with pytest.raises(NotAvailableError, match="--steps-by"):
        StepList(events)


def test_calls_on_other_threads_during_a_step_are_counted():
    events = with_events(
        [event("handle", 0, 10), event("handle", 5, 10, tid=2), event("handle", 20, 5, tid=2)]
    ).events
    steps = steps_by(events, {Frame("handle")}, Grouper(False, False))
    assert steps.start.tolist() == [0, 20_000] and steps.concurrent == 1


def test_jax_numbers_its_steps_in_an_argument():
    events = with_events([event("train", n * 10, 8, "", step_num=str(n + 7)) for n in range(3)]).events
    assert events.steps.number.tolist() == [7, 8, 9]


def test_a_call_that_is_most_of_every_step_is_named_and_not_its_wrapper():
    def body(length):
        return [("prepare", 10, (SLEEP, length)), ("update", 200)]

    assert with_odd(*body(350_000), usual=body(50_000)) == {"prepare": 300}


def test_a_new_call_is_named_however_its_time_is_spread_inside():
    parts = [(f"part{n}", 10, ("write", 9990)) for n in range(10)]
    assert with_odd(*USUAL, ("save", 10, *parts)) == {"save": 100}


def test_unrecorded_code_is_not_put_down_to_a_thread_that_polls():
    events, start = [], 0
    for index, length in enumerate([50_000, 50_000, 200_000, 50_000]):
        events.append(event(f"ProfilerStep#{index}", start, length, "user_annotation"))
        events += [event("poll", time, 700, tid=2) for time in range(start, start + length, 1000)]
        start += length
    assert causes(StepList(with_events(events).events)) == {"ProfilerStep*": 150}


def queued(kernels, waits):
    """Each step launches one kernel, and some then wait for the device."""
    events, start, free = [], 0, 0
    for index, length in enumerate(kernels):
        free = max(free, start + 200) + length
        end = free + 10 if index in waits else start + 1000
        events += [
            event(f"ProfilerStep#{index}", start, end - start, "user_annotation"),
            event("aten::mm", start + 10, 100),
            event("cudaLaunchKernel", start + 20, 10, "cuda_runtime", correlation=index),
            event("gemm", free - length, length, "kernel", 0, 7, correlation=index),
        ]
        if index in waits:
            events.append(event("aten::item", start + 200, free - start - 195))
            events.append(event("cudaStreamSynchronize", start + 210, free - start - 210, "cuda_runtime"))
        start = end
    return StepList(with_events(events).events)


def test_a_step_that_waits_for_the_usual_work_of_earlier_steps_blames_the_wait():
    assert causes(queued([30_000] * 5, waits={2})) == {"aten::item": 88}


def test_a_step_that_waits_for_a_slow_kernel_of_an_earlier_step_blames_that():
    assert causes(queued([500, 90_000, 500, 500, 500], waits={2})) == {"aten::mm": 89}


def test_a_real_trace_with_stacks_a_slow_step_and_quotes_in_a_name():
    (profile,) = read_input(FIXTURES / "traces/torch-stack-quotes-slow-step.json.gz", keep_events=True)
    printed_by_torch = {
        "ProfilerStep*": (6, 266860.580e-6),
        "enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__": (6, 5675.562e-6),
        'the "forward" pass': (5, 6903.537e-6),
    }
    for name, expected in printed_by_torch.items():
        assert (rows(profile)[name]["calls"], rows(profile)[name]["total"]) == approx(expected)
    assert np.nanmin(profile.tree.values["self"]) >= 0
    steps = StepList(profile.events)
    assert causes(steps) == {"save": 100} and steps.steps.is_cut.tolist() == [False] * 5 + [True]


def test_a_sampled_function_is_one_step_over_all_its_lines():
    runs = [(3, 0, 10), (4, 10, 30), (3, 40, 50), (4, 50, 60)]
    marks = [
        {"args": {"filename": "a.py", "line": line}, "cat": "py-spy", "name": "handle", "ph": ph, "ts": ts}
        for line, start, end in runs
        for ph, ts in (("B", start), ("E", end))
    ]
    events = with_events(marks).events
    steps = StepList(events, steps_by(events, {Frame("handle", "a.py")}, Grouper(True, False)))
    assert steps.duration == approx([30e-6, 20e-6])
