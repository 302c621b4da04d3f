"""Measures what `profwalk run` costs a program, beside py-spy alone."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from profwalk.recording.sampler import find_py_spy

# Each times itself, once the recorder has settled. 31 threads wait 20 calls deep, as in a server.
WORK = """
import sys, threading, time
def wait(depth):
    return wait(depth - 1) if depth else threading.Event().wait()
def step():
    return sum(number * number for number in range(1000))
for _ in range(int(sys.argv[1]) - 1):
    threading.Thread(target=wait, args=[20], daemon=True).start()
time.sleep(0.3)
started = time.perf_counter()
for _ in range(40_000):
    step()
print("took", time.perf_counter() - started)
"""


def seconds(command, folder):
    printed = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=300).stdout
    return float(printed.partition("took ")[2].split()[0])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tries", type=int, default=7)
    tries = parser.parse_args().tries
    recorders = [
        [],
        [sys.executable, "-m", "profwalk", "run", "--force", "-o", "out", "--"],
        [find_py_spy(), "record", "--subprocesses", "--threads", "--idle", "-f", "raw", "-o", "raw", "--"],
    ]
    print("| threads | alone | `profwalk run` | py-spy alone | load |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "work.py").write_text(WORK)
        for threads in (1, 32):
            program = [sys.executable, "work.py", str(threads)]
            turns = [[seconds([*recorder, *program], folder) for recorder in recorders] for _ in range(tries)]
            alone, *recorded = map(statistics.median, zip(*turns, strict=True))
            more = " | ".join(f"{each / alone - 1:+.1%}" for each in recorded)
            print(f"| {threads} | {alone:.2f} s | {more} | {os.getloadavg()[0]:.1f} |", flush=True)


if __name__ == "__main__":
    main()
