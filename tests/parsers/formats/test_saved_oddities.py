"""Valid files that their profilers write only now and then."""

import json
import pickle

import pytest
from profwalk.parsers import ProfileError
from profwalk.parsers.loading import read_input
from pytest import approx
from support import one, read, rows

SINCE_1970 = 1_700_000_000_000_000_001  # nanoseconds


def gecko_thread(names, times):
    count = len(names)
    return {
        "name": "app",
        "stringArray": names,
        "funcTable": {"name": list(range(count))},
        "frameTable": {"func": list(range(count))},
        "stackTable": {"frame": list(range(count)), "prefix": [None] * count},
        "samples": {"stack": [0] * len(times), "time": times},
    }


def events_of(document):
    (profile,) = read_input(json.dumps(document).encode(), keep_events=True)
    return profile.events


def test_a_gecko_thread_that_was_never_sampled():
    threads = [gecko_thread([], []), gecko_thread(["solve"], [0, 1, 2])]
    assert rows(one(json.dumps({"meta": {"interval": 1}, "threads": threads})))["solve"]["self"] == approx(3e-3)


def test_gecko_samples_since_1970_keep_their_length():
    events = events_of({"meta": {"interval": 0.0001}, "threads": [gecko_thread(["solve"], [1.7e12])]})
    assert (events.end - events.start).tolist() == [100] and events.origin == approx(1.7e18, abs=1000)


def test_speedscope_times_since_1970_keep_their_nanoseconds():
    marks = [{"type": kind, "at": SINCE_1970 + at, "frame": 0} for kind, at in (("O", 0), ("C", 37))]
    sampled = {"type": "sampled", "startValue": SINCE_1970 + 5, "samples": [[0], [0]], "weights": [3, 4]}
    entries = [each | {"unit": "nanoseconds"} for each in ({"type": "evented", "events": marks}, sampled)]
    schema = {"$schema": "https://www.speedscope.app/file-format-schema.json"}
    events = events_of(schema | {"shared": {"frames": [{"name": "f"}]}, "profiles": entries})
    assert (events.start.tolist(), events.end.tolist()) == ([0, 5], [37, 12])


def test_an_lprof_built_with_keyword_arguments():
    state = pickle.dumps({"unit": 0.5, "timings": {("job.py", 3, "main"): [(5, 2, 3)]}}, protocol=2)[2:-1]
    built = b"\x80\x04\x8c\x0e_line_profiler\x8c\x09LineStats\x93)}" + pickle.NEWOBJ_EX
    assert rows(one(built + state + b"b."))["main"]["total"] == 1.5


@pytest.mark.slow
@pytest.mark.parametrize(("version", "age"), [(7, "an older"), (99, "a newer")])
def test_a_memray_capture_of_another_version_says_what_reads_it(version, age):
    pytest.importorskip("memray")
    with pytest.raises(ProfileError, match=f"file version {version}, from {age} memray.*pip install memray=="):
        read(b"memray\0" + bytes([version]) + bytes(200))
