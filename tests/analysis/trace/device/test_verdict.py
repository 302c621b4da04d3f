"""Jobs with one planted cause each, and jobs that only look as if they had one."""

from contextlib import nullcontext

import pytest
from gpu_jobs import NCCL, Job, profile_of, span, verdict
from profwalk.analysis.trace.device.partition import Partition
from profwalk.analysis.trace.device.verdict import verdicts
from profwalk.analysis.trace.device.waiting import waiting_charges
from profwalk.analysis.trace.windows import windowed
from profwalk.tui.text.advice import remedy
from profwalk.tui.text.lines import plain
from profwalk.tui.text.verdict import caveats, explanation, partition_bar, partition_legend, sentence

LOADER = "enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__"


def loader(job):
    with job.function("__next__", "torch/utils/data/dataloader.py"), job.call(LOADER), job.function("decode"):
        job.work(6000)


def own_loader(job):
    with job.call("load_batch"):
        job.work(6000)


def allocator(job):
    with job.function("empty_cache", "torch/cuda/memory.py"):
        job.runtime("cudaFree", 6000)


def compiler(job):
    with job.call("_compile.compile_inner (dynamo_timed)"):
        job.work(3000)
        job.runtime("cudaMalloc", 3000)


def python(job):
    with job.function("tokenize"), job.function("sub", "re/__init__.py"):
        job.work(6000)


def unnamed(job):
    job.work(6000)


def short_kernels(job):
    for _ in range(400):
        job.kernel(3)


def items(job):
    for _ in range(15):
        job.kernel(500)
        job.item()
        for _ in range(20):
            job.kernel(2)


def blocking_copy(job):
    with job.operator("aten::to"):
        job.runtime("cudaMemcpyAsync", 6000)


def pageable(job):
    job.copy(6000)


def all_reduce(job):
    job.launch(6000, NCCL)


def profiler(job):
    with job.function("step", "torch/profiler/profiler.py"):
        job.work(6000)


def judged(plant, has_stacks=True):
    """Each step waits for the device, so that what is planted is not hidden behind queued work."""
    job = Job()
    job.kernel(500)  # Without any work before it, a first wait would be for work from before the recording.
    job.wait()
    for _ in job.steps():
        with job.function("train") if has_stacks else nullcontext():
            plant(job)
            job.kernel(10_000)
            job.item()
    return verdict(job.profile().events)


@pytest.mark.parametrize(
    ("plant", "bound", "evidence", "own", "words"),
    [
        (loader, "input", LOADER, "decode", "waiting for the DataLoader, most in decode"),
        (own_loader, "input", "load_batch", "train", "loading data in load_batch, under train"),
        (allocator, "allocator", "cudaFree", "train", "in cudaFree, under train"),
        (compiler, "compile", "_compile.compile_inner (dynamo_timed)", "train", "compiling, under train"),
        (python, "host", "tokenize", "tokenize", "of it in tokenize"),
        (items, "sync", "aten::item", "train", "from syncs in aten::item, under train"),
        (blocking_copy, "sync", "aten::to", "train", "from syncs in aten::to"),
        (pageable, "copy", "Memcpy HtoD (Pageable -> Device)", "train", "waits on copies 37%"),
        (all_reduce, "communication", NCCL, "train", "waits on communication 37%"),
    ],
)
def test_a_planted_cause_is_named_with_its_cost(plant, bound, evidence, own, words):
    found = judged(plant)
    assert (found.bound, found.evidence.frame.name, found.own_function.name) == (bound, evidence, own)
    assert found.seconds == pytest.approx(4 * 0.006, rel=0.2)
    assert words in sentence(found) and 0 < len(remedy(found)) <= 78
    assert 0 < found.place.end - found.place.start <= 10_100_000
    assert sum(found.stakes.values()) + found.time.compute == pytest.approx(found.window)


def test_a_job_that_cannot_keep_up_is_not_blamed_on_its_sync():
    job = Job()
    for _ in job.steps():
        short_kernels(job)
        job.item()
    found = verdict(job.profile().events)
    assert found.bound == "launch" and found.stakes["sync"] < 0.02 * found.window
    assert "It runs 1,604 kernels and copies, typically of 3 us." in explanation(found)
    assert not caveats(found)


def test_short_gaps_that_one_function_makes_are_host_code():
    job = Job()
    for _ in range(20):
        with job.function("tokenize"):
            job.work(300)
        job.kernel(5)
    found = verdict(job.profile().events)
    assert (found.bound, found.evidence.frame.name) == ("host", "tokenize")


def test_the_place_of_a_sync_is_one_of_the_named_calls():
    job = Job()
    for _ in job.steps():
        blocking_copy(job)
        job.kernel(100)
    job.runtime("cudaDeviceSynchronize", 9000)
    job.kernel(100)
    found = verdict(job.profile().events)
    assert (found.evidence.frame.name, found.place.end - found.place.start) == (
        "aten::to",
        pytest.approx(6e6, 0.01),
    )


