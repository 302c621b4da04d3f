"""Bytes to text. The libraries are slow to import, so plain UTF-8 never reaches them."""

import math
import re

_NOT_UTF8 = re.compile("[\udc80-\udcff]")
# One byte a letter: a wrong guess among these spoils letters, and never a number or a unit beside them.
_CODE_PAGES = ["cp1252", "cp1251", "cp437"]
_ACCENT_IN_A_CLUSTER = re.compile("[\xc0-\u024f][^\0-\x7f]")


def decode(block: bytes, warnings: list[str]) -> str:
    try:
        return block.decode()
    except UnicodeDecodeError:
        from charset_normalizer import from_bytes

    # A log has many writers, and one's odd line must not spoil the others'.
    lines = block.decode(errors="surrogateescape").split("\n")
    odd = [number for number, line in enumerate(lines) if _NOT_UTF8.search(line)]
    data = "\n".join(lines[number] for number in odd).encode(errors="surrogateescape")
    guess = from_bytes(data, cp_isolation=_CODE_PAGES, threshold=math.inf, preemptive_behaviour=False)[0]
    for number, line in zip(odd, str(guess).split("\n"), strict=True):
        lines[number] = line
    warning = f"Some text is not UTF-8 and was read as {guess.encoding}; letters outside ASCII may be wrong."
    if warning not in warnings:
        warnings.append(warning)
    return "\n".join(lines)


def undo_mojibake(text: str) -> str:
    if not _ACCENT_IN_A_CLUSTER.search(text):
        return text
    from ftfy import fix_encoding

    return "\n".join(line if line.isascii() else fix_encoding(line) for line in text.split("\n"))
