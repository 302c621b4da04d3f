"""Records the process's allocations with memray, from now until it ends."""

from __future__ import annotations

import _thread
import os
import sys
from importlib import import_module

from . import mailbox
from .ending import LastWord

_PATIENCE = 2.0  # seconds. If the start needs an import that this thread is inside, it happens a little later.


def record(folder: str) -> None:
    try:
        memray = import_module("memray")
    except ImportError:
        mailbox.note(folder, f"the program's Python has no memray: {sys.executable} -m pip install memray")
        return
    from contextlib import suppress  # memray has loaded it.

    with suppress(ImportError):  # The tracker needs it, and it imports `site`, which this thread is running.
        import_module("memray.reporters.module_tools")
    destination = memray.FileDestination(mailbox.path_of(folder, os.getpid(), mailbox.CAPTURE), overwrite=True)
    started, starting = [], _thread.allocate_lock()

    def start() -> None:
        try:
            # Without Python's own allocators, a leak of small objects is charged to whoever needs a new arena.
            tracker = memray.Tracker(destination=destination, trace_python_allocators=True)
            tracker.__enter__()
            started.append(tracker)
        except Exception as error:  # The program goes on, whatever becomes of its recording.
            mailbox.note(folder, f"memray failed: {error}")
        finally:
            starting.release()

    # memray cuts as many frames off the stacks of the thread that starts it as that has then, so another does.
    starting.acquire()
    _thread.start_new_thread(start, ())
    starting.acquire(timeout=_PATIENCE)
    LastWord(folder, lambda: started.pop().__exit__(None, None, None) if started else None)
