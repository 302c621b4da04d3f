"""Reads a pickle as plain data. No class or function is ever looked up, so no code can run.

Refusing classes is not enough. A few bytes can also ask Python's unpickler for gigabytes of memo, or for the hash
of a tuple that nests without end. So it gets only pickles whose every opcode was first seen to be harmless. The
others are interpreted here, which is twenty times slower.
"""

import gc
import io
import pickle
import pickletools
import re
import warnings
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cache
from typing import Any, NoReturn

from ...model import limits
from ...model.errors import ProfileError

_LONGEST_KEY = 16
_LARGEST_INTEGER_BITS = 72  # longer ones can be made to collide in a dict
_OPCODES_PER_MATCH = 1000
_DAMAGED = "the pickle is cut off or damaged"
_LENGTH_BYTES = {pickle.BINUNICODE[0]: 4, pickle.BINBYTES[0]: 4, pickle.FRAME[0]: 8}
_CONSTANTS = {"NONE": None, "NEWTRUE": True, "NEWFALSE": False, "EMPTY_TUPLE": ()}
_CONSTRUCTORS = {"NEWOBJ": 2, "NEWOBJ_EX": 3, "OBJ": None}  # how many values each takes, the class first
_SCALARS = (str, bytes, int, float, type(None))


@dataclass(eq=False)
class Instance:
    """Stands for an object of a class that the caller expects. Only its state is kept."""

    class_name: str
    state: Any = None


def read_pickle(
    data: bytes, classes: Collection[str] = (), put_back: Callable[[bytes], None] | None = None
) -> Any:
    """The dicts, lists, tuples, strings and numbers in `data`.

    An object of one of `classes`, given as `module.Name`, becomes an `Instance`. Any other class is refused.
    Memory stays in proportion to `data`. A container can occur many times in the result, even inside itself, so
    read it by a fixed shape and bound what is visited. `put_back` gets the bytes after the pickle.
    """
    limits.check(len(data), limits.DOCUMENT_BYTES, "bytes for a pickle")
    containers = data.count(pickle.EMPTY_DICT) + data.count(pickle.EMPTY_LIST)
    limits.check_density(containers, len(data), limits.PICKLE_CONTAINERS, "containers")
    was_collecting = gc.isenabled()
    gc.disable()  # It would walk all that is read so far, over and over.
    try:
        opcodes = _unframed(data)
        if end := _harmless_end(opcodes):
            value, rest = _PlainUnpickler(io.BufferedReader(io.BytesIO(opcodes), limits.MIB)).load(), opcodes[end:]
        else:
            value, rest = _Interpreter(classes).run(data)
    except (pickle.UnpicklingError, ValueError, LookupError, TypeError, AttributeError, EOFError, OverflowError):
        raise ProfileError(_DAMAGED) from None
    finally:
        if was_collecting:
            gc.enable()
    if put_back:
        put_back(rest)
    return value


def _refuse(name: str) -> NoReturn:
    raise ProfileError(f"this pickle names the class or function {name[:80]!r}, so it is not opened")


class _PlainUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> NoReturn:
        _refuse(f"{module}.{name}")


