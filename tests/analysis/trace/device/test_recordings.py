"""The diagnosis of real recordings. The scripts beside them say what was planted in each."""

import gzip
import json
from collections import Counter

from gpu_jobs import timed
from profwalk.analysis.trace.device.efficiency import throughputs
from profwalk.analysis.trace.ranks.digest import digest
from profwalk.analysis.trace.ranks.jobs import jobs
from support import FIXTURES

RECORDINGS = FIXTURES / "gpu"


def test_flops_agree_with_pytorchs_own_counter():
    path, found = RECORDINGS / "cpu-arithmetic.json.gz", Counter()
    for each in throughputs(timed(path).events):
        found[each.frame.name] += each.flops
    counted = json.loads(gzip.decompress(path.read_bytes()))["countedFlops"]
    assert len(counted) == 5 and {name: found[name] for name in counted} == counted


def test_the_gloo_rank_that_reads_longer_is_the_straggler():
    (job,) = jobs([digest(timed(path).events) for path in sorted((RECORDINGS / "straggler").iterdir())])
    assert [(rank.rank, [cause.frame.name for cause in rank.causes]) for rank in job.stragglers] == [
        (1, ["read_shard"])
    ]
