"""What real writers do that a plain reading gets wrong."""

import json

import numpy as np
import pytest
from profwalk.model.details import HOST_MEMORY, Collective, Inputs
from profwalk.model.events import Role
from profwalk.model.frames import Frame
from pytest import approx
from support import GPU_EVENTS, event, one, paths, rows, trace
from traces import with_events

EPOCH = 1_700_000_000_000_000


def names_of(events, chosen):
    return [events.frames[frame].name for frame in events.frame[chosen]]


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("place", [0, 1, 2])
@pytest.mark.parametrize(
    "name", ['lookup "users" table', '"quoted"', 'f({"a": "b", "c": 1})', "C:\\data\\new\\", 'a\\d "é"']
)
def test_a_name_that_was_not_escaped_is_read_as_written(name, place, indent):
    events = [event("handle", 0, 1000), event("aten::index", 200, 300)]
    events.insert(place, event("NAME", 100, 700, "user_annotation"))
    profile = one(json.dumps({"traceEvents": events, "traceName": "x"}, indent=indent).replace("NAME", name))
    assert paths(profile.tree, "self") == {
        "handle": 3e-4,
        f"handle;{name}": 4e-4,
        f"handle;{name};aten::index": 3e-4,
    }
    assert len(profile.warnings) == 1 and "not valid" in profile.warnings[0]


@pytest.mark.parametrize("path", [r"C:\srv\app\train.py", r"torch\nn\functional.py", r"torch\utils\_tree.py"])
def test_a_windows_path_keeps_its_backslashes(path):
    profile = one(trace([event("PATH(12): step", 0, 10, "python_function")]).replace("PATH", path))
    assert list(profile.rows.frames) == [Frame("step", path, 12)]


@pytest.mark.parametrize("text", ['say "hi"', r"C:\srv"])
def test_unescaped_arguments_cost_an_event_neither_its_time_nor_its_links(text):
    events = [{**each, "args": {"Call stack": "TEXT", **each["args"]}} for each in GPU_EVENTS[:4]]
    assert paths(one(trace(events).replace("TEXT", text)).tree, "total_device")["layer;aten::mm;gemm"] == 50e-6


def test_only_python_calls_have_a_location():
    labels = ["load (data.py:32)", "copy to device (cuda:0)", "epoch(3): train"]
    events = [event(label, 10 * n, 5, "user_annotation") for n, label in enumerate(labels)]
    profile = one(trace([*events, event("bin/serve(8): main", 50, 5, "python_function")]))
    assert list(profile.rows.frames) == [*map(Frame, labels), Frame("main", "bin/serve", 8)]


def test_py_spy_gives_running_lines_and_no_calls():
    marks = [("B", "a.py", 0), ("E", "a.py", 30), ("B", "b.py", 30), ("E", "b.py", 100)]
    events = [
        {
            "args": {"filename": file, "line": 5},
            "cat": "py-spy",
            "name": "load",
            "ph": ph,
            "pid": 1,
            "tid": 1,
            "ts": ts,
        }
        for ph, file, ts in marks
    ]
    profile = one(json.dumps(events))
    expected = {Frame("load", "a.py", 5): 30e-6, Frame("load", "b.py", 5): 70e-6}
    assert dict(profile.rows) == {frame: {"self": time, "total": time} for frame, time in expected.items()}
    assert profile.meta["running_lines"]


def test_cupti_overhead_lies_in_the_call_that_it_delayed():
    events = [
        event("cudaDeviceSynchronize", 0, 900, "cuda_runtime", tid=2),
        event("cudaLaunchKernel", 100, 500, "cuda_runtime"),
        event("Lazy Function Loading", 150, 400, "overhead", -1, 0),
    ]
    own = paths(one(trace(events)).tree, "self")
    assert own["thread 1;cudaLaunchKernel"] == 100e-6 and own["thread 2;cudaDeviceSynchronize"] == 900e-6


def test_a_kernel_with_counters_is_no_host_work():
    profile = one(trace([GPU_EVENTS[1], event("sgemm", 100, 900, "cuda_profiler_range", 0, 0)]))
    assert rows(profile)["sgemm"]["self_device"] == 900e-6 and "self" not in rows(profile)["sgemm"]