@cache
def _harmless_opcodes() -> re.Pattern[bytes]:
    """Opcodes that make scalars, lists, dicts and pairs of integers. The commonest come first."""

    def sized(lengths: range, padding: bytes = b"") -> bytes:
        choices = (re.escape(bytes([length]) + padding) + b".{%d}" % length for length in lengths)
        return b"(?:" + b"|".join(choices) + b")"

    pair = rb"(?:(?:K.|M..|J....)\x86|)"
    opcodes = [
        # Runs that fill a memory snapshot. A turn of the loop costs more than a longer match.
        b"h." * 8 + b"|h.|" + b"j...." * 4 + b"|j....",
        rb"\}\x94\(|\]\x94\(|\x8a\x06......|\x8a\x07.......|eu",
        rb"[\x94}\]()aesuN\x88\x89]",
        *(integer + pair for integer in (b"K.", b"M..", b"J....")),
        rb"\x8a" + sized(range(_LARGEST_INTEGER_BITS // 8 + 1)),
        rb"r...\0",
        rb"q.",
        rb"G.{8}",
        rb"\x8c" + sized(range(256)),
        rb"X" + sized(range(256), b"\0\0\0"),
    ]
    return re.compile(b"(?:" + b"|".join(opcodes) + b"){0,%d}" % _OPCODES_PER_MATCH, re.DOTALL)


def _end_of_sized(data: bytes, position: int) -> int:
    start = position + 1 + _LENGTH_BYTES[data[position]]
    return start + int.from_bytes(data[position + 1 : start], "little")


def _unframed(data: bytes) -> bytes:
    """An opcode that straddled the end of a frame could be read in another way than it was checked."""
    view, position = memoryview(data), 2 if data.startswith(pickle.PROTO) else 0
    pieces: list[memoryview] = []
    while position < len(data) and data[position] in _LENGTH_BYTES and len(pieces) < len(data) // 1000 + 10:
        start = position + 9 if data[position] == pickle.FRAME[0] else position
        position = _end_of_sized(data, position)
        pieces.append(view[start:position])
    return b"".join([*pieces, view[position:]])


def _harmless_end(opcodes: bytes) -> int | None:
    """Where the pickle ends, if all its opcodes are harmless."""
    match, position = _harmless_opcodes().match, 0
    count = in_a_row = 0
    while opcodes[position] != pickle.STOP[0]:
        if (run := match(opcodes, position)) and run.end() > position:
            position = run.end()
            matched = (
                0 if opcodes[position] in _LENGTH_BYTES else _OPCODES_PER_MATCH
            )  # A long string ends it early.
            count += matched
            in_a_row = 0 if pickle.SETITEMS in run[0] else in_a_row + matched
            limits.check(in_a_row, limits.PICKLE_RUN, "opcodes in a row that fill no dict")
            limits.check_density(count, position, limits.PICKLE_OPCODES, "opcodes")
        elif opcodes[position] in _LENGTH_BYTES and opcodes[position] != pickle.FRAME[0]:
            position = _end_of_sized(opcodes, position)
        else:
            return None
    return position + 1


class _Interpreter:
    def __init__(self, classes: Collection[str]) -> None:
        self._classes = classes
        self._stack: list[Any] = []
        self._marks: list[int] = []
        self._memo: dict[int, Any] = {}

    def run(self, data: bytes) -> tuple[Any, bytes]:
        """The value, and the bytes after it."""
        file = io.BytesIO(data)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Protocol 0 spells strings with escapes, which can be invalid.
            for count, (opcode, argument, _) in enumerate(pickletools.genops(file)):
                limits.check(count, limits.INTERPRETED_OPCODES, "opcodes for a pickle of this kind")
                if isinstance(argument, int) and argument.bit_length() > _LARGEST_INTEGER_BITS:
                    raise ValueError
                self._step(opcode, argument)
        return self._stack.pop(), file.read()

    def _pop(self, count: int | None = None) -> list[Any]:
        """The last `count` values, or those since the last mark."""
        start = self._marks.pop() if count is None else len(self._stack) - count
        if start < 0:
            raise ValueError
        values = self._stack[start:]
        del self._stack[start:]
        return values

    def _step(self, opcode: pickletools.OpcodeInfo, argument: Any) -> None:
        name, stack = opcode.name, self._stack
        if name == "MEMOIZE" or name.endswith("PUT"):
            self._memo[len(self._memo) if argument is None else argument] = stack[-1]
        elif name.endswith("GET"):
            stack.append(self._memo[argument])
        elif name in _CONSTANTS:
            stack.append(_CONSTANTS[name])
        elif name == "MARK":
            self._marks.append(len(stack))
        elif name.startswith("TUPLE"):
            stack.append(tuple(self._pop(int(name[5:]) if name[5:] else None)))
        elif name in ("EMPTY_LIST", "LIST"):
            stack.append(self._pop(None if name == "LIST" else 0))
        elif name in ("EMPTY_DICT", "DICT"):
            stack.append(_entries(self._pop(None if name == "DICT" else 0)))
        elif name in ("APPEND", "APPENDS"):
            values = self._pop(1 if name == "APPEND" else None)
            stack[-1].extend(values)
        elif name in ("SETITEM", "SETITEMS"):
            entries = _entries(self._pop(2 if name == "SETITEM" else None))
            stack[-1].update(entries)
        elif name in ("GLOBAL", "STACK_GLOBAL", "INST", "BUILD", *_CONSTRUCTORS):
            self._object_step(name, argument)
        elif re.search("INT|LONG|FLOAT|STRING|UNICODE|BYTES", name):
            stack.append(argument)
        elif name not in ("PROTO", "FRAME", "STOP"):
            raise ProfileError(f"this pickle holds more than plain data ({name}), so it is not opened")

    def _object_step(self, name: str, argument: Any) -> None:
        stack = self._stack
        if name == "BUILD":
            state = stack.pop()
            stack[-1].state = state
        elif name in _CONSTRUCTORS:
            stack.append(Instance(self._pop(_CONSTRUCTORS[name])[0].class_name))
        else:
            class_name = ".".join(self._pop(2) if name == "STACK_GLOBAL" else argument.split(" "))
            if class_name not in self._classes or name == "INST":
                _refuse(class_name)
            stack.append(Instance(class_name))


def _entries(values: list[Any]) -> dict[Any, Any]:
    """A key is a scalar or a short tuple of scalars. Hashing anything deeper can take for ever."""
    for key in values[::2]:
        parts = key if isinstance(key, tuple) else (key,)
        if len(parts) > _LONGEST_KEY or not all(isinstance(part, _SCALARS) for part in parts):
            raise ValueError
    return dict(zip(values[::2], values[1::2], strict=True))
