import gzip
import json
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from profwalk.parsers.formats.chrome_trace import decoding as trace_json
from pytest import approx
from support import GPU_EVENTS, event, one, paths, recorded, rows, trace


def test_the_table_agrees_with_key_averages():
    ours = rows(recorded("torch-trace-shapes-memory.json"))
    for name, theirs in rows(recorded("torch-memory.txt")).items():
        theirs.pop("flops", None)  # torch works these out; they are not in the trace
        if name != "[memory]":
            assert {key: ours[name][key] for key in theirs} == approx(theirs, rel=2e-3, abs=2e-9), name


def test_operators_can_be_split_by_input_shape():
    ours = {f: v["calls"] for f, v in recorded("torch-trace-shapes-memory.json").by_shape.rows}
    for frame, theirs in recorded("torch-shapes-flops.txt").rows:
        assert ours[frame] == theirs["calls"]


def test_kernels_hang_under_their_launcher_and_count_once():
    profile = one(trace(GPU_EVENTS, distributedInfo={"backend": "nccl", "rank": 3}))
    assert paths(profile.tree, "total_device") == approx(
        {"layer": 100e-6, "layer;aten::mm": 50e-6, "layer;aten::mm;gemm": 50e-6}
        | {
            "layer;aten::copy_": 20e-6,
            "layer;aten::copy_;Memcpy HtoD": 20e-6,
            "layer;ncclDevKernel_AllReduce": 30e-6,
        }
        | {"layer;aten::mm;cudaLaunchKernel": 0, "layer;aten::copy_;hipMemcpyAsync": 0, "layer;cuLaunchKernel": 0}
    )
    assert rows(profile)["aten::mm"]["self_device"] == rows(profile)["gemm"]["self_device"] == 50e-6
    busy = {"busy": 90e-6, "idle": 210e-6, "compute": 50e-6, "copies": 20e-6, "communication": 30e-6}
    assert profile.meta["device_time"] == approx(busy) and profile.meta["rank"] == 3


@pytest.mark.parametrize(
    "link",
    [
        [event("k", 200, 50, "kernel", 0, 7, **{"External id": 5})],
        [event("k", 200, 50, "Kernel", 0, "stream 7", **{"external id": 5})],
        [
            event("k", 200, 50, "kernel", 0, 7),
            {"ph": "s", "cat": "ac2g", "id": "0x1", "pid": 1, "tid": 1, "ts": 12},
            {"ph": "f", "cat": "ac2g", "id": "0x1", "pid": 0, "tid": 7, "ts": 200},
        ],
    ],
)
def test_other_links_to_the_launcher(link):
    assert "layer;aten::mm;k" in paths(one(trace(GPU_EVENTS[:2] + link)).tree)


def test_a_kernel_with_no_launcher_stands_under_its_stream():
    profile = one(trace([GPU_EVENTS[0], event("k", 200, 50, "kernel", 0, 7, correlation=9)]))
    assert paths(profile.tree, "total_device")["process 0 / thread 7;k"] == 50e-6
    assert rows(profile)["process 0 / thread 7"]["self_device"] == 0


def test_statistics_per_call():
    values = rows(one(trace([event("f", 0, 10), event("f", 20, 30)])))["f"]
    assert [values[f"total_{s}"] for s in ("min", "max", "avg", "std")] == approx([10e-6, 30e-6, 20e-6, 10e-6])


