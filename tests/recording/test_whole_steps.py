"""Cutting a raw trace into steps. Its marks are at 100, 200 ... 500; what lies between 200 and 400 is kept."""

import json

import pytest
from profwalk.recording.injected.sitecustomize.mailbox import STEP_MARK
from profwalk.recording.own_frames import INJECTED
from profwalk.recording.traces import whole_steps
from support import event, trace

MARKS = [event(f"{STEP_MARK}{step}", 100 * (step - 1), 0.5, "user_annotation") for step in range(2, 7)]


def call(name, start, length):
    return event(name, start, length, "python_function")


def cut(events, folder="/nowhere"):
    """Spans by name, to the microsecond."""
    spans = {}
    for each in json.loads(whole_steps(trace([*MARKS, *events]).encode(), str(folder)))["traceEvents"]:
        spans.setdefault(each["name"], []).append((round(each["ts"]), round(each["ts"] + each["dur"])))
    return spans


def test_a_step_ends_when_the_calls_around_its_optimizer_do():
    passes = [call("train_step", start, 90) for start in (130, 230, 330)]
    assert cut([call("main", 90, 500), *passes]) == {
        "ProfilerStep#3": [(220, 320)],
        "ProfilerStep#4": [(320, 420)],
        "main": [(220, 420)],
        "train_step": [(230, 320), (330, 420)],
    }


def test_times_since_1970_are_cut_as_finely_and_keep_their_clock():
    since = 1_798_215_076_000_000
    events = [{**each, "ts": each["ts"] + since} for each in [*MARKS, call("train_step", 230, 90)]]
    whole = json.loads(whole_steps(trace(events).encode(), ""))
    (start,) = [each["ts"] for each in whole["traceEvents"] if each["name"] == "train_step"]
    assert whole["baseTimeNanoseconds"] // 1000 + start == since + 230


def test_a_call_that_ends_among_the_steps_is_shared_out_among_them():
    assert cut([call("epoch", 90, 260), call("epoch", 360, 200)])["epoch"] == [(200, 300), (300, 350), (360, 400)]


def test_the_recorders_frames_go_with_all_that_they_called():
    own = call(f"{INJECTED}/sitecustomize/steps.py(80): _after_step", 298, 4)
    spans = cut([own, call("torch/profiler.py(1): __enter__", 299, 1), event("other thread", 299, 1, tid=2)])
    assert set(spans) == {"ProfilerStep#3", "ProfilerStep#4", "other thread"}


def test_the_device_keeps_what_it_ran_during_the_steps_and_what_they_launched():
    events = []
    for number, (name, launched, ran) in enumerate(
        [("before", 110, 120), ("queued", 150, 190), ("last", 390, 430), ("after", 410, 460)]
    ):
        events.append(event("cudaLaunchKernel", launched, 2, "cuda_runtime", correlation=number))
        events.append(event(name, ran, 30, "kernel", 0, 7, correlation=number))
    spans = cut(events)
    assert spans["queued"] == [(200, 220)] and spans["last"] == [(430, 460)]
    assert spans["cudaLaunchKernel"] == [(390, 392)] and not {"before", "after"} & set(spans)


def test_the_users_files_get_their_folder_back(saved, tmp_path):
    saved("", "train.py")
    spans = cut([call("train.py(3): load", 210, 5), call("torch/optim.py(3): step", 220, 5)], tmp_path)
    assert {f"{tmp_path}/train.py(3): load", "torch/optim.py(3): step"} <= set(spans)


@pytest.mark.parametrize("raw", [b"", b"{}", trace(MARKS[:3]).encode()])
def test_what_cannot_be_cut_is_refused(raw):
    with pytest.raises(ValueError):
        whole_steps(raw, "")
