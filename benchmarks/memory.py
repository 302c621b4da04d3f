"""Measures a CUDA memory snapshot of a training loop that leaks until it runs out.

Prints rows for the table of docs/performance.md.
"""

import argparse
import pickle
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness import children_seconds
from profwalk.analysis.views.lens import Lens
from profwalk.analysis.views.query import Query
from profwalk.analysis.views.study import Study
from profwalk.model.profile import Run
from profwalk.parsers import load
from profwalk.tui.browser.browser import Browser

PICKLE_LOAD = "import os, pickle, sys; kept = pickle.load(open(sys.argv[1], 'rb')); os._exit(0)"
BLOCK = 2 << 20
LINES = 300  # that allocate in each step


def write_snapshot(path, count, depth):
    """As PyTorch writes it: frames are shared, and each allocation and each free has a list of its own."""
    above = [{"name": f"call_{n}", "filename": f"/srv/app/file_{n}.py", "line": n + 1} for n in range(depth - 1)]
    leaves = [
        {"name": f"layer_{n % 40}", "filename": "/srv/app/model.py", "line": n + 1} for n in range(LINES + 1)
    ]
    events, kept, base = [], [], 0x7F0000000000

    def note(action, slot, frames):
        time = 1_700_000_000_000_000 + 20 * len(events)
        address = base + slot * BLOCK
        events.append(
            {"action": action, "addr": address, "size": BLOCK, "stream": 0, "time_us": time, "frames": frames}
        )

    while len(events) < count:
        for slot in range(LINES):
            note("alloc", slot, [leaves[slot], *above])
        kept.append([leaves[-1], *above])
        note("alloc", LINES + len(kept), kept[-1])
        for slot in range(LINES):
            frames = [leaves[slot - 1], *above]
            note("free_requested", slot, frames)
            note("free_completed", slot, frames)
    note("oom", 0, kept[-1])
    blocks = [
        {"address": base + slot * BLOCK, "size": BLOCK, "state": "active_allocated", "frames": frames}
        for slot, frames in enumerate(kept, LINES + 1)
    ]
    size = (LINES + len(kept) + 1) * BLOCK
    segment = {"device": 0, "address": base, "total_size": size, "segment_type": "large", "blocks": blocks}
    path.write_bytes(pickle.dumps({"segments": [segment], "device_traces": [events]}))


def milliseconds(browser, *keys):
    """Of CPU time, for some keys and the screen after them."""
    started = time.process_time()
    for key in keys:
        browser.press(key)
    browser.render()
    return 1000 * (time.process_time() - started)


def unpickling(path):
    """Seconds of CPU time that Python alone takes to load it."""
    before = children_seconds()
    subprocess.run([sys.executable, "-c", PICKLE_LOAD, path], check=True)
    return children_seconds() - before


def measure(path):
    started = time.process_time()
    browser = Browser(Lens(Study([Run(load(path)[0], path.name)]), Query((0,), "function")), host=None)
    assert "a leak" in str(browser.render())
    opening = time.process_time() - started
    timeline = milliseconds(browser, "7")
    move = statistics.median(milliseconds(browser, "h") for _ in range(20))
    tree = statistics.median(milliseconds(browser, "7", "h", "enter") for _ in range(5))
    times = (f"{each:.0f} ms" for each in (timeline, move, tree))
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
    first = f"{opening:.1f} s, {opening / unpickling(path):.1f}x `pickle.load`"
    print(f"{path.stat().st_size >> 20} MiB | {first} | {' | '.join(times)} | {memory:,} MiB |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=1_000_000)
    parser.add_argument("--file", type=Path, help="measure only this snapshot, in this process")
    options = parser.parse_args()
    if options.file:
        return measure(options.file)
    print("| frames in a stack | file | first screen | timeline | a move | tree of an instant | memory |")
    print("|---|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for depth in (20, 80):
            write_snapshot(path := Path(folder, "memory.pickle"), options.events, depth)
            print(f"| {depth} | ", end="", flush=True)
            subprocess.run([sys.executable, __file__, "--file", path], check=True)


if __name__ == "__main__":
    main()