def test_stacks_are_suspected_where_python_calls_fill_the_gaps():
    job = Job()
    for _ in job.steps(2):
        for _ in range(100):
            with job.function("a"), job.function("b"), job.function("c"), job.function("d"):
                job.kernel(3)
    assert "with_stack" in caveats(verdict(job.profile().events))[0]
    assert not caveats(judged(python))


def test_unnamed_code_asks_for_stacks():
    found = judged(unnamed, has_stacks=False)
    assert found.bound == "host" and "no name" in sentence(found) and "with_stack" in remedy(found)


@pytest.mark.parametrize("plant", [loader, python, short_kernels, allocator])
def test_host_work_behind_a_full_queue_is_no_alarm(plant):
    job = Job()
    for _ in job.steps():
        job.kernel(10_000)
        plant(job)
    found = verdict(job.profile().events)
    assert found.is_healthy and sentence(found).startswith("GPU healthy: computing")
    assert found.kernels[0].frame.name == "gemm"


def test_the_profilers_own_time_is_no_alarm():
    found = judged(profiler)
    assert found.is_healthy and "profiler" in caveats(found)[0] and "computing 100%" in sentence(found)


def test_a_wait_for_a_device_that_shows_no_work_is_pointed_out():
    assert "kernels may be missing" in caveats(judged(blocking_copy))[0] and not caveats(judged(items))


def test_work_from_before_the_recording_is_no_alarm():
    job = Job()
    job.free += 8000
    with job.call("decode"):
        job.work(2000)
        job.kernel(10_000)
    assert verdict(job.profile().events).is_healthy


def test_a_device_that_waits_with_work_queued_is_not_healthy():
    job = Job()
    for _ in job.steps():
        job.launch(5000, device=0)
        job.launch(4000, device=1)
    found = verdicts(job.profile().events)
    assert [(each.device, each.bound, each.is_healthy) for each in found] == [
        ("GPU 0", "device", False),
        ("GPU 1", "device", False),
    ]
    assert sentence(found[0], names_device=True).startswith("GPU 0 idle 44%") and "another device" in remedy(
        found[0]
    )


def test_a_window_has_its_own_verdict():
    job = Job()
    for step in job.steps():
        if step == 2:
            python(job)
        job.kernel(20_000)
        job.item()
    events = job.profile().events
    bounds = [verdict(events, events.steps.window(index)).bound for index in range(4)]
    assert (verdict(events).bound, bounds) == ("device", ["device", "device", "host", "device"])


def waits(profile):
    rows = windowed(profile, None, {"wait": waiting_charges(profile.events)}).rows
    return {frame.name: round(values["self_wait"] * 1e6) for frame, values in rows if values["self_wait"]}


def test_waiting_for_autograd_or_the_device_is_not_work():
    job = Job()
    for _ in job.steps(1):
        job.work(700)
        with job.function("backward"):
            for _ in range(2):
                with job.backward(1):
                    job.work(996)
                job.work(3000)
        job.runtime("cudaMemcpyAsync", 300)
        job.copy(50)
    assert waits(job.profile()) == {"backward": 5000, "cudaMemcpyAsync": 300}
    on_host = verdict(profile_of([event for event in job.events if event["pid"]]).events)
    assert on_host.seconds == pytest.approx(0.003, rel=0.01)


def test_old_traces_name_only_the_backward_node():
    events = [
        span("ProfilerStep#1", "Operator", 0, 1000),
        span("aten::mm", "Operator", 10, 20, **{"Sequence number": 4}),
        span("MmBackward", "Operator", 100, 800, thread=2, **{"Sequence number": 4, "Fwd thread id": 1}),
    ]
    assert waits(profile_of(events)) == {"ProfilerStep*": 800}


def test_a_lock_is_waiting_only_while_another_thread_works():
    lock = "<built-in method acquire of _thread.lock object at 0x1>"
    events = [span("ProfilerStep#1", "user_annotation", 0, 1000), span(lock, "python_function", 100, 800)]
    assert waits(profile_of(events)) == {}
    assert waits(profile_of([*events, span("aten::mm", "cpu_op", 200, 300, thread=2)])) == {lock: 300}


def test_a_thread_that_blocked_before_the_recording_is_waiting():
    asleep = span("threading.py(288): wait", "python_function", 0, 1000, thread=2)
    assert waits(profile_of([span("aten::mm", "cpu_op", 0, 1000), asleep])) == {"wait": 1000}


def test_a_launch_into_a_full_queue_is_waiting():
    job = Job()
    job.kernel(5000)
    job.runtime("cudaLaunchKernel", 2000, correlation=99)
    job.events.append(span("gemm", "kernel", job.free, 100, 0, 7, correlation=99))
    assert waits(job.profile()) == {"cudaLaunchKernel": 2000}


def test_the_bar_fills_its_width_and_needs_no_colour():
    time = Partition(1.0, 0.504, 0.2, 0.001, 0.295)
    assert plain(partition_bar(time, 10)) == "█████▆▆▁▁▁"
    assert plain(partition_legend(time)) == "█ compute 50%  ▆ communication 20%  ▁ idle 30%  of 1 s"
