"""Finds the steps of a program that makes no optimizer: the calls of its outermost module."""

from __future__ import annotations

import sys

TYPE_CHECKING = False  # `typing` is slow to import.
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


class ModelCalls:
    """The model is the first outermost module with weights that is called twice, which an encoder of a prompt,
    a loss and a transform are not."""

    def __init__(self, on_call: Callable[[], None], on_optimizer: Callable[[], None]) -> None:
        self._on_call, self._on_optimizer = on_call, on_optimizer
        self._called_once: set[int] = set()
        self._model: int | None = None
        self._undo: list[Callable[[], None]] = []

    def listen(self, optimizers: Any) -> None:
        torch, optimizer_class = sys.modules["torch"], optimizers.Optimizer
        modules, make_optimizer = sys.modules["torch.nn.modules.module"], optimizer_class.__init__

        def after_call(module: Any, *_: object) -> None:
            # torch.compile traces through this hook, and must find nothing in it.
            if not (hasattr(torch, "compiler") and getattr(torch.compiler, "is_compiling", bool)()):
                self._after_call(module)

        def __init__(optimizer: Any, *arguments: Any, **named: Any) -> None:  # noqa: N807
            if self._undo:
                self.close()
                self._on_optimizer()
            make_optimizer(optimizer, *arguments, **named)

        optimizer_class.__init__ = sys.modules["functools"].wraps(make_optimizer)(__init__)
        self._undo.append(lambda: setattr(optimizer_class, "__init__", make_optimizer))
        self._undo.append(modules.register_module_forward_hook(after_call).remove)
        sys.modules["warnings"].filterwarnings("ignore", r"Using `torch\.compile\(module\)` when there are global")

    def close(self) -> None:
        while self._undo:
            self._undo.pop()()

    def _after_call(self, module: Any) -> None:
        if self._model not in (None, id(module)) or not _is_outermost():
            return
        if self._model is None:
            if id(module) not in self._called_once:
                if any(True for tensors in (module.parameters(), module.buffers()) for _ in tensors):
                    self._called_once.add(id(module))
                return
            self._model = id(module)
            self._on_call()  # for its first call
        self._on_call()


def _is_outermost() -> bool:
    frame: Any = sys._getframe()
    calls = 0
    while frame and calls < 2:
        calls, frame = calls + (frame.f_code.co_name == "_call_impl"), frame.f_back
    return calls < 2
