"""Writes a large pprof file, as a busy Go service gives: deep stacks, inlined calls and two sample types."""

import random

LOCATIONS, FUNCTIONS, STACKS, DEEPEST = 50_000, 10_000, 300_000, 60
_FIRST_STRINGS = ["", "samples", "count", "cpu", "nanoseconds", "main.go"]
_PERIOD = 10**7
_SAMPLE_TYPE, _SAMPLE, _LOCATION, _FUNCTION, _STRING = 1, 2, 4, 5, 6


def _varint(number):
    more, last = divmod(number, 128)
    return bytes([last | 128]) + _varint(more) if more else bytes([last])


def _field(tag, value):
    if isinstance(value, int):
        return _varint(tag << 3) + _varint(value)
    return _varint(tag << 3 | 2) + _varint(len(value)) + value


def _message(*fields):
    """From pairs of a tag and a value."""
    return b"".join(_field(*field) for field in fields)


def _stacks(rng):
    """Packed location ids, leaf first. Each stack adds a few calls to an earlier one."""
    stacks = [(_varint(1), 1)]
    while len(stacks) < STACKS:
        (callers, depth), added = rng.choice(stacks), rng.randint(1, 4)
        if depth < DEEPEST:
            callees = b"".join(_varint(rng.randint(1, LOCATIONS)) for _ in range(added))
            stacks.append((callees + callers, depth + added))
    return [packed for packed, _ in stacks]


def write_pprof(file, size):
    rng = random.Random(0)
    for kind in (1, 3):
        file.write(_field(_SAMPLE_TYPE, _message((1, kind), (2, kind + 1))))
    stacks, values = _stacks(rng), [_field(2, _varint(n) + _varint(n * _PERIOD)) for n in range(1, 10)]
    while file.tell() < size:
        file.write(_field(_SAMPLE, _field(1, rng.choice(stacks)) + rng.choice(values)))
    for location in range(1, LOCATIONS + 1):
        calls = 1 if location % 5 else 2
        lines = [(4, _message((1, rng.randint(1, FUNCTIONS)), (2, rng.randint(1, 500)))) for _ in range(calls)]
        file.write(_field(_LOCATION, _message((1, location), *lines)))
    source = _FIRST_STRINGS.index("main.go")
    for function in range(1, FUNCTIONS + 1):
        file.write(_field(_FUNCTION, _message((1, function), (2, source + function), (4, source))))
    for text in (*_FIRST_STRINGS, *(f"service.handle{number}" for number in range(FUNCTIONS))):
        file.write(_field(_STRING, text.encode()))
