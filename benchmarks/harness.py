"""What the parts of the main table share: their inputs, and how a program is timed."""

import os
import select
import statistics
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import inputs
import profwalk
from terminal import Terminal

PROFWALK = Path(sys.executable).with_name("profwalk")
MB = 1e6
HEADING = "| work | profwalk | baseline |\n|---|---|---|"


def _generate(path, mode, write, arguments):
    with open(partial := path.with_suffix(".partial"), mode) as file:
        write(file, *arguments)
    partial.rename(path)


class Bench:
    """The options of a run. An input is generated when it is first asked for, and then kept in the folder."""

    def __init__(self, options):
        self.tries, self.shared = options.tries, options.shared
        self.folder = options.folder
        self.folder.mkdir(exist_ok=True)
        llama = self.shared / "cases/founding/pyinstrument-llama-quantized.txt"
        demo = Path(profwalk.__file__).parent / "tui/demo/train-tree.txt.gz"
        self.tree_report = llama if llama.exists() else demo

    def peer(self, environment, program):
        """The Makefile installs each peer in an environment of its own."""
        return self.folder / environment / "bin" / program

    def input(self, name, write, *arguments, mode="w"):
        path = self.folder / name
        if not path.exists():
            # In another process, since a program's peak memory starts at that of the one that ran it.
            with ProcessPoolExecutor(1) as pool:
                pool.submit(_generate, path, mode, write, arguments).result()
        return path

    @property
    def stacks(self):
        return self.input("stacks.txt", inputs.write_stacks)

    def in_turns(self, *measures, tries=None):
        """For each measure, the medians of the numbers that it returns."""
        results = [[measure() for measure in measures] for _ in range(tries or self.tries)]
        return [tuple(map(statistics.median, zip(*side, strict=True))) for side in zip(*results, strict=True)]


def row(work, measured, baseline=""):
    print(f"| {work} | {measured} | {baseline} |", flush=True)


def beside_peer(work, ours, peer, theirs):
    """Each side is seconds and bytes."""
    (seconds, memory), (their_seconds, their_memory) = ours, theirs
    row(work, f"{seconds:.2f} s, {their_seconds / seconds:.1f}x faster", f"{peer}: {their_seconds:.1f} s")
    less = their_memory / memory
    row("Its memory", f"{memory / MB:.0f} MB, {less:.1f}x less", f"{peer}: {their_memory / MB:.0f} MB")


def first_screen(command, sign):
    """Seconds until the screen shows `sign`, and peak bytes."""
    with Terminal(command) as terminal:
        return terminal.wait_for(sign, 900) - terminal.started, terminal.memory()


def _status_bytes(pid, field):
    return int(Path(f"/proc/{pid}/status").read_text().partition(f"{field}:")[2].split()[0]) * 1024


def _memory_of_all(pid):
    """The peak of a process, and what its workers now hold apart from the libraries that they share with it."""
    try:
        tasks = Path(f"/proc/{pid}/task").iterdir()
        children = [child for task in tasks for child in (task / "children").read_text().split()]
        return _status_bytes(pid, "VmHWM") + sum(_status_bytes(child, "RssAnon") for child in children)
    except (OSError, IndexError):  # One has just ended.
        return 0


def children_seconds():
    """The CPU time of the programs that this one has run so far."""
    times = os.times()
    return times.children_user + times.children_system


def to_completion(command, env=None):
    """Seconds and peak bytes."""
    start, peak = time.perf_counter(), 0
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, env={**os.environ, **(env or {})})
    ending = os.pidfd_open(process.pid)
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
        peak = max(peak, _memory_of_all(process.pid))
        select.select([ending], [], [], 0.05)
    os.close(ending)
    process.returncode = os.waitstatus_to_exitcode(ended[1])
    assert process.returncode == 0, command
    return time.perf_counter() - start, max(peak, ended[2].ru_maxrss * 1024)
