"""Bytes to text, for files that are not UTF-8 or were once read as something else."""

import re

_BOX = "├└│─"
# Each entry: how these characters look after their UTF-8 bytes were read in another code page.
_MISREAD_BOXES = [
    [char.encode().decode(codec) for char in _BOX] for codec in ("cp437", "cp850", "cp866", "cp1251", "mac-roman")
]
_WESTERN_BYTE = {bytes([b]).decode("cp1252", "ignore"): b for b in range(128, 256)} | {
    chr(b): b for b in range(128, 256)
}
_TAIL = "[" + "".join(char for char, byte in _WESTERN_BYTE.items() if byte < 0xC0) + "]"
_MISREAD_WESTERN = re.compile(f"[Â-ß]{_TAIL}|[à-ï]{_TAIL}{{2}}|[ð-ô]{_TAIL}{{3}}")
_DOS_BRANCH = re.compile(rb"[\xc3\xc0]\xc4 ")
_CYRILLIC_WORD = re.compile(rb"[\xc0-\xff]{4}")


def decode(block: bytes, warnings: list[str]) -> str:
    try:
        return block.decode()
    except UnicodeDecodeError:
        pass
    codec = "cp437" if _DOS_BRANCH.search(block) else "cp1251" if _CYRILLIC_WORD.search(block) else "cp1252"
    warning = f"Some text is not UTF-8 and was read as {codec}; letters outside ASCII may be wrong."
    lines = []
    for line in block.split(b"\n"):
        try:
            lines.append(line.decode())
        except UnicodeDecodeError:
            lines.append(line.decode(codec, "replace"))
    if warning not in warnings:
        warnings.append(warning)
    return "\n".join(lines)


def undo_mojibake(text: str) -> str:
    for misread in _MISREAD_BOXES:
        if misread[-1] in text:
            for wrong, right in zip(misread, _BOX, strict=True):
                text = text.replace(wrong, right)
    for _ in range(2):  # Some text has been through it twice.
        text, count = _MISREAD_WESTERN.subn(_reread, text)
        if not count:
            break
    return text


def _reread(match: re.Match[str]) -> str:
    try:
        return bytes(_WESTERN_BYTE[char] for char in match[0]).decode()
    except UnicodeDecodeError:
        return match[0]
