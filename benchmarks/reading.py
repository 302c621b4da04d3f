"""The rows about large files: time and memory until the answer."""

import gzip
import re
import sys

import inputs
from harness import MB, PROFWALK, beside_peer, children_seconds, first_screen, row, to_completion
from pprof_file import write_pprof

JSON_LOAD = "import json, sys; json.load(open(sys.argv[1]))"


def stacks(bench):
    theirs = first_screen([bench.peer("flameshow", "flameshow"), bench.stacks], "root")
    (ours,) = bench.in_turns(lambda: first_screen([PROFWALK, bench.stacks], "? help"), tries=3)
    work = f"First screen, 1M nodes in {bench.stacks.stat().st_size / MB:.0f} MB of stacks"
    beside_peer(work, ours, "flameshow", theirs)


def traces(bench):
    small, large = (bench.input(f"trace-{size}.json", inputs.write_trace, size * MB) for size in (250, 2500))
    ours, theirs = bench.in_turns(
        lambda: to_completion([PROFWALK, "top", small]),
        lambda: to_completion([sys.executable, "-c", JSON_LOAD, small]),
    )
    beside_peer("`top` on a 250 MB trace", ours, "`json.load`", theirs)
    ((seconds, memory),) = bench.in_turns(lambda: to_completion([PROFWALK, "top", large]), tries=3)
    row("The trace at 2.5 GB", f"{seconds:.1f} s, {seconds / ours[0]:.1f}x as long; {memory / MB:.0f} MB")


def ranks(bench, count=64):
    source, folder = bench.shared / "cases/gpu-traces/recommender-before.json.gz", bench.folder / "ranks"
    if not source.exists():
        print(f"ranks is skipped: its traces are made from {source}, which is absent", file=sys.stderr)
        return
    folder.mkdir(exist_ok=True)
    files = [
        bench.input(f"ranks/rank{rank}.json.gz", _write_rank, source, rank, mode="wb") for rank in range(count)
    ]
    _, few = to_completion([PROFWALK, "summary", *files[: count // 4]])
    before = children_seconds()
    seconds, memory = to_completion([PROFWALK, "summary", folder])
    cores = (children_seconds() - before) / seconds
    each = (memory - few) / (count - count // 4)
    row(f"`summary` of {count} ranks of a real 31 MB trace, gzipped", f"{seconds:.1f} s, {cores:.1f} cores busy")
    row("Its memory", f"{memory / MB:.0f} MB, {each / MB:.1f} MB for each further rank")


def _write_rank(file, source, rank):
    trace = re.sub(rb'"rank": ?\d+', b'"rank": %d' % rank, gzip.decompress(source.read_bytes()), count=1)
    file.write(gzip.compress(trace, compresslevel=3))


def pprof(bench):
    path = bench.input("profile.pb", write_pprof, 100 * MB, mode="wb")
    ((seconds, memory),) = bench.in_turns(lambda: to_completion([PROFWALK, "top", path]), tries=3)
    row("`top` on a 100 MB pprof file", f"{seconds:.1f} s; {memory / MB:.0f} MB")
