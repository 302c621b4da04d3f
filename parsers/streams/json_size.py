"""Refuses JSON that would decode to far more memory than a profile of its size does."""

import numpy as np

from ...model import limits


class JsonSize:
    """Takes a document's bytes in pieces. Marks inside strings count too, which the limits leave room for."""

    def __init__(self) -> None:
        self._bytes = self._containers = self._values = self._strings = 0

    def add(self, data: bytes) -> None:
        codes = np.frombuffer(data, np.uint8)  # numpy counts a common byte ten times faster than `bytes` does.
        is_comma = codes == ord(",")
        self._bytes += len(data)
        self._containers += int(np.count_nonzero(codes == ord("{")) + np.count_nonzero(codes == ord("[")))
        self._values += int(np.count_nonzero(is_comma))
        self._strings += int(np.count_nonzero(is_comma[1:] & (codes[:-1] == ord('"'))))
        limits.check_density(self._containers, self._bytes, limits.JSON_CONTAINERS, "JSON objects and arrays")
        limits.check_density(self._strings, self._bytes, limits.JSON_STRINGS, "JSON strings")
        limits.check_density(self._values, self._bytes, limits.JSON_VALUES, "JSON values")
