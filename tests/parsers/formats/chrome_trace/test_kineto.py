"""What Kineto and PyTorch write in ways of their own."""

import json

import pytest
from profwalk.parsers.loading import read_input
from pytest import approx
from support import event, one, paths, rows, trace
from traces import with_events


def overhead(start, length):
    return event("Activity Buffer Request", start, length, "overhead", pid=-1, tid=0)


@pytest.mark.parametrize("category", ["cpu_op", "python_function", "user_annotation", "cuda_runtime"])
def test_overhead_stands_under_the_call_that_it_interrupts(category):
    waiting = event("cudaStreamSynchronize", 5, 900, "cuda_runtime", tid=2)
    events = [event("step", 0, 1000), event("copy", 10, 100, category), event("fill", 12, 3), waiting]
    profile = one(trace([*events, overhead(20, 80)]))
    assert paths(profile.tree)["thread 1;step;copy;Activity Buffer Request"] == approx(80e-6)
    assert rows(profile)["copy"]["self"] == approx(17e-6)


def test_overhead_outside_every_call_keeps_its_own_thread():
    found = rows(one(trace([event("step", 0, 50), overhead(20, 80)])))
    assert found["step"]["self"] == approx(50e-6) and found["Activity Buffer Request"]["self"] == approx(80e-6)


def test_memory_events_with_a_length_are_instants():
    taken = event("[memory]", 5, 995, "cpu_instant_event", Bytes=4096, Addr=64)
    found = rows(one(trace([event("aten::empty", 0, 20), taken])))
    assert list(found) == ["aten::empty"] and found["aten::empty"]["self_memory"] == 4096


@pytest.mark.parametrize(
    ("info", "rank"),
    [
        ({"pg_config": [{"rank": 9, "ranks": list(range(2000))}], "rank": 3}, 3),
        ({"pg_config": {"0": {"rank": 9}}}, None),
    ],
)
def test_the_rank_is_found_after_the_process_groups(info, rank):
    assert one(trace([event("f", 0, 1, rank=7)], distributedInfo=info)).meta.get("rank") == rank


@pytest.mark.parametrize("spelling", [{}, {"separators": (",", ":")}, {"indent": 2}])
@pytest.mark.parametrize("note", [0, float("nan")])
def test_times_since_1970_keep_their_nanoseconds(spelling, note):
    starts = [1_700_000_000_000_000_001 + 137 * n for n in range(300)]
    events = [event("f", f"<{start // 1000}.{start % 1000:03}>", 0.1, note=note) for start in starts]
    text = json.dumps({"traceEvents": events}, **spelling).replace('"<', "").replace('>"', "")
    (profile,) = read_input(text.encode(), keep_events=True)
    assert (profile.events.start + profile.events.origin).tolist() == starts
    assert (profile.events.parent < 0).all() and (profile.events.end - profile.events.start == 100).all()


def test_a_failed_allocation_takes_no_memory():
    args = {"Bytes": 1 << 30, "Total Allocated": 512, "Total Reserved": 1024, "Device Type": 1}
    failed = event("[OutOfMemory]", 5, 0, "cpu_instant_event", **args) | {"ph": "i"}
    profile = with_events([event("aten::empty", 0, 20), failed])
    assert rows(profile)["aten::empty"]["self_device_memory"] == 0
    assert profile.events.allocations.refused.value.tolist() == [1 << 30]
