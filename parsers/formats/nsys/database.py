"""Reads columns of an SQLite file that anyone may have made. Nothing that the file defines is run."""

import os
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ....model import cancelling, limits
from ....model.arrays import Ints
from ....model.errors import ProfileError
from ...streams.stream import Stream

Rows = dict[str, Ints]  # columns of equal length
EXPORT_AGAIN = "export it again with `nsys export -t sqlite FILE.nsys-rep`"
_HEADER = 100
_BATCH = 1 << 16
_FUNCTIONS = ("group_concat", "ifnull", "count")
_INSTRUCTIONS_A_CHECK = 100_000
_LONGEST_DEFAULT = 30  # A column's default takes no room in the rows that have it.


def damaged(cause: object) -> ProfileError:
    return ProfileError(f"the database is damaged ({cause}); {EXPORT_AGAIN}")


def connect(path: str) -> sqlite3.Connection:
    """As immutable, so that SQLite takes no lock and writes no journal."""
    return sqlite3.connect(f"{Path(path).absolute().as_uri()}?mode=ro&immutable=1", uri=True)


def connect_to_copy(stream: Stream) -> sqlite3.Connection:
    """SQLite needs a file. This one loses its name while it holds only the header, so it cannot stay behind."""
    size = _stated_size(stream.head)
    if not size:
        raise damaged("its header gives no size")
    limits.check(size, limits.UNPACKED_BYTES, "unpacked bytes")
    with ExitStack() as on_failure:
        descriptor, path = tempfile.mkstemp(prefix="profwalk-")
        with open(descriptor, "wb") as file:
            try:
                file.write(stream.head[:_HEADER])
                file.truncate(size)  # An immutable file is measured as it is opened.
                connection = on_failure.enter_context(closing(connect(path)))
            finally:
                os.unlink(path)
            file.seek(0)
            file.writelines(stream)
        on_failure.pop_all()
    return connection


def _stated_size(head: bytes) -> int:
    """0 where the header's number of pages is out of date."""
    page, pages = int.from_bytes(head[16:18], "big"), int.from_bytes(head[28:32], "big")
    return (1 << 16 if page == 1 else page) * pages if head[24:28] == head[92:96] else 0


def check_size(head: bytes, size: int) -> None:
    """SQLite would only call a cut file malformed."""
    if size < (stated := _stated_size(head)):
        raise ProfileError(
            f"the database is cut off: it has {size:,} of its {stated:,} bytes; copy it again, or {EXPORT_AGAIN}"
        )


def taken(rows: Rows, chosen: Any) -> Rows:
    return {name: column[chosen] for name, column in rows.items()}


