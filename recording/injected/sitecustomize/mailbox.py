"""How a recorded process and profwalk talk: by files named PID.KIND in a private folder."""

from __future__ import annotations

import os

# Environment variables
FOLDER = "PROFWALK_FOLDER"
RECORDER = "PROFWALK_RECORDER"
OWNER = "PROFWALK_OWNER"  # profwalk's process id
ROOT = "PROFWALK_ROOT"  # the id of the outermost Python process, once there is one
SCHEDULE = "PROFWALK_SCHEDULE"  # steps to warm up, and steps to record

# Recorders
PY_SPY, CPROFILE, TORCH = "py-spy", "cprofile", "torch"

# Kinds of message
WAITING = "waiting"  # a process stands still until it has an answer
ANSWER = "answer"  # the recorder that it gets
STATS = "stats"  # cProfile's, marshalled
RAW_TRACE = "raw"  # as torch wrote it
TRACED = "traced"  # the raw trace is whole; JSON with the rank and the script's folder
NOTE = "note"  # a sentence for the user

STEP_MARK = "profwalk: before step "  # and its number; an annotation in a raw trace


def path_of(folder: str, pid: int, kind: str) -> str:
    return os.path.join(folder, f"{pid}.{kind}")


def post(folder: str, pid: int, kind: str, content: bytes = b"") -> None:
    """The message appears whole or not at all."""
    path = path_of(folder, pid, kind)
    try:
        with open(f"{path}.part", "wb") as file:
            file.write(content)
        os.replace(f"{path}.part", path)
    except OSError:  # The other side has gone, which is no reason for this one to fail.
        pass


def take(folder: str, pid: int, kind: str) -> bytes | None:
    path = path_of(folder, pid, kind)
    try:
        with open(path, "rb") as file:
            content = file.read()
        os.remove(path)
    except OSError:
        return None
    return content


def take_all(folder: str, kind: str) -> list[tuple[int, bytes]]:
    pids = sorted(int(name.partition(".")[0]) for name in os.listdir(folder) if name.endswith(f".{kind}"))
    return [(pid, take(folder, pid, kind) or b"") for pid in pids]
