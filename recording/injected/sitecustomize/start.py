"""Sets the recorder going before the program's first line, and otherwise leaves its Python as it was."""

from __future__ import annotations

import os
import sys
import time
from importlib.machinery import PathFinder

from . import allocations, awaits, calls, mailbox, steps
from .isolation import IsolatedImports

_PATIENCE = 20.0
_PR_SET_PTRACER = 0x59616D61
YAMA_SETTING = "/proc/sys/kernel/yama/ptrace_scope"


def start(entered_at: float) -> bool:
    """Returns whether there is another `sitecustomize`, which has then taken this package's place."""
    here = os.path.dirname(os.path.dirname(__file__))
    sys.path[:] = [entry for entry in sys.path if entry != here]
    folder, recorder = os.environ[mailbox.FOLDER], os.environ[mailbox.RECORDER]
    has_another = _run_hidden_sitecustomize()
    if _is_recording(folder):
        _start_recorder(folder, recorder, entered_at)
    return has_another


def _start_recorder(folder: str, recorder: str, entered_at: float) -> None:
    pid = str(os.getpid())
    is_root = os.environ.setdefault(mailbox.ROOT, pid) == pid
    if recorder == mailbox.TORCH:
        steps.record_when_torch_comes(folder)
    if recorder == mailbox.PY_SPY:
        _allow_sampling()
        if is_root:
            recorder = _wait_for_sampler(folder, entered_at)
    if recorder == mailbox.PY_SPY:
        awaits.record_when_asyncio_comes(folder)
    if recorder == mailbox.MEMRAY:
        allocations.record(folder)
    if recorder == mailbox.CPROFILE and is_root:
        calls.record(folder)


def _is_recording(folder: str) -> bool:
    """A program's descendants may outlive profwalk."""
    try:
        os.kill(int(os.environ[mailbox.OWNER]), 0)
    except OSError:
        return False
    return os.path.isdir(folder)


def _run_hidden_sitecustomize() -> bool:
    """Debian, conda and others have one of their own, which this package stands in front of."""
    spec = PathFinder.find_spec("sitecustomize")
    if spec is None or spec.loader is None:
        return False
    with IsolatedImports():
        from importlib.util import module_from_spec

    module = sys.modules["sitecustomize"] = module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except Exception as error:  # Python, too, reports it and goes on.
        print(f"Error in sitecustomize: {type(error).__name__}: {error}", file=sys.stderr)
    return True


def _allow_sampling() -> None:
    """Under Yama, Ubuntu's default, only a process's ancestors may read it, unless it names another."""
    if not os.path.exists(YAMA_SETTING):
        return
    try:
        with IsolatedImports():
            import ctypes
    except ImportError:
        return
    prctl, owner = ctypes.CDLL(None).prctl, ctypes.c_ulong(int(os.environ[mailbox.OWNER]))

    def allow() -> None:
        prctl(_PR_SET_PTRACER, owner, 0, 0, 0)

    allow()
    os.register_at_fork(after_in_child=allow)


def _wait_for_sampler(folder: str, entered_at: float) -> str:
    """Stand still until py-spy looks on, so that it misses nothing. If it cannot, the answer is cProfile."""
    is_announced = mailbox.post(folder, os.getpid(), mailbox.WAITING, str(entered_at).encode())
    deadline = time.monotonic() + _PATIENCE
    while is_announced and time.monotonic() < deadline and _is_recording(folder):
        for recorder in (mailbox.PY_SPY, mailbox.CPROFILE):
            if mailbox.take(folder, os.getpid(), recorder) is not None:
                return recorder
        time.sleep(0.002)
    return mailbox.PY_SPY
