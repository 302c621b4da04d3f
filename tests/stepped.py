"""A trace with steps of chosen lengths."""

from support import trace
from traces import calls


def stepped_trace(*milliseconds, work=10):
    """Each step works, and spends the rest of its time in `save`."""
    steps = []
    for number, length in enumerate(milliseconds, 1):
        rest = [("save", (length - work) * 1000)] if length > work else []
        steps.append((f"ProfilerStep#{number}", 0, ("work", work * 1000), *rest))
    return trace(calls(0, *steps)[0])
