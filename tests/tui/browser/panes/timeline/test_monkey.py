"""A seeded monkey that stays on the timeline: nothing crashes it, or makes it draw outside the screen."""

import random

import pytest
from driving import KEY_NAMES, Driver
from profwalk.tui.browser.panes.timeline.pane import TimelinePane
from profwalk.tui.text.glyphs import to_ascii
from rich.cells import cell_len
from support import FIXTURES, event, trace
from timelines import TWO_DEVICES, ranks, training

OWN_KEYS = [key for action in TimelinePane.actions for key in action.keys.split()]
SIZES = [(80, 24), (80, 24), (40, 10), (160, 48), (20, 6), (12, 4), (300, 9)]
ODD = [
    event("界面" * 30, 0, 900),
    event("\x1b[2Jescape", 10, 400),
    event("no length", 500, 0),
    event("crossing", 800, 400, "user_annotation"),
    *(event("worker", tid, 50, tid=tid) for tid in range(2, 40)),
    event("unlaunched", 100, 500, "kernel", 0, 7),
    event("overlapping", 200, 50, "kernel", 0, 7),
    event("instant", 100, 0, "kernel", 1, 7),
]
INPUTS = {
    "training": [training()],
    "ranks": ranks(),
    "unrelated runs": [training(), TWO_DEVICES, trace(ODD)],
    "two devices": [TWO_DEVICES],
    "odd": [trace(ODD)],
    "one instant": [trace([event("f", 5, 0)])],
    "only a device": [trace([event("k", 5, 10, "kernel", 0, 7)])],
    **{
        name: [(FIXTURES / name).read_bytes()]
        for name in (
            "torch-trace-shapes-memory.json",
            "py-spy-sampled.speedscope.json",
            "node-idle.cpuprofile",
            "perf-script.txt",
            "torch-plain.txt",
        )
    },
}


@pytest.mark.parametrize("name", INPUTS)
def test_any_keys_at_any_size(saved, name, presses=250, seed=0):
    generator = random.Random(f"{name}{seed}")
    driver = Driver(*map(saved, INPUTS[name]))
    keys = [*KEY_NAMES, *OWN_KEYS * 3, *"hjkl+" * 6, *["enter", "escape", "space", "u", "z", "t", "n"] * 3]
    for _ in range(presses):
        if generator.random() < 0.05:
            driver.resize(generator.choice(SIZES))
        width, height = driver.size
        if generator.random() < 0.2:
            driver.send("7")
        if generator.random() < 0.1:
            driver.send((generator.randrange(width), generator.randrange(height)))
        driver.send(key := generator.choice(keys))
        if key in ("/", ":"):
            driver.press(f"{generator.choice('aeo')} enter")
        if generator.random() < 0.7:
            lines = ["".join(text for text, _ in line) for line in driver.screen().spans]
            assert len(lines) == height
            assert [line for line in lines if cell_len(line) > width or "\x1b" in line] == []
            assert all(cell_len(to_ascii(line)) == cell_len(line) for line in lines)
