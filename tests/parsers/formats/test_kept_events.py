"""Formats with time order keep their events, which add up to the profile's own tree."""

import json

import numpy as np
import pytest
from profwalk.model.aggregate import aggregate
from profwalk.model.window import Window
from profwalk.parsers.loading import read_input
from pytest import approx
from support import fixture, one, paths


def speedscope(*entries, **fields):
    return json.dumps(
        {"shared": {"frames": [{"name": n} for n in ("a", "b", "[self]")]}, "profiles": entries, **fields}
    )


def evented(*events, name="one"):
    events = [{"type": kind, "frame": frame, "at": at} for kind, frame, at in events]
    return {"type": "evented", "name": name, "unit": "milliseconds", "events": events}


TWO_CALLS = [
    ("O", 0, 5),
    ("O", 1, 6),
    ("C", 1, 7),
    ("O", 1, 7),
    ("C", 1, 9),
    ("O", 2, 9),
    ("C", 2, 10),
    ("C", 0, 10),
]
SAMPLED = {"type": "sampled", "name": "two", "unit": "seconds", "samples": [[0, 1], [], [0]], "weights": [1, 2, 3]}
RECORDS = [
    [[f"{thread}\0<thread>\x001", "f\0a.py\x001", f"{leaf}\0a.py\x005"], 0.25]
    for thread, leaf in ("Ag", "Ah", "Bg")
]
TWO_EVENTS = "".join(
    f"app {7 + n % 2:>5} 1.00{n}000: {n + 1:>10} {'cycles' if n % 3 else 'cache-misses'}: \n"
    f"\t{n + 160:16x} f{n % 4} (/a)\n\n"
    for n in range(9)
)
INPUTS = {
    "evented": speedscope(evented(*TWO_CALLS)),
    "evented and sampled": speedscope(evented(*TWO_CALLS), SAMPLED, evented(*TWO_CALLS)),
    "session": json.dumps({"frame_records": RECORDS}),
    "session of one thread": json.dumps({"frame_records": RECORDS[:2]}),
    "perf counters": TWO_EVENTS,
    **{
        name: fixture(name)
        for name in (
            "py-spy-sampled.speedscope.json",
            "node-idle.cpuprofile",
            "perf-script.txt",
            "perf-script-no-stacks.txt",
            "perf/chains-every-field.txt",
        )
    },
}


def timed(text):
    (profile,) = read_input(text.encode(), keep_events=True)
    return profile


def costs(tree, key):
    return {path: cost for path, cost in paths(tree, key).items() if cost > 0}


@pytest.mark.parametrize("name", INPUTS)
def test_events_add_up_to_the_tree(name):
    profile = timed(INPUTS[name])
    whole = aggregate(profile.events).tree
    for key in profile.tree.values:
        assert costs(whole, key) == approx(costs(profile.tree, key), abs=1e-8)
    end = int(profile.events.end.max())
    parts = [aggregate(profile.events, Window(*edges)).tree for edges in ((0, end // 3), (end // 3, end))]
    assert sum(np.nansum(part.values["self"]) for part in parts) == approx(profile.tree.values["self"].sum())
    assert one(INPUTS[name]).events is None


def test_two_calls_in_a_row_stay_two_events():
    events = timed(INPUTS["evented"]).events
    names = [events.frames[frame].name for frame in events.frame]
    assert list(zip(names, events.start / 1e6, events.end / 1e6, strict=True)) == [
        ("a", 0, 5),
        ("b", 1, 2),
        ("b", 2, 4),
    ]


def test_perf_samples_touch_despite_jitter_and_part_where_the_thread_slept():
    times = ["1.000000", "1.001040", "1.001990", "1.500000"]
    events = timed("".join(f"app     7 {t}:    1000000 cpu-clock: \n\t{160:16x} f (/a)\n\n" for t in times)).events
    assert list(zip(events.start / 1e3, events.end / 1e3, strict=True)) == [(0, 2990), (500_000, 501_000)]


def test_idle_time_is_a_gap():
    nodes = [{"id": n, "callFrame": {"functionName": name}} for n, name in enumerate(["(idle)", "f"])]
    events = timed(json.dumps({"nodes": nodes, "samples": [1, 1, 0, 1], "timeDeltas": [1, 2, 3, 4]})).events
    assert list(zip(events.start, events.end, strict=True)) == [(0, 3000), (6000, 10_000)]


@pytest.mark.parametrize(
    "text",
    [
        speedscope(evented(*TWO_CALLS), exporter="profwalk@0.1.0"),
        speedscope({**SAMPLED, "unit": "none"}),
        fixture("perf/chains-no-time.txt"),
    ],
)
def test_no_events_without_real_times(text):
    assert timed(text).events is None
