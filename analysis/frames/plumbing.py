"""Frames that only pass a call along. Folding them makes a tree read as the program was written."""

import re
from collections.abc import Sequence
from contextlib import suppress
from fnmatch import translate
from functools import lru_cache

import numpy as np

from ...model.arrays import Mask
from ...model.frames import THREAD, Frame, has_kind
from .names import bare_name

_PROTOCOL = ("__next__", "__iter__", "__call__")  # These say less than what they call.
_ANY = None
_NO_FILE = r"^(?:<built-in>)?$"
_IMPORT_MACHINERY = """
    _find_and_load _find_and_load_unlocked _load_unlocked _call_with_frames_removed _handle_fromlist _gcd_import
    exec_module create_module module_from_spec _find_spec find_spec _get_spec get_code get_data _compile_bytecode
    _init_module_attrs _path_stat _path_join _path_split _path_isfile _path_isdir _path_is_mode_type path_stats
    _fill_cache _path_importer_cache _path_hooks _get_module_lock _lock_unlock_module _new_module _get_cached
    cache_from_source spec_from_file_location source_to_code _classify_pyc _validate_timestamp_pyc
    _load_backward_compatible _find_spec_legacy _verbose_message _check_name_wrapper path_hook_for_FileFinder
"""

# (a pattern found in the file's path, the names that are plumbing there, without their class)
RULES: list[tuple[str, str | None]] = [
    (r"importlib[./]_bootstrap|<frozen zipimport>", _ANY),
    (r"importlib/__init__\.py$", "import_module"),
    (_NO_FILE, _IMPORT_MACHINERY),  # A web page strips <frozen importlib._bootstrap>.
    (_NO_FILE, "exec __import__ _wrapped_call_impl _call_impl"),
    (_NO_FILE, "exec} __import__}"),  # as cProfile writes them
    (r"(?:^|/)runpy\.py$|<frozen runpy>", _ANY),
    (r"pyinstrument/__main__\.py$|memray/(?:commands/|__main__\.py$)|(?:^|/)cProfile\.py$", _ANY),
    (r"(?:^|/)module\.py$", "_wrapped_call_impl _call_impl inner"),
    (r"torch/_ops\.py$", "__call__ redispatch"),
    (r"torch/_library/|torch/library\.py$", "__call__ inner wrapped_fn backend_impl"),
    (r"torch/(?:overrides|_jit_internal|_compile)\.py$", "handle_torch_function fn inner"),
    (r"torch/_dynamo/eval_frame\.py$", "_fn"),
    (r"(?:^|/)contextlib\.py$|<frozen contextlib>", "inner helper"),
    (r"(?:^|/)decorator\.py$|<decorator-gen", _ANY),
    (r"", "_dispatch__torch_function__ _dispatch__torch_dispatch__ __torch_function__ __torch_dispatch__"),
    (r"", "wrapper _wrapper wrapped _wrapped wrapped_fn wrapped_func wrapper_func decorated decorate_context"),
    (r"", "decorate_autocast decorate_no_grad inner_wrapper"),
    (r"asyncio/(?:runners|base_events|events)\.py$", "run run_until_complete run_forever _run_once _run"),
    (r"asyncio/tasks\.py$", "__step __step_run_and_handle_result __wakeup"),
    (r"(?:^|/)threading\.py$", "_bootstrap _bootstrap_inner run"),
    (r"concurrent/futures/thread\.py$", "_worker run"),
    (r"multiprocessing/(?:process|spawn)\.py$", "_bootstrap run spawn_main _main"),
]

_WHOLE_FILES = re.compile("|".join(file for file, names in RULES if names is _ANY))
_FILES_BY_NAME: dict[str, list[str]] = {}
for _file, _names in RULES:
    for _name in (_names or "").split():
        _FILES_BY_NAME.setdefault(_name, []).append(_file)


@lru_cache(maxsize=65536)
def _is_plumbing(frame: Frame) -> bool:
    path = (frame.file or "").replace("\\", "/")
    files = _FILES_BY_NAME.get(bare_name(frame))
    return _is_all_plumbing(path) or (files is not None and any(re.search(file, path) for file in files))


@lru_cache(maxsize=65536)
def _is_all_plumbing(path: str) -> bool:
    return bool(_WHOLE_FILES.search(path))


def plumbing_mask(frames: Sequence[Frame], patterns: Sequence[str] = ()) -> Mask:
    """`patterns` add to the rules. Each is a glob or a regular expression for a whole name or path."""
    extra = [re.compile(translate(pattern)) for pattern in patterns]
    for pattern in patterns:
        with suppress(re.error):
            extra.append(re.compile(pattern))

    def is_named(frame: Frame) -> bool:
        path = (frame.file or "").replace("\\", "/")
        texts = (frame.name, bare_name(frame), path, path.rpartition("/")[2])
        return any(text and pattern.fullmatch(text) for pattern in extra for text in texts)

    mask = np.fromiter(map(_is_plumbing, frames), bool, len(frames))
    return mask | np.fromiter(map(is_named, frames), bool, len(frames)) if extra else mask


def nameless_mask(frames: Sequence[Frame]) -> Mask:
    """The frames that nobody would name as the cause of a slow step or rank."""
    is_protocol = np.array([frame.name in _PROTOCOL for frame in frames], bool)
    is_nameless: Mask = plumbing_mask(frames) | has_kind(frames, THREAD) | is_protocol
    return is_nameless
