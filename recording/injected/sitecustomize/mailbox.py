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
PY_SPY, CPROFILE, TORCH, MEMRAY = "py-spy", "cprofile", "torch", "memray"

# Kinds of message
WAITING = "waiting"  # when the recorder began to load; the process waits for a message named after a recorder
STATS = "stats"  # cProfile's, marshalled
AWAITS = "awaits"  # where asyncio's tasks stood; it grows while the process runs
CAPTURE = "capture"  # memray's; it grows too
RAW_TRACE = "raw"  # as torch wrote it
TRACED = "traced"  # the raw trace is whole; the rank if there is one, a space, and the script's folder
NOTE = "note"  # a sentence for the user
UNWRITTEN = "unwritten"  # a message was lost; this one is empty, so that a full disk still takes it
SIGNAL = "signal"  # and its number; it has come, unless the file is empty

STEP_MARK = "profwalk: before step "  # and its number; an annotation in a raw trace


def path_of(folder: str, pid: int, kind: str) -> str:
    return os.path.join(folder, f"{pid}.{kind}")


def post(folder: str, pid: int, kind: str, content: bytes = b"") -> bool:
    """The message appears whole or not at all. Returns whether it did."""
    path = path_of(folder, pid, kind)
    try:
        with open(f"{path}.part", "wb") as file:
            file.write(content)
        os.replace(f"{path}.part", path)
    except OSError:  # The disk is full or the other side has gone, which is no reason for this one to fail.
        if content:
            post(folder, pid, UNWRITTEN)
        return False
    return True


def note(folder: str, sentence: str) -> None:
    """A note that has not been taken yet is kept, as the line before."""
    earlier = take(folder, os.getpid(), NOTE) or b""
    post(folder, os.getpid(), NOTE, earlier + f"{sentence}\n".encode(errors="replace"))


def take(folder: str, pid: int, kind: str) -> bytes | None:
    path = path_of(folder, pid, kind)
    try:
        with open(path, "rb") as file:
            content = file.read()
        os.remove(path)
    except OSError:
        return None
    return content


def senders(folder: str, kind: str) -> list[int]:
    try:
        names = os.listdir(folder)
    except OSError:  # The program may clear the temporary folder.
        return []
    return sorted(int(name.partition(".")[0]) for name in names if name.endswith(f".{kind}"))


def take_all(folder: str, kind: str) -> list[tuple[int, bytes]]:
    return [(pid, take(folder, pid, kind) or b"") for pid in senders(folder, kind)]