class Database:
    """Only stored columns of ordinary tables can be read: no view, virtual table or computed column."""

    def __init__(self, connection: sqlite3.Connection, size: int) -> None:
        self._connection, self._size = connection, size
        self._instructions = self._rows = 0
        connection.text_factory = bytes
        connection.set_progress_handler(self._is_overworked, _INSTRUCTIONS_A_CHECK)
        connection.execute("PRAGMA trusted_schema = OFF")
        connection.execute("PRAGMA cell_size_check = ON")
        listed = "SELECT name FROM sqlite_master WHERE type = 'table' AND sql LIKE 'CREATE TABLE%' LIMIT ?"
        tables = [text_of(name) for (name,) in connection.execute(listed, [limits.TABLES + 1])]
        limits.check(len(tables), limits.TABLES, "tables")
        self.tables = {table: self._stored_columns(table) for table in tables if table.isidentifier()}
        connection.set_authorizer(self._authorize)

    def _stored_columns(self, table: str) -> set[str]:
        described = self._connection.execute(f'PRAGMA table_info("{table}")')
        return {text_of(name) for _, name, _, _, default, _ in described if len(default or b"") < _LONGEST_DEFAULT}

    def _authorize(self, action: int, table: str | None, name: str | None, *_: object) -> int:
        if action == sqlite3.SQLITE_READ:
            allowed = table in self.tables and (name in ("", "ROWID") or name in self.tables[table])
        else:
            allowed = action == sqlite3.SQLITE_SELECT or (action == sqlite3.SQLITE_FUNCTION and name in _FUNCTIONS)
        return sqlite3.SQLITE_OK if allowed else sqlite3.SQLITE_DENY

    def _is_overworked(self) -> bool:
        """Pages that point to each other can make a small table endless."""
        self._instructions += _INSTRUCTIONS_A_CHECK
        free, bytes_each = limits.SQL_INSTRUCTIONS
        return self._instructions > free + self._size / bytes_each

    def has(self, table: str, *columns: str) -> bool:
        return table in self.tables and self.tables[table].issuperset(columns)

    def optional(self, table: str, *columns: str) -> str:
        """The first of these columns that this version has, or else NULL."""
        return next((column for column in columns if self.has(table, column)), "NULL")

    def rows(self, table: str, columns: str, where: str = "1") -> Iterator[tuple[Any, ...]]:
        """In the order of `numbers`. Text comes as bytes. A table that is absent has no rows."""
        if table in self.tables:
            cursor = self._connection.execute(f"SELECT {columns} FROM {table} NOT INDEXED WHERE {where}")
            while batch := cursor.fetchmany(_BATCH // 16):
                self._count(len(batch))
                yield from batch

    def numbers(self, table: str, where: str = "1", **columns: str) -> Rows:
        """Whole numbers, with -1 for NULL. A batch comes as one text a column, in half the time that rows take."""
        size, filled = self._length(table), 0
        rows: Rows = {name: np.empty(size, np.int64) for name in columns}
        lists = ", ".join(f"group_concat(ifnull({column}, -1))" for column in columns.values())
        query = f"SELECT count(*), {lists} FROM {table} NOT INDEXED WHERE _rowid_ BETWEEN ? AND ? AND ({where})"
        for bounds in self._batches(table):
            count, *texts = self._connection.execute(query, bounds).fetchone()
            if filled + count > size:
                raise damaged(f"the rows of {table} are out of order")
            for name, text in zip(columns, texts if count else (), strict=False):
                rows[name][filled : filled + count] = _whole_numbers(text, count, table)
            filled += count
            cancelling.check()
        return taken(rows, slice(filled))

    def _length(self, table: str) -> int:
        if table not in self.tables:
            return 0
        # `count(*)` is a single instruction, which nothing would stop.
        (count,) = self._connection.execute(f"SELECT count(_rowid_) FROM {table} NOT INDEXED").fetchone()
        self._count(count)
        return int(count)

    def _batches(self, table: str) -> Iterator[tuple[int, int]]:
        low, last = -(1 << 63), (1 << 63) - 1
        following = f"SELECT _rowid_ FROM {table} NOT INDEXED WHERE _rowid_ >= ? LIMIT 1 OFFSET {_BATCH}"
        while table in self.tables:
            found = self._connection.execute(following, [low]).fetchone()
            if found and not (isinstance(found[0], int) and found[0] > low):
                raise damaged(f"the rows of {table} are out of order")
            yield low, found[0] - 1 if found else last
            if not found:
                return
            low = found[0]

    def _count(self, rows: int) -> None:
        cancelling.check()
        self._rows += rows
        limits.check(self._rows, limits.EVENTS, "rows")
        limits.check_density(self._rows, self._size, limits.SQL_ROWS, "rows")

    @cached_property
    def _strings(self) -> dict[int, object]:
        return dict(self.rows("StringIds", "id, value"))

    def string(self, number: int) -> str:
        """Ask only for what an event names: the table also holds the recorder's environment."""
        return text_of(self._strings.get(number)) or "[unnamed]"


def _whole_numbers(text: bytes, count: int, table: str) -> Ints:
    if text.count(b",") == count - 1 and not text.translate(None, b"0123456789,-"):
        with suppress(ValueError):
            if len(values := np.fromstring(text, np.int64, sep=",")) == count:
                return values
    raise damaged(f"{table} has a value that is no whole number")


def text_of(value: object) -> str:
    if isinstance(value, bytes):
        limits.check(len(value), limits.NAME_BYTES, "bytes in one name")
        return value.decode(errors="replace")
    return "" if value is None else str(value)
