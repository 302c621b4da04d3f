"""A script that runs `nsys export` in a private folder, and removes the folder however its caller ends.

It prints the folder, and waits for a line that says the report is in it. Then it prints the status of nsys.
The next line, or the end of its input, stops nsys and ends it. It uses the standard library alone.
"""

import os
import signal
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress

REPORT, EXPORT, LOG = "report.nsys-rep", "report.sqlite", "log"


def _export(nsys: str, folder: str) -> None:
    with open(os.path.join(folder, LOG), "wb") as log:
        process = subprocess.Popen(
            [nsys, "export", "-t", "sqlite", "-o", os.path.join(folder, EXPORT), os.path.join(folder, REPORT)],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            env=os.environ | {"TMPDIR": folder, "NSYS_TMPDIR": folder},
            start_new_session=True,
        )
    try:
        threading.Thread(target=lambda: os.write(1, b"%d\n" % process.wait()), daemon=True).start()
        sys.stdin.readline()
    finally:
        if process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def main(nsys: str) -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # A scheduler sends it to every process of a job.
    with tempfile.TemporaryDirectory(prefix="profwalk-") as folder:
        os.write(1, os.fsencode(folder) + b"\n")
        if sys.stdin.readline().strip():
            _export(nsys, folder)


if __name__ == "__main__":
    main(sys.argv[1])
