"""What the tests of `run` and `attach` share. They record only programs that they start themselves."""

import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from profwalk.recording.errors import RecordingError
from profwalk.recording.sampler import find_py_spy
from support import PROFWALK, one, rows

JOB = """\
import time
def slow():
    started = time.time()
    while time.time() - started < 0.5: pass
def quick():
    return 1
quick()
slow()
"""
# A process that py-spy may not read, unless it has CAP_SYS_PTRACE: PR_SET_DUMPABLE is 4.
UNREADABLE = "import ctypes; ctypes.CDLL(None).prctl(4, 0, 0, 0, 0)\n"
WITHOUT_PTRACE = ["setpriv", "--bounding-set=-sys_ptrace", "--inh-caps=-sys_ptrace"] if os.geteuid() == 0 else []


def _has_py_spy():
    with suppress(RecordingError):
        return bool(find_py_spy()) and sys.platform == "linux"
    return False


needs_py_spy = pytest.mark.skipif(not _has_py_spy(), reason="no py-spy for this platform")
needs_refusal = pytest.mark.skipif(bool(WITHOUT_PTRACE) and not shutil.which("setpriv"), reason="no setpriv")


def _default_signals():
    for number in (signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)


@contextmanager
def started(command, folder, **env):
    """A process in a group of its own, all of which ends with the test."""
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    settings = {"cwd": folder, "env": {**os.environ, **env}, "text": True, "start_new_session": True}
    with subprocess.Popen(list(map(str, command)), preexec_fn=_default_signals, **pipes, **settings) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def finished(process, given=""):
    out, err = process.communicate(given, timeout=120)
    return subprocess.CompletedProcess(process.args, process.returncode, out, err)


def profwalk(folder, *arguments, given="", under=(), **env):
    with started([*under, *PROFWALK, *arguments], folder, **env) as process:
        return finished(process, given)


def saved_files(result, folder):
    lines = result.stderr.splitlines()
    return [
        folder / line.removeprefix("profwalk: saved ") for line in lines if line.startswith("profwalk: saved ")
    ]


def recording(result, folder):
    """The one profile whose path was printed."""
    files = saved_files(result, folder)
    assert len(files) == 1, result.stderr
    return one(files[0])


def seconds_in(profile, name):
    """Over all of a function's lines."""
    return sum(values["total"] for frame, values in profile.rows if frame.name == name)


def has_recorder_frames(profile):
    return any("sitecustomize" in (frame.file or "") for frame in profile.rows.frames) or any(
        "lsprof" in name for name in rows(profile)
    )


def samplers_of(pid):
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            if f"record\0--pid\0{pid}\0".encode() in path.read_bytes():
                found.append(path)
    return found


def wait_until(holds, seconds=30):
    deadline = time.monotonic() + seconds
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.05)
