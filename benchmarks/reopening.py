"""The rows about a real trace that is opened for the first time, and then again from the cache."""

import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from browsing import beside_empty_app
from harness import MB, PROFWALK, beside_peer, row, to_completion

HTA = """
import logging, sys, warnings
logging.disable()
warnings.simplefilter("ignore")
from hta.trace_analysis import TraceAnalysis
analysis = TraceAnalysis(trace_dir=sys.argv[1])
analysis.get_temporal_breakdown(visualize=False)
analysis.get_comm_comp_overlap(visualize=False)
analysis.get_idle_time_breakdown(ranks=list(analysis.t.traces), visualize=False)
"""


def _traces(bench, part):
    """The real trace of 31 MB and its tenfold, or None."""
    source, tile = bench.shared / "cases/gpu-traces/recommender-before.json.gz", bench.shared / "tile_trace.py"
    tiled = bench.folder / "tiled/recommender-x10.json.gz"
    if not (source.exists() and tile.exists()):
        print(f"{part} is skipped: it needs {source} and {tile}", file=sys.stderr)
        return None
    if not tiled.exists():
        subprocess.run([sys.executable, tile, source, "10", partial := bench.folder / "tiled.gz"], check=True)
        tiled.parent.mkdir(exist_ok=True)  # The peer reads every trace in a folder.
        partial.rename(tiled)
    return source, tiled


@contextmanager
def _empty_cache(bench):
    """The variables that turn it on."""
    with tempfile.TemporaryDirectory(dir=bench.folder) as folder:
        yield {"XDG_CACHE_HOME": os.path.abspath(folder), "PROFWALK_CACHE_MB": ""}


def _summary(path, cache=None):
    return to_completion([PROFWALK, "summary", path], cache)


def _first_open(bench, path):
    with _empty_cache(bench) as cache:
        return _summary(path, cache)


def _kept(cache):
    return len(list(Path(cache["XDG_CACHE_HOME"]).glob("*/*.summary")))


def summary(bench):
    if not (traces := _traces(bench, "summary")):
        return
    tiled = traces[1]
    theirs = to_completion([bench.peer("hta", "python"), "-c", HTA, tiled.parent])
    with _empty_cache(bench) as cache:
        _summary(tiled, cache)
        first, again = bench.in_turns(lambda: _first_open(bench, tiled), lambda: _summary(tiled, cache), tries=3)
    beside_peer("`summary` of a real 311 MB trace, gzipped, first open", first, "HolisticTraceAnalysis", theirs)
    row("The same, reopened", f"{again[0]:.2f} s, {theirs[0] / again[0]:.0f}x faster; {again[1] / MB:.0f} MB")


def first_open(bench):
    if not (traces := _traces(bench, "first_open")):
        return
    tiled = traces[1]
    (ours, _), (release, _), (uncached, _) = bench.in_turns(
        lambda: _first_open(bench, tiled),
        lambda: to_completion([bench.peer("release", "profwalk"), "summary", tiled]),
        lambda: _summary(tiled),
        tries=2 * bench.tries - 1,
    )
    for work, name, other in (
        ("`summary` of the 311 MB trace, first open", "profwalk 0.2.0", release),
        ("The same, for what writing the cache adds", "with no cache", uncached),
    ):
        row(work, f"{ours:.2f} s, {ours / other:.2f}x as long", f"{name}: {other:.2f} s")


def reopen(bench):
    if not (traces := _traces(bench, "reopen")):
        return
    source, tiled = traces
    with _empty_cache(bench) as cache:
        # Together they are a slow load, so the small one is kept on a fast machine too.
        to_completion([PROFWALK, "summary", source, tiled], cache)
        assert _kept(cache) == 2
        (large, _), (small, _) = bench.in_turns(lambda: _summary(tiled, cache), lambda: _summary(source, cache))
        measured = f"{large:.2f} s, {large / small:.2f}x as long"
        row("`summary` of the 311 MB trace, reopened", measured, f"a tenth of it, reopened: {small:.2f} s")
        beside_empty_app(bench, "The verdict in the browser, 311 MB reopened", tiled, "GPU", cache)
