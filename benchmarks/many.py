"""Measures thousands of runs: their memory, a followed log, and how soon slow keys answer and are cancelled.

Prints a table for docs/performance.md.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from many_runs import sampled_rank, table, tables
from terminal import Terminal

PROFWALK = [sys.executable, "-m", "profwalk"]
PATIENCE = 300


def row(work, measured):
    print(f"| {work} | {measured} |", flush=True)


def written(path, text):
    path.write_text(text)
    return path


def own_names(folder):
    for count in (3000, 6000):
        log = written(folder / "own.txt", tables(count))
        usage = os.wait4(subprocess.Popen([*PROFWALK, "top", log], stdout=subprocess.DEVNULL).pid, 0)[2]
        row(f"`top` of {count:,} tables, each with a name of its own", f"{usage.ru_maxrss / 1024:.0f} MB")


def following(folder, count=4000, added=40):
    log = written(folder / "followed.txt", tables(count))
    with Terminal([*PROFWALK, "--follow", log], 80, 24) as terminal, open(log, "a") as file:
        terminal.wait_for(" runs", PATIENCE)
        waits = []
        for number in range(count, count + added):
            started = time.perf_counter()
            print(table(number), file=file, flush=True)
            is_open = "Warnings" in terminal.text
            terminal.send("w")
            waits.append(terminal.wait_for(lambda text, was=is_open: ("Warnings" in text) != was) - started)
            while (left := started + 0.25 - time.perf_counter()) > 0:
                terminal.read(left)
        lag = terminal.wait_for(f"{count + added} runs", PATIENCE) - started
    row(
        f"A key, with `--follow` on {count:,} tables and four more a second",
        f"median {statistics.median(waits) * 1000:.0f} ms, at most {max(waits) * 1000:.0f} ms; "
        f"the last table shows after {lag:.1f} s",
    )


def _slow_key(terminal, key, work):
    def is_busy(text):
        return "Working" in text

    def answer():
        before, started = terminal.text, time.perf_counter()
        terminal.send(key)
        return started, terminal.wait_for(lambda text: text != before, PATIENCE) - started

    started, first = answer()
    if "Esc cancel" not in terminal.text:
        row(work, f"{first:.2f} s")
        return
    started = time.perf_counter()
    terminal.send("\x03")
    cancelled = terminal.wait_for(lambda text: not is_busy(text)) - started
    terminal.settle()
    started, _ = answer()
    done = terminal.wait_for(lambda text: not is_busy(text), PATIENCE) - started
    row(work, f"progress after {first:.2f} s, cancelled in {cancelled:.2f} s, done in {done:.1f} s")


def _slow_keys(path, keys, what, first=""):
    with Terminal([*PROFWALK, path], 80, 24) as terminal:
        terminal.wait_for("? help", PATIENCE)
        terminal.send(first)
        for key in keys:
            terminal.settle(0.5)
            _slow_key(terminal, key, f"`{key}` on {what}")


def ranks(folder):
    (folder / "ranks").mkdir()
    for rank in range(256):
        written(folder / f"ranks/rank{rank}.txt", sampled_rank(rank))
    _slow_keys(folder / "ranks", "dbr", "256 ranks of py-spy stacks", first="jj")


def outline(folder):
    _slow_keys(written(folder / "long.txt", tables(10_000)), "1", "10,000 tables")


def source(folder):
    code = written(folder / "long.py", "".join(f"def f{n}(x):\n    return x * {n}\n\n" for n in range(5000)))
    _slow_keys(written(folder / "source.txt", f"main;f4990 ({code}:14972) 9\n"), "v", "a 15,000-line file")


PARTS = {part.__name__: part for part in (own_names, following, ranks, outline, source)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=", ".join(PARTS))
    print("| work | measured |\n|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for name in parser.parse_args().parts or PARTS:
            PARTS[name](Path(scratch))
