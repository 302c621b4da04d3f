"""A seeded monkey: no keys, clicks or sizes crash the browser, or make it draw outside the screen."""

import random

import pytest
from driving import KEY_NAMES, Driver
from rich.cells import cell_len
from support import FIXTURES, PROFILES

FILE_SETS = [[name] for name in PROFILES] + [
    ["--diff", "pstats-recursion.txt", "cprofile-recursion.prof"],
    ["--diff", "pyinstrument-short.txt", "pyinstrument-ascii-show-all.txt"],
    ["--diff", "torch-plain.txt", "torch-trace-shapes-memory.json"],
    [
        "torch-plain.txt",
        "torch-memory.txt",
        "torch-shapes-flops.txt",
        "go-heap.pb.gz",
        "line-profiler-two-functions.txt",
    ],
    [
        "pstats-callers.txt",
        "pstats-callees.txt",
        "pstats-recursion.txt",
        "uftrace-graph.txt",
        "uftrace-graph-fields.txt",
    ],
]


@pytest.mark.parametrize("files", FILE_SETS, ids=" ".join)
def test_any_keys_at_any_size(files, presses=400, seed=0):
    generator = random.Random(f"{files}{seed}")
    driver = Driver(*(name if name[0] == "-" else FIXTURES / name for name in files))
    keys = [*KEY_NAMES, *"jjjl", *filter(str.isdigit, KEY_NAMES), *["enter", "escape"] * 4]
    for _ in range(presses):
        if generator.random() < 0.05:
            driver.resize(generator.choice([(80, 24), (40, 10), (160, 48), (20, 6)]))
        width, height = driver.size
        if generator.random() < 0.1:
            driver.send((generator.randrange(width), generator.randrange(height)))
        driver.send(generator.choice(keys))
        if generator.random() < 0.5:
            driver.finish_jobs()
        if generator.random() < 0.7:
            lines = ["".join(text for text, _ in line) for line in driver.screen().spans]
            assert len(lines) == height
            assert [line for line in lines if cell_len(line) > width] == []