@pytest.mark.parametrize("origin, length", [(EPOCH, 0), (7e12, 0), (7e12, 7e12 + 50)])
def test_a_kernel_that_lost_its_time_is_skipped_with_a_warning(origin, length):
    events = [{**each, "ts": each["ts"] + origin} for each in GPU_EVENTS[:4]]
    profile = one(trace([event("gemm", 0, length, "kernel", 0, 7), *events]))
    assert profile.meta["duration"] == 250e-6 and rows(profile)["gemm"]["self_device"] == 50e-6
    assert len(profile.warnings) == 1 and profile.warnings[0].endswith("stand at 0, were skipped: 1.")


def test_a_kernel_of_no_length_at_zero_is_lost_however_long_the_trace():
    profile = one(trace([event("main", 60e6, 30e6), event("gemm", 0, 0, "kernel", 0, 7)]))
    assert profile.meta["duration"] == 30 and "stand at 0" in profile.warnings[0]


def test_time_zero_is_real_on_a_clock_that_starts_with_the_program():
    profile = one(trace([event("start", 0, 5), event("main", 0, 9e6), event("late", 8e6, 10)]))
    assert len(profile.rows) == 3 and not profile.warnings


def test_events_that_hold_cost_and_are_not_read_are_counted():
    unread = [{"ph": phase, "name": "x", "ts": 1, "id": 1} for phase in "PPbeCi"]
    warnings = one(trace([GPU_EVENTS[0], *unread])).warnings
    assert [warning.partition("(")[2] for warning in warnings] == [
        "samples) were left out: 2.",
        "asynchronous spans) were left out: 1.",
    ]
    assert "samples are left out" in one(trace(GPU_EVENTS, stackFrames={"1": {"name": "f"}})).warnings[0]


def test_an_annotation_that_crosses_the_calls_that_open_and_close_it_keeps_every_total():
    python = [("__next__", 0, 1000), ("__enter__", 10, 30), ("fetch", 50, 850), ("__exit__", 910, 60)]
    events = [event(*call, "python_function") for call in python] + [event("load", 30, 900, "user_annotation")]
    profile = with_events(events)
    for name, _, length in [*python, ("load", 30, 900)]:
        assert [rows(profile)[name][key] for key in ("total", "total_max", "calls")] == approx(
            [length / 1e6] * 2 + [1]
        )
    assert rows(profile)["__next__"]["self"] == approx(40e-6) and rows(profile)["load"]["self"] == approx(20e-6)
    assert names_of(profile.events, profile.events.pieces.event) == ["__enter__", "__exit__"]


def test_a_step_that_begins_before_the_loop_is_entered_keeps_its_times():
    steps = [event(f"ProfilerStep#{n}", 100 * n, 100, "user_annotation") for n in range(3)]
    profile = with_events([*steps, event("train", 10, 280, "python_function")])
    assert profile.events.steps.start.tolist() == [0, 100_000, 200_000]
    assert paths(profile.tree) == {"ProfilerStep*": 20e-6, "train": 280e-6, "train;ProfilerStep*": 280e-6}


def test_rounding_makes_no_self_time_negative():
    events = [event("outer", 0, 10), event("a", 0, 5.001), event("b", 5, 5.001), event("c", 6, 4.002)]
    assert paths(one(trace(events)).tree, "self") == {
        "outer": 0,
        "outer;a": 5e-6,
        "outer;b": 1e-6,
        "outer;b;c": 4e-6,
    }


def test_the_kernels_of_a_graph_share_a_launch_and_devices_stay_apart():
    launch = event("cudaGraphLaunch", 0, 10, "cuda_runtime", correlation=3)
    kernels = [event("k", 20, 5, "kernel", device, 7, correlation=3) for device in (2, 3)]
    events = with_events([*kernels, launch, event("Memset", 30, 5, "gpu_memset", 2, 7, bytes=64)]).events
    assert [thread.device for thread in events.threads] == [None, "2", "3"]
    assert events.launcher.tolist() == [-1, 0, -1, 0] and events.role[2] == Role.COPY
    assert events.details.copied_bytes.at(np.arange(4)).tolist() == [-1, -1, 64, -1]


