"""The frames by which frameworks run the user's code: servers, test runners, pools and event loops."""

import re
from collections.abc import Sequence
from enum import Enum
from functools import lru_cache

from ...model.frames import Frame
from .names import bare_name


class EntryKind(Enum):
    """What lies under a frame. The first three also say what the user's function there is called."""

    REQUEST = "endpoint"
    TEST = "test"
    FIXTURE = "fixture"
    JOB = "job"  # of a queue's worker
    SERVER = "server"  # a loop that waits for requests or jobs
    WORKER = "worker"  # of a pool
    FORK = "fork"  # The frames above it were the parent's.
    CALLBACK = "callback"  # of an event loop
    IMPORT = "import"


# The end of the file's path, and the functions in it without their class.
_ENTRIES = [
    (EntryKind.REQUEST, r"flask/app", "wsgi_app dispatch_request"),
    (EntryKind.REQUEST, r"django/core/handlers/\w+", "__call__ _get_response _get_response_async"),
    (EntryKind.REQUEST, r"django/views/generic/base|rest_framework/views", "dispatch"),
    (
        EntryKind.REQUEST,
        r"(?:fastapi|starlette)/(?:routing|applications)",
        "__call__ handle run_endpoint_function",
    ),
    (EntryKind.REQUEST, r"anyio/_backends/_asyncio", "WorkerThread.run"),
    (EntryKind.REQUEST, r"uvicorn/protocols/http/\w+", "run_asgi"),
    (EntryKind.REQUEST, r"gunicorn/workers/\w+", "handle_request"),
    (EntryKind.REQUEST, r"aiohttp/web_(?:protocol|app)", "_handle_request _handle"),
    (EntryKind.REQUEST, r"tornado/web", "_execute"),
    (EntryKind.REQUEST, r"waitress/task", "service"),
    (EntryKind.REQUEST, r"grpc/_server", "_call_behavior"),
    (EntryKind.REQUEST, r"socketserver", "finish_request"),
    (EntryKind.JOB, r"celery/app/trace", "trace_task __protected_call__"),
    (EntryKind.JOB, r"rq/job|dramatiq/actor|huey/api", "_execute __call__"),
    (EntryKind.TEST, r"_pytest/python", "pytest_pyfunc_call"),
    (EntryKind.TEST, r"unittest/case", "_callTestMethod"),
    (EntryKind.FIXTURE, r"_pytest/fixtures", "call_fixture_func _teardown_yield_fixture"),
    (
        EntryKind.FIXTURE,
        r"unittest/(?:case|suite)",
        "_callSetUp _callTearDown _handleClassSetUp _handleModuleFixture",
    ),
    (EntryKind.SERVER, r"socketserver|asyncio/base_events|websockets/[\w/]+", "serve_forever"),
    (EntryKind.SERVER, r"gunicorn/(?:arbiter|workers/\w+)|uvicorn/supervisors/\w+|waitress/server", "run"),
    (EntryKind.SERVER, r"uvicorn/server|hypercorn/[\w/]+", "run serve main_loop"),
    (EntryKind.SERVER, r"aiohttp/web", "run_app _run_app"),
    (EntryKind.SERVER, r"werkzeug/serving|django/utils/autoreload", "run_simple run_with_reloader"),
    (EntryKind.SERVER, r"tornado/platform/asyncio|celery/worker/worker", "start"),
    (EntryKind.SERVER, r"grpc/_server|rq/worker[\w/]*", "wait_for_termination work"),
    (EntryKind.WORKER, r"concurrent/futures/(?:thread|process)", "_worker _process_worker"),
    (
        EntryKind.WORKER,
        r"(?:multiprocessing|billiard)/pool|loky/process_executor",
        "worker workloop _process_worker",
    ),
    (EntryKind.FORK, r"(?:multiprocessing|billiard)/process", "_bootstrap"),
    (EntryKind.FORK, r"gunicorn/arbiter", "spawn_worker"),
    (EntryKind.CALLBACK, r"asyncio/events", "_run"),
]
_FILES_BY_NAME: dict[str, list[tuple[EntryKind, str]]] = {}
for _entry, _file, _names in _ENTRIES:
    for _name in _names.split():
        _FILES_BY_NAME.setdefault(_name, []).append((_entry, rf"(?:^|/)(?:{_file})\.py$"))
_BETWEEN_TASKS = re.compile(r"(?:asyncio/(?:locks|queues|tasks|taskgroups)|starlette/middleware/base)\.py$")


@lru_cache(maxsize=65536)
def entry_of(frame: Frame) -> EntryKind | None:
    file = frame.file or ""
    if file.startswith("<frozen importlib._bootstrap"):
        return EntryKind.IMPORT
    rows = _FILES_BY_NAME.get(frame.name) or _FILES_BY_NAME.get(bare_name(frame), [])
    if frame.name == "run":  # Before Python 3.11, a function is recorded without its class.
        rows = rows + _FILES_BY_NAME["WorkerThread.run"]
    return next((entry for entry, pattern in rows if re.search(pattern, file)), None)


def is_selecting_loop(innermost: Sequence[Frame]) -> bool:
    """Whether a stack that ends in these frames is that of an asyncio loop in its selector."""
    return [bare_name(frame) for frame in innermost[-2:]] == ["_run_once", "select"]


def is_in_loop(frame: Frame) -> bool:
    """Whether it runs an event loop. uvloop has no frames of its own, and no callbacks that can be seen."""
    return (frame.file or "").endswith(("asyncio/runners.py", "asyncio/base_events.py"))


def waits_for_tasks(called: Sequence[Frame]) -> bool:
    """Whether a coroutine waits for another task or thread, given the frames under the user's innermost one."""
    if any(bare_name(frame) == "run_sync_in_worker_thread" for frame in called):
        return True
    return any(_BETWEEN_TASKS.search(frame.file or "") and frame.name != "sleep" for frame in called[:1])
