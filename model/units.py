"""Units as the formats spell them."""

import numpy as np

from .arrays import Floats, Ints

# Lower case, and singular. The Greek mu and the micro sign are both in use.
_SPELLINGS = {
    "seconds": {
        "ns nsec nanosecond": 1e-9,
        "us μs µs usec microsecond": 1e-6,
        "ms msec millisecond": 1e-3,
        "s sec second": 1.0,
        "min minute": 60.0,
        "hr hour": 3600.0,
    },
    "bytes": {
        "b byte": 1.0,
        "kb kib kbyte kilobyte": 1024.0,
        "mb mib mbyte megabyte": 1024.0**2,
        "gb gib gbyte gigabyte": 1024.0**3,
        "tb tib tbyte terabyte": 1024.0**4,
        "pb pib pbyte petabyte": 1024.0**5,
    },
}
_UNITS = {
    spelling: (base, scale)
    for base, scales in _SPELLINGS.items()
    for spellings, scale in scales.items()
    for spelling in spellings.split()
}


def base_unit(spelling: str) -> tuple[str, float]:
    """`seconds` or `bytes`, and how many make one of this unit. Any other unit stays as it is."""
    word = spelling.strip().lower()
    return _UNITS.get(word) or _UNITS.get(word.removesuffix("s"), (spelling, 1.0))


def nanoseconds(seconds: Floats) -> Ints:
    """Whole nanoseconds. Absurd times are clipped, so that their differences do not overflow."""
    return np.rint(np.clip(np.nan_to_num(seconds) * 1e9, -(2.0**61), 2.0**61)).astype(np.int64)
