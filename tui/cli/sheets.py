"""Prints a table as aligned text, CSV or Markdown. Whatever a name holds, it stays text."""

import csv
import io
import math
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ...analysis.export import number
from ...analysis.views.columns import Column
from ...model.text import printable
from ..text.lines import text_width


class Texts(NamedTuple):
    """A column of text, in the order of the printed rows."""

    label: str
    cells: Sequence[str]
    is_code: bool = False


class Sheet(NamedTuple):
    """A table to print."""

    numbers: Sequence[Column]
    rows: Sequence[int]  # into the columns of numbers
    texts: Sequence[Texts]
    notes: Sequence[str] = ()  # lines above the table, left out of CSV


def as_text(sheet: Sheet) -> Iterator[str]:
    yield from map(printable, sheet.notes)
    if not sheet.rows:
        return
    numbers = [[printable(c.label), *map(c.text, sheet.rows)] for c in sheet.numbers]
    numbers = [column for column in numbers if any(column[1:])]
    columns = []
    for column in numbers:
        width = max(map(len, column))
        columns.append([cell.rjust(width) for cell in column])
    for texts in sheet.texts:
        column = [texts.label, *map(printable, texts.cells)]
        # Padding every name to the longest would push the locations off the screen.
        width = 0 if texts.is_code else max(map(text_width, column))
        if any(texts.cells):
            columns.append([cell + " " * (width - text_width(cell)) for cell in column])
    for row in zip(*columns, strict=True):
        yield "  ".join(row).rstrip()


def as_csv(sheet: Sheet) -> Iterator[str]:
    def guarded(text: str) -> str:
        text = printable(text)
        return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text

    def line(cells: Sequence[object]) -> str:
        buffer = io.StringIO()
        csv.writer(buffer, lineterminator="").writerow(cells)
        return buffer.getvalue()

    yield line([guarded(label) for label in (*(t.label for t in sheet.texts), *(c.key for c in sheet.numbers))])
    for position, row in enumerate(sheet.rows):
        values = (column.values.item(row) for column in sheet.numbers)
        amounts = [number(value) if math.isfinite(value) else "" for value in values]
        yield line([*(guarded(texts.cells[position]) for texts in sheet.texts), *amounts])


def _prose(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|~&$@])", r"\\\1", printable(text))


def _code(text: str) -> str:
    text = printable(text).replace("\\|", "\\ |").replace("|", "\\|")
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    gap = " " if "`" in text else ""
    return f"{fence}{gap}{text}{gap}{fence}" if text.strip() else ""


def as_markdown(sheet: Sheet) -> Iterator[str]:
    for note in sheet.notes:
        yield from (_prose(note), "")
    texts = [column for column in sheet.texts if any(column.cells)] or sheet.texts[:1]
    yield (
        "| "
        + " | ".join(_prose(label) for label in (*(t.label for t in texts), *(c.label for c in sheet.numbers)))
        + " |"
    )
    yield "|" + "---|" * len(texts) + "---:|" * len(sheet.numbers)
    for position, row in enumerate(sheet.rows):
        words = [(_code if column.is_code else _prose)(column.cells[position]) for column in texts]
        yield "| " + " | ".join([*words, *(column.text(row) for column in sheet.numbers)]) + " |"


WRITERS = {"text": as_text, "csv": as_csv, "markdown": as_markdown}
