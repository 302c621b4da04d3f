"""Gets the text out of a file: plain, a Jupyter notebook, or a log with one JSON record a line."""

import json
import re
from collections.abc import Iterator
from typing import Any

from ...model import limits
from ...model.errors import ProfileError
from ..streams.stream import Stream
from .decode import decode
from .filler import Filler
from .repair import BREAK

_NOTEBOOK = re.compile(rb'"(?:cell_type|nbformat)"\s*:')
_JSON_OBJECT = re.compile(rb'\s*\{\s*"')
_LOG_RECORD = re.compile(rb'\s*\{[^\n]{0,2000}"(?:log|message|msg|MESSAGE)"\s*:')
_MESSAGE_KEYS = ("log", "message", "msg", "MESSAGE")


def is_notebook(head: bytes) -> bool:
    return bool(_JSON_OBJECT.match(head) and _NOTEBOOK.search(head))


def text_blocks(stream: Stream) -> Iterator[str]:
    """Decoded text in blocks of whole lines."""
    if is_notebook(stream.head):
        yield from _notebook_outputs(stream.whole())
        return
    in_records, filler = is_json_log(stream.head), Filler(limits.REPEATED_LINES)
    for block in stream.line_blocks():
        text = decode(block)
        if in_records:
            filler.check(text.split("\n"))
        yield messages(text) if in_records else text


def is_json_log(head: bytes) -> bool:
    return bool(_LOG_RECORD.match(head))


def messages(json_log: str) -> str:
    return "\n".join(map(_message, json_log.split("\n")))


def _message(line: str) -> str:
    try:
        record = json.loads(line)
        message = next(record[key] for key in _MESSAGE_KEYS if isinstance(record.get(key), str))
    except (ValueError, RecursionError, AttributeError, StopIteration):
        return line
    return str(message).removesuffix("\n").replace("\r\n", BREAK).replace("\n", BREAK)


def _notebook_outputs(data: bytes) -> Iterator[str]:
    def text_of(value: Any) -> str:
        return "".join(value or "")

    try:
        for cell in json.loads(data, strict=False)["cells"]:
            parts = [] if cell.get("cell_type") == "code" else [text_of(cell.get("source"))]
            for output in cell.get("outputs", []):
                shown = output.get("data", {})
                plain = text_of(shown.get("text/plain"))
                # One stream can be cut into several outputs in the middle of a line.
                parts.append(text_of(output.get("text")))
                if shown:
                    is_stand_in = plain.startswith("<") or not plain
                    parts.append(f"\n{text_of(shown.get('text/html')) if is_stand_in else _unquoted(plain)}\n")
            yield "".join(parts) + "\n"
    except (ValueError, RecursionError, LookupError, TypeError, AttributeError):
        raise ProfileError("this looks like a notebook, but its JSON is damaged") from None


def _unquoted(result: str) -> str:
    """A table that was a cell's value, and not printed, is shown as a string literal."""
    is_literal = len(result) > 1 and result[0] == result[-1] and result[0] in "'\""
    return result[1:-1].replace("\\n", "\n").replace("\\\\", "\\") if is_literal else result
