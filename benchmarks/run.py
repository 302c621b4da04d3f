"""Prints the tables of docs/performance.md. Run it with `make bench`."""

import argparse
import compileall
import os
import platform
import subprocess
import sys
import time
from importlib.metadata import version
from pathlib import Path

import browsing
import checkers
import nsys_export
import profwalk
import reading
import reopening
from harness import HEADING, Bench

# These give rows of the main table.
ROWS = {
    part.__name__: part
    for part in (
        browsing.start,
        reading.stacks,
        reading.traces,
        reopening.summary,
        reopening.first_open,
        reopening.reopen,
        reading.ranks,
        reading.pprof,
        nsys_export.nsys,
        browsing.cursor,
        browsing.idle,
        browsing.operations,
        browsing.search,
        checkers.causes,
        checkers.limits,
    )
}
# These are scripts in this folder, and each prints a table of its own.
SCRIPTS = ("gate", "ranges", "diagnosis", "timeline", "memory", "estimates", "many", "overhead")
PARTS = (*ROWS, *SCRIPTS)


def machine():
    model = Path("/proc/cpuinfo").read_text().partition("model name")[2].splitlines()[0].strip(":\t ")
    cores, python = len(os.sched_getaffinity(0)), platform.python_version()
    return f"Measured on {cores} cores of {model}, with Python {python} and Textual {version('textual')}."


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of: {', '.join(PARTS)} (default: all)")
    parser.add_argument("--folder", type=Path, default=".bench", help="for the peers, and 3 GB of inputs")
    parser.add_argument("--shared", type=Path, default="../shared", help="has the real profiles")
    parser.add_argument("--tries", type=int, default=5)
    options = parser.parse_args()
    chosen, bench = set(options.parts or PARTS), Bench(options)
    if unknown := chosen.difference(PARTS):
        parser.error(f"no part is called {unknown.pop()}; choose from {', '.join(PARTS)}")
    for package in ("model", "parsers", "analysis", "recording", "tui"):  # As pip does when it installs.
        compileall.compile_dir(Path(profwalk.__file__).parent / package, quiet=1)

    os.environ["PROFWALK_CACHE_MB"] = "0"  # The parts that measure the cache turn it on, in a folder of their own.
    print(machine(), flush=True)
    if chosen.intersection(ROWS):
        print(f"\n{HEADING}", flush=True)
    took = []
    for name in filter(chosen.__contains__, PARTS):
        started = time.perf_counter()
        if name in ROWS:
            ROWS[name](bench)
        else:
            print(flush=True)
            subprocess.run([sys.executable, Path(__file__).with_name(f"{name}.py")], check=True)
        took.append(f"{name} {time.perf_counter() - started:.0f} s")
    print(f"\nThe parts took: {', '.join(took)}", file=sys.stderr)


if __name__ == "__main__":
    main()