@pytest.mark.parametrize("link", ["flow", "number"])
def test_backward_work_is_linked_to_its_forward_operator(link):
    forward = {"Sequence number": 4} if link == "number" else {}
    backward = {**forward, "Fwd thread id": 1}
    flows = [
        {"ph": ph, "cat": "fwdbwd", "id": 1, "pid": 1, "tid": t, "ts": ts}
        for ph, t, ts in [("s", 1, 5), ("f", 2, 52)]
    ]
    events = [
        event("aten::linear", 0, 20, **forward),
        event("aten::addmm", 5, 10, **forward),
        event("autograd::engine::evaluate_function: AddmmBackward0", 50, 20, tid=2, **backward),
        event("AddmmBackward0", 52, 10, tid=2, **backward),
    ]
    events = with_events(events + flows if link == "flow" else events).events
    links = events.details.forward
    assert links.event.tolist() == [2] and names_of(events, links.value) == ["aten::addmm"]


def test_inputs_collectives_ranks_and_allocations_are_kept():
    inputs = {"Input Dims": [[2, 3], []], "Input type": ["float", "Scalar"], "Concrete Inputs": ["", "1"]}
    collective = {"Collective name": "allreduce", "Process Group Name": "0", "Seq": 9}
    memory = {"Bytes": 512, "Addr": 77, "Total Allocated": 1024, "Total Reserved": 2048}
    allocations = [
        {"ph": "i", "name": "[memory]", "pid": 1, "tid": 1, "ts": ts, "args": {**memory, **device}}
        for ts, device in [(50, {"Device Type": 0, "Device Id": -1}), (5, {"Device Type": 1, "Device Id": 3})]
    ]
    events = [
        event("nccl", 20, 5, "kernel", 0, 7, **collective),
        event("aten::add", 0, 10, **inputs),
        *allocations,
    ]
    events = with_events(events, distributedInfo={"rank": 1, "world_size": 8}).events
    details, kept = events.details, events.allocations
    assert details.inputs.get(0) == Inputs(*inputs.values()) and details.inputs.get(1) is None
    assert details.collectives.get(1) == Collective("allreduce", "0", 9) and details.rank == 1
    assert (kept.time.tolist(), kept.holder.tolist(), kept.device.tolist()) == (
        [5000, 50_000],
        [0, -1],
        [3, HOST_MEMORY],
    )
    assert [column[0] for column in (kept.size, kept.address, kept.allocated, kept.reserved)] == [*memory.values()]


def test_a_kernel_launched_from_python_hangs_under_that_function():
    events = [GPU_EVENTS[0], event("fused_add", 10, 30, "python_function"), *GPU_EVENTS[2:4]]
    assert paths(one(trace(events)).tree, "total_device")["layer;fused_add;gemm"] == 50e-6


def test_numbers_in_quotes_are_numbers():
    copy = event("CopyHostToDevice", 20, 5, "kernel", 2, 0, bytes="64", correlation="70")
    profile = with_events([copy, *GPU_EVENTS[:3], GPU_EVENTS[4]])
    assert profile.events.details.copied_bytes.value.tolist() == [64] and not profile.warnings
    assert "layer;aten::mm;CopyHostToDevice" in paths(profile.tree)


def test_jax_has_kernels_launches_and_python_calls_without_categories():
    def naming(kind, name, pid, tid=0):
        return {"ph": "M", "name": f"{kind}_name", "pid": pid, "tid": tid, "args": {"name": name}}

    events = [
        event("$train.py:12 step", 0, 100, "", 701, 5),
        event("$time sleep", 50, 40, "", 701, 5),
        event("hipModuleLaunchKernel", 10, 5, "", 701, 5, correlation_id="243"),
        event("fusion.kd", 20, 30, "", 1, 8, correlation_id="243"),
        event("jit_step(15)", 20, 30, "", 1, 4),
        naming("process", "/device:GPU:0", 1),
        naming("thread", "Stream #8(Kernel)", 1, 8),
        naming("thread", "XLA Modules", 1, 4),
    ]
    profile = one(trace(events))
    launches = {"step": 30e-6, "step;fusion.kd": 30e-6, "step;hipModuleLaunchKernel": 0, "step;time.sleep": 0}
    assert paths(profile.tree, "total_device") == launches and Frame("step", "train.py", 12) in profile.rows.frames


def test_a_stream_that_waits_on_an_mtia_does_no_work():
    on_device = [event(name, 10, 50, "mtia_ccp_events", pid=17, tid=name) for name in ("event_wait", "pe_exe")]
    listed = rows(one(trace([event("run", 0, 100), *on_device])))
    assert "pe_exe" in listed and "event_wait" not in listed
