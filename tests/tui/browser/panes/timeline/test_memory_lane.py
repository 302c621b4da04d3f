import random

import pytest
from allocator import MIB, Allocator, dumped, fragmented, leaking, training
from driving import KEY_NAMES, Driver
from profwalk.tui.browser.panes.timeline.pane import TimelinePane
from rich.cells import cell_len
from support import FIXTURES

TRACE = FIXTURES / "torch-trace-shapes-memory.json"


@pytest.mark.parametrize("keys", ["", "6", "7"], ids=["first", "summary", "timeline"])
def test_a_leak(check_screen, saved, keys):
    assert "remember metrics.py:7" in check_screen(saved(dumped(leaking()), "leak.pickle"), keys)


def test_moving_shows_who_held_the_memory_and_enter_counts_that_instant(browse):
    at_peak, earlier, tree, back, again = browse(dumped(leaking()), "7", "h " * 30, "enter", "escape", "enter =")
    assert "575 MiB live" in at_peak and "360 MiB" in at_peak.line_with("held by")
    live = earlier.line_with(" live, ").partition(" live")[0]
    assert live == "415 MiB" and "200 MiB" in earlier.line_with("held by")
    assert tree.tab == "Tree" and tree.lines[0].endswith(f" ms · {live}") and "200 MiB" in tree.cursor
    assert back == earlier
    assert "at the peak · 575 MiB" in again.lines[0]


def test_events_that_share_an_instant_stay_apart(browse):
    gpu = Allocator()
    gpu.free(gpu.alloc(7 * MIB, "main train.py:1"))
    for event in gpu.events:
        event["time_us"] = 5
    assert browse(dumped(gpu), "7 enter").lines[0].endswith("7 MiB")


def test_the_failure_leads_to_what_was_live_then(browse):
    assert "when memory ran out · 100 MiB" in browse(dumped(fragmented()), "6 enter").lines[0]
    assert "no room for 16 MiB" in browse(dumped(fragmented()), "6 j j enter")


def test_a_snapshot_opens_on_the_device_that_failed(browse):
    first, both = browse(dumped(training(layers=40, steps=1), leaking(device=1)), "", "= 7")
    assert "run 2 of 2" in first.lines[0] and "Out of memory: a leak" in first
    assert "GPU 0" in both and "GPU 1" in both


def test_a_trace_has_the_curve_under_its_threads(browse):
    lane, tree = browse(TRACE, "7 J J J", "enter")
    assert "host memory" in lane and " live" in lane
    assert tree.tab == "Tree" and "live memory" in tree


def only_refused():
    gpu = Allocator(capacity=MIB)
    gpu.alloc(50 * MIB, "main train.py:1")
    return gpu


INPUTS = {
    "leak": lambda: [dumped(leaking())],
    "devices": lambda: [dumped(training(steps=2), fragmented_on(1)), dumped(training(steps=1), kept=1)],
    "nothing live": lambda: [dumped(only_refused())],
    "beside a trace": lambda: [dumped(fragmented()), TRACE.read_bytes()],
}


def fragmented_on(device):
    gpu = fragmented()
    gpu.device = device
    return gpu


@pytest.mark.parametrize("name", INPUTS)
def test_any_keys_at_any_size(saved, name, presses=300, seed=0):
    generator, driver = random.Random(f"{name}{seed}"), Driver(*map(saved, INPUTS[name]()))
    own = [key for action in TimelinePane.actions for key in action.keys.split()]
    keys = [*KEY_NAMES, *own, *"7hl6[]=" * 4, *["enter", "escape", "u"] * 6]
    for _ in range(presses):
        if generator.random() < 0.05:
            driver.resize(generator.choice([(80, 24), (40, 10), (160, 48), (12, 4)]))
        width, height = driver.size
        if generator.random() < 0.1:
            driver.send((generator.randrange(width), generator.randrange(height)))
        driver.send(key := generator.choice(keys))
        if key in ("/", ":"):
            driver.press("a enter")
        lines = driver.screen().lines
        assert len(lines) == height and max(map(cell_len, lines)) <= width
