"""The timeline opens on one step, with rows for what explains the verdict."""

from itertools import count

from support import trace
from timelines import call, lanes, launch, ruler, selected


def job(slow_step=None):
    """Each step loads for 40 ms, then runs a product and a softmax under three wrappers and deep small calls."""
    ids, events, start = count(1), [], 0
    for step in range(5):
        saves = 200 * (step == slow_step)
        events += [
            call(f"ProfilerStep#{step}", start, 100 + saves, "user_annotation"),
            call("enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__", start, 40, "user_annotation"),
            call("nn.Module: Net_0", start + 40, 59, "python_function"),
            *(
                call(f"torch/nn/a.py({n}): forward", start + 40 + n / 10, 59 - n / 5, "python_function")
                for n in (1, 2, 3)
            ),
            *launch(ids, start + 41, "gemm", start + 42, 38),
            *launch(ids, start + 46, "softmax", start + 80, 20),
            *(call(f"tiny{d}", start + 52 + n + d / 100, 0.9 - d / 50) for n in range(40) for d in range(8)),
            *[call("save", start + 100, saves)] * bool(saves),
        ]
        start += 100 + saves
    return trace(events)


def test_it_opens_on_a_typical_step_with_the_families_and_the_cause_of_the_gap(browse):
    screen = browse(job(), "7")
    assert ruler(screen).startswith("100 ms wide") and "a typical step" in screen
    assert lanes(screen)[-4:] == ["▸ GPU 0", "matmul", "softmax", "idle: data"]
    assert "▏gemm" in screen.line_with("matmul") and "▏DataLoader.__next__" in screen.line_with("idle: data")


def test_it_opens_on_the_odd_step_where_there_is_one(browse):
    screen = browse(job(slow_step=3), "7")
    assert selected(screen).startswith("ProfilerStep#3") and "the slowest step" in screen
    assert "▏save" in screen.line_with("idle: host")


def test_depth_that_says_nothing_is_closed_until_space_opens_it(browse):
    first, opened, closed = browse(job(), "7", "space", "space")
    assert "Net_0" in first and "forward" not in first and "(Space)" in first and "::" not in first
    assert opened.text.count("▏forward") == 3 and "Net_0" not in closed


def test_zooming_in_opens_the_levels_that_become_legible(browse):
    assert "▏tiny0" in browse(job(), "7 j + + + + +")


def test_up_and_down_pass_over_the_closed_levels(browse):
    names = [selected(screen).split("  ")[0] for screen in browse(job(), "7 j", "j", "k", "J", "j")]
    assert names[0] == names[2] == "Net_0" and "forward" not in names and names[3:] == ["GPU 0 idle", "gemm"]


def test_a_kernel_leads_to_its_launch_and_back_and_streams_open_on_demand(browse):
    launched, back, streams = browse(job(), "7 J J L", "L", "space")
    assert selected(launched).startswith("cudaLaunchKernel") and "▸cu" in launched
    assert "▸gemm" in back.line_with("matmul") and "stream 7" not in back and "stream 7" in streams


def test_a_syncs_gap_bears_the_hosts_call_though_the_next_kernel_is_queued(browse):
    ids = count(1)
    events = [call("work", 0, 100), *launch(ids, 0, "gemm", 1, 29), *launch(ids, 5, "gemm", 90, 10)]
    screen = browse(trace([*events, call("cudaDeviceSynchronize", 10, 90, "cuda_runtime")]), "7")
    assert "▏cudaDeviceSynchronize" in screen.line_with("idle: sync")


def test_a_thread_that_only_sleeps_has_no_line(browse):
    sleeps = call("threading.py(324): wait", 0, 100, "python_function", tid=2)
    assert lanes(browse(trace([call("work", 0, 100), sleeps]), "7")) == ["thread 1"]
