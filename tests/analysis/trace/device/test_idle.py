"""The partition and the idle metric, against an oracle that looks at one microsecond at a time."""

import random
from collections import Counter

import numpy as np
import pytest
from gpu_jobs import NCCL, Job, profile_of, span, verdict
from profwalk.analysis.trace.device.idle import idle_charges
from profwalk.analysis.trace.device.modules import module_profile
from profwalk.analysis.trace.device.partition import devices, partition, step_parts
from profwalk.analysis.trace.device.waiting import waiting_charges
from profwalk.analysis.trace.ranks.digest import digest
from profwalk.analysis.trace.spans import Spans
from profwalk.analysis.trace.windows import trace_window, windowed
from profwalk.model.window import Window
from profwalk.tui.text.verdict import explanation
from support import paths

LENGTH = 300
CALLS = [
    *("cudaMalloc", "cudaMemcpyAsync", "cudaStreamSynchronize", "aten::mm", "load_batch", "gloo:all_reduce"),
    *("nn.Module: A_0", "nn.Module: B_0", "autograd::engine::evaluate_function: F", "entire_frame_compile"),
]


def instants(spans):
    assert (spans.lengths > 0).all() and (spans.start[1:] >= spans.end[:-1]).all()
    return {t for start, end in zip(spans.start, spans.end, strict=True) for t in range(start, end)}


@pytest.mark.parametrize("seed", range(60))
def test_spans_are_sets(seed):
    rng = np.random.default_rng(seed)
    starts = [rng.integers(0, 60, rng.integers(0, 8)) for _ in range(2)]
    intervals = [(start, start + rng.integers(0, 12, len(start))) for start in starts]
    a, b = (Spans.covering(*each) for each in intervals)
    left, right = ({t for pair in zip(*each, strict=True) for t in range(*pair)} for each in intervals)
    assert (instants(a | b), instants(a & b), instants(a - b)) == (left | right, left & right, left - right)
    assert a.within(*intervals[1]).tolist() == [len(left & {*range(*p)}) for p in zip(*intervals[1], strict=True)]


def _stretch(events, start, end):
    """From nanoseconds since the start of the trace's window."""
    origin = trace_window(events).start
    return Window(min(origin + start, events.span.end), min(origin + end, events.span.end))


