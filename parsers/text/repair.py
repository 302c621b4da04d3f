"""Undoes what terminals, browsers and editors do to text. Line numbers do not change.

Where a repair needs a line break it writes `BREAK`, at which the scanner splits the line.
"""

import html
import re

from .decode import decode, undo_mojibake

BREAK = "\v"
# Logs also keep escapes in printable spellings.
_ESCAPES = [
    ("\x1b", re.compile(r"\x1b(?:\[[0-?]{0,40}[ -/]?[@-~]|\][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\)|[()][A-Z0-9])")),
    *(
        (spelling, re.compile(re.escape(spelling) + r"[0-9;]{0,40}[mK]"))
        for spelling in ("^[[", "␛[", "\ufffd[", "#033[", "\\x1b[", "\\033[", "\\u001b[")
    ),
]
# A tree's shape is in its guides, which no library restores: they are not language.
_GUIDES = ("├─", "└─", "│")
_GUIDE_SPELLINGS = [
    *([guide.encode().decode(page) for guide in _GUIDES] for page in ("cp437", "cp850", "cp866", "cp1251")),
    *([guide.encode("cp437").decode(page) for guide in _GUIDES] for page in ("cp1252", "cp1251")),
    [decode(guide.encode("cp437")) for guide in _GUIDES],
]
_PROGRESS_BAR = re.compile(r"%\|[^|\n\r]{0,400}\| ?[\d.]{1,15}\w?/[\d.]{1,15}\w? \[[^\]\n\r]{0,300}\]")
# Looking for each by itself is ten times faster than a pattern for all.
_ODD_CHARACTERS = {
    **dict.fromkeys(["\\xa0", *"\xa0\u202f\u205f\u3000", *map(chr, range(0x2000, 0x200B))], " "),
    **dict.fromkeys([*"\ufeff\u2060\xad", *map(chr, range(0x200B, 0x2010))], ""),
}
_IS_HTML = re.compile(r"<(?:br ?/?>|/(?:pre|code|span|div|p|td|tr|font|body)>|pre[ >])", re.IGNORECASE)
_ATTRIBUTES = r"(?: [\w-]{1,40}=[^<>]{0,1000}| ?/)?>"
_BLOCK_TAG = re.compile(
    rf"</?(?:br|p|div|pre|tr|li|ul|ol|table|thead|tbody|h[1-6]|html|head|body|blockquote){_ATTRIBUTES}", re.I
)
_CELL_TAG = re.compile(rf"\s{{0,40}}</?t[dh]{_ATTRIBUTES}", re.I)
_INLINE_TAG = re.compile(rf"</?(?:code|span|font|tt|samp|strong|em|[abiu]){_ATTRIBUTES}", re.I)
_ENTITY = re.compile(r"&(?:[a-zA-Z]{2,8}|#\d{1,7}|#[xX][0-9a-fA-F]{1,6});")
_MARKDOWN_ESCAPE = re.compile(r"\\([_*<>\[\]#`])")


def repair(text: str) -> str:
    if "\r" in text:
        text = text.replace("\r\n", "\n") if "\n" in text else text.replace("\r", "\n")
    if "<" in text and _IS_HTML.search(text):
        text = _INLINE_TAG.sub("", _BLOCK_TAG.sub(BREAK, _CELL_TAG.sub(" | ", text)))
    for _ in range(2):  # Pages often escape text that was already escaped.
        if "&" in text:
            text = _without_mojibake(text)  # That may have come after the escaping, or before.
            text = _ENTITY.sub(lambda entity: html.unescape(entity[0]).replace("\n", BREAK), text)
    if not text.isascii() or "\\" in text:
        text = _without_mojibake(text)
        for odd, plain in _ODD_CHARACTERS.items():
            text = text.replace(odd, plain)
    for start, escape in _ESCAPES:
        if start[0] in text:
            text = escape.sub("", text)
    if "|" in text:
        text = _PROGRESS_BAR.sub("%\r", text)
    for control in "\b\0":
        if control in text:
            text = text.replace(control, "\r" if control == "\b" else "")
    return BREAK.join(part.expandtabs(8) for part in text.split(BREAK)) if "\t" in text else text


def _without_mojibake(text: str) -> str:
    if text.isascii() and "\\x" not in text:
        return text
    for spellings in _GUIDE_SPELLINGS:
        if any(f"{branch} " in text for branch in spellings[:2]):
            for spelling, guide in zip(spellings, _GUIDES, strict=True):
                text = text.replace(f"{spelling} ", f"{guide} ")
    return undo_mojibake(text)


def markdown_cells(line: str) -> str:
    """A row of a Markdown table as plain cells."""
    cells = (cell.strip() for cell in line.replace("\\|", "\0").split("|"))
    bare = (cell[2:-2] if cell.startswith("**") and cell.endswith("**") else cell.strip("`") for cell in cells)
    return _MARKDOWN_ESCAPE.sub(r"\1", "  ".join(bare)).replace("\0", "|")
