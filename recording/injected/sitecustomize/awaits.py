"""Notes where asyncio's tasks stand. A suspended coroutine is on no thread's stack, so py-spy cannot see it.

The loop calls `_process_events` as it comes out of its selector, before any task has moved. Noting them there
takes no thread, and puts no frame into the program's tracebacks.
"""

from __future__ import annotations

import _thread
import marshal
import os
import sys
from time import monotonic

from . import mailbox
from .after_import import AfterImport

TYPE_CHECKING = False  # `typing` is slow to import.
if TYPE_CHECKING:
    from typing import Any

    Stack = tuple[tuple[str, str, int], ...]

_INTERVAL = 0.01  # seconds
_LARGEST_LOAD = 0.01  # of the loop's time
_MOST_TASKS = 50  # Of more, these stand for the rest.
_DEEPEST = 200


def record_when_asyncio_comes(folder: str) -> None:
    sys.meta_path.insert(0, AfterImport("asyncio.selector_events", _TaskNotes(folder).listen))


class _TaskNotes:
    """Each note is marshalled: the time, the thread's ids, the new stacks by their hashes, the hashes of the main
    task's stacks, and those of the others. A task's stack goes on into each task that it awaits.
    """

    def __init__(self, folder: str) -> None:
        self._folder, self._pid = folder, 0
        self._due: dict[int, float] = {}  # by thread
        self._has_seen_crowd = False
        self._known: set[int] = set()

    def listen(self, module: Any) -> None:
        loop_class = module.BaseSelectorEventLoop
        process_events = loop_class._process_events

        def _process_events(loop: Any, event_list: list[Any]) -> None:
            # Tasks that never await may come and go between two notes, so a second that is ready is noted at once.
            is_first_crowd = not self._has_seen_crowd and len(loop._ready) > 1
            if is_first_crowd or monotonic() >= self._due.get(_thread.get_ident(), 0):
                self._has_seen_crowd |= is_first_crowd
                self._note(loop)
            process_events(loop, event_list)

        loop_class._process_events = _process_events

    def _note(self, loop: Any) -> None:
        now, ident = monotonic(), _thread.get_ident()
        try:
            if self._pid != os.getpid():
                self._pid, self._known = os.getpid(), set()
            tasks = sys.modules["asyncio"].all_tasks(loop)
            main = [stack for task in list(filter(_is_main, tasks)) for stack in _stacks(task, tasks, ())]
            others: list[Stack] = []
            while tasks and len(others) < _MOST_TASKS:
                others += _stacks(tasks.pop(), tasks, ())
            new = {hash(stack): stack for stack in main + others if hash(stack) not in self._known}
            self._known.update(new)
            ids = ident, getattr(_thread, "get_native_id", lambda: 0)()
            note = now, ids, new, list(map(hash, main)), list(map(hash, others))
            with open(mailbox.path_of(self._folder, self._pid, mailbox.AWAITS), "ab", buffering=0) as file:
                file.write(marshal.dumps(note, 2))
        except Exception:  # The program goes on, whatever becomes of its recording.
            self._due[ident] = float("inf")
        else:
            self._due[ident] = now + max(_INTERVAL, (monotonic() - now) / _LARGEST_LOAD)


def _is_main(task: Any) -> bool:
    return any(
        getattr(callback, "__name__", "") == "_run_until_complete_cb" for callback, _ in task._callbacks or ()
    )


def _stacks(task: Any, unseen: set[Any], above: Stack) -> list[Stack]:
    """One for each task that it waits for in the end. Those leave `unseen`."""
    unseen.discard(task)
    frames, awaited = list(above), task._coro
    while len(frames) < _DEEPEST:
        frame = getattr(awaited, "cr_frame", None) or getattr(awaited, "gi_frame", None)
        if frame is None:
            break
        code = frame.f_code
        frames.append((getattr(code, "co_qualname", code.co_name), code.co_filename, frame.f_lineno or 0))
        awaited = getattr(awaited, "cr_await", None) or getattr(awaited, "gi_yieldfrom", None)
    future = task._fut_waiter
    children = [each for each in getattr(future, "_children", None) or [future] if each in unseen]
    unseen.difference_update(children[_MOST_TASKS:])
    stacks = [stack for child in children[:_MOST_TASKS] for stack in _stacks(child, unseen, tuple(frames))]
    return stacks[:_MOST_TASKS] or [tuple(frames)]
