"""What the cache holds of one input file."""

import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from ...model.cancelling import CancelledError
from .folder import RUNS, CacheFolder
from .stamps import PACKAGE, Stamp, code_version, code_version_at_start


@contextmanager
def _doing_without() -> Iterator[None]:
    """A damaged entry can raise nearly anything, and the file itself still has the answer."""
    try:
        yield
    except CancelledError:
        raise
    except Exception:
        pass


def storable_classes(*more: type) -> dict[str, type]:
    from ...model.events import Events
    from ...model.memory import MemoryHistory
    from ...model.profile import Profile
    from ...model.thread_samples import ThreadSamples
    from .records import record_table

    return record_table(Profile, Events, MemoryHistory, ThreadSamples, *more)


class CachedFile(NamedTuple):
    """An entry for each part, RUNS or SUMMARY. `classes` are those that a part holds beside the model's."""

    folder: CacheFolder
    path: str  # the real one
    options: tuple[object, ...]  # with which it is read
    stamp: Stamp

    def _name(self, part: str) -> str:
        """A newer entry for the same file takes the older one's place. Two files with one name only miss."""
        text = ascii((self.path, self.options, PACKAGE)).encode()
        return f"{zlib.crc32(text):08x}{zlib.crc32(text[::-1]):08x}{part}"

    def _key(self, part: str) -> bytes:
        if (version := code_version_at_start()) is None:
            raise ValueError("the code has changed")
        return json.dumps([self.path, part, self.options, self.stamp, version]).encode() + b"\n"

    def has(self, part: str) -> bool:
        """It may still turn out to be damaged."""
        with _doing_without(), self.folder.reading(self._name(part)) as file:
            return file.read(len(key := self._key(part))) == key
        return False

    def load(self, part: str, *classes: type) -> Any:
        """None if it is not there whole."""
        with _doing_without(), self.folder.reading(self._name(part)) as file:
            from .entries import read_entry

            if file.read(len(key := self._key(part))) == key:
                value = read_entry(file, key, storable_classes(*classes))
                for used in {part, RUNS}:
                    self.folder.note_use(self._name(used))
                return value
        return None

    def can_store(self) -> bool:
        with _doing_without():
            self.folder.prepare()
            return code_version() is not None
        return False

    def store(self, part: str, value: object, *classes: type) -> None:
        with _doing_without():
            from .entries import EncodedEntry

            entry = EncodedEntry(self._key(part), value, storable_classes(*classes))
            if self.can_store():
                with self.folder.writing(self._name(part), entry.size) as file:
                    entry.write(file)