@given(
    st.lists(
        st.tuples(st.integers(0, 40), st.integers(0, 25), st.integers(1, 2)), min_size=1, max_size=25, unique=True
    ),
    st.sampled_from([0, 7332355309562.801]),
)
def test_nesting_matches_a_plain_stack(intervals, origin):
    # Far from zero, rounding decides on which side of an edge an event of no length falls.
    intervals = list(
        dict.fromkeys((start, max(length, 1 if origin else 0), tid) for start, length, tid in intervals)
    )
    whole = []  # Calls that cross are cut, which test_nesting.py covers.
    for start, length, tid in intervals:
        end = start + length
        if not any(t == tid and (s < start < s + n < end or start < s < end < s + n) for s, n, t in whole):
            whole.append((start, length, tid))
    intervals = whole
    expected, path = set(), []
    several = len({thread for *_, thread in intervals}) > 1
    for start, length, thread in sorted(intervals, key=lambda i: (i[2], i[0], -i[1])):
        while path and not (path[-1][2] == thread and start < sum(path[-1][:2]) >= start + length):
            path.pop()
        path.append((start, length, thread))
        expected |= {
            ";".join([f"thread {thread}"] * several + [str(step) for step in path[:n]])
            for n in range(not several, len(path) + 1)
        }
    events = [event(str(i), origin + i[0] / 100, i[1] / 100, tid=i[2]) for i in intervals]
    assert set(paths(one(json.dumps(events)).tree)) == expected


def test_begin_and_end_in_any_order():
    marks = [("B", "a", 0), ("B", "b", 1), ("E", "b", 3), ("B", "b", 3), ("E", "", 7), ("E", "a", 10)]
    events = [{"ph": phase, "name": name, "ts": ts, "pid": 1, "tid": 1} for phase, name, ts in marks]
    for seed in range(10):
        assert paths(one(json.dumps(events)).tree) == {"a": 10e-6, "a;b": 6e-6}
        random.Random(seed).shuffle(events)
    unbalanced = one(json.dumps([*events, {"ph": "B", "name": "c", "ts": 20, "pid": 1, "tid": 1}]))
    assert "c" not in rows(unbalanced) and "no partner" in unbalanced.warnings[0]


@pytest.mark.parametrize("batch", [40, 333, 10**6])
def test_any_batch_size_and_text_that_looks_like_a_boundary(batch, monkeypatch):
    events = [event('odd }, {"ph" é', n * 10, 5, stack=[{"a": 1}, {"b": 2}]) for n in range(50)]
    monkeypatch.setattr(trace_json, "_BATCH", batch)
    profile = one(json.dumps({"traceEvents": events, "after": [{"ph": "X"}, {}]}, ensure_ascii=False))
    assert rows(profile)['odd }, {"ph" é']["calls"] == 50 and not profile.warnings


def test_what_is_whole_is_loaded_from_a_damaged_trace():
    text = trace([event(f"f{n}", n * 10, 5, note=random.Random(n).random()) for n in range(3000)])
    cut, short = one(text[: text.index('"f2000"')]), one(gzip.compress(text.encode())[:-9000])
    assert len(cut.rows) == 2000 and "cut off" in cut.warnings[0]
    assert 500 < len(short.rows) < 3000 and any("gzip" in warning for warning in short.warnings)
    for wrong in ('"note": NaN, "x":', '"no\x01te":'):
        profile = one(text.replace('"note":', wrong))
        assert len(profile.rows) == 3000 and "not valid" in profile.warnings[0]
    broken = one(text.replace('"f7"', '"f7" oops').replace('"ts": 90,', '"ts": NaN,'))
    assert len(broken.rows) == 2998 and "skipped: 2" in broken.warnings[-1]


def test_a_bare_array_needs_no_closing_bracket():
    assert not one(json.dumps(GPU_EVENTS)[:-1] + ",\n").warnings


@pytest.mark.parametrize("other", ["other", "step"])
def test_operators_that_cross_leave_their_caller_no_negative_self_time(other):
    found = rows(one(trace([event("main", 0, 1000), event("step", 0, 633.2), event(other, 500, 400)])))
    assert found["main"]["self"] == approx(100e-6)
    assert sum(values["self"] for values in found.values()) == approx(1000e-6)
    assert found[other]["total_min"] == approx(400e-6) and found["step"]["total_max"] == approx(633.2e-6)
