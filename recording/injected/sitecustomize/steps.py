"""Records a few steps with torch.profiler. A step ends when the optimizer has made its own.

Where there is no optimizer, it ends when the model returns.
"""

from __future__ import annotations

import os
import sys
from _weakref import ref

from . import mailbox
from .after_import import AfterImport
from .ending import LastWord
from .inference import ModelCalls
from .profile_hook import current_hook, hide_hook, sparing_other_hook
from .torch_profilers import ProgramsProfilers, ThreadBell

TYPE_CHECKING = False  # `typing` is slow to import.
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_RIVAL = "the program runs a profiler of its own"
_NO_STEP = f"{_RIVAL}, which left no step to record: open its result, or move the steps with --warmup"
_OPTIMIZERS = "torch.optim.optimizer"


def record_when_torch_comes(folder: str) -> None:
    """Importing torch here would come before the program has set its environment, and slow every helper."""
    sys.meta_path.insert(0, AfterImport(_OPTIMIZERS, lambda module: _Steps(folder).listen(module)))


class _Steps:
    """Follows the first optimizer that steps, so that a loop with several still counts each pass once.

    One step more is recorded on each side than was asked for. profwalk cuts the trace to whole steps.
    A profiler of the program's own comes first: the recording starts after it, or ends before it.
    """

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._warmup, self._wanted = map(int, os.environ[mailbox.SCHEDULE].split())
        self._leader: Callable[[], object] = lambda: None
        self._depth = 0  # of the leader's `step`, which may call its base class's
        self._taken = 0
        self._profiler: Any = None
        self._bell: ThreadBell | None = None  # of the thread that started the profiler, and alone can stop it
        self._hook: object = None  # by which torch follows Python's calls
        self._is_over = self._has_waited = False
        self._last_word: LastWord | None = None
        self._rivals = ProgramsProfilers(lambda: self._guarded(self._make_way))
        self._model_calls = ModelCalls(
            lambda: self._guarded(self._advance), lambda: self._guarded(self._start_over)
        )

    def listen(self, optimizers: Any) -> None:
        if not hasattr(optimizers, "register_optimizer_step_post_hook"):
            self._give_up("--with torch needs torch 2.0 or later")
            return
        self._rivals.watch()
        self._guarded(lambda: self._model_calls.listen(optimizers))
        # torch.compile would trace into the hooks, and compile again as they count. torch 2.0 has no such mark.
        uncompiled = vars(sys.modules["torch"]).get("_disable_dynamo", lambda hook: hook)
        optimizers.register_optimizer_step_pre_hook(uncompiled(lambda optimizer, *_: self._before_step(optimizer)))
        optimizers.register_optimizer_step_post_hook(uncompiled(lambda optimizer, *_: self._after_step(optimizer)))

    def _before_step(self, optimizer: object) -> None:
        if self._is_over:
            return
        if self._leader() is None:
            self._leader, self._depth = ref(optimizer), 0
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
        self._end()
        mailbox.note(self._folder, why)

    def _end(self) -> None:
        self._is_over = True
        self._model_calls.close()
        self._rivals.stop_watching()
        if self._bell:
            self._bell.close()
        if self._last_word:
            self._last_word.cancel()

    def _start_over(self) -> None:
        """The calls of the model so far were no steps: it is going to be trained."""
        if self._bell and not self._bell.is_own_thread:
            return
        if self._bell:
            sparing_other_hook(self._hook, self._profiler.stop)
            self._bell.close()
        self._taken, self._profiler, self._bell, self._hook = 0, None, None, None

    def _advance(self) -> None:
        is_displaced = self._hook is not None and current_hook() is not self._hook
        if is_displaced or (self._bell and self._bell.has_rung):
            self._make_way()
            return
        self._taken += 1
        if not self._last_word:
            self._last_word = LastWord(self._folder, lambda: self._guarded(self._finish_early))
        if self._taken == self._warmup - 1:
            if self._rivals.is_one_running:
                self._warmup, self._has_waited = self._warmup + 1, True
            else:
                self._start()
        if self._taken > self._warmup + self._wanted:
            self._save()
        elif self._profiler:
            self._mark(self._taken)

    def _start(self) -> None:
        has_stacks = current_hook() is None
        if not has_stacks:
            mailbox.note(self._folder, f"{_RIVAL}, so the steps are recorded without Python's calls")
        if self._has_waited:
            mailbox.note(self._folder, f"{_RIVAL}, so no step before step {self._warmup} is recorded")
        profiler = sys.modules["torch"].profiler.profile(record_shapes=True, with_stack=has_stacks)
        profiler.start()
        self._profiler, self._bell = profiler, ThreadBell(lambda: self._guarded(self._make_way))
        self._hook = hide_hook() if has_stacks else None
        self._rivals.watch()

    def _make_way(self) -> None:
        if self._bell and not self._bell.is_own_thread:
            self._bell.ring()
            return
        if self._is_over or not self._profiler:
            return
        whole = min(max(self._taken - self._warmup, 0), self._wanted)
        if whole:
            if whole < self._wanted:
                mailbox.note(self._folder, f"{_RIVAL}, so only {whole} of {self._wanted} steps are recorded")
            self._save()
        else:
            self._is_over = True
            sparing_other_hook(self._hook, self._profiler.stop)
            self._give_up(_NO_STEP)

    def _mark(self, step: int) -> None:
        with sys.modules["torch"].profiler.record_function(f"{mailbox.STEP_MARK}{step}"):
            pass

    def _finish_early(self) -> None:
        if self._is_over:
            return
        if self._taken > self._warmup:
            self._save()
            return
        if self._has_waited:
            self._give_up(_NO_STEP)
        else:
            self._give_up(
                f"the program ended within the warm-up: {self._taken} of {self._warmup} steps (--warmup)"
            )
        if self._profiler:
            sparing_other_hook(self._hook, self._profiler.stop)

    def _save(self) -> None:
        self._is_over = True
        self._mark(self._taken)
        sparing_other_hook(self._hook, self._profiler.stop)
        if os.path.isdir(self._folder):  # It is gone if profwalk was killed.
            self._profiler.export_chrome_trace(mailbox.path_of(self._folder, os.getpid(), mailbox.RAW_TRACE))
        self._profiler = None
        facts = f"{_rank()} {os.path.abspath(sys.path[0])}"
        mailbox.post(self._folder, os.getpid(), mailbox.TRACED, os.fsencode(facts))
        self._end()


def _rank() -> str:
    distributed = sys.modules["torch"].distributed
    if distributed.is_available() and distributed.is_initialized():
        return str(distributed.get_rank())
    rank = os.environ.get("RANK", "")
    return rank if rank.isdecimal() else ""
