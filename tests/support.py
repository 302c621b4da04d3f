"""What the tests share."""

import json
import sys
from pathlib import Path

from profwalk.analysis.export import as_json
from profwalk.analysis.views.query import Query
from profwalk.analysis.views.study import Run, Study
from profwalk.parsers import load

ROOT = Path(__file__).parent.parent
FIXTURES = ROOT / "tests/fixtures"
PROFWALK = [sys.executable, "-m", "profwalk"]
PROFILES = sorted(path.name for path in FIXTURES.iterdir() if path.is_file() and path.suffix not in (".py", ".md"))


def fixture(name):
    return (FIXTURES / name).read_text("utf-8")


def read(data, **options):
    return load(data.encode() if isinstance(data, str) else data, **options)


def one(data):
    (profile,) = read(data)
    return profile


def recorded(name):
    return one(FIXTURES / name)


def rows(profile_or_table):
    """Values by name."""
    return {frame.name: values for frame, values in getattr(profile_or_table, "rows", profile_or_table)}


def paths(tree, key="total"):
    """A column by path, where a path is names joined by semicolons."""
    found = {}
    for node in range(len(tree)):
        path = ";".join(tree.frame_at(step).name for step in tree.path(node))
        found[path] = round(found.get(path, 0) + float(tree.values[key][node]), 12)
    return found


def exported(profiles):
    return json.loads("".join(as_json(profiles)))["profiles"]


def numbers(profiles):
    return [{key: profile[key] for key in ("format", "rows", "tree", "edges")} for profile in exported(profiles)]


def study_of(*inputs):
    return Study([Run(profile, f"file{n}") for n, data in enumerate(inputs) for profile in read(data)])


def view_of(*inputs, **query):
    study = study_of(*inputs)
    return study.view(Query(**{"runs": study.pool(range(len(study.runs))), "group": study.groups(0)[0], **query}))


def torch_table(operators, total=None, device_total=None):
    """A table of (name, self, total, calls), in milliseconds; with `device_total`, two device times follow."""
    total = total or sum(row[1] for row in operators)
    labels = ["Name", "Self CPU %", "Self CPU", "CPU total %", "CPU total", "CPU time avg"]
    if device_total:
        labels += ["Self CUDA", "Self CUDA %", "CUDA total", "CUDA time avg"]
    labels.append("# of Calls")
    lines = [["-" * 12] * len(labels), labels, ["-" * 12] * len(labels)]
    for name, own, whole, calls, *device in operators:
        cells = [name, f"{own / total:.2%}", f"{own:.3f}ms", f"{whole / total:.2%}", f"{whole:.3f}ms"]
        cells.append(f"{whole / calls:.3f}ms")
        if device_total:
            cells += [f"{device[0]:.3f}ms", f"{device[0] / device_total:.2%}", f"{device[1]:.3f}ms"]
            cells.append(f"{device[1] / calls:.3f}ms")
        lines.append([*cells, str(calls)])
    text = "".join(
        f"{line[0]:>40}  " + "".join(f"{c:>12}  " for c in line[1:]) + "\n" for line in [*lines, lines[0]]
    )
    footer = f"Self CUDA time total: {device_total:.3f}ms\n" if device_total else ""
    return f"{text}Self CPU time total: {total:.3f}ms\n{footer}"


CUDA_TABLE = torch_table(
    [
        ("aten::linear", 1, 10, 4, 0, 8),
        ("aten::addmm", 6, 9, 4, 8, 8),
        ("void gemm<128, 2, float>(int, float 0)", 0, 0, 4, 8, 8),
        ("cudaLaunchKernel", 3, 3, 4, 0, 0),
        ("aten::copy_", 2, 2, 1, 2, 2),
        ("Memcpy HtoD (Pageable -> Device)", 0, 0, 1, 2, 2),
    ],
    device_total=10,
)


def event(name, start, length, cat="cpu_op", pid=1, tid=1, **args):
    return {"ph": "X", "cat": cat, "name": name, "pid": pid, "tid": tid, "ts": start, "dur": length, "args": args}


def trace(events, **fields):
    return json.dumps({**fields, "traceEvents": events})


GPU_EVENTS = [
    event("layer", 0, 100, "user_annotation"),
    event("aten::mm", 10, 30, **{"External id": 5}),
    event("cudaLaunchKernel", 20, 5, "cuda_runtime", correlation=70),
    event("gemm", 200, 50, "kernel", 0, 7, correlation=70),
    event("aten::copy_", 50, 20),
    event("hipMemcpyAsync", 55, 5, "hip_runtime", correlation=71),
    event("Memcpy HtoD", 240, 20, "gpu_memcpy", 0, 8, correlation=71),
    event("cuLaunchKernel", 80, 5, "cuda_driver", correlation=72),
    event("ncclDevKernel_AllReduce", 270, 30, "kernel", 0, 7, correlation=72),
    event("layer", 200, 100, "gpu_user_annotation", 0, 7),
    event("PyTorch Profiler (0)", 0, 400, "Trace", "Spans", "PyTorch Profiler"),
]

SMALL, LARGE = (80, 24), (160, 48)
# A real report of the program in WORKLOAD.
TREE_REPORT, WORKLOAD = FIXTURES / "pyinstrument-ascii-show-all.txt", FIXTURES / "workload.py"
APP_STACKS = """\
main (app.py:1);train (app.py:9);wrapper (util.py:2);step (net.py:5);matmul (ops.py:3) 40
main (app.py:1);train (app.py:9);wrapper (util.py:2);step (net.py:5) 5
main (app.py:1);evaluate (app.py:20);step (net.py:5);matmul (ops.py:3) 25
main (app.py:1);load_model (app.py:30);fill_weights (init.py:7) 30
"""
APP_STACKS_AFTER = APP_STACKS.replace(" 25", " 75").replace("fill_weights", "read_weights")
# The first is an outlier.
FIVE_RUNS = "".join(torch_table([("mm", t, t, 2), ("add", 1, 1, 1)]) for t in (90, 10, 11, 12, 11))


def many_names(last):
    """Collapsed stacks with too many names to search between two keys."""
    return "".join(f"main;n{number} 2\n" for number in range(20_000)) + f"main;{last} 1\n"
