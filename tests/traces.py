"""Traces made event by event."""

from profwalk.parsers.loading import read_input
from support import event, trace


def with_events(events, **fields):
    (profile,) = read_input(trace(events, **fields).encode(), keep_events=True)
    return profile


def calls(start, *tree, cat="python_function", tid=1):
    """Lay `(name, own time, callee...)` out from `start`, one after another. Returns the events and their end."""
    events = []
    for name, own, *callees in tree:
        inner, end = calls(start + own, *callees, cat=cat, tid=tid)
        kind = "cpu_op" if name.startswith("aten::") else "user_annotation" if name.startswith("Prof") else cat
        events += [event(name, start, end - start, kind, tid=tid), *inner]
        start = end
    return events, start