def random_trace(rng):
    host = []

    def fill(thread, low, high, depth):
        edges = sorted(rng.sample(range(low + 1, high), min(2 * rng.randint(1, 3), (high - low - 1) // 2 * 2)))
        for start, end in zip(edges[::2], edges[1::2], strict=True):
            is_launch = depth == 2 or rng.random() < 0.3
            category, name = ("cuda_runtime", "launch") if is_launch else ("cpu_op", "op")
            host.append(span(f"{name}{len(host)}", category, start, end - start, 100, thread))
            if is_launch:
                host[-1]["args"]["correlation"] = len(host)
            else:
                fill(thread, start, end, depth + 1)

    for number, (start, end) in enumerate([(0, 140), (150, LENGTH)]):
        host.append(span(f"ProfilerStep#{number}", "user_annotation", start, end - start))
        fill(1, start, end, 0)
    fill(2, 0, LENGTH, 0)
    launches = [event for event in host if event["args"]]
    kinds = [("gemm", "kernel"), ("gemm", "kernel"), (NCCL, "kernel"), ("Memcpy HtoD", "gpu_memcpy")]
    work = []
    for start in rng.sample(range(LENGTH + 20), 14):
        earlier = [launch for launch in launches if launch["ts"] < start]
        args = rng.choice(earlier[-3:] + earlier[:1])["args"] if earlier and rng.random() < 0.8 else {}
        work.append(span(*rng.choice(kinds), start, rng.randint(1, 25), 0, rng.choice([7, 8]), **args))
    return host, work


def oracle(host, work, low, high):
    def running(events, time):
        return [event for event in events if event["ts"] <= time < event["ts"] + event["dur"]]

    parts, idle = Counter(), Counter()
    for time in range(low, high):
        names = {event["name"] for event in running(work, time)}
        part = "compute" if "gemm" in names else "communication" if NCCL in names else "copies"
        parts[part if names else "idle"] += 1
        if names:
            continue
        began = max([0, *(e["ts"] + e["dur"] for e in work if e["ts"] <= time)])
        following = min((e for e in work if e["ts"] > time), key=lambda e: e["ts"], default={"args": {}})
        launch = next((e for e in host if e["args"] and e["args"] == following["args"]), None)
        if launch and launch["ts"] + launch["dur"] <= began:
            idle["[between queued kernels]"] += 1
            continue
        threads = [launch["tid"], 1] if launch else [1]
        stacks = [stack for thread in threads if (stack := [e for e in running(host, time) if e["tid"] == thread])]
        name = min(stacks[0], key=lambda e: e["dur"])["name"] if stacks else "[outside recorded code]"
        idle["ProfilerStep*" if name.startswith("ProfilerStep") else name] += 1
    return parts, idle


@pytest.mark.parametrize("seed", range(40))
def test_parts_and_charges_agree_with_the_oracle(seed):
    rng = random.Random(seed)
    host, work = random_trace(rng)
    profile = profile_of(host + work)
    events = profile.events
    last = max(LENGTH, *(event["ts"] + event["dur"] for event in work))
    for low, high in [(0, last), sorted(rng.sample(range(last), 2)), sorted(rng.sample(range(last), 2))]:
        window = _stretch(events, low * 1000, high * 1000)
        parts, idle = oracle(host, work, low, high)
        found = {name: round(seconds * 1e6) for name, seconds in partition(events, window)._asdict().items()}
        assert +Counter(found) == parts + Counter(window=high - low)
        rows = windowed(profile, window, {"idle": idle_charges(events, window)}).rows
        charged = Counter({frame.name: round(values["self_idle"] * 1e6) for frame, values in rows})
        assert +charged == idle and min(charged.values()) >= 0
    assert trace_window(events).end - trace_window(events).start == last * 1000
    for index, (low, high) in enumerate([(0, 140), (150, LENGTH)]):
        found = {name: round(column[index] * 1e6) for name, column in step_parts(events).items()}
        assert +Counter(found) == oracle(host, work, low, high)[0]


@pytest.mark.parametrize("seed", range(40))
def test_any_mix_of_calls_gets_a_verdict_whose_stakes_fit_in_the_window(seed):
    rng = random.Random(seed)
    host, work = random_trace(rng)
    for event in host + work:
        event["ts"] *= 100
        event["dur"] *= 100 if event in host else rng.choice([0, 100, 100, 100])
        if not event["name"].startswith("Prof") and event in host:
            event["name"] = rng.choice(CALLS)
    kept = rng.choice([host + work, host + work, host + work[:1], host, work, work[:1]])
    profile = profile_of(kept, distributedInfo={"rank": 0})
    events = profile.events
    edges = sorted(rng.randrange(30_000_000) for _ in range(2))
    for window in (None, _stretch(events, *edges), _stretch(events, edges[0], edges[0])):
        found = verdict(events, window)
        assert 0 <= found.seconds <= found.window * len(events.threads) and explanation(found)
        assert -1e-12 <= found.uncounted <= (found.time.idle if found.time else 0) + 1e-12
        assert (module_profile(profile, window).tree.values["self"] >= 0).all()
        assert (waiting_charges(events, window).seconds > 0).all() and digest(events, window)


def test_devices_are_kept_apart():
    job = Job()
    with job.call("forward"):
        job.launch(100, device=1)
        job.launch(300, device=0)
        job.wait()
    profile = job.profile()
    whole = trace_window(profile.events)
    found = {device.name: device.partition(whole) for device in devices(profile.events)}
    assert [(name, time.compute) for name, time in found.items()] == [("GPU 0", 300e-6), ("GPU 1", 100e-6)]
    tree = windowed(profile, None, {"idle": idle_charges(profile.events)}).tree
    for name, time in found.items():
        ours = [seconds for path, seconds in paths(tree, "self_idle").items() if path.endswith(name)]
        assert sum(ours) == pytest.approx(time.idle)


def test_a_trace_of_the_host_has_no_parts():
    events = profile_of([span("step", "cpu_op", 0, 10)]).events
    assert (partition(events), idle_charges(events), step_parts(events)) == (None, None, {})
