import cProfile
import pstats

from profwalk.parsers import load
from support import rows


def leaf():
    return sum(range(100))


def test_a_profiler_and_its_stats_load_like_a_dump():
    with cProfile.Profile() as profiler:
        leaf()
        leaf()
    for source in (profiler, pstats.Stats(profiler), profiler):
        (profile,) = load(source)
        assert profile.format == "pstats" and rows(profile)["leaf"]["calls"] == 2 and len(profile.edges)
