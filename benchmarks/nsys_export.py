"""The rows about a large Nsight Systems export."""

import shutil
import subprocess
import sys

from harness import MB, PROFWALK, row, to_completion

FETCH = """
import sqlite3, sys
database = sqlite3.connect(f"file:{sys.argv[1]}?immutable=1", uri=True)
for query in (
    "start, end, deviceId, streamId, globalPid, correlationId, demangledName FROM CUPTI_ACTIVITY_KIND_KERNEL",
    "start, end, globalTid, correlationId, nameId FROM CUPTI_ACTIVITY_KIND_RUNTIME",
):
    cursor = database.execute(f"SELECT {query}")
    while cursor.fetchmany(10_000):
        pass
"""


def _tiled(bench, times):
    path = bench.folder / f"nsys-x{times}.sqlite"
    if not path.exists():
        # The tiler copies its source's permissions, and the cases may be read-only.
        source, partial = bench.folder / "nsys-x1.sqlite", bench.folder / "nsys.partial"
        shutil.copyfile(bench.shared / "cases/nsys/transformer-eager.sqlite", source)
        subprocess.run([sys.executable, bench.shared / "tile_nsys.py", source, partial, str(times)], check=True)
        partial.rename(path)
    return path


def nsys(bench):
    if not (tile := bench.shared / "tile_nsys.py").exists():
        print(f"nsys is skipped: its export is made by {tile}, which is absent", file=sys.stderr)
        return
    small, large = _tiled(bench, 60), _tiled(bench, 600)
    (seconds, memory), (fetching, _) = bench.in_turns(
        lambda: to_completion([PROFWALK, "summary", small]),
        lambda: to_completion([sys.executable, "-c", FETCH, small]),
    )
    row(
        "`summary` of an Nsight Systems export with 1.1M kernels",
        f"{seconds:.1f} s, {seconds / fetching:.1f}x as long; {memory / MB:.0f} MB",
        f"only fetching its kernels and calls: {fetching:.1f} s",
    )
    if program := shutil.which("nsys"):
        reports = ["-r", "cuda_gpu_kern_sum", "-r", "cuda_api_sum"]
        theirs, their_memory = to_completion([program, "stats", *reports, small])
        row("Its two main tables", "", f"`nsys stats`: {theirs:.1f} s; {their_memory / MB:.0f} MB")
    longer, memory = to_completion([PROFWALK, "summary", large])
    row("The export with 11M kernels", f"{longer:.1f} s, {longer / seconds:.1f}x as long; {memory / MB:.0f} MB")
