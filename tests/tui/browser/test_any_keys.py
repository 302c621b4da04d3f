"""A seeded monkey: no keys, clicks, sizes or cancellations crash the browser, or make it draw off the screen."""

import random

import pytest
from allocator import dumped, leaking, training
from driving import KEY_NAMES, PANE_KEY_NAMES, Driver
from hypothesis import settings
from rich.cells import cell_len
from support import FIXTURES, PROFILES

STEPS = "traces/torch-stack-quotes-slow-step.json.gz"
MEMORY = sorted(f"memory/{path.name}" for path in FIXTURES.glob("memory/*") if path.suffix not in (".py", ".md"))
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
    [STEPS],
    [STEPS, "torch-trace-shapes-memory.json", "torch-plain.txt"],
    ["--diff", STEPS, "gpu/cpu-arithmetic.json.gz"],
    ["gpu/straggler"],
    ["gpu/straggler/rank0.json.gz"],
    ["--diff", "gpu/straggler", "gpu/straggler/rank1.json.gz"],
    ["py-spy-dump-locals.txt", "py-spy-dump-native.txt", "py-spy-dump.json"],
    ["--demo"],
    *([name] for name in MEMORY),
]


KEYS = [*KEY_NAMES, *PANE_KEY_NAMES, *"jjjlu}}]", *filter(str.isdigit, KEY_NAMES), *["enter", "escape"] * 4]
IS_LONG = settings.get_current_profile_name() == "long"
SEEDS = range(10 if IS_LONG else 1)


@pytest.mark.hypothesis  # which `make fuzz` chooses by
@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("files", FILE_SETS, ids=" ".join)
def test_any_keys_at_any_size(files, seed):
    driver = Driver(*(name if name[0] == "-" else FIXTURES / name for name in files))
    _play(driver, random.Random(f"{files}{seed}"))


@pytest.mark.hypothesis
@pytest.mark.parametrize("seed", SEEDS)
def test_any_keys_on_a_memory_snapshot_of_two_devices(seed, tmp_path):
    (path := tmp_path / "snapshot.pickle").write_bytes(dumped(leaking(), training(device=1)))
    _play(Driver(path), random.Random(seed))


def _play(driver, generator, presses=400 if IS_LONG else 80):
    for _ in range(presses):
        if generator.random() < 0.05:
            driver.resize(generator.choice([(80, 24), (40, 10), (160, 48), (20, 6)]))
        width, height = driver.size
        if generator.random() < 0.1:
            driver.send((generator.randrange(width), generator.randrange(height)))
        if generator.random() < 0.1:
            driver.cancel(generator.choice(KEYS), at_stage=generator.randint(1, 8))
        driver.send(generator.choice(KEYS))
        if generator.random() < 0.5:
            driver.finish_jobs()
        if generator.random() < 0.7:
            lines = ["".join(text for text, _ in line) for line in driver.screen().spans]
            assert len(lines) == height
            assert [line for line in lines if cell_len(line) > width] == []
