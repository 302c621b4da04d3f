"""Takes the data out of a profiler's HTML page. Nothing in the page is run or fetched."""

import json
import re
from html.parser import HTMLParser
from typing import Any

from ...model import limits
from ...model.errors import ProfileError
from .json_size import JsonSize
from .stream import CHUNK, Stream

_TOKEN = re.compile(r'[\s,:]*(?:([\[{])|([\]}])|("[^"\\]*(?:\\.[^"\\]*)*"|[-\w.+]+))')


class _Page(HTMLParser):
    """Keeps what follows `start` in the first script that holds it, and finds where that page ends."""

    def __init__(self, start: re.Pattern[str]) -> None:
        super().__init__()
        self.script: str | None = None
        self.end: tuple[int, int] | None = None  # the line and column of `</html>`
        self._start = start
        self._pieces: list[str] = []
        self._parts = 0

    def updatepos(self, i: int, j: int) -> int:
        """The parser calls this for each tag, comment and run of text."""
        self._parts += 1
        limits.check(self._parts, limits.PAGE_PARTS, "tags and texts in an HTML page")
        return super().updatepos(i, j)

    def handle_starttag(self, tag: str, attrs: Any) -> None:
        self._pieces.clear()

    def handle_data(self, data: str) -> None:
        self._pieces.append(data)

    def handle_endtag(self, tag: str) -> None:
        if self.script is None and tag == "script" and (found := self._start.search("".join(self._pieces))):
            self.script = found.string[found.end() :]
        elif self.script is not None and tag == "html":
            self.end = self.end or self.getpos()


def script_after(stream: Stream, assignment: str, what: str) -> str:
    """The rest of the script in which `assignment`, a pattern, is followed by a JSON object."""
    page = _Page(re.compile(rf'(?:{assignment}) ?= ?(?=\{{\s*")'))
    text = stream.whole().decode(errors="surrogateescape")
    try:
        page.feed(text)
        page.feed("</script>")  # The page may be cut off.
    except (AssertionError, ValueError):  # The parser's answers to some malformed declarations and references.
        raise ProfileError(f"the HTML of the {what} is damaged") from None
    if page.script is None:
        raise ProfileError(f"the {what} holds no profile")
    if page.end:
        line, column = page.end
        stream.put_back(text.split("\n", line - 1)[-1][column:].partition(">")[2].encode(errors="surrogateescape"))
    return page.script.encode(errors="surrogateescape").decode(errors="replace")


def leading_json(script: str, what: str) -> tuple[Any, str]:
    """The JSON value that `script` starts with, however deep, and its text."""
    size = JsonSize()
    for start in range(0, len(script), CHUNK):
        size.add(script[start : start + CHUNK].encode())
    try:
        try:
            value, end = json.JSONDecoder(strict=False).raw_decode(script)
        except RecursionError:
            value, end = _decode_deep(script)
    except (ValueError, TypeError) as error:
        raise ProfileError(f"the {what} is cut off or damaged: {error}") from None
    return value, script[:end]


def _decode_deep(text: str) -> tuple[Any, int]:
    """Frames nest as deeply as the calls did, past what a recursive decoder can follow."""
    unfinished: list[tuple[str, list[Any]]] = []
    position = 0
    while token := _TOKEN.match(text, position):
        position = token.end()
        if token[1]:
            unfinished.append((token[1], []))
            limits.check(len(unfinished) // 2, limits.DEPTH, "levels of depth")
            continue
        if token[2]:
            bracket, items = unfinished.pop()
            value = items if bracket == "[" else dict(zip(items[::2], items[1::2], strict=True))
        else:
            value = json.loads(token[3], strict=False)
        if not unfinished:
            return value, position
        unfinished[-1][1].append(value)
    raise ValueError(f"no end after character {position:,}")
