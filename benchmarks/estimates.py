"""How near the stacks estimated from cProfile's edges come to the true ones.

Each workload runs once, under a tracer that times every true stack. The edges that cProfile would have written
are added up from those stacks, and the estimate is made from the edges alone.
"""

import argparse
import ast
import difflib
import io
import json
import marshal
import re
import subprocess
import sys
import time
from collections import Counter, defaultdict

DEPTHS = (3, 6, 10)


def parsing():
    source = open(argparse.__file__, encoding="utf-8").read()  # noqa: SIM115
    for _ in range(2):
        ast.unparse(ast.parse(source))


def text():
    lines = [f"line {n * 7919 % 1000} of {n % 13}" for n in range(400)]
    list(difflib.ndiff(lines[:150], lines[40:190]))
    json.dump([{"line": line, "words": line.split()} for line in lines * 10], io.StringIO(), indent=1)
    for n in range(200):
        re.compile(rf"(a{n}|b+)*[c-x]{{2,{n + 3}}}\d")


def importing():
    for name in ("asyncio", "unittest.mock", "http.server", "numpy", "rich.console"):
        __import__(name)


def tables():
    from rich.console import Console
    from rich.table import Table

    table = Table("name", "value")
    for n in range(300):
        table.add_row(f"[bold]row {n}[/]", str(n * n))
    Console(file=io.StringIO(), width=80).print(table)


WORKLOADS = {each.__name__: each for each in (parsing, text, importing, tables)}


def true_stacks(workload):
    """Self time by stack. Time in the tracer itself is left out."""
    nodes, path, since = {}, [[(), 0.0]], [0.0]

    def trace(frame, event, called):
        path[-1][1] += time.perf_counter() - since[0]
        if event in ("call", "c_call"):
            code = frame.f_code
            key = (
                (code.co_filename, code.co_firstlineno, code.co_name)
                if event == "call"
                else ("~", 0, f"<{called.__qualname__}>")
            )
            slot = id(path[-1]), key
            path.append(nodes.get(slot) or nodes.setdefault(slot, [(*path[-1][0], key), 0.0]))
        elif len(path) > 1:
            path.pop()
        since[0] = time.perf_counter()

    sys.setprofile(trace)
    workload()
    sys.setprofile(None)
    return dict(nodes.values())


def as_dump(stacks):
    """As cProfile counts: a function's total, and an edge's, once for each stack."""
    functions, edges = defaultdict(lambda: [0.0, 0.0]), defaultdict(lambda: [0.0, 0.0])
    for stack, own in stacks.items():
        pairs = list(zip(stack, stack[1:]))  # noqa: B905, RUF007
        for table, keys in ((functions, stack), (edges, pairs)):
            for key in set(keys):
                table[key][1] += own
            if keys:
                table[keys[-1]][0] += own
    callers = defaultdict(dict)
    for (caller, callee), times in edges.items():
        callers[callee][caller] = (1, 1, *times)
    return marshal.dumps({key: (1, 1, *times, callers[key]) for key, times in functions.items()})


def agreement(true, estimated, depth):
    """The share of all time that is on the right path, going by its first `depth` distinct functions."""
    sides = Counter(), Counter()
    for side, stacks in zip(sides, (true, estimated), strict=True):
        for stack, own in stacks.items():
            side[tuple(dict.fromkeys(stack))[:depth]] += own
    return sum((sides[0] & sides[1]).values()) / sum(true.values())


def measure(name):
    stacks = true_stacks(WORKLOADS[name])
    from profwalk.analysis.estimated.tree import estimated_tree
    from profwalk.parsers import load
    from profwalk.parsers.formats.pstats.dump import function_frame

    (profile,) = load(as_dump(stacks))
    started = time.process_time()
    tree = estimated_tree(profile)
    seconds = time.process_time() - started
    true = {tuple(function_frame(*key) for key in stack): own for stack, own in stacks.items()}
    estimated = {tuple(map(tree.frame_at, tree.path(n))): own for n, own in enumerate(tree.values["self"])}
    shares = [f"{agreement(true, estimated, depth):.0%}" for depth in (*DEPTHS, None)]
    print(f"| {name} | {len(profile.rows):,} | {' | '.join(shares)} | {seconds:.2f} s |")


if __name__ == "__main__":
    if sys.argv[1:]:
        measure(sys.argv[1])
    else:
        print(f"| workload | functions | {' | '.join(f'{d} levels' for d in DEPTHS)} | whole stack | time |")
        print("|---" * (len(DEPTHS) + 4) + "|", flush=True)
        for name in WORKLOADS:  # Each in a new process, so that imports are real.
            subprocess.run([sys.executable, __file__, name], check=True)
