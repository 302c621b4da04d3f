"""The calls in which a thread waits, and what each waits for."""

import re
from enum import Enum, auto

from ...model.frames import Frame
from .short_names import short_name

RUNTIME = r"(?:cuda|cu|hip|ze|ur|musa)"  # how the calls of a device's runtime or driver begin
# A copy waits for the device if its call is slow, and far longer than the copying.
SLOW_CALL = 100_000  # nanoseconds; a call that only queues work takes a tenth of this
BLOCKING_RATIO = 4  # of a copy's time on the host to its time on the device


class Wait(Enum):
    DEVICE = auto()
    READBACK = auto()  # for the device, if the value is there
    THREAD = auto()  # a lock, a queue or a join
    IO = auto()  # a socket, a pipe or a child process
    SLEEP = auto()
    FOR_WORK = auto()  # a worker's loop: only its own time is waiting, and not that of the work that it calls
    SYSTEM_CALL = auto()  # It blocks where calls are timed. A sample of the CPU that lands in it is work.
    PERHAPS = auto()  # It may do the work itself, or wait for another thread to.


# The first row that fits counts: the whole short name, and the file's name. A sampler shows a wait in C as the
# Python function that made it, and so does a trace where the wait began before the recording.
_WAITS = [
    (Wait.DEVICE, rf"{RUNTIME}\w*Synchronize\w*|{RUNTIME}Memcpy(?:WithStream|DtoH|DtoH_v2)?", ""),
    (Wait.DEVICE, r"ur(?:EventWait|QueueFinish)", ""),
    (Wait.DEVICE, r"block_until_ready|(?:[\w.]+\.)?_(?:cuda|xpu)_synchronize", ""),
    (Wait.READBACK, r"aten::(?:item|_local_scalar_dense)|_?Tensor(?:Base)?\.item", ""),
    (Wait.THREAD, r"(?:_thread\.)?(?:lock|RLock)\.acquire|(?:_queue\.)?SimpleQueue\.get", ""),
    (Wait.THREAD, r"(?:\w+\.)?(?:wait|wait_for|join|acquire|_wait_for_tstate_lock)", "threading.py"),
    (Wait.THREAD, r"(?:\w+\.)?(?:get|put)", "queue.py"),
    (Wait.THREAD, r"(?:\w+\.)?__enter__", "synchronize.py"),
    (Wait.IO, r"(?:select\.)?(?:e?poll\.poll|kqueue\.control)|select\.select|<built-in function select>", ""),
    (Wait.IO, r"(?:\w+\.)?select", "selectors.py"),
    (Wait.IO, r"(?:\w+\.)?accept", "socket.py"),
    (Wait.IO, r"(?:\w+\.)?(?:_recv|wait|poll)", "connection.py"),
    (Wait.IO, r"(?:\w+\.)?poll", "popen_fork.py"),
    (Wait.IO, r"(?:\w+\.)?_try_wait", "subprocess.py"),
    (Wait.SLEEP, r"time\.sleep|<built-in function sleep>", ""),
    (Wait.FOR_WORK, r"_worker", "thread.py"),
    (Wait.FOR_WORK, r"(?:\w+\.)?_handle_tasks", "pool.py"),
    (Wait.FOR_WORK, r"main", "resource_tracker.py"),
    (Wait.FOR_WORK, r"_shutdown", "threading.py"),
    (Wait.SYSTEM_CALL, r"p?poll|p?select|epoll_p?wait|futex|accept4?|(?:u|nano|clock_nano)?sleep", ""),
    (Wait.SYSTEM_CALL, r"(?:sem|pthread_cond)_(?:timed|clock)?wait|pthread_join|wait(?:pid|4)?|sigwait", ""),
    (Wait.PERHAPS, r"(?:\w+\.)*(?:acquire|wait|run_backward|try_to_block)", ""),
]
_ANY_ROW = re.compile("|".join(f"(?:{name})" for _, name, _ in _WAITS))


def wait_of(frame: Frame) -> Wait | None:
    short = short_name(frame) if frame.name[:1] in "<{" else frame.name
    if not _ANY_ROW.fullmatch(short):
        return None
    file = (frame.file or "").replace("\\", "/").rpartition("/")[2]
    fitting = (
        wait
        for wait, name, wanted in _WAITS
        if wanted in ("", file) and (re.fullmatch(name, short) or re.fullmatch(name, frame.name))
    )
    return next(fitting, None)
