"""Measures profwalk beside its peers, and prints the table of docs/performance.md. Run it with `make bench`.

Each figure is a median over several tries, with profwalk and its baseline taking turns.
"""

import argparse
import compileall
import os
import platform
import select
import statistics
import subprocess
import sys
import time
from pathlib import Path

import inputs
import profwalk
from terminal import Terminal

PROFWALK = Path(sys.executable).with_name("profwalk")
EMPTY_APP = """
from textual.app import App
from textual.widgets import Static
class Empty(App):
    def compose(self):
        yield Static("ready")
Empty().run()
"""
MB = 1e6


class Bench:
    def __init__(self, options):
        self.options = options
        self.folder = Path(options.folder)
        self.folder.mkdir(exist_ok=True)
        llama = Path(options.tree_report)
        self.tree_report = (
            llama if llama.exists() else Path(profwalk.__file__).parent / "tui/demo/train-tree.txt.gz"
        )

    def input(self, name, write, *arguments):
        path = self.folder / name
        if not path.exists():
            with open(partial := path.with_suffix(".partial"), "w") as file:
                write(file, *arguments)
            partial.rename(path)
        return path

    @property
    def stacks(self):
        return self.input("stacks.txt", inputs.write_stacks)

    def in_turns(self, *measures, tries=None):
        """For each measure, the medians of the numbers that it returns."""
        results = [[measure() for measure in measures] for _ in range(tries or self.options.tries)]
        return [tuple(map(statistics.median, zip(*side, strict=True))) for side in zip(*results, strict=True)]


def row(work, measured, baseline, target, is_met):
    print(f"| {work} | {measured} | {baseline} | {target} | {'yes' if is_met else '**no**'} |", flush=True)


def first_screen(command, sign):
    with Terminal(command) as terminal:
        return terminal.wait_for(sign, 900) - terminal.started, terminal.memory()


def _memory_of_all(pid):
    """The peak of a process, and those of its helpers while they live."""
    peaks = {}
    try:
        children = [
            c for task in Path(f"/proc/{pid}/task").iterdir() for c in (task / "children").read_text().split()
        ]
        for each in (pid, *children):
            status = Path(f"/proc/{each}/status").read_text()
            peaks[each] = int(status.partition("VmHWM:")[2].split()[0]) * 1024
    except (OSError, IndexError):
        pass
    return sum(peaks.values())


def to_completion(command):
    start, peak = time.perf_counter(), 0
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    ending = os.pidfd_open(process.pid)
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
        peak = max(peak, _memory_of_all(process.pid))
        select.select([ending], [], [], 0.05)
    os.close(ending)
    process.returncode = os.waitstatus_to_exitcode(ended[1])
    assert process.returncode == 0, command
    return time.perf_counter() - start, max(peak, ended[2].ru_maxrss * 1024)


def opened(path):
    terminal = Terminal([PROFWALK, path])
    terminal.wait_for("? help", 300)
    terminal.settle(0.5)
    return terminal


def start(bench):
    (ours, _), (empty, _) = bench.in_turns(
        lambda: first_screen([PROFWALK, bench.tree_report], "? help"),
        lambda: first_screen([sys.executable, "-c", EMPTY_APP], "ready"),
        tries=2 * bench.options.tries + 1,
    )
    work = f"First screen, {bench.tree_report.name}"
    row(
        work,
        f"{ours:.2f} s, {ours / empty:.1f}x",
        f"empty Textual app: {empty:.2f} s",
        "at most 2x",
        ours <= 2 * empty,
    )


def stacks(bench):
    with Terminal([bench.options.flameshow, bench.stacks]) as terminal:
        theirs, their_memory = terminal.wait_for("root", 900) - terminal.started, terminal.memory()
    ((ours, memory),) = bench.in_turns(lambda: first_screen([PROFWALK, bench.stacks], "? help"))
    work = f"First screen, 1M nodes in {bench.stacks.stat().st_size / MB:.0f} MB of stacks"
    row(
        work,
        f"{ours:.1f} s, {theirs / ours:.0f}x faster",
        f"flameshow: {theirs:.0f} s",
        "12x faster",
        theirs >= 12 * ours,
    )
    less = their_memory / memory
    row(
        "Its memory",
        f"{memory / MB:.0f} MB, {less:.0f}x less",
        f"flameshow: {their_memory / MB:.0f} MB",
        "10x less",
        less >= 10,
    )


def traces(bench):
    small, large = (bench.input(f"trace-{size}.json", inputs.write_trace, size * MB) for size in (250, 2500))
    (ours, memory), (theirs, their_memory) = bench.in_turns(
        lambda: to_completion([PROFWALK, "top", small]),
        lambda: to_completion([sys.executable, "-c", "import json, sys; json.load(open(sys.argv[1]))", small]),
        tries=2 * bench.options.tries + 1,
    )
    faster, less = theirs / ours, their_memory / memory
    row(
        "`top` on a 250 MB trace",
        f"{ours:.2f} s, {faster:.1f}x faster",
        f"`json.load`: {theirs:.1f} s",
        "4x faster",
        faster >= 4,
    )
    row(
        "Its memory, helper included",
        f"{memory / MB:.0f} MB, {less:.1f}x less",
        f"`json.load`: {their_memory / MB:.0f} MB",
        "5x less",
        less >= 5,
    )
    ((tenfold, memory),) = bench.in_turns(lambda: to_completion([PROFWALK, "top", large]), tries=3)
    measured = f"{tenfold:.1f} s, {tenfold / ours:.1f}x; {memory / MB:.0f} MB"
    row("The trace at 2.5 GB", measured, "", "at most 12x; under 1.5 GB", tenfold <= 12 * ours and memory < 1.5e9)


