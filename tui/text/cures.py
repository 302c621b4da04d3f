"""What to do about each cause of a Python program's slowness. A cure fits in 78 columns."""

import linecache
import os
import re

from ...analysis.frames.entries import EntryKind
from ...analysis.frames.names import library_path
from ...analysis.frames.ownership import is_own_code
from ...analysis.program.slowdown import Limit, Slowdown
from ...model.thread_states import ThreadState

_LARGEST_SOURCE = 1 << 20  # bytes
_SIDE_BY_SIDE = 1.5  # workers, on average
_SEVERAL_QUERIES = "Make fewer queries: select_related, prefetch_related or bulk_create."
_ONE_QUERY = "Make one query for many rows (a JOIN, IN or executemany), or add an index."

# The first pattern that is found counts. It is looked for in the library frames under the line, each written as
# `path:function`, and then in the line's own source, which alone shows a call into C.
_DATABASES = [
    (r"django/db/", _SEVERAL_QUERIES),
    (r"sqlalchemy/", "Make fewer queries: selectinload or a join, bulk inserts, and an index."),
    (r"\.commit\(|:commit\b", "Commit once for many rows, not once for each."),
    (r"psycopg|pymysql|MySQLdb|asyncpg|\.execute\(|\.fetch(?:one|all)\(", _ONE_QUERY),
]
_WHEN_COMPUTING = [
    *_DATABASES,
    (
        r"pandas/\S*(?:iterrows|itertuples|apply|indexing\.py)|\.iterrows\(",
        "Work on whole columns, not row by row.",
    ),
    (r"pandas/core/reshape/concat", "Collect the pieces in a list, and concat once."),
    (r"pandas/io/parsers", "Read fewer columns (usecols), use engine='pyarrow', or keep it as Parquet."),
    (r"copy\.py:deepcopy", "Copy only what changes, in place of deepcopy."),
    (r"re/_(?:compiler|parser)|sre_(?:compile|parse)", "Compile the pattern once, outside the loop."),
    (r"_strptime", "Parse with datetime.fromisoformat, or cache the parsed dates."),
    (r"logging/", "Log less in this loop, or raise the level."),
    (
        r"ssl\.py:\S*(?:create_default|load_)|create_urllib3_context",
        "Make one client or Session, and use it again.",
    ),
    (r"^(?:requests|httpx|urllib3?)/", "Make fewer, larger requests, over one Session or client."),
    (r"^yaml/", "Load it once, or with yaml.CSafeLoader."),
    (r"^json/", "Encode or parse it once and keep the result, or use orjson."),
    (
        r"^multiprocessing/(?:reduction|connection|queues)|^pickle\.py",
        "Send less between processes, in larger chunks (chunksize).",
    ),
    (r"\bre\.\w+\(|\.(?:fullmatch|match|search|findall)\(", "Simplify the pattern: nested repeats backtrack."),
    (r"\.pop\(0\)|\.insert\(0,", "Use a collections.deque: a list moves every item for this."),
    (
        r"\b(?:if|while)\b(?:(?!\bfor\b).)*\bin\b|\.(?:index|count|remove)\(",
        "If this searches a list, use a set or a dict.",
    ),
]
_WHEN_WAITING = {
    ThreadState.LOCK: "Hold the lock for less, or give each thread its own data.",
    ThreadState.SLEEP: "Sleep less: wait for the event itself, or let the waits overlap in threads.",
    ThreadState.CHILD: "Start the commands together, or give one command all the work.",
    ThreadState.NETWORK: "Make the calls side by side (ThreadPoolExecutor), or fewer and larger ones.",
    ThreadState.DISK: "Read and write in larger batches, and sync or commit less often.",
    ThreadState.TERMINAL: "It waits for the terminal: print less, or give it its input from a file.",
    ThreadState.PIPE: "It waits for the other end of a pipe: speed that up, or do more at once.",
    ThreadState.AWAIT: "Start these awaits together with asyncio.gather, or make fewer of them.",
    ThreadState.AWAITS: "The awaits overlap already: allow more at once, or speed up what they call.",
}


