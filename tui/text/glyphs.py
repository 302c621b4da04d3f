"""The screen is drawn in Unicode. Where the terminal cannot show that, each glyph has one ASCII stand-in."""

import os
import sys

_ASCII = str.maketrans(
    {
        **dict(zip("│├└─▾▸▲…›‹·▏↑↓←→", "||`-v>^~><-|^v<>", strict=True)),
        **dict(zip("━═┬┤", "==||", strict=True)),
        **dict(zip("▁▂▃▄▅▆▇█", "_.,-=+*#", strict=True)),
        **dict(zip("▎▍▌▋▊▉", "  ====", strict=True)),
    }
)


def to_ascii(text: str) -> str:
    text = text.translate(_ASCII)
    if text.isascii():
        return text
    from rich.cells import cell_len

    return "".join(char if char.isascii() else "?" * cell_len(char) for char in text)


def locale_is_utf8() -> bool:
    if sys.platform == "win32":
        return True
    env = os.environ
    # Python replaces the C locale with C.UTF-8 for itself, which says nothing about the terminal.
    coerced = env.get("LC_CTYPE") == "C.UTF-8" and sys.flags.utf8_mode and "PYTHONUTF8" not in env
    name = env.get("LC_ALL") or (not coerced and env.get("LC_CTYPE")) or env.get("LANG") or "C"
    return "utf8" in name.lower().replace("-", "")