def _moves(terminal):
    sizes, times = zip(
        *(terminal.press(key, quiet=0.2, patience=2) for key in ("j" * 8 + "k" * 8) * 2), strict=True
    )
    return statistics.median(sizes), max(sizes), 1000 * statistics.median(times)


def cursor(bench):
    small = bench.folder / "small-stacks.txt"
    subprocess.run(
        [PROFWALK, "export", bench.tree_report, "--format", "collapsed", "-o", small],
        check=True,
        capture_output=True,
    )
    small.write_text("".join(line for line in small.read_text().splitlines(True) if not line.startswith("#")))
    with Terminal([bench.options.flameshow, small]) as terminal:
        terminal.wait_for("root", 300)
        terminal.settle(1)
        size, _, delay = _moves(terminal)
    baseline = f"flameshow: {size / 1000:.0f} KB, {delay:.0f} ms"
    for path, name in ((bench.tree_report, bench.tree_report.name), (bench.stacks, "1M nodes")):
        with opened(path) as terminal:
            size, most, delay = _moves(terminal)
            measured = f"{size:.0f} B (most {most:.0f}), {delay:.1f} ms"
            row(f"Cursor move, {name}", measured, baseline, "1 KB, 8 ms", most <= 1000 and delay <= 8)
            terminal.press("E", quiet=0.5)
            sizes = [terminal.press("j", quiet=0.02, patience=1)[0] for _ in range(300)]
            mean, most = statistics.mean(sizes), max(sizes)
            measured = f"{mean:.0f} B a line, most {most / 1000:.1f} KB"
            row(f"Holding `j`, {name}", measured, "", "1.5 KB; 12 KB at once", mean <= 1500 and most <= 12_000)
        baseline = ""


def idle(bench):
    with opened(bench.tree_report) as terminal:
        sent = terminal.settle(3)
        terminal.press("/for", quiet=0.5)
        sent += terminal.settle(3)
    row("Idle for 3 s, and with the search open", f"{sent} B", "", "0", not sent)


def operations(bench):
    def once():
        times = []
        with Terminal([PROFWALK, "--no-fold", bench.stacks]) as terminal:
            terminal.wait_for("? help", 300)
            terminal.settle(0.5)
            # The last three act on the hottest function, which two thirds of the tree lie under.
            for before, key in (("", "E"), ("", "s"), ("sg", "z"), ("z2g", "c"), ("2g\r", "f")):
                if before:
                    terminal.press(before, quiet=1)
                times.append(terminal.press(key, quiet=0.7)[1])
        return times

    (times,) = bench.in_turns(once, tries=3)
    measured = ", ".join(f"{seconds:.2f}" for seconds in times) + " s"
    row("Open all, sort, fold, callers, focus on 1M nodes", measured, "", "under 0.5 s each", max(times) < 0.5)


def search(bench):
    echoes, answers = [], []
    with opened(bench.input("names.txt", inputs.write_names)) as terminal:
        terminal.press("/", quiet=2)
        # A substring, an abbreviation, a typo, two terms and nonsense.
        for query in ("token_cache", "decbufq", "tensro_shard", "load vector.py", "xqzjwk"):
            for letter in query:
                start = time.perf_counter()
                terminal.send(letter)
                terminal.read(5)
                echoes.append(terminal.arrived - start)
                terminal.settle(0.7)
                answers.append(terminal.arrived - start)
            terminal.press("\x15", quiet=0.3)
    measured = f"results {1000 * statistics.median(answers):.0f} ms (most {1000 * max(answers):.0f})"
    measured += f"; echo {1000 * statistics.median(echoes):.0f} ms (most {1000 * max(echoes):.0f})"
    row("A search keystroke, 200k names", measured, "", "under 100 ms", max(answers) < 0.1)


def machine():
    model = Path("/proc/cpuinfo").read_text().partition("model name")[2].splitlines()[0].strip(":\t ")
    return f"{len(os.sched_getaffinity(0))} cores of {model}, Python {platform.python_version()}"


PARTS = {part.__name__: part for part in (start, stacks, traces, cursor, idle, operations, search)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of: {', '.join(PARTS)} (default: all)")
    parser.add_argument("--folder", default=".bench", help="for the generated inputs, 3 GB in all")
    parser.add_argument("--flameshow", default=".bench/flameshow/bin/flameshow")
    parser.add_argument("--tree-report", default="../shared/cases/founding/pyinstrument-llama-quantized.txt")
    parser.add_argument("--tries", type=int, default=5)
    options = parser.parse_args()
    for package in ("parsers", "analysis", "tui"):  # As pip does when it installs.
        compileall.compile_dir(Path(profwalk.__file__).parent / package, quiet=1)
    print(f"{machine()}\n\n| work | profwalk | baseline | target | met |\n|---|---|---|---|---|", flush=True)
    for name in options.parts or PARTS:
        PARTS[name](Bench(options))
