"""Measures how often `diff --fail-above 5` is wrong, on recordings that `run --repeat 5` makes in turn.

Prints a table for docs/performance.md.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

PROFWALK = [sys.executable, "-m", "profwalk"]
PAIRS, FAILED = 20, 3
ROUNDS = 2400  # Some seconds, so that a quarter more work is nearly a quarter more time, with Python's start.
JOB = """\
import json, sys
records = [{"id": n, "name": f"item {n}", "tags": ["a", "b"]} for n in range(500)]
for _ in range(int(sys.argv[1])):
    sorted(json.loads(json.dumps(records)), key=lambda record: record["name"])
"""


def recorded(folder, name, rounds):
    command = [*PROFWALK, "run", "--repeat", "5", "-o", name, "job.py", str(rounds)]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return folder / name


def fails(before, after):
    status = subprocess.run(
        [*PROFWALK, "diff", before, after, "--fail-above", "5"], capture_output=True
    ).returncode
    assert status in (0, FAILED)
    return status == FAILED


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "job.py").write_text(JOB)
        before, false_alarms, misses = recorded(folder, "first", ROUNDS), 0, 0
        for pair in range(PAIRS):
            slower, same = (
                recorded(folder, f"slower{pair}", ROUNDS * 5 // 4),
                recorded(folder, f"same{pair}", ROUNDS),
            )
            false_alarms += fails(before, same)
            misses += not fails(before, slower)
            before = same
    print(f"| {PAIRS} pairs, five runs a side | wrong |\n|---|---|")
    print(f"| Unchanged code | {false_alarms} failed |\n| 25% more work | {misses} passed |")
