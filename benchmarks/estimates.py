"""How near the stacks estimated from cProfile's edges come to the true ones.

Each workload runs once, under a tracer that times every true stack. The edges that cProfile would have written
are added up from those stacks, and the estimate is made from the edges alone. The columns:

- stacks: the share of all time that is on its true stack, with repeats of a function left out of both.
- totals: the error of a function's total, as a share of the run, among the functions that have 1% of it or more.
- drop: for each of those, the self time that `--drop` takes from the wrong functions, as a share of the run.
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
from importlib.util import find_spec
from itertools import pairwise
from statistics import mean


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


def training():
    """Imports, builds and warms up, then returns what is traced."""
    import torch
    from torch import nn

    class Block(nn.Module):
        def __init__(self):
            super().__init__()
            self.norm, self.attention = nn.LayerNorm(64), nn.MultiheadAttention(64, 4, batch_first=True)
            self.mlp = nn.Sequential(nn.Linear(64, 256), nn.GELU(), nn.Linear(256, 64))

        def forward(self, x):
            x = self.norm(x)
            return x + self.mlp(x + self.attention(x, x, x)[0])

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.blocks, self.head = nn.ModuleList(Block() for _ in range(4)), nn.Linear(64, 10)

        def forward(self, x):
            for block in self.blocks:
                x = block(x)
            return self.head(x.mean(1))

    torch.set_num_threads(1)
    net, criterion = Net(), nn.CrossEntropyLoss()
    optimizer = torch.optim.Adam(net.parameters())
    data = torch.utils.data.TensorDataset(torch.randn(320, 32, 64), torch.randint(10, (320,)))

    def train():
        for x, y in torch.utils.data.DataLoader(data, 16):
            optimizer.zero_grad()
            criterion(net(x), y).backward()
            optimizer.step()

    def evaluate():
        with torch.no_grad():
            for x, _ in torch.utils.data.DataLoader(data, 16):
                net(x)

    train()
    return lambda: (train(), evaluate())


WORKLOADS = {each.__name__: each for each in (parsing, text, importing, tables)}
if find_spec("torch"):
    WORKLOADS["training"] = training


def true_stacks(workload):
    """Self time and calls by stack. Time in the tracer itself is left out."""
    nodes, path, since = {}, [[(), 0.0, 0]], [0.0]
    script = compile("workload()", "script.py", "exec")

    def trace(frame, event, called):
        path[-1][1] += time.thread_time() - since[0]
        if event in ("call", "c_call"):
            code = frame.f_code
            key = (
                (code.co_filename, code.co_firstlineno, code.co_name)
                if event == "call"
                else ("~", 0, f"<{called.__qualname__}>")
            )
            slot = id(path[-1]), key
            path.append(nodes.get(slot) or nodes.setdefault(slot, [(*path[-1][0], key), 0.0, 0]))
            path[-1][2] += 1
        elif len(path) > 1:
            path.pop()
        since[0] = time.thread_time()

    sys.setprofile(trace)
    exec(
        script, {"workload": workload}
    )  # As cProfile does, which makes `exec` both the root and a link in imports.
    sys.setprofile(None)
    return list(nodes.values())


def as_dump(stacks):
    """As cProfile counts: a function's total, and an edge's, once for each stack."""
    functions, edges = defaultdict(lambda: [0, 0, 0.0, 0.0]), defaultdict(lambda: [0, 0, 0.0, 0.0])
    for stack, own, calls in stacks:
        for table, keys in ((functions, stack), (edges, list(pairwise(stack)))):
            for key in set(keys):
                table[key][3] += own
            if keys:
                table[keys[-1]][0] += 0 if keys[-1] in keys[:-1] else calls
                table[keys[-1]][1] += calls
                table[keys[-1]][2] += own
    callers = defaultdict(dict)
    for (caller, callee), (primitive, calls, own, total) in edges.items():
        callers[callee][caller] = (calls, primitive, own, total)
    return marshal.dumps({key: (*numbers, callers[key]) for key, numbers in functions.items()})


def summaries(stacks):
    """Self time by stack without repeats, and for each function, self time below it by function."""
    paths, below = Counter(), defaultdict(Counter)
    for stack, own in stacks:
        paths[distinct := tuple(dict.fromkeys(stack))] += own
        for function in distinct:
            below[function][stack[-1]] += own
    return paths, below


def measure(name, stacks):
    from profwalk.analysis.trees.estimated.tree import estimated_tree
    from profwalk.parsers import load
    from profwalk.parsers.formats.pstats.dump import function_frame

    (profile,) = load(as_dump(stacks))
    started = time.process_time()
    tree = estimated_tree(profile)
    seconds = time.process_time() - started
    row = {frame: number for number, frame in enumerate(tree.frames)}
    row_of = {key: row[function_frame(*key)] for key in {stack[-1] for stack, _, _ in stacks}}
    true_paths, true = summaries(([row_of[key] for key in stack], own) for stack, own, _ in stacks)
    paths, got = summaries((tree.frame[tree.path(n)].tolist(), own) for n, own in enumerate(tree.values["self"]))
    whole = true_paths.total()
    dear = [function for function in true if true[function].total() >= 0.01 * whole]
    totals = [abs(got[f].total() - true[f].total()) / whole for f in dear]
    drops = [max((got[f] - true[f]).total(), (true[f] - got[f]).total()) / whole for f in dear]
    errors = " | ".join(f"{mean(each):.1%} | {max(each):.1%}" for each in (totals, drops))
    print(f"| {name} | {len(row):,} | {(true_paths & paths).total() / whole:.0%} | {errors} | {seconds:.2f} s |")


if __name__ == "__main__":
    if sys.argv[1:]:
        workload = WORKLOADS[sys.argv[1]]
        measure(sys.argv[1], true_stacks(training() if workload is training else workload))
    else:
        print("| workload | functions | stacks | totals, mean | worst | drop, mean | worst | time |")
        print("|---" * 8 + "|", flush=True)
        for name in WORKLOADS:  # Each in a new process, so that imports are real.
            subprocess.run([sys.executable, __file__, name], check=True)
