"""Watches a growing log or a pipe, and hands over each report once it is whole."""

import os
import select
import stat
import time

from ...model import limits
from ...model.errors import ProfileError
from ...model.profile import Run
from .. import unreadable
from ..cleaning import cleaned
from ..detection import detect, is_archive
from ..registry import printed_formats
from ..streams.packing import packing_of, wide_encoding
from ..streams.stream import CHUNK, Stream
from ..text.containers import is_json_log, is_notebook, messages
from ..text.decode import decode
from ..text.scan import Found, Scanner
from .inputs import STDIN

_READ_AT_ONCE = 4 * limits.MIB
# Enough to hold a header whose first row has not come yet.
_KEPT_LINES = 400
# Up to this many lines are scanned again whenever one is added.
_FEW_LINES = 2000
_REST_PER_SCAN = 10  # times as long as the scan took
_FINGERPRINT = 256
_TELLING_BYTES = 4096


def _unfollowable(head: bytes) -> str | None:
    """What an input is, if its start shows that no printed report will ever be appended to it."""
    if packing := packing_of(head):
        return f"{packing.name} data"
    if is_archive(head):
        return "an archive"
    if is_notebook(head):
        return "a notebook"
    if format := detect(Stream(iter([head]))):
        return f"a {format.name} file"
    return "binary data" if head.strip(b"\0") and unreadable.is_binary(head) and not wide_encoding(head) else None


class Follower:
    """Reads on from where it stopped, and holds only the last lines: a report costs the same in any log."""

    def __init__(self, path: str, input_format: str | None = None, stdin: int = 0) -> None:
        self._path = path
        self._formats = printed_formats(input_format)
        if not self._formats:
            raise ProfileError(f"--follow reads printed reports, and {input_format} is not one")
        if os.path.isdir(path):
            raise ProfileError(f"{path}: --follow needs a log or a pipe, not a folder")
        try:
            self._descriptor = stdin if path == STDIN else os.open(path, os.O_RDONLY)
        except OSError as error:
            raise ProfileError(f"{path}: {(error.strerror or '').lower()}") from None
        self._is_file = stat.S_ISREG(os.fstat(self._descriptor).st_mode)
        self.ended = False  # only a pipe ends
        self.is_behind = False  # whether more is waiting to be read
        self._restart()
        if self._is_file:
            self._look_at(os.pread(self._descriptor, CHUNK, 0))

    def _look_at(self, head: bytes) -> None:
        if kind := _unfollowable(head):
            name = "standard input" if self._path == STDIN else self._path
            raise ProfileError(
                f"{name}: --follow needs a log of printed reports, and this is {kind}; open it without --follow"
            )
        self._in_records = is_json_log(head)

    def _restart(self) -> None:
        self._lines: list[str] = []
        self._first_line = 1
        self._head = self._partial = b""
        self._in_records = False
        self._last_read = b""
        self._handed: set[tuple[int, str, int]] = set()
        self._scanned = 0  # how many of the lines
        self._rest_until = 0.0

    def poll(self) -> list[Run]:
        """The reports that have become whole since the last call. It does not wait."""
        runs: list[Run] = []
        if self._is_file and self._was_truncated():
            runs += self._finish()
            os.lseek(self._descriptor, 0, os.SEEK_SET)
        data = self._read()
        was_behind, self.is_behind = self.is_behind, len(data) >= _READ_AT_ONCE
        if data:
            if len(self._head) < _TELLING_BYTES:
                self._head += data[:CHUNK]
                self._look_at(self._head)
            self._last_read = (self._last_read + data)[-_FINGERPRINT:]
            whole, newline, self._partial = (self._partial + data).rpartition(b"\n")
            self._partial = self._partial[-limits.LINE_BYTES :]
            if newline:
                self._add_lines(whole)
        if self.ended:
            return runs + self._finish()
        if self._is_scan_due(has_caught_up=was_behind and not self.is_behind):
            runs += self._scan(is_final=False)
        if not data and self._is_file and (rotated := self._open_if_rotated()) is not None:
            runs += self._finish()
            os.close(self._descriptor)
            self._descriptor, self.is_behind = rotated, True
        return runs

    def _is_scan_due(self, has_caught_up: bool) -> bool:
        """An unfinished report is scanned from its start, so a long one waits to double, or for a rest."""
        if len(self._lines) == self._scanned:
            return False
        is_cheap = self._scanned <= max(_FEW_LINES, len(self._lines) // 2)
        return is_cheap or has_caught_up or time.monotonic() >= self._rest_until

    def _add_lines(self, data: bytes) -> None:
        text = decode(data)
        self._lines += (messages(text) if self._in_records else text).split("\n")

    def _read(self) -> bytes:
        data = b""
        while not self.ended and len(data) < _READ_AT_ONCE and select.select([self._descriptor], [], [], 0)[0]:
            chunk = os.read(self._descriptor, _READ_AT_ONCE)
            if not chunk:
                self.ended = not self._is_file
                break
            data += chunk
        return data

    def _was_truncated(self) -> bool:
        """The size alone misses a file that was emptied and has already grown back."""
        position = os.lseek(self._descriptor, 0, os.SEEK_CUR)
        return os.pread(self._descriptor, len(self._last_read), position - len(self._last_read)) != self._last_read

    def _open_if_rotated(self) -> int | None:
        try:
            if self._path != STDIN and not os.path.samestat(os.stat(self._path), os.fstat(self._descriptor)):
                return os.open(self._path, os.O_RDONLY)
        except OSError:  # The new file is not there yet.
            pass
        return None

    def _finish(self) -> list[Run]:
        self._add_lines(self._partial)
        runs = self._scan(is_final=True)
        self._restart()
        return runs

    def _scan(self, is_final: bool) -> list[Run]:
        started, text = time.monotonic(), "\n".join(self._lines) + "\n"
        reports: list[Found] = []
        try:
            reports += Scanner(iter([text]), self._formats, self._first_line).reports()
        except ProfileError:  # Past a limit; what follows may still be readable.
            self._first_line, self._lines = self._first_line + len(self._lines), []
        runs, on_line = [], 0
        keep_from = self._first_line + len(self._lines) - _KEPT_LINES
        for found, previous in zip(reports, [None, *reports], strict=False):
            on_line = on_line + 1 if previous and previous.first_line == found.first_line else 0
            key = found.first_line, found.profile.format, on_line
            # A table that a rotation cut in two would pass for a run that did less.
            is_usable = found.is_whole or (is_final and (self.ended or not found.profile.warnings))
            if is_usable and key not in self._handed:
                self._handed.add(key)
                runs.append(Run(cleaned(found.profile), "stdin" if self._path == STDIN else self._path))
        # Never cut inside a report: its remaining rows would be found again as a new one.
        for found in reversed(reports):
            if not found.is_whole or found.last_line >= keep_from:
                keep_from = min(keep_from, found.first_line)
        if keep_from > self._first_line:
            del self._lines[: keep_from - self._first_line]
            self._first_line = keep_from
            self._handed = {key for key in self._handed if key[0] >= keep_from}
        self._scanned, now = len(self._lines), time.monotonic()
        self._rest_until = now + _REST_PER_SCAN * (now - started)
        return runs
