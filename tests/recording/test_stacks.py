"""From py-spy's samples to seconds."""

from collections import Counter

import pytest
from profwalk.recording.live import Slices
from profwalk.recording.stacks import collapsed, read_stacks
from programs import seconds_in
from support import one


def samples(**counts):
    thread = 'process 7:"python job.py";thread (7): MainThread'
    return read_stacks("".join(f"{thread};{name} (job.py:1) {count}\n" for name, count in counts.items()))


@pytest.mark.parametrize(("rate", "seconds"), [(100, 0.3), (250, 0.12), (7, 30 / 7)])
def test_a_sample_is_worth_one_interval(saved, rate, seconds):
    stacks = collapsed(samples(work=30), rate, 4.5)
    assert seconds_in(one(saved(stacks)), "work") == pytest.approx(seconds)
    assert b"\n# duration: 4.500000\n" in stacks


def test_slices_keep_all_their_time_however_few_samples_they_have(saved):
    slices = Slices(rate=2)
    slices.add(Counter(), 1.0)
    assert slices.as_collapsed() is None
    slices.add(samples(read=1), 1.0)
    slices.add(samples(read=1, work=3) + Counter({'process 7:"python job.py";thread (8);poll (job.py:9)': 2}), 2.0)
    slices.add(Counter(), 1.0)
    profile = one(saved(slices.as_collapsed()))
    assert [seconds_in(profile, name) for name in ("read", "work", "poll")] == pytest.approx([2.75, 2.25, 1.5])