def _evidence(cause: Slowdown) -> list[str]:
    """The source is only matched, never shown. Without it, the cure is the general one."""
    frames = "\n".join(f"{library_path(frame.file or '')}:{frame.name}" for frame in cause.libraries)
    file = (cause.line and cause.line.file) or ""
    is_readable = file.endswith(".py") and os.path.isfile(file) and os.path.getsize(file) < _LARGEST_SOURCE
    source = linecache.getline(file, cause.line.line or 0) if cause.line and is_readable else ""
    return [frames, source[:200]]


def _particular(cause: Slowdown, cures: list[tuple[str, str]]) -> str:
    found = (
        cure for text in _evidence(cause) for pattern, cure in cures if re.search(pattern, text, re.MULTILINE)
    )
    return next(found, "")


def _for_computing(cause: Slowdown) -> str:
    if particular := _particular(cause, _WHEN_COMPUTING):
        return particular
    if cause.is_in_server:
        return "Do less for each request: cache the result, or work it out beforehand."
    if cause.workers >= _SIDE_BY_SIDE:
        return "It runs in parallel already: do less in it, and start the longest jobs first."
    if cause.workers:
        return "The rest waits for this one job: split it among the workers, or speed it up."
    return "Do less there: call it less often, cache it, or use a faster algorithm."


def _for_waiting(cause: Slowdown) -> str:
    if cause.held_up and cause.state != ThreadState.LOCK:
        return "Other threads queue for a lock meanwhile: do this outside the lock."
    if cause.state in (ThreadState.NETWORK, ThreadState.DISK, ThreadState.AWAIT) and (
        particular := _particular(cause, _DATABASES)
    ):
        return particular
    if cause.state == ThreadState.LOCK and cause.call:
        return "No other thread works meanwhile: shorten its timeout, or feed it sooner."
    if cause.workers >= _SIDE_BY_SIDE and cause.state < ThreadState.AWAIT:
        return "The waits overlap already: add workers, or make fewer and larger calls."
    return _WHEN_WAITING[cause.state]


def _for_a_hang(cause: Slowdown) -> str:
    at_locks = sum(stand.threads for stand in cause.stands if stand.state == ThreadState.LOCK and not stand.call)
    if at_locks > 1:
        return "Take the locks in the same order everywhere, and release them on every path."
    if at_locks:
        return "The lock is never released. If this thread holds it itself, use an RLock."
    if cause.state == ThreadState.LOCK:
        return "Nothing is left to wake it: look for a worker that died, or a missed signal."
    if cause.state in (ThreadState.CHILD, ThreadState.PIPE):
        return "Read the child's output with communicate(), and give it a timeout."
    return "The other side does not answer: give the call a timeout."


def cure(cause: Slowdown) -> str:
    if cause.line is None:
        return "Send it requests while it is recorded."
    if cause.bound == Limit.STUCK:
        return _for_a_hang(cause)
    if not is_own_code(cause.line):
        return "Little of your code ran. If it is an installed package, add --own PACKAGE."
    if cause.bound == Limit.LEAK:
        return "Something keeps what this line makes: bound that cache or list, or clear it."
    if cause.bound == Limit.IMPORTS:
        return "Move this import into the function that needs it."
    if cause.bound == Limit.GIL:
        return "Run it in a process (ProcessPoolExecutor), or in a library that frees the GIL."
    if cause.bound == Limit.EVENT_LOOP:
        if cause.state == ThreadState.COMPUTING:
            return "Move it off the loop: run_in_executor, with a ProcessPoolExecutor."
        return "Await an async version of the call, or wrap it in asyncio.to_thread."
    if cause.entry and cause.entry[0] is EntryKind.FIXTURE:
        return "If each test builds it anew, build it once: scope='session', or setUpClass."
    return _for_waiting(cause) if cause.bound == Limit.WAITING else _for_computing(cause)
