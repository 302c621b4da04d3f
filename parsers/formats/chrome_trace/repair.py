"""Mends events that Kineto wrote without escaping their strings."""

import json
import re
from collections.abc import Iterator

_NAME = re.compile(r'"name"\s{0,9}:\s{0,9}"')
_AFTER_NAME = re.compile(r'"\s{0,99}(?:,\s{0,99}"(?:pid|tid|ph|cat|ts|dur|args|id)"\s{0,9}:|\}[\s}]{0,99}\Z)')
_VALID_STRING = re.compile(r'(?:[^"\\]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*')
_BACKSLASH = re.compile(r'(\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})|\\')
_ARGS = re.compile(r',\s{0,99}"args"\s{0,9}:\s{0,9}\{')
_LINK = re.compile(r'"(?:correlation|[Ee]xternal id)"\s{0,9}:\s{0,9}\d{1,19}')
_AS_WRITTEN = str.maketrans({"\b": r"\b", "\f": r"\f", "\n": r"\n", "\r": r"\r", "\t": r"\t"})


def mended(event: str, is_whole: bool) -> Iterator[str]:
    """Spellings of an event that is not valid JSON, the most faithful first.

    Unless it `is_whole` for certain, the text may be just the start of an event, and nothing is left out.
    """
    if (opening := _NAME.search(event)) and (closing := _AFTER_NAME.search(event, opening.end())):
        name = event[opening.end() : closing.start()]
        if not _VALID_STRING.fullmatch(name):
            event = event[: opening.end()] + json.dumps(name, ensure_ascii=False)[1:-1] + event[closing.start() :]
    yield (event := _BACKSLASH.sub(lambda found: found[1] or r"\\", event))
    if is_whole and (args := _ARGS.search(event)):
        links = ", ".join(_LINK.findall(event, args.end()))
        yield event[: args.end()] + links + "}}"


def with_backslashes(location: str) -> str:
    r"""A Windows path such as `torch\nn\functional.py` is valid JSON, for a text that nobody meant."""
    return location.translate(_AS_WRITTEN)
