"""Records a few training steps with torch.profiler. A step ends when the optimizer has made its own."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec, PathFinder

from . import mailbox
from .ending import at_any_exit

TYPE_CHECKING = False  # `typing` is slow to import, and should count as the program's import if it is one.
if TYPE_CHECKING:
    from typing import Any

_OPTIMIZERS = "torch.optim.optimizer"


def record_when_torch_comes(folder: str) -> None:
    """Importing torch here would come before the program has set its environment, and slow every helper."""
    sys.meta_path.insert(0, _AfterImport(_OPTIMIZERS, lambda module: _Steps(folder).listen(module)))


class _AfterImport:
    """A finder that calls back once, when a module has been imported."""

    def __init__(self, name: str, then: Callable[[Any], None]) -> None:
        self._name, self._then = name, then

    def find_spec(self, name: str, path: Any = None, target: object = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name == self._name else None
        if spec is None:
            return None
        loader: Any = spec.loader

        def exec_module(module: Any) -> None:
            del loader.exec_module
            sys.meta_path.remove(self)
            loader.exec_module(module)
            self._then(module)

        loader.exec_module = exec_module
        return spec


class _Steps:
    """Follows the first optimizer that steps, so that a loop with several still counts each pass once.

    One step more is recorded on each side than was asked for. profwalk cuts the trace to whole steps.
    """

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._warmup, self._wanted = map(int, os.environ[mailbox.SCHEDULE].split())
        self._leader: Callable[[], object] = lambda: None
        self._depth = 0  # of the leader's `step`, which may call its base class's
        self._taken = 0
        self._profiler: Any = None
        self._is_over = False

    def listen(self, optimizers: Any) -> None:
        if not hasattr(optimizers, "register_optimizer_step_post_hook"):
            self._give_up("--with torch needs torch 2.0 or later")
            return
        # torch.compile would trace into the hooks, and compile again as they count. torch 2.0 has no such mark.
        uncompiled = vars(sys.modules["torch"]).get("_disable_dynamo", lambda hook: hook)
        optimizers.register_optimizer_step_pre_hook(uncompiled(lambda optimizer, *_: self._before_step(optimizer)))
        optimizers.register_optimizer_step_post_hook(uncompiled(lambda optimizer, *_: self._after_step(optimizer)))

    def _before_step(self, optimizer: object) -> None:
        if self._is_over:
            return
        if self._leader() is None:
            import weakref

            self._leader, self._depth = weakref.ref(optimizer), 0
        if self._leader() is optimizer:
            self._depth += 1

    def _after_step(self, optimizer: object) -> None:
        if self._is_over or self._leader() is not optimizer:
            return
        self._depth -= 1
        if self._depth == 0:
            self._guarded(self._advance)

    def _guarded(self, work: Callable[[], None]) -> None:
        try:
            work()
        except Exception as error:  # The training goes on, whatever becomes of its recording.
            self._give_up(f"torch.profiler failed: {type(error).__name__}: {error}")

    def _give_up(self, why: str) -> None:
        self._is_over = True
        mailbox.post(self._folder, os.getpid(), mailbox.NOTE, why.encode(errors="replace"))

    def _advance(self) -> None:
        torch: Any = sys.modules["torch"]
        self._taken += 1
        if self._taken == 1:
            at_any_exit(lambda: self._guarded(self._finish_early))
        if self._taken == self._warmup - 1:
            if torch.autograd._profiler_enabled():
                self._give_up("the program runs torch.profiler itself: open the trace that it writes")
                return
            self._profiler = torch.profiler.profile(record_shapes=True, with_stack=True)
            self._profiler.start()
        if self._taken > self._warmup + self._wanted:
            self._save()
        elif self._profiler:
            self._mark(self._taken)

    def _mark(self, step: int) -> None:
        with sys.modules["torch"].profiler.record_function(f"{mailbox.STEP_MARK}{step}"):
            pass

    def _finish_early(self) -> None:
        if self._is_over:
            return
        if self._taken > self._warmup:
            self._save()
        else:
            self._give_up(
                f"the program ended within the warm-up: {self._taken} of {self._warmup} steps (--warmup)"
            )
            if self._profiler:
                self._profiler.stop()

    def _save(self) -> None:
        import json

        self._is_over = True
        self._mark(self._taken)
        self._profiler.stop()
        self._profiler.export_chrome_trace(mailbox.path_of(self._folder, os.getpid(), mailbox.RAW_TRACE))
        self._profiler = None
        facts = {"rank": _rank(), "script_folder": os.path.abspath(sys.path[0])}
        mailbox.post(self._folder, os.getpid(), mailbox.TRACED, json.dumps(facts).encode())


def _rank() -> int | None:
    distributed = sys.modules["torch"].distributed
    if distributed.is_available() and distributed.is_initialized():
        return int(distributed.get_rank())
    rank = os.environ.get("RANK", "")
    return int(rank) if rank.isdecimal() else None
