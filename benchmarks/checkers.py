"""The timed checkers: programs whose cause of slowness is known, and files that are floods of one thing."""

import os
import subprocess
import sys
from pathlib import Path

from harness import PROFWALK, row

LIBRARIES = ["django", "fastapi", "flask", "gunicorn", "memray", "pandas", "pytest", "requests", "uvicorn"]


def causes(bench):
    check, python = bench.shared / "check_causes.py", bench.peer("programs", "python").absolute()
    if not check.exists():
        return print(f"causes is skipped: it needs {check}", file=sys.stderr)
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", python.parent.parent], check=True)
        subprocess.run([python, "-m", "pip", "install", "-q", *LIBRARIES], check=True)
    for folder in (bench.shared / "cases/causes", Path(__file__).with_name("programs")):
        command = [sys.executable, check, "--command", PROFWALK, "--python", python, folder]
        *missed, tally = subprocess.run(command, capture_output=True, text=True).stdout.splitlines()
        row(f"Verdicts on `{folder.name}`, at load {os.getloadavg()[0]:.1f}", "; ".join([tally, *missed]))


def limits(bench):
    if not (check := bench.shared / "check_limits.py").exists():
        return print(f"limits is skipped: it needs {check}", file=sys.stderr)
    done = subprocess.run([sys.executable, check, "--command", PROFWALK], capture_output=True, text=True)
    row("Floods that end within 10 s and 1 GiB", "; ".join(reversed(done.stdout.splitlines())))
