"""The cycles of a directed graph."""

import numpy as np

from ....model.arrays import Ints


def cycles(count: int, callers: Ints, callees: Ints) -> Ints:
    """A number for each function, shared by those that can reach each other (Kosaraju's algorithm)."""
    forward: list[list[int]] = [[] for _ in range(count)]
    backward: list[list[int]] = [[] for _ in range(count)]
    for caller, callee in zip(callers.tolist(), callees.tolist(), strict=True):
        forward[caller].append(callee)
        backward[callee].append(caller)
    seen, finished = [False] * count, []
    path = [(-1, iter(range(count)))]
    while path:
        for callee in path[-1][1]:
            if not seen[callee]:
                seen[callee] = True
                path.append((callee, iter(forward[callee])))
                break
        else:
            finished.append(path.pop()[0])
    cycle = [-1] * count
    for first in reversed(finished[:-1]):
        waiting = [first]
        while waiting:
            if cycle[function := waiting.pop()] < 0:
                cycle[function] = first
                waiting += backward[function]
    return np.array(cycle, np.int64)
